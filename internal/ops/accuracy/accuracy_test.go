package accuracy

import (
	"math"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/kernel"
)

// The values are mpmath's, at 1,400 bits.
func TestReferencesAreCorrectlyRounded(t *testing.T) {
	for name, points := range map[string][][2]float64{
		"Exp":   {{1, 2.718281828459045}, {709.7, 1.6549840276802644e+308}, {-740, 4.2e-322}, {1e-10, 1.0000000001}},
		"Log":   {{1, 0}, {5e-324, -744.4400719213812}, {1 + 0x1p-52, 2.2204460492503128e-16}, {math.MaxFloat64, 709.782712893384}},
		"Log1p": {{1e-10, 9.999999999500001e-11}, {-0.999999, -13.815510557935518}, {1e300, 690.7755278982137}},
		"Sin":   {{1, 0.8414709848078965}, {math.Pi, 1.2246467991473532e-16}, {1e22, -0.8522008497671888}, {math.MaxFloat64, 0.004961954789184062}},
		"Cos":   {{1, 0.5403023058681398}, {math.Pi / 2, 6.123233995736766e-17}, {5.319372648326541e+255, -4.687165924254628e-19}},
		"Tanh":  {{1e-9, 1e-9}, {0.5, 0.46211715726000974}, {-18, -0.9999999999999996}},
		"Erf":   {{1e-300, 1.1283791670955126e-300}, {0.5, 0.5204998778130465}, {3.9, 0.9999999652077514}, {-4.1, -0.9999999932999724}},
		"Erfc":  {{-4.1, 1.9999999932999724}, {3.9, 3.4792248597231765e-08}, {4, 1.541725790028002e-08}, {26.5, 2.2109076642637343e-307}},
	} {
		for _, point := range points {
			if got := functions[name].for64(point[0]); got != point[1] {
				t.Errorf("%s(%v) is %v, want %v", name, point[0], got, point[1])
			}
		}
	}
	for _, c := range [][3]float64{{1.0000001, 1e9, 2.6881038582144647e+43}, {-1.5, 301, -1.0080195979521852e+53}, {5e-324, 1e-5, 0.992583240199266}} {
		if got := precisePow(c[0], c[1]); got != c[2] {
			t.Errorf("Pow(%v, %v) is %v, want %v", c[0], c[1], got, c[2])
		}
	}
}

func evaluate(t *testing.T, k *kernel.Kernel, index int, args ...Value) (first Value, answered bool) {
	t.Helper()
	evaluator, err := NewEvaluator(k)
	if err != nil {
		t.Fatal(err)
	}
	after, answered := evaluator.Element(index, args)
	if !answered {
		return Value{}, false
	}
	return after[0], true
}

func TestIntegersAreAsInGo(t *testing.T) {
	for i := range 20 {
		got, _ := evaluate(t, kernels.PermutationKernel, i, Value{}, Integer(-7), Integer(3), Integer(20), Integer(3))
		if want := kernels.Permutation(kernel.Index(i), -7, 3, 20, 3); got.Int64() != want {
			t.Errorf("element %d of a permutation is %v, want %d", i, got, want)
		}
	}
}

func TestSomeElementsHaveNoAnswer(t *testing.T) {
	if got, answered := evaluate(t, kernels.DivKernel.For(dtype.I32), 0, Value{}, Integer(1), Integer(0)); answered {
		t.Errorf("a division by zero gives %v", got)
	}
	if got, answered := evaluate(t, testkernels.ChurnKernel, 0, Integer(1), Integer(math.MaxInt64)); answered {
		t.Errorf("an endless loop gives %v", got)
	}
}

func TestBoundsFollowTheFormula(t *testing.T) {
	for _, c := range []struct {
		family      kernel.Family
		args        []float64
		least, most float64 // the interval's width in ulps
	}{
		{kernels.AddKernel, []float64{1, 0x1p-30}, 0, 0},
		{kernels.ExpKernel, []float64{-50}, 6, 6},
		{kernels.SigmoidKernel, []float64{-50}, 12, 32},
		{kernels.GELUKernel, []float64{-10}, 100, 1000}, // the exponential amplifies the rounding of its argument
	} {
		k := c.family.For(dtype.F32)
		args := []Value{{}}
		for _, x := range c.args {
			args = append(args, Float(x))
		}
		got, answered := evaluate(t, k, 0, args...)
		width := (got.high - got.low) / ULP(dtype.F32, got.low)
		if !answered || got.maybeNaN || width < c.least || width > c.most {
			t.Errorf("%s of %v is %v, which is %v ulps wide, want %v to %v", k, c.args, got, width, c.least, c.most)
		}
	}
}
