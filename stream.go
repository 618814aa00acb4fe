package accel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/internal/base/fork"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/internal/core/timeline"
)

// Stream is a queue of work on one device, which runs in order. Streams are cheap
// enough to make one for each request, and no two open ones share a queue.
type Stream struct {
	state     *streamState
	ctx       context.Context
	pool      *MemoryPool    // nil for the default one
	capturing *captureStream // nil unless the handle is from a capture
}

// StreamOptions are those of [Device.NewStream]. The zero value is the default.
type StreamOptions struct {
	// Priority is higher for a lower number. It is clamped to the range in the
	// device's properties.
	Priority int
}

// NewStream returns a stream, which the caller should close. It does not become
// current.
func (d *Device) NewStream(options StreamOptions) (*Stream, error) {
	var s *Stream
	err := d.do("Device.NewStream", func() (err error) {
		s, err = d.newStream(min(max(options.Priority, d.properties.HighestPriority), d.properties.LowestPriority))
		return err
	})
	return s, err
}

// Stream returns the open stream with an ID.
func (d *Device) Stream(id uint64) (*Stream, error) {
	if err := d.check(); err != nil {
		return nil, failure("Device.Stream", d.String(), err)
	}
	state := d.streams.find(id)
	if state == nil {
		return nil, failure("Device.Stream", d.name, invalid("no open stream has ID %d", id))
	}
	return &state.primary, nil
}

// Device returns the stream's device, or nil for a nil stream.
func (s *Stream) Device() *Device {
	if s == nil || s.state == nil {
		return nil
	}
	return s.state.device
}

// ID returns a number that no other stream of the device has had.
func (s *Stream) ID() uint64 {
	if s.Device() == nil {
		return 0
	}
	return s.state.id
}

// Priority returns the stream's priority.
func (s *Stream) Priority() int {
	if s.Device() == nil {
		return 0
	}
	return s.state.pooled.priority
}

// Equal reports whether two handles are for one stream.
func (s *Stream) Equal(other *Stream) bool {
	return s.Device() == other.Device() && s.ID() == other.ID() && (s.Device() == nil || s.capturing == other.capturing)
}

// String returns a description such as "stream 3 of cpu:0".
func (s *Stream) String() string {
	if s.Device() == nil {
		return "nil stream"
	}
	return fmt.Sprintf("stream %d of %s", s.ID(), s.Device())
}

// WithContext returns another handle for the stream. When a launch, copy or
// allocation through it has to wait, the end of ctx ends the wait and fails the call.
func (s *Stream) WithContext(ctx context.Context) *Stream {
	if s == nil {
		return nil
	}
	other := *s
	other.ctx = orBackground(ctx)
	return &other
}

// Close gives up the stream without waiting. Queued work still runs, unless [Stream.Abandon]
// came first, and buffers made on the stream stay valid; a fault in that work is then reported
// only by what it spoils. Closing again, or closing a default or capturing stream, does nothing.
func (s *Stream) Close() {
	if s.ID() != 0 && s.capturing == nil && !fork.InChild() && !s.state.closed.Swap(true) {
		s.state.cleanup.Stop()
		s.state.device.streams.release(s.state.id, s.state.pooled)
	}
}

func (s *Stream) check() error {
	switch {
	case fork.InChild():
		return ErrBadFork
	case s == nil || s.state == nil:
		return errNil("stream")
	case s.state.closed.Load():
		return fmt.Errorf("stream %d: %w", s.state.id, ErrFreed)
	case s.capturing != nil && s.capturing.ended.Load():
		return errCaptureEnded
	}
	return nil
}

// do runs f if the stream is usable, and makes an error of its failure.
func (s *Stream) do(op string, f func() error) error {
	err := s.check()
	if err == nil {
		if err = f(); err == nil {
			runtime.KeepAlive(s) // or its queue might pass to another while f runs
			return nil
		}
	}
	return s.failure(op, err)
}

// failure also fails the stream's capture, if the call was one that it forbids.
func (s *Stream) failure(op string, cause error) error {
	err := failure(op, s.Device().String(), cause)
	if c := s.capture(); c != nil && errors.Is(cause, ErrCapture) {
		c.fail(err)
	}
	return err
}

func (s *Stream) capture() *capture {
	if s == nil || s.capturing == nil {
		return nil
	}
	return s.capturing.capture
}

func (s *Stream) queue() *hazard.Queue { return s.state.pooled.queue }

// submit queues one operation, ordered after whatever it conflicts with. The caller
// keeps its buffers reachable until it returns.
func (s *Stream) submit(name string, accesses []hazard.Access, enqueue func(driver.Queue, uint64) error) error {
	return s.submitOp(&hazard.Op{Name: name, Accesses: accesses}, enqueue)
}

func (s *Stream) submitOp(op *hazard.Op, enqueue func(driver.Queue, uint64) error) (err error) {
	d := s.state.device
	if s.capturing != nil {
		return errNotReplayable
	}
	if d.strict.Load() {
		op.Origin = &hazard.Origin{Op: op.Name, Stream: s.String(), Site: callsite.Find()}
	}
	var waits int
	if timeline.On() {
		waits, err = s.submitTimed(op, enqueue)
	} else {
		waits, err = s.queue().Submit(s.ctx, op, enqueue)
	}
	if waits > 0 {
		d.insertedWaits.Add(int64(waits))
	}
	return err
}

// Query reports, without waiting, whether all the work queued so far has finished.
func (s *Stream) Query() (bool, error) {
	var finished bool
	err := s.doUncaptured("Stream.Query", func() (err error) {
		finished, err = queryPoint(s.queue().Now())
		return err
	})
	return finished, err
}

func queryPoint(p hazard.Point) (bool, error) {
	finished, err := p.Query()
	if err == nil {
		err = p.Lost()
	}
	return finished, err
}

// Synchronize waits for all the work queued so far. It returns the first fault on
// this stream since the last call that returned one.
func (s *Stream) Synchronize(ctx context.Context) error {
	return s.doUncaptured("Stream.Synchronize", func() error {
		if timeline.On() {
			defer s.Device().waited("Stream.Synchronize", s.ID(), timeline.Now())
		}
		if err := s.queue().Now().Wait(orBackground(ctx)); err != nil {
			return err
		}
		return s.queue().Fault()
	})
}

// WaitStream makes later work on s wait for all that is now queued on other, which
// may be on any device. The host waits only if other is of another accelerator.
func (s *Stream) WaitStream(other *Stream) error {
	return s.do("Stream.WaitStream", func() error {
		if err := other.check(); err != nil {
			return err
		}
		if s.capturing != nil || other.capturing != nil {
			return s.capturing.follow(other.capturing.now())
		}
		return s.follow(other.Device(), other.queue().Now())
	})
}

func (s *Stream) follow(d *Device, p hazard.Point) error {
	if d.accelerator != s.Device().accelerator {
		return p.Wait(s.ctx)
	}
	if timeline.On() && p.Queue() != s.queue() {
		defer s.endSpan(s.beginSpan(timeline.StreamWait, "wait for "+d.name))
	}
	return s.queue().Follow(s.ctx, p)
}

// Fork returns a new stream, for the caller to close, whose work follows all that is now queued on s. That of
// a capturing stream is part of the capture, and a replay ends when all of its streams have.
func (s *Stream) Fork() (fork *Stream, err error) {
	err = s.do("Stream.Fork", func() error {
		if s.capturing != nil {
			fork = s.capturing.fork(s)
			return nil
		}
		if fork, err = s.Device().newStream(s.Priority()); err != nil {
			return err
		}
		fork = fork.WithContext(s.ctx).WithPool(s.pool)
		if err = fork.follow(s.Device(), s.queue().Now()); err != nil {
			fork.Close()
			fork = nil
		}
		return err
	})
	return fork, err
}

// doUncaptured is do for a call that a graph cannot hold.
func (s *Stream) doUncaptured(op string, f func() error) error {
	return s.do(op, func() error {
		if s.capturing != nil {
			return errNotReplayable
		}
		return f()
	})
}

// streamState is a stream's identity, which all its handles share.
type streamState struct {
	primary  Stream
	device   *Device
	pooled   *pooledQueue
	id       uint64
	firstSeq uint64 // on its queue, where a closed stream's work may come before
	closed   atomic.Bool
	cleanup  runtime.Cleanup
}
