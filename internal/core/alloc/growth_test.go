package alloc

import (
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

const crowd = 1000

func questionsTo(streams []askedStream) (questions int) {
	for i := range streams {
		questions += streams[i].questions
		streams[i].questions = 0
	}
	return questions
}

func TestAnAllocationAsksFewOfTheStreamsThatFreesWaitFor(t *testing.T) {
	r := newRig(1024*mib, "policy:paged")
	streams := make([]askedStream, crowd)
	for i := range streams {
		r.Free(r.get(blockUnit), []Use{{&streams[i], streams[i].work().Seq}})
	}
	questionsTo(streams)
	r.get(blockUnit)
	if questions := questionsTo(streams); questions > maxPolled {
		t.Errorf("it asked %d questions", questions)
	}

	for i := range streams[1:] {
		streams[1+i].finished = 1
	}
	for range crowd/maxPolled + 2 {
		r.get(blockUnit)
	}
	Equal(t, len(r.pending), 1, "streams waited for once each has had its turn")
}

func TestAllPendingFreesAreTriedBeforeTheSource(t *testing.T) {
	r := newRig(4096*mib, "policy:paged")
	streams := make([]fakeStream, crowd)
	for i := range streams {
		r.Free(r.get(testPage), []Use{streams[i].work()})
	}
	reserved := r.source.used
	for _, i := range []int{0, crowd / 2, crowd - 1} {
		streams[i].finished = 1
		r.get(testPage)
	}
	Equal(t, r.source.used, reserved, "bytes reserved")
}

func TestTakingOverABlockAsksFewOfTheBusyStreams(t *testing.T) {
	r := newRig(1024*mib, "policy:paged")
	r.get(blockUnit) // the rest of its page serves all the others
	streams := make([]askedStream, crowd)
	for i := range streams {
		s := &streams[i]
		b := Must(r.Alloc(t.Context(), r.DefaultPool().Cache(s, uint64(i+1)), blockUnit))
		r.Free(b, []Use{{s, s.work().Seq}})
	}
	if questions := questionsTo(streams); questions > crowd*maxDonors {
		t.Errorf("%d allocations asked %d questions", crowd, questions)
	}
	Equal(t, r.source.used, testPage, "bytes reserved")
}

func TestManyBusyStreamsSharePages(t *testing.T) {
	r := newRig(4096*mib, "policy:paged")
	streams := make([]fakeStream, crowd)
	for i := range streams {
		s := &streams[i]
		b := Must(r.Alloc(t.Context(), r.DefaultPool().Cache(s, uint64(i+1)), blockUnit))
		r.Free(b, []Use{s.work()})
	}
	if pages := r.source.used / testPage; pages > maxDonors+1 {
		t.Errorf("%d small blocks took %d pages", crowd, pages)
	}
}

func TestOneStreamNotesNoSeams(t *testing.T) {
	r := newRig(1024*mib, "policy:paged")
	for range crowd {
		r.get(blockUnit)
	}
	Equal(t, len(r.DefaultPool().arenas[Small].seams), 0)
}

func TestGrowingAPoolVisitsOnlyPoolsThatMayBeDone(t *testing.T) {
	r := newRig(1024*mib, "policy:paged")
	useClosedPool := func() *Block {
		p := r.NewPool(PoolOptions{})
		defer p.Release()
		return Must(r.Alloc(t.Context(), p.Cache(r.stream, 0), blockUnit))
	}
	var kept []*Block
	for range 100 {
		kept = append(kept, useClosedPool())
	}
	Equal(t, len(r.closed), 0, "pools to visit while each has a block")
	r.put(kept[:10]...)
	Equal(t, len(r.closed), 10, "pools to visit")
	useClosedPool()
	Equal(t, [...]int{r.source.used, r.source.ranges}, [...]int{91 * testPage, 91}, "bytes and ranges held")
}
