package tensor

import (
	"fmt"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/kernel"
)

// Scope queues operations on a stream, and owns their results until it ends. After an
// error its operations queue nothing and return invalid tensors.
//
// It belongs to one goroutine, and must not be used after its function has returned.
type Scope struct {
	Ops

	stream    *accel.Stream
	generator *accel.Generator
	limits    *accel.Limits // to plan for, or nil for the device's own
	op        string        // the outermost operation in progress
	err       error
	spare     *scalar

	low     dtype.DType // of the autocast in force, or 0
	casting bool        // autocast applies to the operation in progress

	owned  ownedList
	kept   []*Tensor
	inline [fewTensors]*Tensor // backs owned
}

var errEnded = fmt.Errorf("the scope has ended: %w", accel.ErrFreed)

// Do calls f with a scope on s, and returns its first error. It does not wait for the
// work. It frees every tensor that the scope made and did not keep; after an error or a
// panic it frees those that it kept too.
func Do(s *accel.Stream, f func(t *Scope)) error {
	switch {
	case s.Device() == nil:
		return failure("Do", nil, invalid("the stream is nil"))
	case f == nil:
		return failure("Do", s.Device(), invalid("the function is nil"))
	}
	_, err := newScope(s, s.Device().Generator()).enter(f)
	return err
}

func newScope(s *accel.Stream, g *accel.Generator) *Scope {
	t := &Scope{stream: s, generator: g}
	t.scope, t.owned.tensors = t, t.inline[:0]
	return t
}

func (t *Scope) enter(f func(*Scope)) (kept []*Tensor, err error) {
	returned := false
	defer func() {
		if !returned || t.err != nil {
			t.owned.add(t.kept...)
			t.kept = nil
		}
		t.owned.freeFrom(0, nil)
		kept, err = t.kept, t.err
		t.kept, t.err = nil, errEnded
	}()
	f(t)
	returned = true
	return nil, nil
}

// Do calls f with a scope inside t. What that keeps passes to t, and so does its error.
func (t *Scope) Do(f func(t *Scope)) {
	if f == nil {
		t.Fail(failure("Do", t.Stream().Device(), invalid("the function is nil")))
	}
	if t.Err() != nil {
		return
	}
	inner := newScope(t.stream, t.generator)
	inner.low, inner.limits = t.low, t.limits
	kept, err := inner.enter(f)
	t.owned.add(kept...)
	t.Fail(err)
}

// Stream returns the scope's stream.
func (t *Scope) Stream() *accel.Stream {
	if t == nil {
		return nil
	}
	return t.stream
}

// Err returns the scope's first error so far.
func (t *Scope) Err() error {
	if t == nil || t.stream == nil {
		return invalid("the scope is nil; get one from tensor.Do")
	}
	return t.err
}

// Fail makes err the scope's error, unless it is nil or the scope has one.
func (t *Scope) Fail(err error) {
	if t.Err() == nil {
		t.err = err
	}
}

// Keep lets x, or the tensor that it is a view of, outlive the scope, and returns x. It
// passes to the enclosing scope, or from the outermost to the caller, who should free x.
func (t *Scope) Keep(x *Tensor) *Tensor {
	if t.Err() == nil && x.Err() != nil {
		t.Fail(failure("Keep", t.stream.Device(), x.Err()))
	}
	if t.Err() == nil && t.disown(x) != nil {
		x.owns = true
		t.kept = append(t.kept, x)
	}
	return x
}

// Free frees x, or the tensor that it is a view of, before the scope ends. It does
// nothing to a tensor that the scope does not own.
func (t *Scope) Free(x *Tensor) {
	if t != nil && x != nil {
		t.disown(x).Free()
	}
}

// disown returns the tensor that owns x's memory, if the scope owned that.
func (t *Scope) disown(x *Tensor) *Tensor {
	owner := t.owned.take(x.buffer)
	if t.op == "" {
		t.owned.compact()
	}
	return owner
}

// Launch queues a kernel as [accel.Stream.Launch] does, as part of the scope, and returns
// the scope's error. See [Tensor.Arg].
func (t *Scope) Launch(k *kernel.Kernel, shape []int, args ...accel.Arg) error {
	if t.Err() == nil {
		t.err = t.stream.Launch(k, shape, args...)
	}
	return t.Err()
}

// planner returns the one for the scope's stream.
func (t *Scope) planner() ops.Planner {
	if t.limits != nil {
		return ops.Planner{Stream: t.stream, Limits: *t.limits}
	}
	return ops.PlannerFor(t.stream)
}

// check makes err, if there is one, the error of the operation in progress. It reports
// whether the scope is still sound.
func (t *Scope) check(err error) bool {
	if err != nil && t.err == nil {
		t.err = failure(t.op, t.stream.Device(), err)
	}
	return t.err == nil
}

// failf returns an invalid tensor.
func (t *Scope) failf(format string, args ...any) *Tensor {
	t.check(invalid(format, args...))
	return invalidTensor(t.err)
}
