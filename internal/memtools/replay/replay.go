// Package replay is "accel mem replay": it puts the requests in a snapshot's history to the real
// allocator, over a driver that only counts addresses.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/snapshot"
)

// MaxCapacity is the largest device that can be replayed on.
const MaxCapacity = 4 * maxRequest

// Options say what a trace is replayed on.
type Options struct {
	Settings alloc.Settings
	Capacity int  // of the device; 0 for one that never fills
	Fit      bool // also find the smallest device
}

// Result is what became of a trace.
type Result struct {
	Policy       alloc.Policy `json:"policy"`
	PeakReserved int64        `json:"peak_reserved_bytes"`
	DriverCalls  int64        `json:"driver_calls"`
	Retries      int64        `json:"retries"` // allocations that had to empty the cache

	// Finished is false if a request did not fit. The figures above then end there.
	Finished      bool `json:"finished"`
	FailedRequest int  `json:"failed_request_bytes,omitempty"`
	FailedEvent   *int `json:"failed_event,omitempty"` // its index; -1 for a block that predates the history

	// MinCapacity is the smallest device on which the trace finishes, if that was asked for.
	// Unless it is exact, the trace fails on a slightly smaller one, but not all were tried.
	MinCapacity      *int  `json:"min_capacity_bytes,omitempty"`
	MinCapacityExact *bool `json:"min_capacity_exact,omitempty"`

	*OutOfMemory // nil unless the history has such an event
}

// OutOfMemory is what would have become of the last request that failed in a history.
type OutOfMemory struct {
	Request int `json:"oom_request_bytes"`

	// Capacity is the one given, or else the memory that the process could have had at the time.
	// If neither is known, Fits is nil.
	Capacity int   `json:"oom_capacity_bytes,omitempty"`
	Fits     *bool `json:"oom_fits,omitempty"`

	MinCapacity int `json:"oom_min_capacity_bytes"` // for the trace up to and with the request; 0 for none
}

// Replay runs the trace. It gives up when ctx ends.
func (t *Trace) Replay(ctx context.Context, o Options) (Result, error) {
	outcome, err := t.run(ctx, o.Settings, cmp.Or(o.Capacity, t.ampleCapacity()))
	if err != nil {
		return Result{}, err
	}
	r := Result{
		Policy: outcome.policy, PeakReserved: outcome.stats.Of[alloc.ReservedBytes][alloc.All].Peak, Finished: outcome.failed == nil,
		DriverCalls: outcome.stats.DeviceAllocs + outcome.stats.DeviceFrees, Retries: outcome.stats.AllocRetries,
	}
	if !r.Finished {
		r.FailedRequest, r.FailedEvent = outcome.failed.size, new(outcome.failed.event)
	}
	if o.Fit {
		capacity, exact, err := t.fit(ctx, o.Settings)
		if err != nil {
			return r, err
		}
		r.MinCapacity, r.MinCapacityExact = &capacity, &exact
	}
	if t.oom != nil {
		r.OutOfMemory, err = t.replayOOM(ctx, o)
	}
	return r, err
}

func (t *Trace) replayOOM(ctx context.Context, o Options) (_ *OutOfMemory, err error) {
	r := &OutOfMemory{Request: t.oom.size, Capacity: cmp.Or(o.Capacity, t.oom.available(o.Settings))}
	until := t.untilOOM()
	if r.Capacity > 0 {
		outcome, err := until.run(ctx, o.Settings, r.Capacity)
		if err != nil {
			return nil, err
		}
		r.Fits = new(outcome.failed == nil)
	}
	if r.MinCapacity, _, err = until.fit(ctx, o.Settings); errors.Is(err, errFitsNowhere) {
		err = nil
	}
	return r, err
}

// ampleCapacity returns a capacity that no policy's waste could fill.
func (t *Trace) ampleCapacity() int { return min(max(1<<44, 64*t.peak), MaxCapacity) }

type outcome struct {
	policy      alloc.Policy
	stats       alloc.Stats
	failed      *step // nil if it finished
	nearestMiss int
}

func (t *Trace) run(ctx context.Context, settings alloc.Settings, capacity int) (outcome, error) {
	source := &counter{capacity: capacity}
	a := alloc.New(source, alloc.Config{Capacity: capacity})
	if err := a.Configure(settings); err != nil {
		return outcome{}, err
	}
	caches := make([]*alloc.Cache, len(t.places))
	pools := map[snapshot.PoolID]*alloc.Pool{{}: a.DefaultPool()}
	for i, p := range t.places {
		if pools[p.pool] == nil {
			pools[p.pool] = a.NewPool(alloc.PoolOptions{})
		}
		caches[i] = pools[p.pool].Cache(idleStream(p.stream), p.stream)
	}

	var failed *step
	blocks := make([]*alloc.Block, t.slots)
	for i := 0; i < len(t.steps) && failed == nil; i++ {
		s := &t.steps[i]
		if i%4096 == 0 && ctx.Err() != nil {
			return outcome{}, ctx.Err()
		}
		if s.size == 0 {
			a.Free(blocks[s.slot], nil)
			continue
		}
		var err error
		blocks[s.slot], err = a.Alloc(ctx, caches[s.place], s.size)
		if _, full := errors.AsType[*alloc.Exhausted](err); full {
			failed = s
		} else if err != nil {
			return outcome{}, err
		}
	}
	return outcome{a.Policy(), a.Stats(), failed, source.nearestMiss}, nil
}

var errFitsNowhere = fmt.Errorf("with these settings the trace finishes on no device of up to %d PiB", MaxCapacity>>50)

// scanBudget bounds the steps that are spent on making a fit exact, to a second or two.
const scanBudget = 20_000_000

// fit returns the smallest capacity on which the trace finishes.
//
// A trace that fits one device may fail on a larger one, where the cache is emptied at another
// moment, so halving finds only an edge. Below that, capacities are tried in rising order. After a
// failure the next worth trying is the least at which the driver would have answered otherwise.
func (t *Trace) fit(ctx context.Context, settings alloc.Settings) (capacity int, exact bool, err error) {
	edge, err := t.findEdge(ctx, settings)
	if fraction := settings.MemoryFraction; err != nil || fraction != nil && *fraction < 1 {
		return edge, false, err // a cap moves with the capacity
	}
	capacity = t.peak
	for spent := 0; capacity < edge; spent += len(t.steps) + 1000 {
		if spent > scanBudget {
			return edge, false, nil
		}
		outcome, err := t.run(ctx, settings, capacity)
		if err != nil || outcome.failed == nil {
			return capacity, true, err
		}
		capacity = max(outcome.nearestMiss, capacity+1)
	}
	return edge, true, nil
}

// findEdge returns a capacity in whole pages on which the trace finishes, and a page below
// which it does not.
func (t *Trace) findEdge(ctx context.Context, settings alloc.Settings) (int, error) {
	if t.peak == 0 {
		return 0, nil
	}
	fails, finishes := (t.peak-1)/page, 0 // in pages
	for stride := fails/16 + 1; finishes == 0 || finishes > fails+1; stride *= 2 {
		pages := (fails + finishes) / 2
		if finishes == 0 {
			pages = fails + stride
			if pages > MaxCapacity/page {
				return 0, errFitsNowhere
			}
		}
		switch outcome, err := t.run(ctx, settings, pages*page); {
		case err != nil:
			return 0, err
		case outcome.failed == nil:
			finishes = pages
		default:
			fails = pages
		}
	}
	return finishes * page, nil
}
