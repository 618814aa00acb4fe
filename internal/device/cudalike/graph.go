package cudalike

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/kernel"
)

// maxBranches is how many nodes of a graph may run side by side.
const maxBranches = 4

// graph is captured from streams of its own, so no other work can stray into it. It keeps their BLAS handles,
// whose workspaces its products use.
type graph struct {
	device     *device
	executable uintptr
	lanes      []*lane

	records  *memory
	fallible []*kernel.Kernel // by record; nil for the last if several launches share it
}

func (d *device) BuildGraph(nodes []driver.Node) (driver.Graph, error) {
	if slices.ContainsFunc(nodes, d.isUncapturable) {
		return nil, fmt.Errorf("a copy or fill that does not touch the device's own memory, or touches a peer's: %w", errors.ErrUnsupported)
	}
	g := &graph{device: d}
	if err := d.bound(func() error { return g.build(nodes) }); err != nil {
		if !errors.Is(err, driver.ErrDeviceLost) {
			err = fmt.Errorf("%w: %w", errors.ErrUnsupported, err) // the nodes may still run one by one
		}
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (d *device) isUncapturable(n driver.Node) bool {
	dst, src := n.Dst, n.Src
	if src.Memory == nil {
		return n.Program == nil && memoryOf(dst.Memory).pinned
	}
	isPeers := func(m *memory) bool { return !m.pinned && m.device != d }
	return isHostToHost(dst, src) || isPeers(memoryOf(dst.Memory)) || isPeers(memoryOf(src.Memory))
}

// assignLanes puts each node on the lane whose last node it follows, or else on a new one while there may be more.
func assignLanes(nodes []driver.Node) (laneOf []int, lanes int) {
	var last []int
	laneOf = make([]int, len(nodes))
	for i := range nodes {
		chosen := slices.IndexFunc(last, func(node int) bool { return slices.Contains(nodes[i].After, node) })
		switch {
		case chosen >= 0:
		case len(last) < maxBranches:
			chosen, last = len(last), append(last, 0)
		default:
			chosen = slices.Index(last, slices.Min(last))
		}
		laneOf[i], last[chosen] = chosen, i
	}
	return laneOf, len(last)
}

// build first makes all that a capture forbids it to.
func (g *graph) build(nodes []driver.Node) error {
	d, api := g.device, g.device.api
	laneOf, lanes := assignLanes(nodes)
	for range lanes {
		l := &lane{device: d}
		if err := l.create(0); err != nil {
			return err
		}
		g.lanes = append(g.lanes, l)
	}
	for i := range nodes {
		if p, ok := nodes[i].Program.(*productProgram); ok {
			if err := g.lanes[laneOf[i]].prepareBLAS(p.blas); err != nil {
				return err
			}
		}
	}
	if err := d.need(&g.records, launching.RecordBytes, false); err != nil {
		return err
	}

	origin, c := g.lanes[0].stream, capture{graph: g}
	defer c.close()
	if err := api.BeginCapture.Do(origin, api.RelaxedCapture); err != nil {
		return err
	}
	var captured uintptr
	err := c.run(nodes, laneOf)
	if err = errors.Join(err, api.EndCapture.Do(origin, uintptr(unsafe.Pointer(&captured)))); err == nil {
		g.executable, err = api.Instantiate.Get(captured, 0, 0, 0)
	}
	if captured != 0 {
		err = errors.Join(err, api.GraphDestroy.DoQuick(captured))
	}
	for _, l := range g.lanes {
		if l.blas == 0 { // a driver has only so many
			err, l.stream = errors.Join(err, api.StreamDestroy.DoQuick(l.stream)), 0
		}
	}
	return err
}

// capture turns the order of nodes into events between lanes. It keeps its first error, and then does nothing.
type capture struct {
	*graph
	events []*event
	err    error
}

func (c *capture) mark(l *lane) *event {
	e := c.device.newEvent(c.device.api.UntimedEventFlags)
	if c.events = append(c.events, e); c.err == nil {
		c.err = e.record(l.stream)
	}
	return e
}

func (c *capture) follow(l *lane, e *event) {
	if c.err == nil {
		c.err = c.device.api.StreamWait.DoQuick(l.stream, e.Handle, 0)
	}
}

func (c *capture) run(nodes []driver.Node, laneOf []int) error {
	origin, branches := c.lanes[0], c.lanes[1:]
	awaited := make([]bool, len(nodes)) // by another lane
	for i := range nodes {
		for _, earlier := range nodes[i].After {
			awaited[earlier] = awaited[earlier] || laneOf[earlier] != laneOf[i]
		}
	}
	if slices.ContainsFunc(nodes, mayFault) {
		c.err = origin.fill(c.records.address, launching.RecordBytes, 0, 4)
	}
	for _, l := range branches {
		c.follow(l, c.mark(origin))
	}
	ends := make([]*event, len(nodes))
	for i := range nodes {
		l := c.lanes[laneOf[i]]
		for _, earlier := range nodes[i].After {
			if laneOf[earlier] != laneOf[i] {
				c.follow(l, ends[earlier])
			}
		}
		if c.add(l, &nodes[i]); awaited[i] {
			ends[i] = c.mark(l)
		}
	}
	for _, l := range branches {
		c.follow(origin, c.mark(l))
	}
	return c.err
}

func mayFault(n driver.Node) bool {
	return slices.ContainsFunc(n.Calls, func(call driver.Call) bool {
		switch p := n.Program.(type) {
		case *generatedProgram:
			return p.For(&call).fallible
		case *productProgram:
			return !describeProduct(&Product{}, &call)
		}
		return false
	})
}

func (c *capture) add(l *lane, n *driver.Node) {
	switch {
	case c.err != nil:
	case n.Program != nil:
		c.err = l.launch(n.Program, n.Calls, c.graph, 0)
	case n.Src.Memory != nil:
		c.err = l.copy(n.Dst, n.Src)
	default:
		c.err = l.fill(addressOf(n.Dst), uintptr(n.Dst.Size), n.Pattern, n.Width)
	}
}

func (c *capture) close() {
	for _, e := range c.events {
		_ = e.Close() // the graph does not depend on them
	}
}

func (g *graph) placeFault(k *kernel.Kernel, _ uint64) (faultPlace, error) {
	if len(g.fallible) < launching.Records {
		g.fallible = append(g.fallible, k)
	} else {
		g.fallible[launching.Records-1] = nil
	}
	return faultPlace{g.records.address, len(g.fallible) - 1, uint32(len(g.fallible))}, nil
}

func (g *graph) Launch(target driver.Queue, tag uint64) error {
	q := target.(*queue)
	return g.device.bound(func() error {
		if err := g.device.api.GraphLaunch.DoQuick(g.executable, q.stream); err != nil {
			return err
		}
		return q.ledger.ReadGraph(g.fallible, tag, func(r *readback, size int) ([]driver.FaultRecord, error) {
			return q.readBack(r, g.records, size)
		})
	})
}

func (g *graph) Close() error {
	d := g.device
	return d.bound(func() (err error) {
		if g.executable != 0 {
			err = d.api.ExecutableGraphDestroy.DoQuick(g.executable)
		}
		for _, l := range g.lanes {
			if l.blas != 0 {
				err = errors.Join(err, d.backend.blas().Destroy.DoQuick(l.blas))
			}
			if l.stream != 0 {
				err = errors.Join(err, d.api.StreamDestroy.DoQuick(l.stream))
			}
		}
		if g.records != nil {
			err = errors.Join(err, g.records.release())
		}
		return err
	})
}
