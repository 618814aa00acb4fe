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

// graph is captured from streams of its own, so no other work can stray into it. It keeps those that have BLAS handles,
// whose workspaces its products use.
type graph struct {
	device     *device
	executable uintptr
	streams    []*stream

	records  *memory
	fallible []*kernel.Kernel // by record; nil for the last if several launches share it
}

func (d *device) BuildGraph(nodes []driver.Node) (driver.Graph, error) {
	if slices.ContainsFunc(nodes, d.isUncapturable) {
		return nil, fmt.Errorf("a copy or fill that does not touch the device's own memory, or touches a peer's: %w", errors.ErrUnsupported)
	}
	g := &graph{device: d}
	if err := d.withContext(func() error { return g.build(nodes) }); err != nil {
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

// assignStreams puts each node on the stream whose last node it follows, or else on a new one while there may be more.
func assignStreams(nodes []driver.Node) (streamOf []int, streams int) {
	var last []int
	streamOf = make([]int, len(nodes))
	for i := range nodes {
		chosen := slices.IndexFunc(last, func(node int) bool { return slices.Contains(nodes[i].After, node) })
		switch {
		case chosen >= 0:
		case len(last) < maxBranches:
			chosen = len(last)
			last = append(last, 0)
		default:
			chosen = slices.Index(last, slices.Min(last))
		}
		streamOf[i] = chosen
		last[chosen] = i
	}
	return streamOf, len(last)
}

// addStream gives the graph another stream, with a handle of a BLAS unless that is nil.
func (g *graph) addStream(blas *BLAS) error {
	var s *stream
	if blas != nil {
		s = g.device.spares.streams.take()
	}
	if s == nil {
		s = &stream{device: g.device}
		if err := s.create(0); err != nil {
			return err
		}
	}
	g.streams = append(g.streams, s)
	if blas == nil {
		return nil
	}
	return s.prepareBLAS(blas)
}

// prepare makes all that a capture forbids it to.
func (g *graph) prepare(nodes []driver.Node, streamOf []int, streams int) error {
	libraries := make([]*BLAS, streams)
	for i := range nodes {
		if p, ok := nodes[i].Program.(*productProgram); ok {
			libraries[streamOf[i]] = p.blas
		}
	}
	for _, blas := range libraries {
		if err := g.addStream(blas); err != nil {
			return err
		}
	}
	if g.records = g.device.spares.records.take(); g.records != nil {
		return nil
	}
	records, err := g.device.Alloc(launching.RecordBytes)
	if err == nil {
		g.records = memoryOf(records)
	}
	return err
}

func (g *graph) build(nodes []driver.Node) error {
	api := g.device.api
	streamOf, streams := assignStreams(nodes)
	if err := g.prepare(nodes, streamOf, streams); err != nil {
		return err
	}

	origin := g.streams[0].handle
	c := capture{graph: g}
	defer c.close()
	if err := api.BeginCapture.Do(origin, api.RelaxedCapture); err != nil {
		return err
	}
	var captured uintptr
	err := c.run(nodes, streamOf)
	err = errors.Join(err, api.EndCapture.Do(origin, uintptr(unsafe.Pointer(&captured))))
	if err == nil {
		g.executable, err = api.Instantiate.Get(captured, 0, 0, 0)
	}
	if captured != 0 {
		err = errors.Join(err, api.GraphDestroy.DoQuick(captured))
	}
	for _, s := range g.streams {
		if s.blas == 0 { // a driver has only so many
			err = errors.Join(err, api.StreamDestroy.DoQuick(s.handle))
			s.handle = 0
		}
	}
	return err
}

// capture turns the order of nodes into events between streams. It keeps its first error, and then does nothing.
type capture struct {
	*graph
	events []*event
	err    error
}

func (c *capture) mark(s *stream) *event {
	e := c.device.newEvent(c.device.api.UntimedEventFlags)
	c.events = append(c.events, e)
	if c.err == nil {
		c.err = e.record(s.handle)
	}
	return e
}

func (c *capture) follow(s *stream, e *event) {
	if c.err == nil {
		c.err = c.device.api.StreamWait.DoQuick(s.handle, e.Handle, 0)
	}
}

func (c *capture) run(nodes []driver.Node, streamOf []int) error {
	origin, branches := c.streams[0], c.streams[1:]
	awaited := make([]bool, len(nodes)) // by another stream
	for i := range nodes {
		for _, earlier := range nodes[i].After {
			awaited[earlier] = awaited[earlier] || streamOf[earlier] != streamOf[i]
		}
	}
	if slices.ContainsFunc(nodes, mayFault) {
		c.err = origin.fill(c.records.address, launching.RecordBytes, 0, 4)
	}
	for _, s := range branches {
		c.follow(s, c.mark(origin))
	}
	ends := make([]*event, len(nodes))
	for i := range nodes {
		s := c.streams[streamOf[i]]
		for _, earlier := range nodes[i].After {
			switch from := c.streams[streamOf[earlier]]; {
			case from == s:
			case c.device.api.ForksFollowOnlyOrigin && from != origin && s != origin:
				c.follow(origin, ends[earlier])
				c.follow(s, c.mark(origin))
			default:
				c.follow(s, ends[earlier])
			}
		}
		c.add(s, &nodes[i])
		if awaited[i] {
			ends[i] = c.mark(s)
		}
	}
	for _, s := range branches {
		c.follow(origin, c.mark(s))
	}
	return c.err
}

func mayFault(n driver.Node) bool {
	return slices.ContainsFunc(n.Calls, func(call driver.Call) bool {
		switch p := n.Program.(type) {
		case *generatedProgram:
			chosen, err := p.For(&call)
			return err != nil || chosen.Fallible
		case *productProgram:
			return !p.describe(&Product{}, &call)
		}
		return false
	})
}

func (c *capture) add(s *stream, n *driver.Node) {
	switch {
	case c.err != nil:
	case n.Program != nil:
		c.err = s.launch(n.Program, n.Calls, c.graph, 0)
	case n.Src.Memory != nil:
		c.err = s.copy(n.Dst, n.Src)
	default:
		c.err = s.fill(addressOf(n.Dst), uintptr(n.Dst.Size), n.Pattern, n.Width)
	}
}

func (c *capture) close() {
	for _, e := range c.events {
		_ = e.Close() // the graph does not depend on them
	}
}

// PlaceFault implements [launching.FaultPlacer].
func (g *graph) PlaceFault(k *kernel.Kernel, _ uint64) (launching.FaultPlace, error) {
	if len(g.fallible) < launching.Records {
		g.fallible = append(g.fallible, k)
	} else {
		g.fallible[launching.Records-1] = nil
	}
	return launching.FaultPlace{Records: g.records, Index: len(g.fallible) - 1, Ticket: uint32(len(g.fallible))}, nil
}

func (g *graph) Launch(target driver.Queue, tag uint64) error {
	q := target.(*queue)
	return g.device.withContext(func() error {
		if err := g.device.api.GraphLaunch.DoQuick(g.executable, q.handle); err != nil {
			return err
		}
		return q.faults.FlushGraph(g.records, g.fallible, tag)
	})
}

func (g *graph) Close() error {
	d := g.device
	return d.withContext(func() (err error) {
		if g.executable != 0 {
			err = d.api.ExecutableGraphDestroy.DoQuick(g.executable)
		}
		for _, s := range g.streams {
			switch {
			case s.blas != 0:
				d.spares.streams.put(s)
			case s.handle != 0:
				err = errors.Join(err, d.api.StreamDestroy.DoQuick(s.handle))
			}
		}
		if g.records != nil {
			d.spares.records.put(g.records)
		}
		return err
	})
}
