package queue

import (
	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/mem"
	"github.com/accel/accel/internal/host/workers"
)

// Handing an operation to a worker moves several cache lines between cores, and may wake a thread. One that takes
// less time than that is run by its caller, if nothing is ahead of it.
const (
	inlineElements = 4096
	inlineBytes    = 16 << 10
	inlineArgs     = 4
)

// inlineState is what the caller needs to run an operation. Calls on a queue never overlap, so no lock guards it.
type inlineState struct {
	worker *workers.Worker
	call   exec.Call
	args   [inlineArgs]exec.Arg
}

// EnableInline lets the queue's callers run its smallest operations. The host must be able to touch its memory.
func (q *Queue) EnableInline() {
	q.inline = &inlineState{worker: workers.NewExternal(exec.ScratchFor(inlineArgs))}
}

func (q *Queue) canInline(p *exec.Program, calls []driver.Call) bool {
	return q.inline != nil && p.Inline != nil && len(calls) == 1 && len(calls[0].Args) <= inlineArgs && countOf(&calls[0]) <= inlineElements
}

func (q *Queue) canInlineTransfer(span driver.Span) bool {
	return q.inline != nil && span.Size <= inlineBytes
}

// runInline has the caller run a call that is one piece and cannot fault, unless the queue has work. It leaves a
// mapped file to the workers, since touching that may wait for a disk, or fault.
func (q *Queue) runInline(runner exec.Runner, call *driver.Call) bool {
	if q.active.Load() {
		return false
	}
	b := q.inline
	b.call.Shape = call.Shape
	b.call.Count = countOf(call)
	b.call.Args = b.args[:len(call.Args)]
	for i := range call.Args {
		if region, ok := call.Args[i].Memory.(*mem.Region); ok && region.IsFile() {
			return false
		}
		q.resolve(&b.args[i], &call.Args[i])
		b.args[i].Strides = call.Args[i].Strides
	}
	exec.RunWhole(runner, b.worker, &b.call)
	return true
}
