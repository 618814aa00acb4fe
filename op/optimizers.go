package op

import (
	"fmt"
	"math"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

func init() {
	registerOptimizer("fused_adam", kernels.AdamKernel, nil, func(u update) *Adam { return &Adam{update: u} })
	registerOptimizer("cpu_adam", kernels.AdamKernel, needsHost, func(u update) *Adam { return &Adam{update: u, onHost: true} })
	registerOptimizer("cpu_adagrad", kernels.AdagradKernel, needsHost, func(u update) *Adagrad { return &Adagrad{u} })
}

func registerOptimizer[T any](name string, family kernel.Family, check func(*accel.Device) error, wrap func(update) T) {
	_, err := Register(Definition[T]{
		Name: name, Kernels: []*kernel.Kernel{family.For(dtype.F32)}, Check: check,
		New: func(dev *accel.Device, built []*kernel.Kernel) (T, error) {
			return wrap(update{name: name, device: dev, kernel: built[0]}), nil
		},
	})
	if err != nil {
		panic(err)
	}
}

func needsHost(dev *accel.Device) error {
	if dev.Accelerator().Name() != "cpu" {
		return fmt.Errorf("it updates parameters in host memory; load it on cpu, not %s", dev)
	}
	return nil
}

var errEpsilon = apierror.Invalid("Epsilon must be above 0, or a gradient of 0 would give NaN")

// update launches one kernel over lists of tensors.
type update struct {
	name   string
	device *accel.Device
	kernel *kernel.Kernel
	calls  []accel.Call
}

type tensorList struct {
	role    string
	tensors []*tensor.Tensor
}

func (u *update) launch(s *accel.Stream, lists []tensorList, uniforms ...float32) error {
	params := lists[0].tensors
	if s.Device() != u.device {
		return apierror.Invalid("%s was loaded for %s", u.name, u.device)
	}
	u.calls = slices.Grow(u.calls[:0], len(params))[:len(params)]
	for i := range u.calls {
		u.calls[i].Shape, u.calls[i].Args = params[i].Shape(), u.calls[i].Args[:0]
	}
	for _, list := range lists {
		if len(list.tensors) != len(params) {
			return apierror.Invalid("there are %d %ss for %d parameters", len(list.tensors), list.role, len(params))
		}
		for i, x := range list.tensors {
			if err := x.Err(); err != nil {
				return fmt.Errorf("%s %d: %w", list.role, i, err)
			}
			if x.Device() != u.device || !slices.Equal(x.Shape(), u.calls[i].Shape) {
				return apierror.Invalid("%s %d is %s, and must have the shape of its parameter, %s, on %s", list.role, i, x, params[i], u.device)
			}
			u.calls[i].Args = append(u.calls[i].Args, x.Arg())
		}
	}
	for i := range u.calls {
		for _, value := range uniforms {
			u.calls[i].Args = append(u.calls[i].Args, accel.Value(value))
		}
	}
	return s.LaunchEach(u.kernel, u.calls)
}

// Adam is a loaded fused_adam or cpu_adam. It computes in float32, on tensors that are F32, F16 or BF16 and
// that the caller owns. One goroutine at a time may use it. Its caller counts the steps, so a graph or a gradient
// scaler needs package optim instead.
type Adam struct {
	update
	onHost bool

	// cpu_adam keeps the powers of the betas as running products.
	last   AdamStep
	powers [2]float32
}

// AdamStep is the settings of one step. DeepSpeed's defaults are 1e-3, 0.9, 0.999, 1e-8 and no decay.
type AdamStep struct {
	LR, Beta1, Beta2, Epsilon, WeightDecay float32

	Step             int64 // from 1
	L2               bool  // decay through the gradient, not as AdamW does
	NoBiasCorrection bool
}

// Step queues one update of every parameter and its two moments as a single operation. The scope takes any error.
func (a *Adam) Step(t *tensor.Scope, step AdamStep, params, grads, expAvg, expAvgSq []*tensor.Tensor) {
	if t.Err() == nil {
		lists := []tensorList{{"parameter", params}, {"gradient", grads}, {"first moment", expAvg}, {"second moment", expAvgSq}}
		t.Fail(apierror.New("op.Adam.Step", t.Stream().Device(), a.step(t.Stream(), step, lists)))
	}
}

func (a *Adam) step(s *accel.Stream, h AdamStep, lists []tensorList) error {
	switch {
	case a == nil || a.kernel == nil:
		return apierror.Invalid("the op has not been loaded")
	case h.Step < 1:
		return apierror.Invalid("the step is %d, and counts from 1", h.Step)
	case !(h.Beta1 >= 0 && h.Beta1 < 1 && h.Beta2 >= 0 && h.Beta2 < 1):
		return apierror.Invalid("the betas are %v and %v, and must be from 0 up to 1", h.Beta1, h.Beta2)
	case !(h.Epsilon > 0):
		return errEpsilon
	case s.IsCapturing() && !h.NoBiasCorrection:
		return fmt.Errorf("%w: each replay would repeat step %d; package optim counts steps on the device", accel.ErrCapture, h.Step)
	}
	power := func(beta float32) float32 { return float32(math.Pow(float64(beta), float64(h.Step))) }
	powers := [2]float32{power(h.Beta1), power(h.Beta2)}
	if a.onHost && h.Step > 1 && h.Step == a.last.Step+1 && h.Beta1 == a.last.Beta1 && h.Beta2 == a.last.Beta2 {
		powers = [2]float32{a.powers[0] * h.Beta1, a.powers[1] * h.Beta2}
	}
	rate, unbias := h.LR, float32(1)
	if !h.NoBiasCorrection {
		rate, unbias = h.LR/(1-powers[0]), 1/kernel.Sqrt(1-powers[1])
	}
	decay := h.WeightDecay
	if a.onHost {
		decay = max(decay, 0)
	}
	l2, keep := decay, float32(1)
	if !h.L2 {
		l2, keep = 0, 1-float32(h.LR*decay)
	}
	err := a.launch(s, lists, 1, l2, keep, h.Beta1, 1-h.Beta1, h.Beta2, 1-h.Beta2, rate, unbias, h.Epsilon)
	if err == nil {
		a.last, a.powers = h, powers
	}
	return err
}

// Adagrad is a loaded cpu_adagrad, with the rules of [Adam]. Unlike PyTorch's, it leaves the weight decay out of the
// step's numerator. It does not change the gradients.
type Adagrad struct{ update }

// AdagradStep is the settings of one step. DeepSpeed's defaults are 1e-2, 1e-10 and no decay.
type AdagradStep struct{ LR, Epsilon, WeightDecay float32 }

// Step queues one update of every parameter and its sum of squares as a single operation. The scope takes any error.
func (a *Adagrad) Step(t *tensor.Scope, step AdagradStep, params, grads, sums []*tensor.Tensor) {
	if t.Err() != nil {
		return
	}
	var err error
	switch {
	case a == nil || a.kernel == nil:
		err = apierror.Invalid("the op has not been loaded")
	case !(step.Epsilon > 0):
		err = errEpsilon
	default:
		lists := []tensorList{{"parameter", params}, {"gradient", grads}, {"sum", sums}}
		err = a.launch(t.Stream(), lists, 1, max(step.WeightDecay, 0), 0, step.LR, step.Epsilon)
	}
	t.Fail(apierror.New("op.Adagrad.Step", t.Stream().Device(), err))
}
