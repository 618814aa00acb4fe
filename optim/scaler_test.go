package optim_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/golden"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

// everyStream has one for each of the CPU's instruction sets, and one that runs the portable kernels.
func everyStream() (streams []*accel.Stream) {
	for _, set := range cpu.InstructionSets() {
		streams = append(streams, Must(accel.NewAccelerator(cpu.New(set)).Device(0)).DefaultStream())
	}
	return append(streams, Must(accel.NewAccelerator(sim.New(sim.Config{})).Device(0)).DefaultStream())
}

func newScaler(t *testing.T, s *accel.Stream, config optim.ScalerConfig) *optim.Scaler {
	scaler := Must(optim.NewScaler(s, config))
	t.Cleanup(scaler.Free)
	return scaler
}

func newOptimizer(t *testing.T, s *tensor.Scope, config optim.Config, params ...*tensor.Tensor) *optim.Optimizer {
	o := Must(optim.New(s.Stream(), params, config))
	t.Cleanup(o.Free)
	return o
}

func values(s *tensor.Scope, named map[string]*tensor.Tensor) map[string][]float64 {
	all := map[string][]float64{}
	for name, x := range named {
		all[name] = read(s, x)
	}
	return all
}

func TestGoldenScaler(t *testing.T) {
	type goldenScaler struct {
		Initial  float64 `json:"init_scale"`
		Growth   float64 `json:"growth_factor"`
		Backoff  float64 `json:"backoff_factor"`
		Interval int     `json:"growth_interval"`
		Pattern  string
		Scales   []golden.Float `json:"scale_bits"`
		Tracker  []float64      `json:"growth_tracker"`
		Stepped  []bool
	}
	spoil := map[rune]float64{'.': 0, 'i': math.Inf(1), 'm': math.Inf(-1), 'n': math.NaN()}
	for _, stream := range everyStream() {
		for _, c := range golden.Cases[goldenScaler](t, "gradscaler.json") {
			OK(t, tensor.Do(stream, func(s *tensor.Scope) {
				scaler := newScaler(t, stream, optim.ScalerConfig{InitialScale: c.Initial, GrowthFactor: c.Growth, BackoffFactor: c.Backoff, GrowthInterval: c.Interval})
				p, taken := s.Zeros(dtype.F32, 2), 0.0
				o := newOptimizer(t, s, optim.SGD(1), p)
				for i, mark := range c.Pattern {
					scaler.Step(s, o, tensors{s.Add(s.Mul(scaler.Scale(), tensor.Scalar(0.5)), upload(s, dtype.F32, 0, spoil[mark]))})
					scaler.Update(s)
					if c.Stepped[i] {
						taken++
					}
					want := map[string][]float64{"scale": {float64(c.Scales[i])}, "growth_tracker": {c.Tracker[i]}}
					if diff := cmp.Diff(want, values(s, scaler.Tensors())); diff != "" {
						t.Fatalf("after %q: %s", c.Pattern[:i+1], diff)
					}
					Near(t, read(s, p), []float64{-taken / 2, -taken / 2}, 1e-6, 0, "the parameter")
					Near(t, []float64{float64(Must(o.Steps(t.Context(), stream)))}, []float64{taken}, 0, 0, "the count")
				}
			}))
		}
	}
}

// A power of two scales exactly, so a run with overflows between its steps ends on the same bits.
func TestSkippedStepsLeaveNoTrace(t *testing.T) {
	amsgrad := optim.Adam(0.1)
	amsgrad.AMSGrad = true
	configs := []optim.Config{
		optim.AdamW(0.1), amsgrad, optim.AdagradConfig{LR: 0.1, LRDecay: 0.5, WeightDecay: 0.1, Epsilon: 1e-8},
		optim.SGDConfig{LR: 0.1, WeightDecay: 0.1}, optim.SGDConfig{LR: 0.1, Momentum: 0.9, Dampening: 0.5},
	}
	for _, stream := range everyStream() {
		for _, config := range configs {
			for _, element := range []dtype.DType{dtype.F32, dtype.F64, dtype.BF16} {
				OK(t, tensor.Do(stream, func(s *tensor.Scope) {
					start := func() tensors { return tensors{s.Arange(element, -1, 0.001, 1500), s.Full(element, 2, 3, 2).T()} }
					plain, scaled := start(), start()
					a, b := newOptimizer(t, s, config, plain...), newOptimizer(t, s, config, scaled...)
					scaler := newScaler(t, stream, optim.Scaling())
					for step := range 4 {
						a.Step(s, gradientsOf(s, plain))
						for _, overflows := range []bool{true, false} {
							grads := gradientsOf(s, scaled)
							for _, grad := range grads {
								s.Into(grad).Mul(grad, s.Cast(scaler.Scale(), element))
							}
							if overflows {
								s.Copy(grads[step%2].Select(0, step%2), tensor.Scalar(math.Inf(1)))
							}
							if step >= 2 {
								scaler.Unscale(s, b, grads)
							}
							scaler.Step(s, b, grads)
							scaler.Update(s)
						}
					}
					if diff := cmp.Diff(values(s, a.Tensors()), values(s, b.Tensors())); diff != "" {
						t.Fatalf("%+v in %s: %s", config, element, diff)
					}
					Near(t, read(s, scaled[0]), read(s, plain[0]), 0, 0, "the parameters")
					Near(t, read(s, scaler.Scale()), []float64{4096}, 0, 0, "the scale")
				}))
			}
		}
	}
}

func TestOverflowIsFoundWhereverItIs(t *testing.T) {
	const count = 37
	for _, stream := range everyStream() {
		for element, largest := range map[dtype.DType]float64{dtype.F32: math.MaxFloat32, dtype.F16: 65504} {
			OK(t, tensor.Do(stream, func(s *tensor.Scope) {
				o, scaler := newOptimizer(t, s, optim.SGD(0), s.Zeros(dtype.F32, count)), newScaler(t, stream, optim.Scaling())
				for at := -1; at < count; at++ {
					grad := s.Full(element, -largest, count)
					if at >= 0 {
						s.Copy(grad.Select(0, at), tensor.Scalar([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[at%3]))
					}
					scaler.Step(s, o, tensors{grad})
					scaler.Update(s)
				}
				if steps := Must(o.Steps(t.Context(), stream)); steps != 1 {
					t.Errorf("%d steps were taken on %s, and only one was finite", steps, element)
				}
			}))
		}
	}
}

func TestEachOptimizerSkipsForItself(t *testing.T) {
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		p, q, scaler := s.Zeros(dtype.F32), s.Zeros(dtype.F32), newScaler(t, stream, optim.Scaling())
		scaler.Step(s, newOptimizer(t, s, optim.SGD(1), p), tensors{s.Full(dtype.F32, math.NaN())})
		scaler.Step(s, newOptimizer(t, s, optim.SGD(1), q), tensors{s.Full(dtype.F16, 0x1p-20)})
		scaler.Update(s)
		Near(t, read(s, p), []float64{0}, 0, 0, "the one that overflowed")
		Near(t, read(s, q), []float64{-0x1p-36}, 0, 0, "the other, with a gradient too small for f16")
		Near(t, read(s, scaler.Scale()), []float64{32768}, 0, 0, "the scale")
		scaler.UpdateTo(s, 3)
		Near(t, read(s, scaler.Scale()), []float64{3}, 0, 0, "the scale that was set")
	}))
}

func TestScaledStepsNeverWait(t *testing.T) {
	backend := sim.New(sim.Config{})
	stream := Must(accel.NewAccelerator(backend).Device(0)).DefaultStream()
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		p, scaler := s.Zeros(dtype.F32), newScaler(t, stream, optim.Scaling())
		o := newOptimizer(t, s, optim.SGD(1), p)
		release := backend.Device(0).HoldNext()
		defer release()
		for range 3 {
			grads := tensors{s.Clone(scaler.Scale())}
			scaler.Unscale(s, o, grads)
			optim.ClipGradNorm(s, grads, 0.5)
			scaler.Step(s, o, grads)
			scaler.Update(s)
		}
		if Must(stream.Query()) {
			t.Error("the device was not held")
		}
		release()
		Near(t, read(s, p), []float64{-1.5}, 1e-5, 0, "the parameter")
	}))
}

func TestDisabledScalerPassesThrough(t *testing.T) {
	config := optim.Scaling()
	config.Disabled = true
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		p, scaler := s.Zeros(dtype.F32), newScaler(t, stream, config)
		o, grads := newOptimizer(t, s, optim.SGD(1), p), tensors{s.Full(dtype.F16, math.Inf(1))}
		scaler.Update(s)
		scaler.Unscale(s, o, grads)
		scaler.Step(s, o, tensors{s.Zeros(dtype.F16)})
		scaler.Step(s, o, grads)
		scaler.UpdateTo(s, 8)
		Near(t, append(read(s, p), read(s, scaler.Scale())...), []float64{math.Inf(-1), 1}, 0, 0, "the parameter and the scale")

		var saved bytes.Buffer
		OK(t, scaler.Save(t.Context(), stream, &saved))
		OK(t, scaler.Load(stream, bytes.NewReader(saved.Bytes())))
		Fails(t, newScaler(t, stream, optim.Scaling()).Load(stream, &saved), accel.ErrInvalid, "disabled")
	}))
}

func TestScalerRefusesMisuse(t *testing.T) {
	for text, change := range map[string]func(*optim.ScalerConfig){
		"growth factor is 1":    func(c *optim.ScalerConfig) { c.GrowthFactor = 1 },
		"backoff factor is 1":   func(c *optim.ScalerConfig) { c.BackoffFactor = 1 },
		"growth interval is 0":  func(c *optim.ScalerConfig) { c.GrowthInterval = 0 },
		"scale is 1e+39":        func(c *optim.ScalerConfig) { c.InitialScale = 1e39 },
		"backoff factor is NaN": func(c *optim.ScalerConfig) { c.BackoffFactor = math.NaN() },
	} {
		config := optim.Scaling()
		change(&config)
		Fails(t, ErrorOf(optim.NewScaler(stream, config)), accel.ErrInvalid, "optim.NewScaler", text)
	}

	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		o, scaler := newOptimizer(t, s, optim.SGD(1), s.Zeros(dtype.F32)), newScaler(t, stream, optim.Scaling())
		round := func(element dtype.DType, calls string) error {
			return tensor.Do(stream, func(s *tensor.Scope) {
				for _, call := range strings.Fields(calls) {
					act := map[string]func(*tensor.Scope, *optim.Optimizer, tensors){"unscale": scaler.Unscale, "step": scaler.Step}[call]
					act(s, o, tensors{s.Zeros(element)})
				}
				scaler.Update(s)
			})
		}
		Fails(t, round(dtype.F32, "unscale unscale"), accel.ErrInvalid, "Scaler.Unscale", "already been unscaled")
		Fails(t, round(dtype.F32, "step unscale"), accel.ErrInvalid, "Scaler.Unscale", "already taken a step")
		Fails(t, round(dtype.F32, "step step"), accel.ErrInvalid, "Scaler.Step", "already taken a step")
		Fails(t, round(dtype.F32, ""), accel.ErrInvalid, "Scaler.Update", "call Step first")
		Fails(t, round(dtype.F16, "unscale"), accel.ErrInvalid, "gradient 0 is f16")
		Fails(t, round(dtype.F64, "step"), accel.ErrInvalid, "gradient 0 is f64")
		OK(t, round(dtype.F32, "unscale step"))
		Fails(t, tensor.Do(stream, func(s *tensor.Scope) { scaler.Step(s, nil, nil) }), accel.ErrInvalid, "optimizer is nil")
		Fails(t, tensor.Do(everyStream()[0], scaler.Update), accel.ErrInvalid, "the scaler is on")
		Fails(t, tensor.Do(stream, (*optim.Scaler)(nil).Update), accel.ErrInvalid, "scaler is nil")
		scaler.Free()
		Fails(t, round(dtype.F32, "step"), accel.ErrFreed)
	}))
}

type brokenReader struct{}

func (brokenReader) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

func TestScalerSavesAndLoads(t *testing.T) {
	const version1 = `{"format":"accel.scaler","version":1,"scale":28.899999618530273,"growth_factor":1.7,"backoff_factor":0.3,"growth_interval":9,"_growth_tracker":4}`
	scaler := newScaler(t, stream, optim.Scaling())
	state := func() string {
		var text strings.Builder
		OK(t, scaler.Save(context.Background(), stream, &text))
		return text.String()
	}
	load := func(text string) error { return scaler.Load(stream, strings.NewReader(text)) }
	before := state()
	for cut := range version1 {
		Fails(t, load(version1[:cut]), accel.ErrInvalid, "cut short")
	}
	for text, change := range map[string][2]string{
		"version 2": {`"version":1`, `"version":2`}, "growth factor is 0.7": {"1.7", "0.7"}, "scale is -28": {"28", "-28"},
		"no count": {":4", ":-4"}, "its format is": {"accel.scaler", "other"}, "not the saved state": {"{", "<"},
		"longer than 64 KiB": {"{", "{" + strings.Repeat(" ", 1<<16)},
	} {
		Fails(t, load(strings.Replace(version1, change[0], change[1], 1)), accel.ErrInvalid, text)
	}
	Fails(t, scaler.Load(stream, brokenReader{}), errors.ErrUnsupported)
	if state() != before {
		t.Errorf("a failed load changed the scaler to %s", state())
	}

	followed := strings.NewReader(version1 + "more")
	OK(t, scaler.Load(stream, followed))
	if state() != version1 || followed.Len() != len("more") {
		t.Errorf("loaded %s, and left %d bytes", state(), followed.Len())
	}
	OK(t, load(`{"scale": 65536.0, "growth_factor": 2.0, "backoff_factor": 0.5, "growth_interval": 2000, "_growth_tracker": 0}`))
	if state() != before {
		t.Errorf("PyTorch's first state became %s", state())
	}
}
