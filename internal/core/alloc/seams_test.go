package alloc

import (
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

// askedStream counts how often it is asked about its work, which a search does for each used block that it considers.
type askedStream struct {
	fakeStream
	questions int
}

func (s *askedStream) Finished(seq uint64) bool {
	s.questions++
	return s.fakeStream.Finished(seq)
}

func TestGrowingDoesNotVisitOtherStreamsFragments(t *testing.T) {
	for owners := 1; owners <= 2; owners++ { // with two, each fragment is a pair of blocks with a seam
		r := newRig(1024*mib, "policy:paged")
		streams := []*askedStream{{}, {}}
		var fragments []*Block
		for range 4000 {
			for i, s := range streams[:owners] {
				fragments = append(fragments, Must(r.Alloc(t.Context(), r.DefaultPool().Cache(s, uint64(i+1)), blockUnit)))
			}
			r.get(blockUnit)
		}
		for i, b := range fragments {
			s := streams[i%owners]
			s.finished = s.work().Seq
			r.Free(b, []Use{{s, s.finished}})
		}
		grow := func() (questions int) {
			before := streams[0].questions + streams[1].questions
			for range 10 {
				r.get(mib)
			}
			return streams[0].questions + streams[1].questions - before
		}
		grow()
		if questions := grow(); questions > 100 {
			t.Errorf("ten allocations asked %d questions about the fragments of %d streams", questions, owners)
		}
	}
}

func TestNeighboursOfTwoStreamsServeAThird(t *testing.T) {
	r := newRig(1024*mib, "policy:paged")
	left := Must(r.Alloc(t.Context(), r.DefaultPool().Cache(&fakeStream{}, 1), 4*mib))
	right := Must(r.Alloc(t.Context(), r.DefaultPool().Cache(&fakeStream{}, 2), 4*mib))
	r.get(2 * mib)
	address := left.address
	r.put(left, right)
	Equal(t, r.get(8*mib).address, address)
}
