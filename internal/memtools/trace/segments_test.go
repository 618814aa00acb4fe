package trace_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/accel/accel/internal/memtools/trace"
	"github.com/accel/accel/internal/testing/histories"
	"github.com/accel/accel/snapshot"
)

type outline struct {
	address    uint64
	size       int64
	pool       snapshot.PoolID
	expandable bool
}

func TestSegmentsAreThoseThatTheAllocatorHad(t *testing.T) {
	for _, policy := range histories.Policies {
		snapshots := histories.Random(t, policy)
		segments := trace.Segments(snapshots[len(snapshots)-1])
		if !slices.ContainsFunc(segments, func(s trace.Segment) bool { return s.Died < len(snapshots[len(snapshots)-1].Events) }) {
			t.Fatalf("%s: no segment ended", policy)
		}
		for _, then := range snapshots {
			var got, want []outline
			for _, s := range then.Segments {
				want = append(want, outline{s.Address, s.Size, s.Pool, s.Expandable})
			}
			for _, s := range segments {
				if at := len(then.Events) - 1; s.Born <= at && at < s.Died {
					got = append(got, outline{s.Address, s.Size, s.Pool, s.Expandable})
				}
			}
			slices.SortFunc(got, func(a, b outline) int { return cmp.Compare(a.address, b.address) })
			if !slices.Equal(got, want) {
				t.Fatalf("%s: after %d events the segments are\n%v, want\n%v", policy, len(then.Events), got, want)
			}
		}
	}
}
