package accel

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/internal/core/hazard"
)

// maxDraining is how many queues of one priority may be finishing the work of
// closed streams before a new stream queues behind one of them.
const maxDraining = 64

// pooledQueue is the queue of one stream at a time, with its history and its cached memory.
// Closing the stream passes it to a later one.
type pooledQueue struct {
	queue    *hazard.Queue
	cache    *alloc.Cache
	number   uint64 // what snapshots call its stream
	priority int
	adopted  uintptr // the handle of another library's stream, or 0
	scratch  atomic.Pointer[launchBuilder]

	uploads, replays throttle // of bytes, and of the nodes of graphs

	closedGraphs throttle // bytes

	// These are guarded by streamPool.mu.
	closedAt         uint64 // the last operation of the streams that it has had
	isOpen, isActive bool
}

// idleKey is what the queues that can stand in for each other have in common.
type idleKey struct {
	priority int
	adopted  uintptr
}

// streamPool holds a device's queues and open streams.
type streamPool struct {
	mu     sync.Mutex
	queues []*pooledQueue
	idle   map[idleKey][]*pooledQueue // oldest first
	active []*pooledQueue             // all but those that have been idle since the device was synchronised
	open   map[uint64]weak.Pointer[streamState]
	nextID uint64
}

func (p *streamPool) all() []*pooledQueue {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.queues)
}

// activeQueues returns those that may have work or a fault.
func (p *streamPool) activeQueues() []*pooledQueue {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.active)
}

// deactivate drops from the active queues those whose streams have closed, and whose work the program has waited for.
func (p *streamPool) deactivate() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active = slices.DeleteFunc(p.active, func(pooled *pooledQueue) bool {
		pooled.isActive = pooled.isOpen || !pooled.queue.Now().Observed()
		return !pooled.isActive
	})
}

// isDrained reports whether the queue's work is over. In strict mode the program must have waited for it: a new
// stream that merely came after it on the same queue would hide a race.
func (pooled *pooledQueue) isDrained(strict bool) bool {
	end := pooled.queue.Now()
	if end.Observed() {
		return true
	}
	return !strict && pooled.queue.Finished(end.Seq())
}

// takeIdle prefers the queue that was used last, whose cache is warm. It returns nil if a new
// queue should be made.
func (p *streamPool) takeIdle(priority int, strict bool) *pooledQueue {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := idleKey{priority: priority}
	choice, draining := -1, 0
	for i, pooled := range slices.Backward(p.idle[key]) {
		choice = i
		if pooled.isDrained(strict) {
			draining = maxDraining
			break
		}
		draining++
	}
	if draining < maxDraining {
		return nil
	}
	return p.takeLocked(key, choice)
}

func (p *streamPool) takeLocked(key idleKey, i int) *pooledQueue {
	pooled := p.idle[key][i]
	p.idle[key] = slices.Delete(p.idle[key], i, i+1)
	return pooled
}

func (d *Device) addQueueLocked(pooled *pooledQueue, queue driver.Queue) *pooledQueue {
	pooled.queue = hazard.NewQueue(d.driver, d.index, queue, func(op, site string, cause error) error {
		return newError(op, d.name, site, fmt.Errorf("%w: %w", ErrFault, cause))
	})
	pooled.number = uint64(len(d.streams.queues))
	pooled.cache = d.memory.allocator.DefaultPool().Cache(pooled.queue, pooled.number)
	d.streams.queues = append(d.streams.queues, pooled)
	return pooled
}

func (d *Device) newStream(priority int) (_ *Stream, err error) {
	p := &d.streams
	pooled := p.takeIdle(priority, d.Strict())
	var queue driver.Queue
	if pooled == nil {
		if queue, err = d.driver.NewQueue(priority); err != nil {
			return nil, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if pooled == nil {
		pooled = d.addQueueLocked(&pooledQueue{priority: priority}, queue)
	}
	return d.openStreamLocked(pooled), nil
}

// adoptStream takes the queue that the handle had before, if it had one, and otherwise the one that it is given.
func (d *Device) adoptStream(handle uintptr, queue driver.Queue) (*Stream, error) {
	p := &d.streams
	p.mu.Lock()
	defer p.mu.Unlock()
	if key := (idleKey{adopted: handle}); len(p.idle[key]) > 0 {
		return d.openStreamLocked(p.takeLocked(key, 0)), nil
	}
	if slices.ContainsFunc(p.active, func(pooled *pooledQueue) bool { return pooled.adopted == handle }) {
		return nil, invalid("the handle %#x already has an open stream", handle)
	}
	return d.openStreamLocked(d.addQueueLocked(&pooledQueue{adopted: handle}, queue)), nil
}

func (d *Device) openStreamLocked(pooled *pooledQueue) *Stream {
	p := &d.streams
	state := &streamState{device: d, pooled: pooled, firstSeq: pooled.closedAt + 1}
	state.primary = Stream{state: state, ctx: context.Background()}
	if p.open == nil {
		p.open, p.idle = map[uint64]weak.Pointer[streamState]{}, map[idleKey][]*pooledQueue{}
	}
	if !pooled.isActive {
		p.active = append(p.active, pooled)
	}
	pooled.isOpen, pooled.isActive = true, true
	state.id = p.nextID
	p.nextID++
	p.open[state.id] = weak.Make(state)
	if state.id != 0 {
		state.cleanup = runtime.AddCleanup(state, func(id uint64) { p.release(id, pooled) }, state.id)
	}
	return &state.primary
}

func (p *streamPool) release(id uint64, pooled *pooledQueue) {
	last := pooled.queue.IgnoreFaults()
	p.mu.Lock()
	defer p.mu.Unlock()
	pooled.closedAt, pooled.isOpen = last, false
	delete(p.open, id)
	key := idleKey{pooled.priority, pooled.adopted}
	p.idle[key] = append(p.idle[key], pooled)
}

func (p *streamPool) find(id uint64) *streamState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open[id].Value()
}
