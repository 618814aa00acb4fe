package kernels

import "github.com/accel/accel/kernel"

// The optimizers follow sign*grad + l2*p, so sign is -1 to maximise. The step
// count is folded into the other uniforms, by a plan or by the host.

// Adam takes one step. It first multiplies p by keep, AdamW's decay. The rate
// includes the first moment's bias correction, and unbias is the reciprocal
// square root of the second's. Each gain is 1 less its beta.
//
//accel:elementwise uniform=sign,l2,keep,beta1,gain1,beta2,gain2,rate,unbias,epsilon
func Adam[T kernel.Float](p *T, grad T, m, v *T, sign, l2, keep, beta1, gain1, beta2, gain2, rate, unbias, epsilon T) {
	g := sign*grad + l2**p
	*m = beta1**m + gain1*g
	*v = beta2**v + gain2*g*g
	*p = keep**p - rate**m/(kernel.Sqrt(*v)*unbias+epsilon)
}

// AMSGrad is [Adam] dividing by peak, the largest second moment so far.
//
//accel:elementwise uniform=sign,l2,keep,beta1,gain1,beta2,gain2,rate,unbias,epsilon
func AMSGrad[T kernel.Float](p *T, grad T, m, v, peak *T, sign, l2, keep, beta1, gain1, beta2, gain2, rate, unbias, epsilon T) {
	g := sign*grad + l2**p
	*m = beta1**m + gain1*g
	*v = beta2**v + gain2*g*g
	*peak = max(*peak, *v)
	*p = keep**p - rate**m/(kernel.Sqrt(*peak)*unbias+epsilon)
}

// Adagrad takes one step. The weight decay in the numerator is stepL2: PyTorch
// has l2 there, and DeepSpeed has 0.
//
//accel:elementwise uniform=sign,l2,stepL2,rate,epsilon
func Adagrad[T kernel.Float](p *T, grad T, sum *T, sign, l2, stepL2, rate, epsilon T) {
	g := sign*grad + l2**p
	*sum += g * g
	*p -= rate * (sign*grad + stepL2**p) / (kernel.Sqrt(*sum) + epsilon)
}

// SGD takes one step without momentum.
//
//accel:elementwise uniform=sign,l2,rate
func SGD[T kernel.Float](p *T, grad, sign, l2, rate T) { *p -= rate * (sign*grad + l2**p) }

// Momentum takes one step of SGD along direct*g + carried*velocity, which covers
// the plain form (0, 1) and Nesterov's (1, momentum).
//
//accel:elementwise uniform=sign,l2,momentum,gain,direct,carried,rate
func Momentum[T kernel.Float](p *T, grad T, velocity *T, sign, l2, momentum, gain, direct, carried, rate T) {
	g := sign*grad + l2**p
	*velocity = momentum**velocity + gain*g
	*p -= rate * (direct*g + carried**velocity)
}

// ClipScale returns the factor that brings a norm down to limit, at most 1.
//
//accel:elementwise
func ClipScale[T kernel.Float](norm, limit T) T { return min(limit/(norm+1e-6), 1) }
