package view

import (
	"cmp"
	"slices"

	"github.com/accel/accel/internal/memtools/report"
	"github.com/accel/accel/internal/memtools/trace"
	"github.com/accel/accel/snapshot"
)

// block is an allocation, with the events that made it, freed it, and let its memory be used again.
// An event before the history is -1, and one that has not happened is past the last.
type block struct {
	address           uint64
	size              int64 // as requested
	rounded           int64
	stack             *snapshot.Stack
	born, freed, died int
}

// lives are the blocks and segments of some stretch of time.
type lives struct {
	blocks   []block
	segments []trace.Segment
}

// lifetimes returns what there was during a window of the history, and what the snapshot itself has. The two are kept
// apart because files exist whose last event leaves other blocks, or other sizes, than their segments list.
func lifetimes(d *snapshot.Device, summary *report.Summary, w Window) (history, last lives) {
	var unfreed map[uint64]block
	if summary.KnowsBlocks() {
		history.blocks, unfreed = followBlocks(d, w)
	}
	if summary.KnowsBlocks() && summary.KnowsSegments() {
		history.segments = trace.Segments(d)
	}
	last = lastLives(d, unfreed, history.segments)

	for _, b := range last.blocks { // only the snapshot tells how a block was really rounded
		if known, ok := unfreed[b.address]; ok {
			known.rounded = max(b.rounded, known.size)
			unfreed[b.address] = known
		}
	}
	for _, b := range unfreed {
		if w.sees(b.born, b.died) {
			history.blocks = append(history.blocks, b)
		}
	}
	history.segments = slices.DeleteFunc(history.segments, func(s trace.Segment) bool { return !w.sees(s.Born, s.Died) })
	return history, last
}

// blockUnit is what allocators round a request up to, unless they are set to round further.
const blockUnit = 512

// followBlocks returns the blocks that the window sees and the history ends, and by address all that it does not end.
func followBlocks(d *snapshot.Device, w Window) (ended []block, live map[uint64]block) {
	never := len(d.Events)
	live = map[uint64]block{}
	begin := func(address uint64, from trace.Block) {
		rounded := (from.Size + blockUnit - 1) / blockUnit * blockUnit
		b := block{address, from.Size, rounded, from.Stack, from.Event, never, never}
		if from.Pending {
			b.freed = -1
		}
		live[address] = b
	}

	start := trace.Start(d)
	for address, b := range start.Live {
		begin(address, b)
	}
	for i := range d.Events {
		e := &d.Events[i]
		switch b, isLive := live[e.Address]; {
		case !isLive:
		case e.Action == snapshot.Alloc || e.Action == start.Free:
			b.died = i
			if b.freed == never || b.freed >= 0 && b.freed == i-1 { // a free that completes at once has waited for no stream
				b.freed = i
			}
			if w.sees(b.born, b.died) {
				ended = append(ended, b)
			}
			delete(live, e.Address)
		case e.Action == snapshot.FreeRequested:
			b.freed = i
			live[e.Address] = b
		}
		if e.Action == snapshot.Alloc {
			begin(e.Address, trace.BlockOf(e, i))
		}
	}
	return ended, live
}

// lastLives returns the snapshot's own blocks and segments, with the events that history has for them.
// They live for one more moment than history has.
func lastLives(d *snapshot.Device, unfreed map[uint64]block, segments []trace.Segment) (last lives) {
	never := len(d.Events) + 1
	unreleased := map[uint64]trace.Segment{}
	for _, s := range segments {
		if s.Died == len(d.Events) {
			unreleased[s.Address] = s
		}
	}
	for i := range d.Segments {
		segment, known := unreleased[d.Segments[i].Address]
		if !known {
			segment = trace.SegmentOf(d, &d.Segments[i])
		}
		segment.Died = never
		last.segments = append(last.segments, segment)

		for _, from := range d.Segments[i].Blocks {
			if from.State == snapshot.Inactive {
				continue
			}
			b := block{from.Address, cmp.Or(from.Requested, from.Size), from.Size, from.Stack, -1, never, never}
			earlier, known := unfreed[b.address]
			if known {
				b.born = earlier.born
			}
			if from.State == snapshot.PendingFree {
				b.size, b.freed = from.Size, -1 // a summary counts it with its rounding
				if known && earlier.freed < earlier.died {
					b.freed = earlier.freed
				}
			}
			last.blocks = append(last.blocks, b)
		}
	}
	return last
}
