package drivertest

import (
	"fmt"
	"math"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

var optimizerCases = []testCase{
	{"optim/steps", forWideFloats(func(c *comparison) {
		adam := optim.AdamConfig{LR: 0.1, Beta1: 0.8, Beta2: 0.6, Epsilon: 1e-3, WeightDecay: 0.2}
		amsgrad := adam
		amsgrad.AMSGrad, amsgrad.Decoupled, amsgrad.Maximize = true, true, true
		adagrad := optim.AdagradConfig{LR: 0.1, LRDecay: 0.3, Epsilon: 1e-3, WeightDecay: 0.2}
		plain := optim.SGDConfig{LR: 0.1, WeightDecay: 0.2}
		damped := optim.SGDConfig{LR: 0.1, Momentum: 0.9, Dampening: 0.3}
		nesterov := optim.SGDConfig{LR: 0.1, Momentum: 0.9, WeightDecay: 0.2, Nesterov: true}

		checkSteps(c, adam, adamUpdate(adam))
		checkSteps(c, amsgrad, adamUpdate(amsgrad))
		checkSteps(c, adagrad, adagradUpdate(adagrad))
		checkSteps(c, plain, sgdUpdate(plain))
		checkSteps(c, damped, sgdUpdate(damped))
		checkSteps(c, nesterov, sgdUpdate(nesterov))
	})},

	{"optim/scaler", forWideFloats(checkScaler)},
}

// forWideFloats leaves out the 16-bit floats, for which an elementwise kernel has no instance of its own.
func forWideFloats(check func(*comparison)) func(*trial) {
	return forTypes(func(element dtype.DType) bool { return element.IsFloat() && !element.IsHalf() }, check)
}

// weight is one element of a parameter, with an optimizer's state for it.
type weight struct{ value, first, second, peak estimate }

// update takes a step, counted from 1.
type update func(w *weight, grad estimate, step float64)

// decayed returns a gradient with the weight decay added.
func decayed(w *weight, grad estimate, decay float64) estimate {
	return grad.plus(w.value.times(rounded(decay)))
}

// blend returns keep*old + gain*next.
func blend(keep float64, old estimate, gain float64, next estimate) estimate {
	return old.times(rounded(keep)).plus(next.times(rounded(gain)))
}

func adamUpdate(config optim.AdamConfig) update {
	const correctionULPs = 16 // the device finds it through Tanh
	return func(w *weight, grad estimate, step float64) {
		if config.Maximize {
			grad.value = -grad.value
		}
		if config.Decoupled {
			w.value = w.value.times(exact(1).minus(rounded(config.LR).times(rounded(config.WeightDecay))))
		} else {
			grad = decayed(w, grad, config.WeightDecay)
		}
		w.first = blend(config.Beta1, w.first, 1-config.Beta1, grad)
		w.second = blend(config.Beta2, w.second, 1-config.Beta2, grad.times(grad))
		w.peak = larger(w.peak, w.second)
		second := w.second
		if config.AMSGrad {
			second = w.peak
		}
		first := w.first.over(inexact(1-math.Pow(config.Beta1, step), correctionULPs, 0))
		second = second.over(inexact(1-math.Pow(config.Beta2, step), correctionULPs, 0))
		direction := first.over(second.sqrt().plus(rounded(config.Epsilon)))
		w.value = w.value.minus(direction.times(rounded(config.LR)))
	}
}

func adagradUpdate(config optim.AdagradConfig) update {
	return func(w *weight, grad estimate, step float64) {
		grad = decayed(w, grad, config.WeightDecay)
		w.second = w.second.plus(grad.times(grad))
		rate := rounded(config.LR).over(rounded(1 + (step-1)*config.LRDecay))
		direction := grad.over(w.second.sqrt().plus(rounded(config.Epsilon)))
		w.value = w.value.minus(direction.times(rate))
	}
}

func sgdUpdate(config optim.SGDConfig) update {
	return func(w *weight, grad estimate, step float64) {
		grad = decayed(w, grad, config.WeightDecay)
		if step == 1 {
			w.first = grad
		} else {
			w.first = blend(config.Momentum, w.first, 1-config.Dampening, grad)
		}
		direction := w.first
		if config.Nesterov {
			direction = blend(1, grad, config.Momentum, w.first)
		}
		w.value = w.value.minus(direction.times(rounded(config.LR)))
	}
}

// model is the parameters of an optimizer, with their reference.
type model struct {
	optimizer *optim.Optimizer
	params    []*tensor.Tensor
	weights   [][]weight
	update    update
	steps     int64
}

func newModel(c *comparison, config optim.Config, reference update) *model {
	m := &model{update: reference}
	for _, count := range []int{1, 1030, 67} {
		p := c.random(count)
		m.params = append(m.params, p.Tensor)
		m.weights = append(m.weights, mapped(p.memory, func(x float64) weight { return weight{value: exact(x)} }))
	}
	m.optimizer = must(optim.New(c.Stream(), m.params, config))
	c.trial.later(m.optimizer.Free)
	return m
}

func (m *model) gradients(c *comparison) []operand {
	return mapped(m.params, func(p *tensor.Tensor) operand { return c.random(p.Len()) })
}

func tensorsOf(operands []operand) []*tensor.Tensor {
	return mapped(operands, func(o operand) *tensor.Tensor { return o.Tensor })
}

// step updates the reference, for gradients that are too large by a power of two.
func (m *model) step(grads []operand, scale float64) {
	m.steps++
	for i, weights := range m.weights {
		for j := range weights {
			m.update(&weights[j], exact(grads[i].at(j)/scale), float64(m.steps))
		}
	}
}

func (m *model) check(c *comparison, what string) {
	for i, p := range m.params {
		c.within(what, p, mapped(m.weights[i], func(w weight) estimate { return w.value }))
	}
	equal(c.trial, what+": steps", must(m.optimizer.Steps(c.trial.ctx, c.Stream())), m.steps)
}

func checkSteps(c *comparison, config optim.Config, reference update) {
	m := newModel(c, config, reference)
	for range 3 {
		grads := m.gradients(c)
		m.optimizer.Step(c.Scope, tensorsOf(grads))
		m.step(grads, 1)
		m.check(c, fmt.Sprintf("step %d of %T%+[2]v", m.steps, config))
	}
}

// checkScaler has the scale grow after two clean steps, and back off at each one that overflows and is skipped.
func checkScaler(c *comparison) {
	config := optim.SGD(0.1)
	m := newModel(c, config, sgdUpdate(config))
	scale := 8.0
	scaler := must(optim.NewScaler(c.Stream(), optim.ScalerConfig{InitialScale: scale, GrowthFactor: 4, BackoffFactor: 0.5, GrowthInterval: 2}))
	defer scaler.Free()
	for i, round := range []struct {
		overflow  float64 // the last element of one gradient, unless it is 0
		nextScale float64
	}{{0, 8}, {0, 32}, {0, 32}, {math.Inf(-1), 16}, {math.NaN(), 8}, {0, 8}, {math.Inf(1), 4}, {0, 4}, {0, 16}} {
		grads := m.gradients(c)
		if round.overflow == 0 {
			m.step(grads, scale)
		} else {
			spoiled := grads[i%len(grads)]
			spoiled.memory[spoiled.Len()-1] = round.overflow
			c.trial.ok(tensor.WriteBytes(c.Stream(), spoiled.Tensor, encode(c.element, spoiled.memory)))
		}
		scaler.Step(c.Scope, m.optimizer, tensorsOf(grads))
		scaler.Update(c.Scope)
		scale = round.nextScale
		m.check(c, fmt.Sprint("scaled round ", i))
		c.exactly(fmt.Sprint("the scale after round ", i), scaler.Scale(), []float64{scale})
	}
}
