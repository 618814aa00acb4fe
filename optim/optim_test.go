package optim_test

import (
	"bytes"
	"context"
	"math"
	"slices"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/golden"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

type tensors = []*tensor.Tensor

var stream = Must(accel.OpenDevice("cpu")).DefaultStream()

func upload[F ~float64](s *tensor.Scope, element dtype.DType, values ...F) *tensor.Tensor {
	return s.Cast(tensor.Upload(s, plain(values)), element)
}

func plain[F ~float64](values []F) (result []float64) {
	for _, value := range values {
		result = append(result, float64(value))
	}
	return result
}

func read(s *tensor.Scope, x *tensor.Tensor) []float64 {
	return Must(tensor.Read[float64](context.Background(), s.Stream(), s.Cast(x, dtype.F64)))
}

type goldenCase struct {
	Optimizer    string
	DType        dtype.DType
	Params       []golden.Float
	Grads, Steps [][]golden.Float
	Fused        [][]golden.Float          `json:"steps_fused"`
	State        map[string][]golden.Float `json:"final_state"`
	Hyper        struct {
		LR, Eps           float64
		Betas             [2]float64
		AMSGrad, Maximize bool
		WeightDecay       float64 `json:"weight_decay"`
		LRDecay           float64 `json:"lr_decay"`
		Initial           float64 `json:"initial_accumulator_value"`
	}
}

func (c *goldenCase) config() optim.Config {
	h := c.Hyper
	if c.Optimizer == "Adagrad" {
		return optim.AdagradConfig{LR: h.LR, LRDecay: h.LRDecay, Epsilon: h.Eps, WeightDecay: h.WeightDecay, InitialAccumulator: h.Initial, Maximize: h.Maximize}
	}
	return optim.AdamConfig{
		LR: h.LR, Beta1: h.Betas[0], Beta2: h.Betas[1], Epsilon: h.Eps, WeightDecay: h.WeightDecay,
		Decoupled: c.Optimizer == "AdamW", AMSGrad: h.AMSGrad, Maximize: h.Maximize,
	}
}

func TestGoldenOptimizers(t *testing.T) {
	for _, set := range cpu.InstructionSets() {
		stream := Must(accel.NewAccelerator(cpu.New(set)).Device(0)).DefaultStream()
		for _, c := range golden.Cases[goldenCase](t, "optim.json") {
			OK(t, tensor.Do(stream, func(s *tensor.Scope) {
				tolerance := map[dtype.DType]float64{dtype.F32: 5e-7, dtype.F64: 1e-15}[c.DType]
				split := func(x *tensor.Tensor) tensors { return tensors{x.Slice(0, 0, 3), x.Slice(0, 3, x.Len())} }
				p := upload(s, c.DType, c.Params...)
				o := Must(optim.New(stream, split(p), c.config()))
				defer o.Free()
				for step, grad := range c.Grads {
					o.Step(s, split(upload(s, c.DType, grad...)))
					Near(t, read(s, p), plain(c.Steps[step]), tolerance, tolerance, c.Optimizer)
					Near(t, read(s, p), plain(c.Fused[step]), tolerance, tolerance, "fused "+c.Optimizer)
				}
				for name, want := range c.State {
					Near(t, slices.Concat(read(s, o.Tensors()["0."+name]), read(s, o.Tensors()["1."+name])), plain(want), 200*tolerance, 0, name)
				}
			}))
		}
	}
}

// Two steps from 1, with gradients of 2 and then 4, worked by hand.
func TestRulesWithoutGoldenValues(t *testing.T) {
	for _, c := range []struct {
		config optim.Config
		want   float64
	}{
		{optim.SGD(0.1), 0.4},
		{optim.SGDConfig{LR: 0.1, WeightDecay: 0.5, Maximize: true}, 1.15 + 0.1*(4-0.575)},
		{optim.SGDConfig{LR: 0.1, Momentum: 0.5, Dampening: 0.25}, 0.8 - 0.1*(1+3)},
		{optim.SGDConfig{LR: 0.1, Momentum: 0.5, Nesterov: true}, 0.7 - 0.1*(4+2.5)},
		{optim.AdagradConfig{LR: 0.3, Epsilon: 1e-20, WeightDecay: 1, UndecayedStep: true}, 0.8 - 0.3*4/math.Hypot(3, 4.8)},
		{optim.AdamConfig{LR: 0.1, Beta1: 0.5, Beta2: 0.75, Epsilon: 1e-20, NoBiasCorrection: true}, 0.9 - 0.1*2.5/math.Sqrt(4.75)},
	} {
		for element, tolerance := range map[dtype.DType]float64{dtype.F64: 1e-14, dtype.F32: 1e-6, dtype.BF16: 1e-2} {
			OK(t, tensor.Do(stream, func(s *tensor.Scope) {
				p := s.Full(element, 1, 1)
				o := Must(optim.New(stream, tensors{p}, c.config))
				defer o.Free()
				o.Step(s, tensors{s.Full(element, 2, 1)})
				o.Step(s, tensors{s.Full(element.Wide(), 4, 1)})
				Near(t, read(s, p), []float64{c.want}, 0, tolerance, element.String())
			}))
		}
	}
}

func TestClipGradNorm(t *testing.T) {
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		grads := tensors{upload(s, dtype.F32, 3.0, 0, -4), upload(s, dtype.F16, 12.0)}
		Near(t, read(s, optim.ClipGradNorm(s, grads, 20)), []float64{13}, 1e-6, 0, "the norm")
		Near(t, read(s, grads[0]), []float64{3, 0, -4}, 0, 0, "under the limit")
		optim.ClipGradNorm(s, grads, 6.5)
		Near(t, slices.Concat(read(s, grads[0]), read(s, grads[1])), []float64{1.5, 0, -2, 6}, 1e-6, 0, "over the limit")
	}))
	Fails(t, tensor.Do(stream, func(s *tensor.Scope) { optim.ClipGradNorm(s, nil, 1) }), accel.ErrInvalid, "optim.ClipGradNorm", "no gradients")
}

func TestSaveAndLoad(t *testing.T) {
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		start := func(config optim.Config, width int) (*optim.Optimizer, tensors) {
			params := tensors{s.Full(dtype.F32, 1, 2, width), s.Full(dtype.F32, 2)}
			o := Must(optim.New(stream, params, config))
			t.Cleanup(o.Free)
			return o, params
		}
		unbroken, params := start(optim.AdamW(0.1), 3)
		unbroken.Step(s, gradientsOf(s, params))
		OK(t, unbroken.SetLR(0.05))
		var file bytes.Buffer
		OK(t, unbroken.Save(t.Context(), stream, &file))
		saved := file.Bytes()

		resumed, copies := start(optim.AdamW(7), 3)
		load := func(o *optim.Optimizer, data []byte) error { return o.Load(stream, bytes.NewReader(data)) }
		for cut := range saved {
			Fails(t, load(resumed, saved[:cut]), accel.ErrInvalid, "cut short")
		}
		Fails(t, load(resumed, append(slices.Clone(saved[:len(saved)-1]), 0x55)), accel.ErrInvalid, "checksum")
		Fails(t, load(resumed, bytes.Replace(saved, []byte(`"version":"1"`), []byte(`"version":"2"`), 1)), accel.ErrInvalid, "version 2")
		Fails(t, load(resumed, bytes.Replace(saved, []byte(`"0.05"`), []byte(`"8.05"`), 1)), accel.ErrInvalid, "checksum")
		Fails(t, load(resumed, []byte("some other kind of file")), accel.ErrInvalid, "not the saved state")
		wider, _ := start(optim.AdamW(1), 4)
		Fails(t, load(wider, saved), accel.ErrInvalid, "0.exp_avg", "[2 3]", "[2 4]")
		other, _ := start(optim.Adagrad(1), 3)
		Fails(t, load(other, saved), accel.ErrInvalid, "adam", "adagrad")
		if Must(resumed.Steps(t.Context(), stream)) != 0 || resumed.LR() != 7 || read(s, resumed.Tensors()["1.exp_avg"])[0] != 0 {
			t.Error("a failed load changed the optimizer")
		}

		OK(t, load(resumed, saved))
		for i := range params {
			s.Copy(copies[i], params[i])
		}
		unbroken.Step(s, gradientsOf(s, params))
		resumed.Step(s, gradientsOf(s, copies))
		Near(t, read(s, copies[0]), read(s, params[0]), 0, 0, "the resumed run")
	}))
}

// gradientsOf returns gradients that depend on the parameters.
func gradientsOf(s *tensor.Scope, params tensors) tensors {
	return tensors{s.Exp(params[0]), s.Neg(params[1])}
}

func TestBadInput(t *testing.T) {
	p := Must(tensor.FromSlice(stream, []float32{1, 2}))
	defer p.Free()
	Fails(t, ErrorOf(optim.New(stream, tensors{p}, optim.Adam(math.NaN()))), accel.ErrInvalid, "optim.New", "LR is NaN")
	Fails(t, ErrorOf(optim.New(stream, tensors{p}, optim.AdamConfig{Beta1: 1})), accel.ErrInvalid, "below 1")
	Fails(t, ErrorOf(optim.New(stream, tensors{p}, optim.AdamConfig{LR: 1})), accel.ErrInvalid, "Epsilon is 0")
	Fails(t, ErrorOf(optim.New(stream, tensors{p}, optim.AdagradConfig{LR: 1})), accel.ErrInvalid, "Epsilon is 0")
	Fails(t, ErrorOf(optim.New(stream, tensors{p}, optim.SGDConfig{Nesterov: true})), accel.ErrInvalid, "Nesterov")
	Fails(t, ErrorOf(optim.New(stream, tensors{p, nil}, optim.SGD(1))), accel.ErrInvalid, "parameter 1")
	Fails(t, ErrorOf(optim.New(stream, tensors{p, p}, optim.SGD(1))), accel.ErrOverlap, "parameters 0 and 1")
	Fails(t, ErrorOf(optim.New(stream, tensors{p}, (*optim.AdamConfig)(nil))), accel.ErrInvalid, "nil")
	Fails(t, ErrorOf(optim.New(nil, tensors{p}, optim.SGD(1))), accel.ErrInvalid, "nil stream")

	o := Must(optim.New(stream, tensors{p}, optim.Adam(1)))
	step := func(grads ...*tensor.Tensor) error {
		return tensor.Do(stream, func(s *tensor.Scope) { o.Step(s, grads) })
	}
	Fails(t, step(), accel.ErrInvalid, "optim.Step", "0 gradients for 1")
	Fails(t, step(p.Slice(0, 0, 1)), accel.ErrInvalid, "f32[1]", "f32[2]")
	Fails(t, step(p.Slice(0, 0, 1).Expand(2)), accel.ErrOverlap)
	if Must(o.Steps(t.Context(), stream)) != 0 {
		t.Error("a refused step was counted")
	}
	o.Free()
	Fails(t, step(p), accel.ErrFreed)
}
