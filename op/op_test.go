package op_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/cpu/cc"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/cc"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/op"
	"github.com/accel/accel/tensor"
)

var cpu = Must(accel.OpenDevice("cpu"))

func simulated() *accel.Device { return Must(accel.NewAccelerator(sim.New(sim.Config{})).Device(0)) }

func TestLookup(t *testing.T) {
	for name, want := range map[string]string{
		"fused_adam": "fused_adam", "FusedAdamBuilder": "fused_adam", "CPUAdamBuilder": "cpu_adam", "CPUAdagradBuilder": "cpu_adagrad",
		" cpu_adam": "cpu_adam", //nolint:gocritic // as it might come from a file
	} {
		if b := op.Lookup(name); b.Name() != want || b.Compatible(cpu) != nil || !b.IsCompiled(cpu) {
			t.Errorf("%q gives %q: %v", name, b.Name(), b.Compatible(cpu))
		}
	}
	Fails(t, ErrorOf(op.Load[*op.Adam](op.Lookup("sparse_attn"), cpu)), op.ErrUnknown, `"sparse_attn"`, "cpu_adagrad, cpu_adam", "fused_adam")
	Fails(t, ErrorOf(op.Load[*op.Adam](nil, cpu)), op.ErrUnknown)
	Fails(t, ErrorOf(op.Load[*op.Adam](op.Lookup("cpu_adam"), nil)), accel.ErrInvalid, "nil")
	Fails(t, ErrorOf(op.Load[*op.Adam](op.Lookup("cpu_adagrad"), cpu)), accel.ErrInvalid, "is a *op.Adagrad, not a *op.Adam")
	Fails(t, op.Lookup("cpu_adam").Compatible(simulated()), op.ErrIncompatible, "load it on cpu")
}

// state is a parameter, its gradient and two moments.
type state [4][]float32

// follow takes 40 steps beside a formula for one element.
func follow(t *testing.T, dev *accel.Device, step func(s *tensor.Scope, n int64, lists [4][]*tensor.Tensor), formula func(n int64, p, g, m, v *float32)) {
	random := rand.New(rand.NewPCG(1, 2))
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
		var lists [4][]*tensor.Tensor
		var want []state
		for _, count := range []int{37, 1, 300} {
			var one state
			for role := range one {
				one[role] = make([]float32, count)
				for i := 0; role < 2 && i < count; i++ {
					one[role][i] = float32(random.NormFloat64())
				}
				lists[role] = append(lists[role], tensor.Upload(s, one[role]))
			}
			want = append(want, one)
		}
		for n := range int64(40) {
			n += 1 + n/30*5 // the count jumps once
			step(s, n, lists)
			for _, one := range want {
				for i := range one[0] {
					formula(n, &one[0][i], &one[1][i], &one[2][i], &one[3][i])
				}
			}
		}
		for i, one := range want {
			for role := range one {
				if diff := cmp.Diff(one[role], Must(tensor.Read[float32](t.Context(), s.Stream(), lists[role][i])), cmpopts.EquateApprox(4e-6, 4e-6)); diff != "" {
					t.Fatalf("list %d, tensor %d:\n%s", role, i, diff)
				}
			}
		}
	}))
}

func TestAdamHasDeepSpeedsArithmetic(t *testing.T) {
	for name, dev := range map[string]*accel.Device{"fused_adam": simulated(), "cpu_adam": cpu} {
		for _, h := range []op.AdamStep{{}, {WeightDecay: 0.1}, {WeightDecay: 0.1, L2: true}, {WeightDecay: -0.1}, {NoBiasCorrection: true}} {
			h.LR, h.Beta1, h.Beta2, h.Epsilon = 0.01, 0.9, 0.999, 1e-3
			adam := Must(op.Load[*op.Adam](op.Lookup(name), dev))
			t.Run(fmt.Sprint(name, h), func(t *testing.T) {
				follow(t, dev, func(s *tensor.Scope, n int64, lists [4][]*tensor.Tensor) {
					h.Step = n
					adam.Step(s, h, lists[0], lists[1], lists[2], lists[3])
				}, func(n int64, p, grad, m, v *float32) { adamFormula(name == "cpu_adam", h, n, p, *grad, m, v) })
			})
		}
	}
}

func adamFormula(onHost bool, h op.AdamStep, n int64, p *float32, g float32, m, v *float32) {
	decay, c1, c2 := h.WeightDecay, float32(1), float32(1)
	if onHost && decay < 0 {
		decay = 0
	}
	if !h.NoBiasCorrection {
		c1, c2 = 1-float32(math.Pow(float64(h.Beta1), float64(n))), 1-float32(math.Pow(float64(h.Beta2), float64(n)))
	}
	if h.L2 {
		g, decay = g+decay**p, 0
	}
	*m, *v = h.Beta1**m+(1-h.Beta1)*g, h.Beta2**v+(1-h.Beta2)*g*g
	*p -= h.LR * (*m/c1/(kernel.Sqrt(*v/c2)+h.Epsilon) + decay**p)
}

func TestAdagradStepsAlongTheUndecayedGradient(t *testing.T) {
	adagrad, h := Must(op.Load[*op.Adagrad](op.Lookup("cpu_adagrad"), cpu)), op.AdagradStep{LR: 0.01, Epsilon: 1e-3, WeightDecay: 0.3}
	follow(t, cpu, func(s *tensor.Scope, _ int64, lists [4][]*tensor.Tensor) {
		adagrad.Step(s, h, lists[0], lists[1], lists[2])
	}, func(_ int64, p, g, sum, _ *float32) {
		decayed := *g + h.WeightDecay**p
		*sum += decayed * decayed
		*p -= h.LR * *g / (kernel.Sqrt(*sum) + h.Epsilon)
	})
}

func TestBadSteps(t *testing.T) {
	adam, good := Must(op.Load[*op.Adam](op.Lookup("fused_adam"), cpu)), op.AdamStep{Epsilon: 1e-8, Step: 1}
	type list = []*tensor.Tensor
	for want, step := range map[string]func(s *tensor.Scope, x func(...int) list){
		"the step is 0":       func(s *tensor.Scope, x func(...int) list) { adam.Step(s, op.AdamStep{}, x(2), x(2), x(2), x(2)) },
		"0 gradients for 1":   func(s *tensor.Scope, x func(...int) list) { adam.Step(s, good, x(2), nil, x(2), x(2)) },
		"gradient 0 is f32[1": func(s *tensor.Scope, x func(...int) list) { adam.Step(s, good, x(2), x(1), x(2), x(2)) },
		"parameter 0":         func(s *tensor.Scope, x func(...int) list) { adam.Step(s, good, list{nil}, x(2), x(2), x(2)) },
		"not been loaded":     func(s *tensor.Scope, x func(...int) list) { new(op.Adam).Step(s, good, x(2), x(2), x(2), x(2)) },
	} {
		Fails(t, tensor.Do(cpu.DefaultStream(), func(s *tensor.Scope) {
			step(s, func(shape ...int) list { return list{s.Zeros(dtype.F32, shape...)} })
		}), accel.ErrInvalid, want)
	}
}

func TestAUsersOpIsBuiltAheadOfTime(t *testing.T) {
	Need(t, ErrorOf(cc.Find()))
	t.Setenv("ACCEL_CACHE_DIR", t.TempDir())
	params := []kernel.Param{{Name: "x", DType: dtype.I32, Role: kernel.Slice, Write: true}}
	definition := op.Definition[*kernel.Kernel]{
		Name: fmt.Sprint("seven_", os.Getpid(), "_", len(op.Builders())),
		Kernels: []*kernel.Kernel{
			Must(kernel.NewNative(kernel.Native{Dialect: kernel.OpenCLC, Entry: "seven", Source: "never compiled", GroupSize: 1, Params: params})),
			Must(kernel.NewNative(kernel.Native{
				Dialect: kernel.HostC, Entry: "seven", GroupSize: 1, Params: params,
				Source: "void seven(const accel_arg *args) { *(int32_t *)args[0].data = 7; }",
			})),
		},
		New: func(_ *accel.Device, built []*kernel.Kernel) (*kernel.Kernel, error) { return built[0], nil },
	}
	b := Must(op.Register(definition))
	Fails(t, ErrorOf(op.Register(definition)), accel.ErrInvalid, "already registered")
	Fails(t, ErrorOf(op.Register(op.Definition[int]{Name: "Two Words"})), accel.ErrInvalid, "lower-case")
	Fails(t, b.Compatible(simulated()), op.ErrIncompatible, "which sim:0 does not take")

	before := b.IsCompiled(cpu)
	OK(t, errors.Join(op.BuildAll(cpu), op.BuildAll(simulated())))
	if before || !b.IsCompiled(cpu) {
		t.Fatalf("it is built: %v before, and %v after", before, b.IsCompiled(cpu))
	}
	OK(t, tensor.Do(cpu.DefaultStream(), func(s *tensor.Scope) {
		x := s.Zeros(dtype.I32, 1)
		OK(t, s.Launch(Must(op.Load[*kernel.Kernel](op.Lookup(definition.Name), cpu)), []int{1}, x.Arg()))
		if got := Must(tensor.Read[int32](t.Context(), s.Stream(), x)); got[0] != 7 {
			t.Errorf("it wrote %d", got[0])
		}
	}))
}

func TestAdamRefusesWhatWouldGoWrongSilently(t *testing.T) {
	adam := Must(op.Load[*op.Adam](op.Lookup("fused_adam"), Must(accel.OpenDevice("cpu"))))
	step := func(settings op.AdamStep, captured bool) error {
		return tensor.Do(Must(accel.OpenDevice("cpu")).DefaultStream(), func(t *tensor.Scope) {
			zeros := func() []*tensor.Tensor { return []*tensor.Tensor{t.Zeros(dtype.F32, 4)} }
			params, grads, first, second := zeros(), zeros(), zeros(), zeros()
			run := func(t *tensor.Scope) { adam.Step(t, settings, params, grads, first, second) }
			if captured {
				t.Capture(accel.GraphOptions{}, run).Close()
			} else {
				run(t)
			}
		})
	}
	Fails(t, step(op.AdamStep{LR: 0.1, Step: 1}, false), accel.ErrInvalid, "Epsilon")
	Fails(t, step(op.AdamStep{LR: 0.1, Epsilon: 1e-8, Step: 1}, true), accel.ErrCapture, "package optim")
	OK(t, step(op.AdamStep{LR: 0.1, Epsilon: 1e-8, Step: 1, NoBiasCorrection: true}, true))
}

func TestLoadAsAnInterface(t *testing.T) {
	dev := Must(accel.OpenDevice("cpu"))
	if _, ok := Must(op.Load[any](op.Lookup("cpu_adam"), dev)).(*op.Adam); !ok {
		t.Error("it is not an Adam")
	}
	Fails(t, ErrorOf(op.Load[error](op.Lookup("cpu_adam"), dev)), accel.ErrInvalid, "is a *op.Adam")
}
