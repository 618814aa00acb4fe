package accel

import (
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/internal/core/timeline"
)

// Replay queues a graph's work as one operation, on any stream of its device. It uses the buffers that were
// captured, so give it new inputs by writing to those. Replays of one graph run in the order of their calls.
// A fault in any part spoils all that the replay writes.
func (s *Stream) Replay(g *Graph) error {
	const op = "Stream.Replay"
	return s.doUncaptured(op, func() error {
		switch err := g.check(); {
		case err != nil:
			return err
		case g.device != s.Device():
			return invalid("the graph belongs to %s", g.device)
		case !g.resources.retain():
			return errGraphClosed
		}
		defer g.resources.release()
		// All waiting comes first, so that a cancelled call has moved no generator or step count.
		if err := s.state.pooled.replays.admit(s, len(g.nodes), hazard.MaxInFlight); err != nil {
			return err
		}
		if err := s.state.pooled.closedGraphs.admit(s, 0, closedGraphsWindow); err != nil {
			return err
		}
		if err := s.queue().WaitForRoom(s.ctx); err != nil {
			return err
		}

		r := g.scratch.Swap(nil)
		if r == nil {
			r = &replay{Graph: g, values: make([]Arg, g.values), accesses: slices.Clone(g.accesses)}
		}
		defer g.scratch.Store(r)
		r.timedOn = nil
		if timeline.On() {
			r.timedOn = s
			g.device.clock.Prepare()
		}
		if err := r.update(); err != nil {
			return err
		}
		g.resources.replayedOn.Store(&s.state.pooled.closedGraphs)
		return s.submitOp(&hazard.Op{Name: op, Accesses: r.accesses, Referenced: true, HasRoom: true}, r.enqueue)
	})
}

// replay is the state of one call of Replay.
type replay struct {
	*Graph
	values   []Arg
	bits     []uint64 // of each varying argument, in order
	accesses []hazard.Access
	timedOn  *Stream // while a recorder runs
}

func (r *replay) enqueue(q driver.Queue, seq uint64) (err error) {
	bits, natives := r.bits, r.resources.natives
	for i := 0; i < len(r.nodes); {
		n := &r.nodes[i]
		count := 1
		for _, v := range n.Varying {
			n.Calls[v.Call].Args[v.Arg].Bits = bits[0]
			bits = bits[1:]
		}
		switch {
		case r.timedOn != nil:
			err = r.timedOn.timed(q, n.Name, n.Bytes(), func() error { return n.Queue(q, seq) })
		case len(natives) > 0 && natives[0].first == i:
			err = natives[0].Launch(q, seq)
			count = natives[0].count
			natives = natives[1:]
		default:
			err = n.Queue(q, seq)
		}
		switch {
		case err != nil && i > 0:
			return &hazard.PartlyQueued{Err: err}
		case err != nil:
			return err
		}
		i += count
	}
	return nil
}
