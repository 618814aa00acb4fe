package mpi

import (
	"context"
	"errors"
	"runtime"
	"time"
	"unsafe"

	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/dist/fabric"
)

// MPI makes progress only while it is polled. A rank polls flat out at first, then lets others have its core between
// polls, and sleeps once it has waited so long that a nap hardly adds to it.
const (
	eagerPolls = 128
	nap        = time.Millisecond
	napAfter   = 20 * nap

	// cancelTime is how long abandoned messages get to end.
	cancelTime = 200 * time.Millisecond
)

type request struct {
	peer    int
	bytes   []byte
	receive bool
}

// port lies on the heap, as must all that MPI is given by address.
type port struct {
	*network
	requests []request
	handles  []uint64 // an array of MPI_Request, which may be half as wide
	flag     int32
	err      error
}

func (p *port) handle(i int) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(p.handles))) + uintptr(i)*p.requestSize
}

// quick calls MPI unless the batch has failed.
func (p *port) quick(f dl.Func, args ...uintptr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = p.halted
	}
	if p.err == nil {
		p.err = p.check(f, f.Quick(args...))
	}
}

func (p *port) Send(peer, tag int, data []byte)    { p.post(p.isend, request{peer, data, false}, tag) }
func (p *port) Receive(peer, tag int, room []byte) { p.post(p.irecv, request{peer, room, true}, tag) }

func (p *port) post(f dl.Func, r request, tag int) {
	i := len(p.requests)
	if i == len(p.handles) {
		p.handles = append(p.handles, 0)
	}
	p.requests = append(p.requests, r)
	p.quick(f, uintptr(unsafe.Pointer(unsafe.SliceData(r.bytes))), uintptr(len(r.bytes)), p.byteType, uintptr(r.peer), uintptr(tag), p.communicator, p.handle(i))
	if p.err != nil {
		p.requests = p.requests[:i]
	}
}

func (p *port) Wait(ctx context.Context, timeout time.Duration) error {
	err := p.poll(ctx, timeout)
	if err != nil {
		silent := p.abandon()
		if errors.Is(err, errLate) {
			err = silent
			if len(silent) == 0 {
				err = nil
			}
		}
	}
	clear(p.requests)
	p.requests, p.err = p.requests[:0], nil
	return err
}

var errLate = errors.New("late")

func (p *port) poll(ctx context.Context, timeout time.Duration) error {
	var start time.Time
	for polls := 1; len(p.requests) > 0; polls++ {
		p.quick(p.testall, uintptr(len(p.requests)), p.handle(0), uintptr(unsafe.Pointer(&p.flag)), p.ignoreStatus)
		switch {
		case p.err != nil || p.flag != 0:
			return p.err
		case polls < eagerPolls:
			continue
		case polls == eagerPolls:
			start = time.Now()
		}
		switch waited := time.Since(start); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case waited > timeout:
			return errLate
		case waited > napAfter:
			time.Sleep(nap)
		default:
			runtime.Gosched()
			yieldThread()
		}
	}
	return p.err
}

// abandon takes the batch's bytes back from MPI, and returns the ranks whose messages had not ended. A message that is
// under way cannot be cancelled, and MPI would touch its bytes in any later call, so then none is made.
func (p *port) abandon() (silent fabric.Silence) {
	for i, r := range p.requests {
		if !p.isOver(i) {
			silent = append(silent, r.peer)
			if r.receive {
				p.quick(p.cancel, p.handle(i))
			}
		}
	}
	p.err = nil
	if p.poll(context.Background(), cancelTime) != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.orphans = append(p.orphans, p.requests...)
		if p.halted == nil {
			p.halted = errors.New("MPI cannot be used after a rank stopped in the middle of a message")
		}
	}
	return silent
}

func (p *port) isOver(i int) bool {
	p.err, p.flag = nil, 0
	p.quick(p.test, p.handle(i), uintptr(unsafe.Pointer(&p.flag)), p.ignoreStatus)
	return p.flag != 0 && p.err == nil
}
