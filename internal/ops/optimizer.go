package ops

import (
	"context"
	"math"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// OptimizerStep updates parameters and their state in place. One that is used again allocates nothing.
//
// It is two launches, so that the device alone knows how many steps there have been and whether this one is taken.
// The first counts the step and computes the coefficients, and the second applies them to every parameter.
type OptimizerStep struct {
	Rule         Rule
	Parameters   []Parameter
	Steps        Array // one I64
	Coefficients Array // scratch: as many as the rule has, of the type that the parameters are computed in

	LR    accel.Arg // a value, which may be one that varies between the replays of a graph
	Skip  accel.Arg // a value or one I32; unless it is 0 the step does nothing
	Scale accel.Arg // a value or one F32, by which the gradients are too large

	calls []accel.Call
}

// Parameter is one tensor that an [OptimizerStep] updates. Its arrays have one shape, and any strides.
type Parameter struct {
	Shape       []int
	Value, Grad accel.Arg
	State       []accel.Arg // in the order that the rule gives
}

// Rule is [Adam], [Adagrad], [SGD] or [Momentum]. Each follows Sign*grad + L2*parameter, so Sign is -1 to maximise.
type Rule interface {
	// Coefficients returns how many a step needs.
	Coefficients() int

	// begin queues the launch that counts the step and computes them.
	begin(s *accel.Stream, d *OptimizerStep) error

	// update returns the kernel that takes a parameter, its gradient, its state and the coefficients.
	update() kernel.Family
}

// OptimizerStep queues one. If it is refused, it is not counted.
func (p Planner) OptimizerStep(d *OptimizerStep) error {
	if err := d.Rule.begin(p.Stream, d); err != nil {
		return err
	}
	if len(d.calls) != len(d.Parameters) {
		d.calls = make([]accel.Call, len(d.Parameters))
	}
	for i := range d.Parameters {
		param, call := &d.Parameters[i], &d.calls[i]
		call.Shape = param.Shape
		call.Args = append(call.Args[:0], param.Value, param.Grad)
		call.Args = append(call.Args, param.State...)
		call.Args = append(call.Args, d.Coefficients.arg())
	}
	err := p.Stream.LaunchEach(d.Rule.update().For(d.Coefficients.DType), d.calls)
	if err != nil {
		p.Stream = p.Stream.WithContext(context.Background()) // the refusal may be that the context has ended
		_ = p.uncount(d)                                      // it fails only for a stream that is of no more use
	}
	return err
}

// uncount takes back the count of a step. The first coefficient is 1 if it was counted, and 0 if it was skipped.
func (p Planner) uncount(d *OptimizerStep) error {
	counted, err := p.temporary(dtype.I64, 1)
	if err != nil {
		return err
	}
	defer counted.Buffer.Free()
	first := d.Coefficients
	first.Shape = counted.Shape
	if err := p.Stream.Launch(kernels.ConvertKernel.For(dtype.I64, first.DType), counted.Shape, counted.arg(), first.arg()); err != nil {
		return err
	}
	return p.Stream.Launch(kernels.SubKernel.For(dtype.I64), counted.Shape, d.Steps.arg(), d.Steps.arg(), counted.arg())
}

// Adam is the rule whose state is the first and second moments, and for AMSGrad the largest second moment so far.
type Adam struct {
	Sign, L2, Beta1, Beta2, Epsilon float64

	Decay            float64 // of the parameter itself, as AdamW's
	AMSGrad          bool
	NoBiasCorrection bool
}

// Coefficients implements [Rule].
func (Adam) Coefficients() int { return kernels.AdamPlan }

func (r Adam) begin(s *accel.Stream, d *OptimizerStep) error {
	args := kernels.PlanAdamArgs[accel.Arg]{
		Steps: d.Steps.arg(), Skip: d.Skip, Scale: d.Scale, Plan: d.Coefficients.arg(), Lr: d.LR,
		Sign: accel.Value(r.Sign), L2: accel.Value(r.L2), Decay: accel.Value(r.Decay), Epsilon: accel.Value(r.Epsilon),
		Beta1: accel.Value(r.Beta1), Gain1: accel.Value(1 - r.Beta1), Fade1: accel.Value(r.fade(r.Beta1)),
		Beta2: accel.Value(r.Beta2), Gain2: accel.Value(1 - r.Beta2), Fade2: accel.Value(r.fade(r.Beta2)),
	}
	list := args.List()
	return s.Launch(kernels.PlanAdamKernel.For(d.Coefficients.DType), nil, list[:]...)
}

// fade returns the rate at which a moment's bias dies away.
func (r Adam) fade(beta float64) float64 {
	if r.NoBiasCorrection {
		return math.Inf(1)
	}
	return -math.Log(beta)
}

func (r Adam) update() kernel.Family {
	if r.AMSGrad {
		return kernels.PlannedAMSGradKernel
	}
	return kernels.PlannedAdamKernel
}

// Adagrad is the rule whose state is the sum of the squared gradients.
type Adagrad struct {
	Sign, L2, LRDecay, Epsilon float64

	StepL2 float64 // takes the place of L2 in the step's numerator
}

// Coefficients implements [Rule].
func (Adagrad) Coefficients() int { return kernels.AdagradPlan }

func (r Adagrad) begin(s *accel.Stream, d *OptimizerStep) error {
	args := kernels.PlanAdagradArgs[accel.Arg]{
		Steps: d.Steps.arg(), Skip: d.Skip, Scale: d.Scale, Plan: d.Coefficients.arg(), Lr: d.LR,
		Sign: accel.Value(r.Sign), L2: accel.Value(r.L2), StepL2: accel.Value(r.StepL2),
		LrDecay: accel.Value(r.LRDecay), Epsilon: accel.Value(r.Epsilon),
	}
	list := args.List()
	return s.Launch(kernels.PlanAdagradKernel.For(d.Coefficients.DType), nil, list[:]...)
}

func (Adagrad) update() kernel.Family { return kernels.PlannedAdagradKernel }

// SGD is the rule that has no state.
type SGD struct{ Sign, L2 float64 }

// Coefficients implements [Rule].
func (SGD) Coefficients() int { return kernels.SGDPlan }

func (r SGD) begin(s *accel.Stream, d *OptimizerStep) error {
	args := kernels.PlanSGDArgs[accel.Arg]{
		Steps: d.Steps.arg(), Skip: d.Skip, Scale: d.Scale, Plan: d.Coefficients.arg(), Lr: d.LR,
		Sign: accel.Value(r.Sign), L2: accel.Value(r.L2),
	}
	list := args.List()
	return s.Launch(kernels.PlanSGDKernel.For(d.Coefficients.DType), nil, list[:]...)
}

func (SGD) update() kernel.Family { return kernels.PlannedSGDKernel }

// Momentum is the rule whose state is a velocity.
type Momentum struct {
	Sign, L2, Momentum, Dampening float64

	Nesterov bool
}

// Coefficients implements [Rule].
func (Momentum) Coefficients() int { return kernels.MomentumPlan }

func (r Momentum) begin(s *accel.Stream, d *OptimizerStep) error {
	direct, carried := 0.0, 1.0
	if r.Nesterov {
		direct, carried = 1, r.Momentum
	}
	args := kernels.PlanMomentumArgs[accel.Arg]{
		Steps: d.Steps.arg(), Skip: d.Skip, Scale: d.Scale, Plan: d.Coefficients.arg(), Lr: d.LR,
		Sign: accel.Value(r.Sign), L2: accel.Value(r.L2), Momentum: accel.Value(r.Momentum),
		Gain: accel.Value(1 - r.Dampening), Direct: accel.Value(direct), Carried: accel.Value(carried),
	}
	list := args.List()
	return s.Launch(kernels.PlanMomentumKernel.For(d.Coefficients.DType), nil, list[:]...)
}

func (Momentum) update() kernel.Family { return kernels.PlannedMomentumKernel }
