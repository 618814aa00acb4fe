// Package optim has fused optimizers: one step updates every parameter, and all of
// its state, in a single operation that reads and writes each element once.
//
// The arithmetic is that of PyTorch's optimizers and of DeepSpeed's fused_adam.
// Parameters may be F64, or any mix of F32, F16 and BF16, whose state is then F32. A step
// that is too small for a 16-bit parameter is lost, unless it has a master: see [WithMasterWeights].
package optim

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/tensor"
)

// Config is an [AdamConfig], an [AdagradConfig] or an [SGDConfig], or what [WithMasterWeights] makes of one.
type Config interface {
	rule() (rule, error)
}

// rule is an algorithm with its settings.
type rule struct {
	ops.Rule
	name    string
	slots   []string // the state kept for each element, under PyTorch's names
	initial float64  // of every slot
	lr      float64

	keepsMasters bool
}

func ruleOf(config Config) (rule, error) {
	if v := reflect.ValueOf(config); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return rule{}, invalid("the config is nil")
	}
	return config.rule()
}

// Optimizer updates a fixed list of parameters in place. It does not own them. One
// goroutine at a time may use it.
//
// It counts its steps on the device, so a [Scaler] can skip one there, and each replay of a
// graph is a new one.
type Optimizer struct {
	rule   rule
	params []*tensor.Tensor
	state  [][]*tensor.Tensor // by parameter, then by slot
	steps  *tensor.Tensor     // I64

	coefficients *tensor.Tensor

	masters  []master
	rounding []accel.Call // copies each into its parameter

	// For a scaler, as I32: whether any gradient overflowed, and while it looks, which.
	overflowed, overflows *tensor.Tensor
	overflowOf            []accel.Arg // the elements of overflows

	// Reused by each step, so that it allocates nothing.
	update    ops.OptimizerStep
	lr        [1]accel.Arg
	currentLR func([]accel.Arg) error
}

// New returns an optimizer for parameters on the stream's device, for the caller to free.
func New(s *accel.Stream, params []*tensor.Tensor, config Config) (*Optimizer, error) {
	o := &Optimizer{params: slices.Clone(params)}
	o.currentLR = func(values []accel.Arg) error {
		values[0] = accel.Value(o.rule.lr)
		return o.check()
	}
	var err error
	o.rule, err = ruleOf(config)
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
		o.steps = t.Keep(t.Zeros(dtype.I64))
		o.coefficients = t.Keep(t.Empty(params[0].DType().Wide(), o.rule.Coefficients()))
		o.overflowed, o.overflows = t.Keep(t.Zeros(dtype.I32)), t.Keep(t.Zeros(dtype.I32, len(params)))
		o.update = ops.OptimizerStep{Rule: o.rule.Rule, Steps: arrayOf(t, o.steps), Coefficients: arrayOf(t, o.coefficients)}
		for index, p := range params {
			o.overflowOf = append(o.overflowOf, o.overflows.Slice(0, index, index+1).Arg())
			o.addState(t, p)
		}
	})
	if err != nil {
		return nil, failure("New", s, err)
	}
	return o, nil
}

// addState makes that of the next parameter.
func (o *Optimizer) addState(t *tensor.Scope, p *tensor.Tensor) {
	param := ops.Parameter{Shape: p.Shape(), Value: p.Arg()}
	slots := make([]*tensor.Tensor, len(o.rule.slots))
	for i := range slots {
		slots[i] = t.Keep(t.Full(p.DType().Wide(), o.rule.initial, param.Shape...))
		param.State = append(param.State, slots[i].Arg())
	}
	if o.rule.keepsMasters && p.DType().IsHalf() {
		weights := o.addMaster(t, p)
		slots = append(slots, weights)
		param.Value = weights.Arg()
	}
	o.state = append(o.state, slots)
	o.update.Parameters = append(o.update.Parameters, param)
}

// arrayOf returns x as a planner takes it. The scope takes any error.
func arrayOf(t *tensor.Scope, x *tensor.Tensor) ops.Array {
	buffer, err := x.Buffer()
	t.Fail(err)
	return ops.Array{Buffer: buffer, DType: x.DType(), Shape: x.Shape(), Strides: x.Strides()}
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
	if t.Err() != nil {
		return
	}
	err := o.checkGradients(grads)
	if err == nil {
		err = o.step(t.Stream(), grads, accel.Value(0), accel.Value(1.0))
	}
	t.Fail(failure("Step", t.Stream(), err))
}

// step does nothing on the device unless skip is 0. The gradients have been checked, and are
// scale times too large.
func (o *Optimizer) step(s *accel.Stream, grads []*tensor.Tensor, skip, scale accel.Arg) error {
	if err := s.Vary(o.lr[:], o.currentLR); err != nil {
		return err
	}
	o.update.LR, o.update.Skip, o.update.Scale = o.lr[0], skip, scale
	for i, grad := range grads {
		o.update.Parameters[i].Grad = grad.Arg()
	}
	if err := ops.PlannerFor(s).OptimizerStep(&o.update); err != nil {
		return err
	}
	return o.roundMasters(s)
}

func (o *Optimizer) checkGradients(grads []*tensor.Tensor) error {
	if err := o.check(); err != nil {
		return err
	}
	if len(grads) != len(o.params) {
		return invalid("there are %d gradients for %d parameters", len(grads), len(o.params))
	}
	for i, p := range o.params {
		if err := checkGradient(i, p, grads[i]); err != nil {
			return err
		}
	}
	return o.checkMasters()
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

// SetLR sets the learning rate of later steps, those of a graph's replays included.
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

// Steps waits for the steps queued so far, and returns how many were taken and not skipped.
func (o *Optimizer) Steps(ctx context.Context, s *accel.Stream) (steps int64, err error) {
	if err = o.check(); err == nil {
		steps, err = tensor.Item[int64](ctx, s, o.steps)
	}
	return steps, failure("Steps", s, err)
}

// Tensors returns all that steps change but the parameters, for a checkpoint: "steps", and each
// parameter's state under a name such as "0.exp_avg". The optimizer owns them, and copying into
// them restores it.
func (o *Optimizer) Tensors() map[string]*tensor.Tensor {
	if o.check() != nil {
		return nil
	}
	named := map[string]*tensor.Tensor{"steps": o.steps}
	for i, slots := range o.state {
		for j, x := range slots {
			named[o.stateName(i, j)] = x
		}
	}
	return named
}

func (o *Optimizer) stateName(param, slot int) string {
	if slot == len(o.rule.slots) {
		return strconv.Itoa(param) + "." + masterSlot
	}
	return strconv.Itoa(param) + "." + o.rule.slots[slot]
}

// Free frees the state, without waiting. Calling it again does nothing.
func (o *Optimizer) Free() {
	if o == nil {
		return
	}
	for _, x := range append(slices.Concat(o.state...), o.steps, o.coefficients, o.overflowed, o.overflows) {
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
