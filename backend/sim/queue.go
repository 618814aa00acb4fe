package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/queue"
	"github.com/accel/accel/internal/host/workers"
)

// simQueue refuses what real hardware would, and adds delays and failures.
type simQueue struct {
	*queue.Queue
	device *Device
	delays *rand.Rand
}

// check refuses memory that the device cannot reach. Only a copy reaches pinned
// memory, or a peer's.
func (q *simQueue) check(span driver.Span, isCopy bool) error {
	m := memoryOf(span.Memory)
	own := m.owner == q.device && !m.isPinned()
	reachable := m.owner.config == q.device.config && (m.isPinned() || !q.device.config.NoPeerAccess)
	switch {
	case m.freed.Load():
		return errors.New("sim: the memory has been freed")
	case !own && (!isCopy || !reachable):
		return fmt.Errorf("sim: device %d cannot reach this memory of device %d", q.device.index, m.owner.index)
	case span.Offset < 0 || span.Offset+span.Size > len(m.contents.Bytes()):
		return fmt.Errorf("sim: %d bytes at %d lie outside the allocation", span.Size, span.Offset)
	case !m.allPagesAre(true, span):
		return fmt.Errorf("sim: %d bytes at %d are not all mapped", span.Size, span.Offset)
	}
	return nil
}

// stall queues whatever is to keep the next operation from starting.
func (q *simQueue) stall() error {
	d := q.device
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.holds) > 0 {
		h := d.holds[0]
		d.holds = d.holds[1:]
		if !h.released {
			var err error
			h.open, err = q.Hold()
			return err
		}
	}
	if d.config.MaxDelay <= 0 {
		return nil
	}
	release, err := q.Hold()
	time.AfterFunc(time.Duration(q.delays.Int64N(int64(d.config.MaxDelay))), release)
	return err
}

func (q *simQueue) Copy(dst, src driver.Span) error {
	if err := errors.Join(q.check(dst, true), q.check(src, true), q.stall()); err != nil {
		return err
	}
	return q.Queue.Copy(dst, src)
}

func (q *simQueue) Fill(dst driver.Span, pattern uint64, width int) error {
	if err := errors.Join(q.check(dst, false), q.stall()); err != nil {
		return err
	}
	return q.Queue.Fill(dst, pattern, width)
}

func (q *simQueue) Launch(p driver.Program, calls []driver.Call, tag uint64) error {
	for _, call := range calls {
		for _, arg := range call.Args {
			if arg.Memory == nil {
				continue
			}
			if err := q.check(arg.Span, false); err != nil {
				return err
			}
		}
	}
	q.device.mu.Lock()
	refused := q.device.failsLocked(LaunchRefused)
	faults := !refused && q.device.failsLocked(LaunchFaults)
	q.device.mu.Unlock()
	if refused {
		return &driver.Error{Call: "simulated launch", Code: 2, Err: ErrInjected}
	}
	if err := q.stall(); err != nil {
		return err
	}
	if faults {
		return q.fault(p, ErrInjected, tag)
	}
	return q.Queue.Launch(p, calls, tag)
}

// fault queues a failure in place of a program, which may be nil.
func (q *simQueue) fault(p driver.Program, err error, tag uint64) error {
	failing := &exec.Program{Runner: faulty{err}}
	if p != nil {
		failing.Source = p.Kernel()
	}
	return q.Queue.Launch(failing, []driver.Call{{}}, tag)
}

type faulty struct{ err error }

func (faulty) Split(*exec.Call, int) int              { return 1 }
func (f faulty) Run(*workers.Worker, *exec.Call, int) { panic(f.err) }
