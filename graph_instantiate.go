package accel

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/fallback"
	"github.com/accel/accel/internal/core/graph"
)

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
			g.accesses = append(g.accesses, use.Accesses()...)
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
		b.storage.capture.Store(nil)
		if b.storage.block != nil {
			c.device.leaks.watch(b)
		}
	}
	g.cleanup = runtime.AddCleanup(g, (*graphResources).release, g.resources)
	c.resources = nil
	return g, nil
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
	if !ok {
		g.device.fallbacks.Note(fallback.ReplayByNode, fallback.ErrNoGraphs)
		return nil
	}
	for first := 0; first < len(g.nodes); first++ {
		count := slices.IndexFunc(g.nodes[first:], func(n graph.Node) bool { return len(n.Varying) > 0 })
		if count < 0 {
			count = len(g.nodes) - first
		}
		run := make([]driver.Node, 0, count)
		for _, n := range g.nodes[first:][:count] {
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
			case errors.Is(err, errors.ErrUnsupported):
				g.device.fallbacks.Note(fallback.ReplayByNode, err)
			default:
				return err
			}
		}
		first += len(run)
	}
	return nil
}
