package accel

import (
	"context"
	"slices"
	"sync"

	"github.com/accel/accel/internal/core/graph"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/internal/core/timeline"
)

const (
	// smallestPool is what a pool reserves for its first byte.
	smallestPool = 2 << 20

	// closedGraphsWindow is the memory of closed graphs after which a replay waits for those of the window before.
	// Each has a pool of its own until its replays have run, so a program that ran ahead would fill the device.
	closedGraphsWindow = 16 << 20
)

func (c *capture) usePool(pool *MemoryPool) (err error) {
	c.resources = &graphResources{}
	c.resources.users.Store(1)
	switch {
	case pool == nil:
		c.resources.pool, err = c.device.NewMemoryPool(MemoryPoolOptions{})
	case pool.Device() != c.device:
		err = invalid("the memory pool is not one of %s", c.device)
	default:
		c.resources.pool, err = pool.Share()
	}
	return err
}

// placeKept gives memory to the buffers that outlive the capture. A replay need not track the others.
func (c *capture) placeKept(ctx context.Context) error {
	for _, b := range c.allocated {
		s := b.storage
		temp := s.memory.(*graph.Temp)
		if !temp.Kept {
			delete(c.uses, &s.state)
			continue
		}
		block, err := s.heap.allocator.Alloc(ctx, c.resources.pool.ofDevice, b.size)
		if err != nil {
			return s.heap.explain(b.size, err)
		}
		c.resources.allocated += b.size
		s.block = block
		s.memory = block.Memory()
		s.offset = block.Offset
		temp.Place = b.span(0, b.size)
		if timeline.On() {
			s.heap.noteMemory("alloc", b.size)
		}
	}
	return nil
}

// arenaList has the memory in which the graphs of one pool keep their temporaries. Each buffer has been freed,
// and lasts while some graph holds it.
type arenaList struct {
	mu     sync.Mutex
	arenas []*Buffer
}

// refAll returns the arenas that still have memory, for the caller to Unref.
func (l *arenaList) refAll() []*Buffer {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.arenas = slices.DeleteFunc(l.arenas, func(b *Buffer) bool { return !b.storage.state.Ref() })
	return slices.Clone(l.arenas)
}

func (l *arenaList) add(b *Buffer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.arenas = append(l.arenas, b)
}

func (g *Graph) placeTemporaries(ctx context.Context) error {
	r := g.resources
	buffers := r.pool.arenas.refAll()
	var sizes []int
	for _, b := range buffers {
		defer b.storage.state.Unref()
		sizes = append(sizes, b.size)
	}
	for i, arena := range graph.Plan(g.nodes, sizes) {
		if i == len(buffers) {
			b, err := g.device.memory.alloc(ctx, r.pool.ofDevice, nil, graph.Allocation(arena.Size, sizes))
			if err != nil {
				return err
			}
			r.allocated += b.size
			defer r.pool.arenas.add(b)
			defer b.Free()
			buffers = append(buffers, b)
		}
		b := buffers[i]
		for _, slot := range arena.Slots {
			slot.Place = b.span(slot.Offset, slot.Size)
		}
		if arena.Size > 0 && b.storage.state.Ref() {
			r.held = append(r.held, &b.storage.state)
			g.temporaries += arena.Size
			g.accesses = append(g.accesses, b.access(0, b.size, hazard.Write|hazard.Private))
		}
	}
	// Replays take turns even if they share no memory.
	g.accesses = append(g.accesses, hazard.Access{Memory: &r.turn, Range: hazard.Range{End: 1}, Mode: hazard.Write | hazard.Private})
	return nil
}
