package tensor_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// instruction is one step of a random program over square matrices, which names earlier ones by number.
type instruction struct {
	Kind, A, B  int
	Keep, Aside bool
}

const instructionKinds = 16

func (in instruction) run(s *tensor.Scope, made []*tensor.Tensor, rate func() float64) *tensor.Tensor {
	a, b := made[len(made)-1-in.A%len(made)], made[len(made)-1-in.B%len(made)]
	switch in.Kind {
	case 0:
		return s.Add(a, b)
	case 1:
		return s.Mul(a, b.T())
	case 2:
		return s.Sub(a, b.Select(0, 0))
	case 3:
		return s.Tanh(a)
	case 4:
		return s.ReLU(a)
	case 5:
		return s.GELU(s.Add(s.MatMul(a, b), made[0].Select(0, 0)))
	case 6:
		return s.ReLUBackward(s.MatMul(a.T(), b), a)
	case 7:
		return s.Into(a).Maximum(a, b)
	case 8:
		return s.Cast(s.Cast(a, dtype.F16), a.DType())
	case 9:
		return s.Where(s.Less(a, b), a, s.Neg(b))
	case 10:
		return s.Mul(a, s.Vary(rate))
	case 11:
		return s.Add(s.Uniform(s.Empty(a.DType(), a.Shape()...), -1, 1), a)
	case 12:
		return s.Softmax(a, in.B%2)
	case 13:
		s.Into(a.Select(1, 0)).Sigmoid(s.Mean(b, 0))
		return a
	case 14:
		return s.Copy(a, s.Mul(b, tensor.Scalar(0.5)).T())
	}
	return s.Add(s.Zeros(a.DType(), a.Shape()...), s.Clone(a))
}

// outcome runs a program three times, as a graph or with nil options directly, and returns all that it leaves.
func outcome(t *rapid.T, on *accel.Stream, program []instruction, element dtype.DType, size int, options *accel.GraphOptions) (left []float64) {
	OK(t, tensor.Do(on, func(s *tensor.Scope) {
		s.UseGenerator(accel.NewGenerator(1))
		inputs := []*tensor.Tensor{s.Normal(s.Empty(element, size, size), 0, 1), s.Normal(s.Empty(element, size, size), 0, 1)}
		calls := 0.0
		rate := func() float64 { calls++; return 1 / calls }

		var kept []*tensor.Tensor
		body := func(s *tensor.Scope) {
			side := Must(s.Stream().Fork())
			defer side.Close()
			made := slices.Clone(inputs)
			for _, in := range program {
				if !in.Aside {
					made = append(made, in.run(s, made, rate))
					continue
				}
				s.On(side, func(s *tensor.Scope) { made = append(made, s.Keep(in.run(s, made, rate))) })
			}
			kept = slices.Clone(inputs)
			for i, in := range program {
				if in.Keep || i == len(program)-1 {
					kept = append(kept, s.Keep(made[len(inputs)+i]))
				}
			}
		}
		run := func() { s.Do(body) }
		if options != nil {
			g := s.Capture(*options, body)
			defer g.Close()
			run = func() { s.Replay(g) }
		}
		for range 3 {
			run()
			for _, x := range kept {
				left = append(left, values(t, s, x)...)
			}
		}
	}))
	return left
}

func TestRandomGraphsGiveTheBitsOfDirectRuns(t *testing.T) {
	streams := []*accel.Stream{stream, Must(accel.NewAccelerator(sim.New(sim.Config{})).Device(0)).DefaultStream()}
	instructions := rapid.Custom(func(t *rapid.T) instruction {
		rarely := rapid.SampledFrom([]bool{false, false, false, false, true})
		return instruction{
			rapid.IntRange(0, instructionKinds-1).Draw(t, "kind"), rapid.IntRange(0, 3).Draw(t, "a"), rapid.IntRange(0, 9).Draw(t, "b"),
			rarely.Draw(t, "keep"), rarely.Draw(t, "aside"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		on, program := streams[rapid.IntRange(0, 1).Draw(t, "device")], rapid.SliceOfN(instructions, 1, 20).Draw(t, "program")
		element, size := rapid.SampledFrom([]dtype.DType{dtype.F32, dtype.BF16, dtype.F64}).Draw(t, "type"), rapid.IntRange(1, 70).Draw(t, "size")
		direct := outcome(t, on, program, element, size, nil)
		for _, options := range []accel.GraphOptions{{}, {Fuse: true}} {
			for i, got := range outcome(t, on, program, element, size, &options) {
				if got != direct[i] && (!math.IsNaN(got) || !math.IsNaN(direct[i])) {
					t.Fatalf("with %+v value %d is %v, and directly %v", options, i, got, direct[i])
				}
			}
		}
	})
}

func TestFusionMergesAChainAndALayer(t *testing.T) {
	dev := Must(accel.NewAccelerator(sim.New(sim.Config{})).Device(0))
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
		x, bias := count(s, dtype.F32, 8, 8), count(s, dtype.F32, 8)
		for name, body := range map[string]func(*tensor.Scope){
			"chain": func(s *tensor.Scope) { s.Keep(s.Tanh(s.Add(s.Mul(x, x), bias))) },
			"layer": func(s *tensor.Scope) { s.Keep(s.ReLU(s.Add(s.MatMul(x, x), bias))) },
		} {
			for backend, want := range map[string]int{"go": 3, "fuse": 1} {
				OK(t, dev.Accelerator().SetCompileBackend(backend))
				g := s.Capture(accel.GraphOptions{}, body)
				g.Close()
				if g.Len() != want {
					t.Errorf("under %s the %s has %d operations", backend, name, g.Len())
				}
			}
		}
	}))
}
