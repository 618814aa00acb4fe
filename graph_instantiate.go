package accel

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/graph"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/internal/core/timeline"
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

// instantiate makes a graph of a capture that has ended.
func (c *capture) instantiate(ctx context.Context, fuse bool) (*Graph, error) {
	for _, b := range c.allocated {
		b.storage.memory.(*graph.Temp).Kept = !b.storage.state.Closed()
	}
	if fuse {
		c.nodes = graph.Fuse(c.nodes, c.device.driver)
	}
	g := &Graph{device: c.device, nodes: c.nodes, updates: c.updates, values: c.values, resources: c.resources}
	if err := c.placeKept(ctx); err != nil {
		return nil, err
	}
	for _, m := range c.resources.held {
		if use := c.uses[m]; use != nil {
			g.accesses = append(g.accesses, use.accesses...)
		}
	}
	if err := g.placeTemporaries(ctx); err != nil {
		return nil, err
	}
	graph.Relocate(g.nodes)
	graph.Link(g.nodes)
	if err := g.build(); err != nil {
		return nil, err
	}

	for _, b := range c.allocated {
		if b.storage.capture.Store(nil); b.storage.block != nil {
			c.device.leaks.watch(b)
		}
	}
	g.cleanup, c.resources = runtime.AddCleanup(g, (*graphResources).release, g.resources), nil
	return g, nil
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
		s.block, s.memory, s.offset = block, block.Memory(), block.Offset
		if temp.Place = b.span(0, b.size); timeline.On() {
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

// holdAll returns the arenas that still have memory, for the caller to let go of.
func (l *arenaList) holdAll() []*Buffer {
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
	buffers := r.pool.arenas.holdAll()
	var sizes []int
	for _, b := range buffers {
		defer b.storage.state.Unref()
		sizes = append(sizes, b.size)
	}
	for i, arena := range graph.Plan(g.nodes, sizes) {
		if i == len(buffers) {
			b, err := g.device.memory.alloc(ctx, r.pool.ofDevice, nil, arena.Size)
			if err != nil {
				return err
			}
			defer r.pool.arenas.add(b)
			defer b.Free()
			buffers = append(buffers, b)
		}
		b := buffers[i]
		for _, slot := range arena.Slots {
			slot.Place = b.span(slot.Offset, slot.Size)
		}
		if arena.Size > 0 && b.storage.state.Ref() {
			r.held, g.temporaries = append(r.held, &b.storage.state), g.temporaries+arena.Size
			g.accesses = append(g.accesses, b.access(0, b.size, hazard.Write|hazard.Private))
		}
	}
	// Replays take turns even if they share no memory.
	g.accesses = append(g.accesses, hazard.Access{Memory: &r.turn, Range: hazard.Range{End: 1}, Mode: hazard.Write | hazard.Private})
	return nil
}

// build loads the kernels, and hands the device each run of nodes whose arguments never change.
func (g *Graph) build() error {
	for i := range g.nodes {
		if n := &g.nodes[i]; n.Kernel != nil {
			p, err := g.device.program(n.Kernel)
			if err == nil && p.preparer != nil {
				err = p.preparer.Prepare(n.Calls)
			}
			if err != nil {
				return err
			}
			n.Program = p.loaded
		}
	}
	builder, ok := g.device.driver.(driver.GraphBuilder)
	for first := 0; ok && first < len(g.nodes); first++ {
		var run []driver.Node
		for _, n := range g.nodes[first:] {
			if len(n.Varying) > 0 {
				break
			}
			after := n.After
			n.After = nil
			for _, earlier := range after {
				if earlier >= first {
					n.After = append(n.After, earlier-first)
				}
			}
			run = append(run, n.Node)
		}
		if len(run) > 1 {
			switch native, err := builder.BuildGraph(run); {
			case err == nil:
				g.resources.natives = append(g.resources.natives, nativeRun{native, first, len(run)})
			case !errors.Is(err, errors.ErrUnsupported):
				return err
			}
		}
		first += len(run)
	}
	return nil
}
