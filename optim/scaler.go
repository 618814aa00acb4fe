package optim

import (
	"fmt"
	"math"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/tensor"
)

// ScalerConfig is the settings of a [Scaler]. Start from [Scaling].
type ScalerConfig struct {
	InitialScale   float64
	GrowthFactor   float64 // above 1
	BackoffFactor  float64 // between 0 and 1
	GrowthInterval int     // the steps in a row without overflow after which the scale grows

	Disabled bool // the scale is 1, and steps go straight to the optimizer
}

// Scaling returns PyTorch's defaults: a scale of 65536, which halves on overflow and doubles
// after 2000 steps without.
func Scaling() ScalerConfig {
	return ScalerConfig{InitialScale: 65536, GrowthFactor: 2, BackoffFactor: 0.5, GrowthInterval: 2000}
}

func (c ScalerConfig) check() error {
	switch {
	case !(c.GrowthFactor > 1 && c.GrowthFactor <= math.MaxFloat32):
		return invalid("the growth factor is %v, and must be finite and above 1", c.GrowthFactor)
	case !(c.BackoffFactor > 0 && c.BackoffFactor < 1):
		return invalid("the backoff factor is %v, and must be between 0 and 1", c.BackoffFactor)
	case c.GrowthInterval < 1 || c.GrowthInterval > math.MaxInt32:
		return invalid("the growth interval is %d, and must be from 1 to %d", c.GrowthInterval, math.MaxInt32)
	}
	return checkScale(c.InitialScale)
}

func checkScale(scale float64) error {
	if !(float32(scale) > 0 && scale <= math.MaxFloat32) {
		return invalid("the scale is %v, and must be a finite float32 above 0", scale)
	}
	return nil
}

// Scaler keeps small F16 gradients from vanishing, as PyTorch's GradScaler does. The backward pass
// starts from [Scaler.Scale] instead of 1, and a step whose gradients overflowed is skipped.
//
//	grads := backward(t, scaler.Scale())
//	scaler.Step(t, optimizer, grads)
//	scaler.Update(t)
//
// Every decision is made on the device, so those calls never wait, and a graph can capture them.
// One goroutine at a time may use it.
type Scaler struct {
	config ScalerConfig

	scale *tensor.Tensor // F32
	clean *tensor.Tensor // I32: the steps since the scale last changed
	found *tensor.Tensor // I32: 1 if any gradient of this round has overflowed

	round map[*Optimizer]stage // since the last update
	calls []accel.Call
}

// stage is how far an optimizer has come in a round.
type stage uint8

const (
	unseen stage = iota
	unscaled
	stepped
)

// NewScaler returns a scaler for optimizers on the stream's device, for the caller to free.
func NewScaler(s *accel.Stream, config ScalerConfig) (*Scaler, error) {
	c := &Scaler{config: config, round: map[*Optimizer]stage{}}
	scale := config.InitialScale
	if config.Disabled {
		scale = 1
	}
	err := config.check()
	if err == nil {
		err = tensor.Do(s, func(t *tensor.Scope) {
			c.scale = t.Keep(t.Full(dtype.F32, scale))
			c.clean, c.found = t.Keep(t.Zeros(dtype.I32)), t.Keep(t.Zeros(dtype.I32))
		})
	}
	if err != nil {
		return nil, failure("NewScaler", s, err)
	}
	return c, nil
}

// Scale returns the scale, one F32 that the scaler owns and updates in place. Give it to a loss's
// backward operation as the gradient of the loss.
func (c *Scaler) Scale() *tensor.Tensor {
	if c == nil {
		return nil
	}
	return c.scale
}

// Unscale divides the gradients by the scale in place, so that they can be clipped or inspected
// before [Scaler.Step]. It refuses F16, in which they would vanish again: cast those first.
func (c *Scaler) Unscale(t *tensor.Scope, o *Optimizer, grads []*tensor.Tensor) {
	if t.Err() == nil {
		t.Fail(failure("Scaler.Unscale", t.Stream(), c.unscale(t, o, grads)))
	}
}

func (c *Scaler) unscale(t *tensor.Scope, o *Optimizer, grads []*tensor.Tensor) error {
	switch err := c.checkRound(t, o, grads); {
	case err != nil || c.config.Disabled:
		return err
	case c.round[o] == unscaled:
		return invalid("the optimizer's gradients have already been unscaled since the last Update")
	}
	for i, grad := range grads {
		if grad.DType() == dtype.F16 {
			return invalid("gradient %d is f16, in which unscaled values would vanish; cast it to f32, or let Step unscale it", i)
		}
	}
	if err := c.findOverflow(t.Stream(), o, grads); err != nil {
		return err
	}
	t.Do(func(t *tensor.Scope) {
		wide := grads[0].DType().Wide()
		inverse := t.Cast(t.Div(tensor.Scalar(1.0), c.scale), wide)
		for i, grad := range grads {
			c.calls[i].Args = append(c.calls[i].Args[:0], grad.Arg(), grad.Arg(), inverse.Arg())
		}
		if t.Err() == nil {
			t.Fail(failure("Scaler.Unscale", t.Stream(), t.Stream().LaunchEach(kernels.MulKernel.For(wide), c.calls[:len(grads)])))
		}
	})
	if t.Err() == nil {
		c.round[o] = unscaled
	}
	return nil
}

// Step is [Optimizer.Step] for scaled gradients. If any was infinite or NaN, the parameters, their
// state and the count of steps stay as they are. Unless [Scaler.Unscale] has divided the gradients,
// the optimizer does so as it reads them, in its own precision, and they are not changed.
func (c *Scaler) Step(t *tensor.Scope, o *Optimizer, grads []*tensor.Tensor) {
	if t.Err() == nil {
		t.Fail(failure("Scaler.Step", t.Stream(), c.step(t, o, grads)))
	}
}

func (c *Scaler) step(t *tensor.Scope, o *Optimizer, grads []*tensor.Tensor) error {
	if err := c.checkRound(t, o, grads); err != nil {
		return err
	}
	skip, scale := o.overflowed.Arg(), accel.Value(1.0)
	switch {
	case c.config.Disabled:
		return o.step(t.Stream(), grads, accel.Value(0), scale)
	case c.round[o] == unseen:
		if err := c.findOverflow(t.Stream(), o, grads); err != nil {
			return err
		}
		scale = c.scale.Arg()
	}
	if err := o.step(t.Stream(), grads, skip, scale); err != nil {
		return err
	}
	c.round[o] = stepped
	return nil
}

func (c *Scaler) checkRound(t *tensor.Scope, o *Optimizer, grads []*tensor.Tensor) error {
	if err := c.check(t.Stream()); err != nil {
		return err
	}
	if c.round[o] == stepped {
		return invalid("the optimizer has already taken a step since the last Update")
	}
	return o.checkGradients(grads)
}

// findOverflow sets the optimizer's flag, and the scaler's with it.
func (c *Scaler) findOverflow(s *accel.Stream, o *Optimizer, grads []*tensor.Tensor) error {
	for len(c.calls) < len(grads) {
		c.calls = append(c.calls, accel.Call{})
	}
	for i, grad := range grads {
		c.calls[i].Shape = o.update.Parameters[i].Shape
		c.calls[i].Args = append(c.calls[i].Args[:0], grad.Arg(), o.overflowOf[i])
	}
	if err := s.LaunchEach(kernels.FlagOverflowKernel.For(grads[0].DType().Wide()), c.calls[:len(grads)]); err != nil {
		return err
	}
	return s.Launch(kernels.JoinOverflowsKernel, nil, o.overflowed.Arg(), c.found.Arg(), o.overflows.Arg(), accel.Value(len(c.round) == 0))
}

// Update ends a round, after each optimizer's step. If any gradient overflowed, the scale backs off;
// otherwise it may grow. In a scope that has failed it only forgets the round, so that the next can begin.
func (c *Scaler) Update(t *tensor.Scope) {
	c.endRound(t, "Scaler.Update", func(s *accel.Stream) error {
		if len(c.round) == 0 {
			return invalid("no gradients have been checked since the last Update; call Step first")
		}
		wide := dtype.F64 // PyTorch's factors are doubles
		if !s.Device().Supports(wide) {
			wide = dtype.F32
		}
		return s.Launch(kernels.UpdateScaleKernel.For(wide), nil, c.scale.Arg(), c.clean.Arg(), c.found.Arg(),
			accel.Value(c.config.GrowthFactor), accel.Value(c.config.BackoffFactor), accel.Value(c.config.GrowthInterval))
	})
}

// UpdateTo ends a round with a scale of the caller's choosing, whatever the gradients were.
func (c *Scaler) UpdateTo(t *tensor.Scope, scale float64) {
	c.endRound(t, "Scaler.UpdateTo", func(*accel.Stream) error {
		if err := checkScale(scale); err != nil {
			return err
		}
		t.Copy(c.scale, tensor.Scalar(scale))
		return nil
	})
}

func (c *Scaler) endRound(t *tensor.Scope, op string, update func(*accel.Stream) error) {
	if t.Err() == nil {
		err := c.check(t.Stream())
		if err == nil && !c.config.Disabled {
			err = update(t.Stream())
		}
		t.Fail(failure(op, t.Stream(), err))
	}
	if c != nil {
		clear(c.round)
	}
}

func (c *Scaler) check(s *accel.Stream) error {
	switch {
	case c == nil || c.scale == nil:
		return invalid("the scaler is nil")
	case c.round == nil:
		return fmt.Errorf("the scaler: %w", accel.ErrFreed)
	case s.Device() != c.scale.Device():
		return invalid("the scaler is on %s, and the stream is %s", c.scale.Device(), s)
	}
	return nil
}

// Tensors returns what changes as the scaler is used, for a checkpoint: "scale" and
// "growth_tracker". The scaler owns them, and copying into them restores it.
func (c *Scaler) Tensors() map[string]*tensor.Tensor {
	if c == nil || c.round == nil {
		return nil
	}
	return map[string]*tensor.Tensor{"scale": c.scale, "growth_tracker": c.clean}
}

// Free frees the scaler's tensors, without waiting. Calling it again does nothing.
func (c *Scaler) Free() {
	if c != nil {
		c.scale.Free()
		c.clean.Free()
		c.found.Free()
		c.round = nil
	}
}
