// Package optim has fused optimizers: one step updates every parameter, and all of
// its state, in a single operation that reads and writes each element once.
//
// The arithmetic is that of PyTorch's optimizers and of DeepSpeed's fused_adam.
// Parameters may be F64, or any mix of F32, F16 and BF16, whose state is then F32.
package optim

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/apierror"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// Config is an [AdamConfig], an [AdagradConfig] or an [SGDConfig].
type Config interface {
	rule() (rule, error)
}

// rule is an algorithm. Its kernel takes a parameter, its gradient, its slots in
// order, and then the uniforms.
type rule struct {
	name     string
	kernel   kernel.Family
	slots    []string // the state kept for each element, under PyTorch's names
	initial  float64  // of every slot
	lr       float64
	uniforms func(dst []float64, lr float64, step int64) []float64 // appends; step is from 1
}

// Optimizer updates a fixed list of parameters in place. It does not own them. One
// goroutine at a time may use it.
type Optimizer struct {
	rule   rule
	params []*tensor.Tensor
	state  [][]*tensor.Tensor // by parameter, then by slot
	steps  int64

	// Reused by each step, so that it allocates nothing.
	calls    []accel.Call
	uniforms []float64
}

// New returns an optimizer for parameters on the stream's device, for the caller to free.
func New(s *accel.Stream, params []*tensor.Tensor, config Config) (*Optimizer, error) {
	o := &Optimizer{params: slices.Clone(params)}
	err := invalid("the config is nil")
	if v := reflect.ValueOf(config); v.IsValid() && (v.Kind() != reflect.Pointer || !v.IsNil()) {
		o.rule, err = config.rule()
	}
	if err == nil {
		err = checkFloats(s, "parameter", params)
	}
	if err == nil {
		err = checkApart(params)
	}
	if err != nil {
		return nil, failure("New", s, err)
	}
	err = tensor.Do(s, func(t *tensor.Scope) {
		for _, p := range params {
			slots := make([]*tensor.Tensor, len(o.rule.slots))
			for i := range slots {
				slots[i] = t.Keep(t.Full(p.DType().Wide(), o.rule.initial, p.Shape()...))
			}
			o.state, o.calls = append(o.state, slots), append(o.calls, accel.Call{Shape: p.Shape()})
		}
	})
	if err != nil {
		return nil, failure("New", s, err)
	}
	return o, nil
}

// checkFloats requires tensors on the stream's device that one kernel can take.
func checkFloats(s *accel.Stream, role string, tensors []*tensor.Tensor) error {
	if len(tensors) == 0 {
		return invalid("there are no %ss", role)
	}
	for i, x := range tensors {
		switch {
		case x.Err() != nil:
			return fmt.Errorf("%s %d: %w", role, i, x.Err())
		case x.Device() == nil || x.Device() != s.Device() || !x.DType().IsFloat():
			return invalid("%s %d is %s, and must be floats on the device of %s", role, i, x, s)
		case x.DType().Wide() != tensors[0].DType().Wide():
			return invalid("%ss 0 and %d are %s and %s, and f64 does not mix with other types", role, i, tensors[0].DType(), x.DType())
		}
	}
	return nil
}

// checkApart refuses parameters that one operation could not update side by side.
func checkApart(params []*tensor.Tensor) error {
	type span struct {
		begin, end uint64
		index      int
	}
	var spans []span
	for i, p := range params {
		b, err := p.Buffer()
		if err != nil {
			return fmt.Errorf("parameter %d: %w", i, err)
		}
		if b.Size() > 0 {
			spans = append(spans, span{b.Address(), b.Address() + uint64(b.Size()), i})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.begin, b.begin) })
	for i := 1; i < len(spans); i++ {
		if spans[i].begin < spans[i-1].end {
			return fmt.Errorf("%w: parameters %d and %d share or interleave their elements; pass the whole tensor once", accel.ErrOverlap, spans[i-1].index, spans[i].index)
		}
	}
	return nil
}

// Step queues one update as part of a scope, which takes any error. Each gradient has the
// shape of its parameter, and is computed in the same type. They are not changed.
func (o *Optimizer) Step(t *tensor.Scope, grads []*tensor.Tensor) {
	if t.Err() == nil {
		t.Fail(failure("Step", t.Stream(), o.step(t.Stream(), grads)))
	}
}

func (o *Optimizer) step(s *accel.Stream, grads []*tensor.Tensor) error {
	if err := o.check(); err != nil {
		return err
	}
	if len(grads) != len(o.params) {
		return invalid("there are %d gradients for %d parameters", len(grads), len(o.params))
	}
	o.uniforms = o.rule.uniforms(o.uniforms[:0], o.rule.lr, o.steps+1)
	for i, p := range o.params {
		if err := checkGradient(i, p, grads[i]); err != nil {
			return err
		}
		args := o.calls[i].Args[:0]
		args = append(args, p.Arg(), grads[i].Arg())
		for _, slot := range o.state[i] {
			args = append(args, slot.Arg())
		}
		for _, value := range o.uniforms {
			args = append(args, accel.Value(value))
		}
		o.calls[i].Args = args
	}
	if err := s.LaunchEach(o.rule.kernel.For(o.params[0].DType().Wide()), o.calls); err != nil {
		return err
	}
	o.steps++
	return nil
}

func checkGradient(i int, p, grad *tensor.Tensor) error {
	if err := grad.Err(); err != nil {
		return fmt.Errorf("gradient %d: %w", i, err)
	}
	matches := grad.Rank() == p.Rank() && grad.Device() == p.Device() && grad.DType().Wide() == p.DType().Wide()
	for axis := range p.Rank() {
		matches = matches && grad.Dim(axis) == p.Dim(axis)
	}
	if !matches {
		return invalid("gradient %d is %s, and its parameter %s", i, grad, p)
	}
	return nil
}

func (o *Optimizer) check() error {
	switch {
	case o == nil || o.params == nil:
		return invalid("the optimizer is nil")
	case o.state == nil:
		return fmt.Errorf("the optimizer: %w", accel.ErrFreed)
	}
	return nil
}

// LR returns the learning rate.
func (o *Optimizer) LR() float64 {
	if o == nil {
		return 0
	}
	return o.rule.lr
}

// SetLR sets the learning rate of later steps.
func (o *Optimizer) SetLR(lr float64) error {
	err := o.check()
	if err == nil {
		err = nonNegative(setting{"LR", lr})
	}
	if err == nil {
		o.rule.lr = lr
	}
	return failure("SetLR", nil, err)
}

// Steps returns how many steps have been queued.
func (o *Optimizer) Steps() int64 {
	if o == nil {
		return 0
	}
	return o.steps
}

// State returns a parameter's state under one of PyTorch's names, such as "exp_avg", or nil.
// The optimizer owns it.
func (o *Optimizer) State(param int, name string) *tensor.Tensor {
	if o.check() != nil || param < 0 || param >= len(o.state) || !slices.Contains(o.rule.slots, name) {
		return nil
	}
	return o.state[param][slices.Index(o.rule.slots, name)]
}

// Free frees the state, without waiting. Calling it again does nothing.
func (o *Optimizer) Free() {
	if o == nil {
		return
	}
	for _, x := range slices.Concat(o.state...) {
		x.Free()
	}
	o.state = nil
}

func invalid(format string, args ...any) error { return apierror.Invalid(format, args...) }

func failure(op string, s *accel.Stream, cause error) error {
	if cause == nil {
		return nil
	}
	return apierror.New("optim."+op, s.Device(), cause)
}
