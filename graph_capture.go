package accel

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/internal/core/graph"
	"github.com/accel/accel/internal/core/hazard"
)

// GraphOptions are those of [Stream.Capture]. The zero value is the default.
type GraphOptions struct {
	// Pool holds what is allocated during the capture; with nil the graph has a pool of its own. Graphs that
	// share one share the memory of their temporaries too, so their replays take turns.
	Pool *MemoryPool

	// Fuse merges operations as the "fuse" compile backend does, whichever is chosen.
	Fuse bool
}

// Capture calls record, and returns as a graph the launches, copies and fills that it asks of the stream that
// it is given, and of that stream's forks. None of them runs. Work on any other handle, s included, runs as usual.
//
// What record allocates gets its memory when it returns, and until then only the capture's streams can use
// it. What it has not freed by then is the caller's, and each replay writes it anew.
//
// A call that a replay could not repeat, such as a wait or the upload of a slice, fails with [ErrCapture] and
// fails the capture. After a failure or a panic there is no graph, and all that record allocated is freed.
// Capture blocks while kernels compile.
func (s *Stream) Capture(options GraphOptions, record func(s *Stream) error) (*Graph, error) {
	const op = "Stream.Capture"
	c := &capture{id: lastCapture.Add(1), device: s.Device(), uses: map[*hazard.Memory]*graph.Footprint{}}
	err := s.doUncaptured(op, func() error {
		if record == nil {
			return errNil("function")
		}
		return c.usePool(options.Pool)
	})
	if err != nil {
		return nil, err
	}
	defer c.abandon()
	if err := cmp.Or(record(c.fork(s)), c.end()); err != nil {
		return nil, err
	}
	g, err := c.instantiate(s.ctx, options.Fuse || c.device.accelerator.CompileBackend() == fuseBackend)
	return g, failure(op, c.device.name, err)
}

// IsCapturing reports whether work on this handle goes into a graph.
func (s *Stream) IsCapturing() bool {
	return s != nil && s.capturing != nil && !s.capturing.ended.Load()
}

var errNotReplayable = fmt.Errorf("%w: a replay could not repeat it; do it before the capture or after a replay", ErrCapture)

var lastCapture atomic.Uint32

// capture is a graph that is being recorded.
type capture struct {
	id     uint32
	device *Device
	ended  atomic.Bool // set under mu; the fields below are then the capturing goroutine's alone

	mu        sync.Mutex
	failure   error
	streams   int
	nodes     []graph.Node
	updates   []update
	values    int
	allocated []*Buffer
	uses      map[*hazard.Memory]*graph.Footprint
	races     graph.RaceFinder
	resources *graphResources // nil once a graph has them
}

// captureStream is one stream of a capture.
type captureStream struct {
	*capture
	at graph.Position // guarded by the capture's lock
}

// capturePoint is a point in a capture.
type capturePoint struct {
	capture *capture
	at      graph.Position
}

func (c *capture) fork(s *Stream) *Stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	fork := *s
	fork.capturing = &captureStream{capture: c, at: graph.Position{Stream: c.streams}}
	c.streams++
	if s.capturing != nil {
		fork.capturing.at = fork.capturing.at.Joined(s.capturing.at)
	}
	return &fork
}

var errCaptureEnded = fmt.Errorf("the capture has ended: %w", ErrFreed)

// change runs f under the lock, unless the capture has ended.
func (c *capture) change(f func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended.Load() {
		return errCaptureEnded
	}
	return f()
}

func (c *capture) fail(err error) {
	_ = c.change(func() error { // after the end it is nobody's failure but the call's
		c.failure = cmp.Or(c.failure, err)
		return nil
	})
}

// end returns the first call that failed the capture.
func (c *capture) end() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended.Store(true)
	return c.failure
}

// abandon undoes a capture that has not become a graph.
func (c *capture) abandon() {
	_ = c.end()
	if c.resources != nil {
		for _, b := range c.allocated {
			b.Free()
		}
		c.resources.release()
	}
	c.nodes, c.updates, c.allocated, c.uses, c.resources = nil, nil, nil, nil, nil
	c.races = graph.RaceFinder{}
}

func (cs *captureStream) now() *capturePoint {
	if cs == nil {
		return nil
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return &capturePoint{cs.capture, cs.at}
}

// follow makes the stream wait for a point. Either may be nil, for work that is not captured.
func (cs *captureStream) follow(p *capturePoint) error {
	if cs == nil || p == nil || p.capture != cs.capture {
		return fmt.Errorf("%w: captured work and other work cannot wait for each other; use Stream.Fork for more streams", ErrCapture)
	}
	return cs.change(func() error {
		cs.at = cs.at.Joined(p.at)
		return nil
	})
}

// add records an operation, and keeps alive what it touches.
func (cs *captureStream) add(node graph.Node, accesses []hazard.Access) error {
	if cs.device.Strict() {
		node.Site = callsite.Find()
	}
	return cs.change(func() error {
		node.Position = cs.at
		node.Seq = len(cs.nodes) + 1
		if err := cs.checkOrdered(&node); err != nil {
			return err
		}
		for _, a := range accesses {
			if err := cs.ref(a.Memory); err != nil {
				return err
			}
		}
		for _, mode := range []hazard.Mode{hazard.Read, hazard.Write} {
			for _, a := range accesses {
				cs.uses[a.Memory].Add(a, mode)
			}
		}
		if len(cs.nodes) == cap(cs.nodes) { // nodes are large, and append would grow a long list by only a quarter
			cs.nodes = slices.Grow(cs.nodes, len(cs.nodes))
		}
		cs.nodes = append(cs.nodes, node)
		cs.at = node.Position
		return nil
	})
}

func (c *capture) ref(m *hazard.Memory) error {
	if c.uses[m] == nil {
		if !m.Ref() {
			return ErrFreed
		}
		c.uses[m] = &graph.Footprint{}
		c.resources.held = append(c.resources.held, m)
	}
	return nil
}

// checkOrdered is strict mode between the streams of a capture.
func (c *capture) checkOrdered(node *graph.Node) error {
	if c.streams == 1 || !c.device.Strict() {
		return nil
	}
	if earlier := c.races.Find(c.nodes, node); earlier != nil {
		return fmt.Errorf("%w: %s at %s conflicts with %s at %s on another stream of the capture, and nothing orders the two; call WaitStream or WaitEvent first",
			ErrRace, node.Name, node.Site, earlier.Name, earlier.Site)
	}
	return nil
}

// alloc returns a buffer that has no memory yet.
func (c *capture) alloc(size int) (b *Buffer, err error) {
	err = c.change(func() error {
		s := &storage{heap: &c.device.memory, memory: graph.NewTemp(size)}
		s.state.Init(s, size, hazard.Use{}, nil)
		s.capture.Store(c)
		b = &Buffer{storage: s, size: size}
		c.allocated = append(c.allocated, b)
		return c.ref(&s.state)
	})
	return b, err
}
