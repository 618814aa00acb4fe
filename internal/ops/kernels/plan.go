package kernels

import "github.com/accel/accel/kernel"

// A step of package optim is two launches, so that the device alone knows how many steps there have
// been and whether this one is taken. The first, of one element, counts the step and writes a plan:
// 1 to go ahead or else 0, and then the uniforms of the optimizer's kernel in order. The second is
// that kernel, following the plan. Gradients are taken to be scale times too large.

// The lengths of the plans.
const (
	AdamPlan     = 11
	AdagradPlan  = 6
	SGDPlan      = 4
	MomentumPlan = 8
)

// beginPlan counts the step unless it is skipped, and writes what all plans begin with.
func beginPlan[T kernel.Float](steps *int64, skip int32, scale float32, plan []T, sign, l2 T) {
	plan[0] = 0
	if skip == 0 {
		*steps++
		plan[0] = 1
	}
	plan[1] = sign * T(1/scale)
	plan[2] = l2
}

// faded returns 1-e^-x, accurately for x near zero.
func faded[T kernel.Float](x T) T {
	t := kernel.Tanh(x / 2)
	return 2 * t / (1 + t)
}

// PlanAdam plans [Adam] or [AMSGrad]. Each fade is -Log of its beta, or infinity for no bias correction.
//
//accel:elementwise uniform=lr,sign,l2,decay,beta1,gain1,fade1,beta2,gain2,fade2,epsilon
func PlanAdam[T kernel.Float](steps *int64, skip int32, scale float32, plan []T, lr, sign, l2, decay, beta1, gain1, fade1, beta2, gain2, fade2, epsilon T) {
	beginPlan(steps, skip, scale, plan, sign, l2)
	plan[3] = 1 - lr*decay
	plan[4] = beta1
	plan[5] = gain1
	plan[6] = beta2
	plan[7] = gain2
	plan[8] = lr / faded(T(*steps)*fade1)
	plan[9] = 1 / kernel.Sqrt(faded(T(*steps)*fade2))
	plan[10] = epsilon
}

// PlanAdagrad plans [Adagrad].
//
//accel:elementwise uniform=lr,sign,l2,stepL2,lrDecay,epsilon
func PlanAdagrad[T kernel.Float](steps *int64, skip int32, scale float32, plan []T, lr, sign, l2, stepL2, lrDecay, epsilon T) {
	beginPlan(steps, skip, scale, plan, sign, l2)
	plan[3] = stepL2
	plan[4] = lr / (1 + T(*steps-1)*lrDecay)
	plan[5] = epsilon
}

// PlanSGD plans [SGD].
//
//accel:elementwise uniform=lr,sign,l2
func PlanSGD[T kernel.Float](steps *int64, skip int32, scale float32, plan []T, lr, sign, l2 T) {
	beginPlan(steps, skip, scale, plan, sign, l2)
	plan[3] = lr
}

// PlanMomentum plans [Momentum]. The first gradient is taken whole.
//
//accel:elementwise uniform=lr,sign,l2,momentum,gain,direct,carried
func PlanMomentum[T kernel.Float](steps *int64, skip int32, scale float32, plan []T, lr, sign, l2, momentum, gain, direct, carried T) {
	beginPlan(steps, skip, scale, plan, sign, l2)
	plan[3] = momentum
	plan[4] = kernel.Select(*steps == 1, 1, gain)
	plan[5] = direct
	plan[6] = carried
	plan[7] = lr
}

// Testing a plan's length once lets a device's compiler drop the check of each index.

// PlannedAdam is [Adam] following a plan.
//
//accel:elementwise
func PlannedAdam[T kernel.Float](p *T, grad T, m, v *T, plan []T) {
	if len(plan) == AdamPlan && plan[0] != 0 {
		Adam(p, grad, m, v, plan[1], plan[2], plan[3], plan[4], plan[5], plan[6], plan[7], plan[8], plan[9], plan[10])
	}
}

// PlannedAMSGrad is [AMSGrad] following a plan.
//
//accel:elementwise
func PlannedAMSGrad[T kernel.Float](p *T, grad T, m, v, peak *T, plan []T) {
	if len(plan) == AdamPlan && plan[0] != 0 {
		AMSGrad(p, grad, m, v, peak, plan[1], plan[2], plan[3], plan[4], plan[5], plan[6], plan[7], plan[8], plan[9], plan[10])
	}
}

// PlannedAdagrad is [Adagrad] following a plan.
//
//accel:elementwise
func PlannedAdagrad[T kernel.Float](p *T, grad T, sum *T, plan []T) {
	if len(plan) == AdagradPlan && plan[0] != 0 {
		Adagrad(p, grad, sum, plan[1], plan[2], plan[3], plan[4], plan[5])
	}
}

// PlannedSGD is [SGD] following a plan.
//
//accel:elementwise
func PlannedSGD[T kernel.Float](p *T, grad T, plan []T) {
	if len(plan) == SGDPlan && plan[0] != 0 {
		SGD(p, grad, plan[1], plan[2], plan[3])
	}
}

// PlannedMomentum is [Momentum] following a plan.
//
//accel:elementwise
func PlannedMomentum[T kernel.Float](p *T, grad T, velocity *T, plan []T) {
	if len(plan) == MomentumPlan && plan[0] != 0 {
		Momentum(p, grad, velocity, plan[1], plan[2], plan[3], plan[4], plan[5], plan[6], plan[7])
	}
}
