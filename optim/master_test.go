package optim_test

import (
	"bytes"
	"math"
	"os"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

func optimizerOf(t *testing.T, config optim.Config, params ...*tensor.Tensor) *optim.Optimizer {
	o := Must(optim.New(stream, params, config))
	t.Cleanup(o.Free)
	return o
}

func TestSmallStepsAddUpOnlyInMasterWeights(t *testing.T) {
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		bare, mastered := upload(s, dtype.BF16, 1.0), upload(s, dtype.BF16, 1.0)
		without := optimizerOf(t, optim.Adam(1e-3), bare)
		with := optimizerOf(t, optim.WithMasterWeights(optim.Adam(1e-3)), mastered)
		grads := tensors{upload(s, dtype.BF16, 1.0)}
		for range 500 {
			without.Step(s, grads)
			with.Step(s, grads)
		}
		Near(t, read(s, bare), []float64{1}, 0, 0, "without master weights")
		Near(t, read(s, mastered), []float64{0.5}, 0, 0, "with them")
	}))
}

func TestMasterWeightsTakeTheStepsOfF32Parameters(t *testing.T) {
	momentum := optim.SGD(1e-3)
	momentum.Momentum = 0.9
	for _, config := range []optim.Config{optim.AdamW(1e-3), optim.Adagrad(1e-3), optim.SGD(1e-3), momentum} {
		OK(t, tensor.Do(stream, func(s *tensor.Scope) {
			var mixed, wide, grads tensors
			for _, element := range []dtype.DType{dtype.BF16, dtype.F32, dtype.F16} {
				p := upload(s, element, 1.0, -2, 0.5, 3, 4, -8).Reshape(2, 3).T()
				mixed, wide = append(mixed, p), append(wide, s.Cast(p, dtype.F32))
				grads = append(grads, upload(s, element, 1.0, 2, -3, 4, 0.5, 6).Reshape(3, 2))
			}
			mastered, reference := optimizerOf(t, optim.WithMasterWeights(config), mixed...), optimizerOf(t, config, wide...)
			graph := s.Capture(accel.GraphOptions{}, func(s *tensor.Scope) { mastered.Step(s, grads) })
			OK(t, s.Err())
			defer graph.Close()
			for range 20 {
				s.Replay(graph)
				reference.Step(s, grads)
			}
			state := mastered.Tensors()
			Near(t, read(s, state["0.master"]), read(s, wide[0]), 0, 0, "the first master")
			Near(t, read(s, state["2.master"]), read(s, wide[2]), 0, 0, "the last master")
			Equal(t, state["1.master"] == nil, true, "an f32 parameter has no master")
			for i, p := range mixed {
				Near(t, read(s, p), read(s, s.Cast(wide[i], p.DType())), 0, 0, "a parameter")
			}
		}))
	}
}

func TestAScalerSkipsAndUnscalesMasterWeights(t *testing.T) {
	scaler := Must(optim.NewScaler(stream, optim.ScalerConfig{InitialScale: 4, GrowthFactor: 2, BackoffFactor: 0.5, GrowthInterval: 100}))
	defer scaler.Free()
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		p := upload(s, dtype.F16, 1.0)
		o := optimizerOf(t, optim.WithMasterWeights(optim.SGD(0x1p-14)), p)
		for _, grad := range []float64{4, math.Inf(1), 2} { // 1 at the first scale, an overflow, and 1 at the next
			scaler.Step(s, o, tensors{upload(s, dtype.F16, grad)})
			scaler.Update(s)
		}
		Near(t, read(s, o.Tensors()["0.master"]), []float64{1 - 0x1p-13}, 0, 0, "the master")
		Near(t, read(s, p), []float64{1}, 0, 0, "the parameter")
	}))
}

// Each file is from one step of SGD with a rate of 2^-12 and momentum, for the bf16 weights 1 and 2 with those gradients.
func TestEachVersionOfTheSavedStateLoads(t *testing.T) {
	plain := optim.SGDConfig{LR: 1, Momentum: 0.5}
	mastered := optim.WithMasterWeights(plain)
	first, second := Must(os.ReadFile("testdata/state-v1.safetensors")), Must(os.ReadFile("testdata/state-v2.safetensors"))
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		for _, c := range []struct {
			config optim.Config
			file   []byte
			master []float64
		}{{plain, first, nil}, {mastered, first, []float64{1, 2}}, {mastered, second, []float64{1 - 0x1p-12, 2 - 0x1p-11}}} {
			p := s.Zeros(dtype.BF16, 2)
			o := optimizerOf(t, c.config, p)
			s.Copy(p, upload(s, dtype.BF16, 1.0, 2))
			OK(t, o.Load(stream, bytes.NewReader(c.file)))
			Near(t, read(s, o.Tensors()["0.momentum_buffer"]), []float64{1, 2}, 0, 0, "the momentum")
			Equal(t, o.LR(), 0x1p-12, "the rate")
			want := first
			if c.master != nil {
				Near(t, read(s, o.Tensors()["0.master"]), c.master, 0, 0, "the master")
				s.Copy(o.Tensors()["0.master"], upload(s, dtype.F32, 1-0x1p-12, 2-0x1p-11))
				want = second
			}
			var saved bytes.Buffer
			OK(t, o.Save(t.Context(), stream, &saved))
			Near(t, saved.Bytes(), want, 0, 0, "what is saved again")
		}
		p := s.Zeros(dtype.BF16, 2)
		Fails(t, optimizerOf(t, plain, p).Load(stream, bytes.NewReader(second)), accel.ErrInvalid, "WithMasterWeights")
		later := bytes.Replace(second, []byte(`"version":"2"`), []byte(`"version":"3"`), 1)
		Fails(t, optimizerOf(t, mastered, p).Load(stream, bytes.NewReader(later)), accel.ErrInvalid, "version 3")
	}))
}

func TestMasterWeightsRefuseWhatCannotBeRounded(t *testing.T) {
	config := optim.WithMasterWeights(optim.SGD(1))
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		p, grad := upload(s, dtype.BF16, 1.0), upload(s, dtype.BF16, 1.0)
		Fails(t, ErrorOf(optim.New(stream, tensors{p}, optim.WithMasterWeights(nil))), accel.ErrInvalid, "config is nil")
		Fails(t, ErrorOf(optim.New(stream, tensors{p.Expand(3)}, config)), accel.ErrOverlap, "parameter 0")
		o := optimizerOf(t, config, p)
		s.Free(p)
		Fails(t, tensor.Do(stream, func(s *tensor.Scope) { o.Step(s, tensors{grad}) }), accel.ErrFreed)
		Equal(t, Must(o.Steps(t.Context(), stream)), 0, "the steps")
	}))
}
