// Package queue implements driver.Queue and driver.Event on the worker pool,
// for the backends that run on the CPU. A queue that waits for another is
// parked; it never holds a worker.
package queue

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// Queue implements driver.Queue for programs of type *exec.Program.
type Queue struct {
	bytes    func(driver.Memory) []byte
	source   workers.Source
	timeline timeline     // counts the recordings that have been reached
	inline   *inlineState // or nil

	transferring struct { // the call that a copy or fill is being queued as
		calls [1]driver.Call
		args  [3]driver.Arg
		shape [1]int
		tag   uint64
	}

	mu         sync.Mutex
	incoming   *batch
	active     atomic.Bool // it has work, and so is submitted, running or parked; written under mu
	recordings uint64
	faults     []driver.Fault
	abandoned  []abandonedRange

	_ [64]byte // keeps the producer's fields off the worker's cache lines

	awaited atomic.Bool // a recording is among the incoming commands

	draining sync.Mutex // held by the worker that is draining the queue
	current  *batch
	next     int // in current
	task     task
	aborted  atomic.Bool

	hasAbandoned atomic.Bool // abandoned may not be empty; written under mu
}

// command is work if it has a runner, and otherwise a wait or a recording.
type command struct {
	runner     exec.Runner
	kernel     *kernel.Kernel // of a launch
	calls      []exec.Call
	tag        uint64 // of work; for the others, the point on the timeline
	inline     bool   // its caller would have run it, had the queue been idle
	unbounded  bool   // a piece of it may take any time, however small its arguments are
	onHost     bool   // it calls a host function, and so cannot be abandoned
	concurrent bool   // it may run with the commands before it, back to one that is not concurrent

	awaited *timeline
	timed   *Event
}

// batch holds commands and what they point to. A queue fills one while it runs
// the other, so that once both have grown it allocates nothing.
type batch struct {
	commands []command
	calls    []exec.Call
	args     []exec.Arg
	ints     []int
}

func (b *batch) reset() {
	b.commands, b.calls, b.args, b.ints = b.commands[:0], b.calls[:0], b.args[:0], b.ints[:0]
}

func (b *batch) keep(ints []int) []int {
	if ints == nil {
		return nil
	}
	b.ints = append(b.ints, ints...)
	return b.ints[len(b.ints)-len(ints):]
}

// New returns a queue that finds an allocation's contents through bytes.
func New(priority int, bytes func(driver.Memory) []byte) *Queue {
	q := &Queue{bytes: bytes, incoming: &batch{}, current: &batch{}}
	q.source = workers.Source{Priority: priority, Run: q.drain}
	q.timeline.source = &q.source
	q.task.stop = q.abandonment
	return q
}

// Copy implements driver.Queue.
func (q *Queue) Copy(dst, src driver.Span) error {
	return q.transfer(exec.Copy{}, dst, driver.Arg{Span: src, DType: dtype.U8}, driver.Arg{})
}

// Fill implements driver.Queue.
func (q *Queue) Fill(dst driver.Span, pattern uint64, width int) error {
	return q.transfer(exec.Fill{}, dst, driver.Arg{Bits: pattern}, driver.Arg{Bits: uint64(width)})
}

func (q *Queue) transfer(runner exec.Runner, dst driver.Span, second, third driver.Arg) error {
	t := &q.transferring
	t.shape[0], t.args = dst.Size, [3]driver.Arg{{Span: dst, DType: dtype.U8}, second, third}
	t.calls[0] = driver.Call{Shape: t.shape[:], Args: t.args[:]}
	inline := q.canInlineTransfer(dst)
	if inline && q.runInline(runner, &t.calls[0]) {
		return nil
	}
	return q.run(command{runner: runner, tag: t.tag, inline: inline}, t.calls[:])
}

// Launch implements driver.Queue.
func (q *Queue) Launch(p driver.Program, calls []driver.Call, tag uint64) error {
	program := p.(*exec.Program)
	runner, inline := program.Runner, q.canInline(program, calls)
	if inline {
		runner = program.Inline
	}
	if inline && q.runInline(runner, &calls[0]) {
		return nil
	}
	return q.run(command{runner: runner, kernel: program.Source, tag: tag, inline: inline, unbounded: !program.Bounded}, calls)
}

// run takes a command that has yet to be given its calls.
func (q *Queue) run(c command, calls []driver.Call) error {
	q.mu.Lock()
	b := q.incoming
	for i := range calls {
		call := &calls[i]
		for j := range call.Args {
			from := &call.Args[j]
			b.args = append(b.args, exec.Arg{})
			to := &b.args[len(b.args)-1]
			q.resolve(to, from)
			to.Strides = b.keep(from.Strides)
		}
		b.calls = append(b.calls, exec.Call{Shape: b.keep(call.Shape), Count: countOf(call), Args: b.args[len(b.args)-len(call.Args):]})
	}
	c.calls = b.calls[len(b.calls)-len(calls):]
	return q.pushAndUnlock(c)
}

func countOf(call *driver.Call) int { return layout.Product(call.Shape) }

// resolve sets all of an argument but its strides.
func (q *Queue) resolve(to *exec.Arg, from *driver.Arg) {
	to.Bits, to.DType, to.Data, to.Len = from.Bits, from.DType, nil, 0
	if from.Memory != nil {
		to.Data = unsafe.Pointer(&q.bytes(from.Memory)[from.Offset])
		to.Len = from.DType.Count(from.Size)
	}
}

func (q *Queue) pushAndUnlock(c command) error {
	q.incoming.commands = append(q.incoming.commands, c)
	return q.submitAndUnlock()
}

// submitAndUnlock sees that the incoming commands are run, or drops them if the queue has failed.
func (q *Queue) submitAndUnlock() error {
	if err := q.timeline.failure(); err != nil {
		q.incoming.reset()
		q.mu.Unlock()
		return err
	}
	wasActive := q.active.Load()
	if !wasActive {
		q.active.Store(true)
	}
	q.mu.Unlock()
	if !wasActive {
		workers.Submit(&q.source)
	}
	return nil
}

// Record implements driver.Queue.
func (q *Queue) Record(event driver.Event) error {
	e := event.(*Event)
	q.mu.Lock()
	q.recordings++
	c := command{tag: q.recordings}
	e.place(&q.timeline, c.tag)
	if e.timing {
		c.timed = e
	}
	if q.active.Load() || q.timeline.failure() != nil {
		q.awaited.Store(true)
		return q.pushAndUnlock(c)
	}
	q.signal(&c) // nothing is ahead of it
	q.mu.Unlock()
	return nil
}

// Wait implements driver.Queue.
func (q *Queue) Wait(event driver.Event) error {
	t, point := event.(*Event).position()
	q.mu.Lock()
	return q.pushAndUnlock(command{awaited: t, tag: point})
}

// Hold keeps later work from starting until release is called.
func (q *Queue) Hold() (release func(), err error) {
	gate := &timeline{}
	q.mu.Lock()
	return func() { gate.advance(1) }, q.pushAndUnlock(command{awaited: gate, tag: 1})
}

// Faults implements driver.Queue.
func (q *Queue) Faults() ([]driver.Fault, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	faults := q.faults
	q.faults = nil
	return faults, q.timeline.failure()
}

// Abort waits for the operation that is running, if any, and drops the rest.
// Whoever waits for the queue is woken, and every later call fails with err.
func (q *Queue) Abort(err error) {
	q.aborted.Store(true)
	q.draining.Lock()
	defer q.draining.Unlock()
	q.timeline.fail(err)
}
