package maths_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/accel/accel/internal/ops/maths"
	"github.com/accel/accel/kernel"
)

var sampleCount = flag.Int("maths.samples", 12000, "how many arguments to try each function on")

// function is a pair of kernels. A function of one argument ignores y.
type function struct {
	name           string
	ulps32, ulps64 float64 // the bounds that their comments state
	rough          func(x, y float64) float64
	exact          func(x, y float64) exact // nil if rough is exact
	sample         func(sampler) (x, y float64)
}

func unary(f func(float64) float64) func(x, y float64) float64 {
	return func(x, _ float64) float64 { return f(x) }
}

var functions = []function{
	{"Exp", 1, 1, unary(math.Exp), exactExp, sampler.forExp},
	{"Log", 1, 1, unary(math.Log), exactLog, sampler.forLog},
	{"Log1p", 1, 1, unary(math.Log1p), exactLog1p, sampler.forLog1p},
	{"Pow", 1, 1.5, math.Pow, exactPow, sampler.forPow},
	{"Sin", 2, 2, unary(math.Sin), exactSin, sampler.forSine},
	{"Cos", 2, 2, unary(math.Cos), exactCos, sampler.forSine},
	{"Tanh", 1.5, 1.5, unary(math.Tanh), exactTanh, sampler.forTanh},
	{"Erf", 1.5, 1.5, unary(math.Erf), exactErf, sampler.forErf},
	{"Erfc", 4, 4, unary(math.Erfc), exactErfc, sampler.forErfc},
	{"Exp2", 1, 1, unary(math.Exp2), exactExp2, sampler.forExp2},
	{"Expm1", 1.5, 1.5, unary(math.Expm1), exactExpm1, sampler.forExpm1},
	{"Log2", 1.5, 1.5, unary(math.Log2), exactLog2, sampler.forLog},
	{"Log10", 2, 2, unary(math.Log10), exactLog10, sampler.forLog},
	{"Tan", 3.5, 3.5, unary(math.Tan), exactTan, sampler.forTan},
	{"Asin", 1.5, 1.5, unary(math.Asin), exactAsin, sampler.forArc},
	{"Acos", 1.5, 1.5, unary(math.Acos), exactAcos, sampler.forArc},
	{"Atan", 2, 2, unary(math.Atan), exactAtan, sampler.forAtan},
	{"Atan2", 2, 2, math.Atan2, exactAtan2, sampler.forPair},
	{"Sinh", 2, 2, unary(math.Sinh), exactSinh, sampler.forSinh},
	{"Cosh", 1.5, 1.5, unary(math.Cosh), exactCosh, sampler.forSinh},
	{"Asinh", 2, 2, unary(math.Asinh), exactAsinh, sampler.forAsinh},
	{"Acosh", 2.5, 2.5, unary(math.Acosh), exactAcosh, sampler.forAcosh},
	{"Atanh", 2, 2, unary(math.Atanh), exactAtanh, sampler.forArc},
	{"Cbrt", 0.6, 0.6, unary(math.Cbrt), exactCbrt, sampler.forCbrt},
	{"Hypot", 1.5, 1.5, math.Hypot, exactHypot, sampler.forPair},
	{"Erfinv", 3, 3, unary(math.Erfinv), exactErfinv, sampler.forErfinv},
	{"Trunc", 0, 0, unary(math.Trunc), nil, sampler.forRounding},
	{"RoundAway", 0, 0, unary(math.Round), nil, sampler.forRounding},
	{"Mod", 0, 0, math.Mod, nil, sampler.forMod},
	{"Remainder", 0, 0, math.Remainder, nil, sampler.forMod},
	{"Copysign", 0, 0, math.Copysign, nil, sampler.forPair},
	{"Max", 0, 0, math.Max, nil, sampler.forPair},
	{"Min", 0, 0, math.Min, nil, sampler.forPair},
	{"Dim", 0, 0, math.Dim, nil, sampler.forPair},
}

// subject is one kernel.
type subject struct {
	function
	format
	kernel *kernel.Kernel
	bound  float64
}

func subjectOf(t *testing.T, f function, in format) subject {
	name := fmt.Sprint(f.name, in.width)
	i := slices.IndexFunc(maths.AllKernels, func(family kernel.Family) bool { return family[0].Name() == name })
	if i < 0 {
		t.Fatalf("there is no kernel %s", name)
	}
	s := subject{f, in, maths.AllKernels[i][0], f.ulps64}
	if in == narrow {
		s.bound = f.ulps32
	}
	return s
}

func forEachKernel(t *testing.T, test func(*testing.T, subject)) {
	for _, f := range functions {
		for _, in := range []format{narrow, wide} {
			s := subjectOf(t, f, in)
			t.Run(s.kernel.Name(), func(t *testing.T) { test(t, s) })
		}
	}
}

// at runs the generated loop, which rounds as the IR does. The plain function may be fused by Go's compiler.
func (s subject) at(x, y float64) float64 {
	if s.format == narrow {
		return float64(run(s.kernel, float32(x), float32(y)))
	}
	return run(s.kernel, x, y)
}

func run[T kernel.Float](k *kernel.Kernel, x, y T) T {
	values := [3]T{0, x, y}
	var args [3]kernel.Value
	for i := range args {
		args[i] = kernel.Value{Data: unsafe.Pointer(&values[i]), Len: 1}
	}
	k.Run(&kernel.Frame{Args: args[:], End: 1, Count: 1})
	return values[0]
}

func (s subject) isBinary() bool { return len(s.kernel.Params()) == 3 }

func isOrdinary(x float64) bool { return x != 0 && math.Abs(x) <= math.MaxFloat64 }

// isSpecial reports whether the result is fixed by rule, so that package math has it exactly.
func (s subject) isSpecial(x, y float64) bool {
	switch {
	case s.exact == nil || !isOrdinary(x) || s.isBinary() && !isOrdinary(y) || math.IsNaN(s.rough(x, y)):
		return true
	case s.name == "Pow":
		return math.Abs(x) == 1
	}
	return !s.isBinary() && math.Abs(x) == 1 && !isOrdinary(s.rough(x, y)) // a zero or a pole
}

// ulpsOff returns the error at one argument. It is infinite for a wrong sign, or a special case that is not exact.
func (s subject) ulpsOff(x, y float64) float64 {
	got := s.at(x, y)
	if s.isSpecial(x, y) {
		if isSame(got, s.round(s.rough(x, y))) {
			return 0
		}
		return math.Inf(1)
	}
	want := exact{double: number(s.rough(x, y))}
	if s.format == wide {
		want = s.exact(x, y)
	}
	if math.IsNaN(got) || math.Signbit(got) != math.Signbit(want.high) {
		return math.Inf(1)
	}
	if math.IsInf(got, 0) && got == s.round(want.unscaled().high) {
		return 0
	}
	return s.distance(got, want)
}

// distance is in ulps of want. An infinity counts as the power of two after the largest number.
func (f format) distance(got float64, want exact) float64 {
	fraction, exponent := math.Frexp(want.high)
	if math.Abs(fraction) == 0.5 && want.low*fraction < 0 {
		exponent-- // want is just below a power of two
	}
	ulp := max(exponent+want.scale-f.precision, f.minExponent)
	if want.high == 0 {
		ulp = f.minExponent
	}
	inULPs := math.Ldexp(got, -ulp)
	if math.IsInf(got, 0) {
		inULPs = math.Ldexp(math.Copysign(1, got), f.maxExponent+1-ulp)
	}
	want.scale -= ulp
	return math.Abs(want.unscaled().add(number(-inULPs)).high)
}

func TestBounds(t *testing.T) {
	forEachKernel(t, func(t *testing.T, s subject) {
		draw := sampler{rand.New(rand.NewPCG(1, 0)), s.format}
		var worst, worstX, worstY float64
		for range *sampleCount {
			x, y := s.sample(draw)
			x, y = s.round(x), s.round(y)
			if off := s.ulpsOff(x, y); off > worst || math.IsNaN(off) {
				worst, worstX, worstY = off, x, y
			}
		}
		t.Logf("%.3f ulps at %v, %v", worst, worstX, worstY)
		if !(worst <= s.bound) {
			t.Errorf("the bound is %v", s.bound)
		}
	})
}

// edges returns the special numbers, the ends of each kind, and the places where whole numbers stop being odd.
func (f format) edges() []float64 {
	epsilon := math.Ldexp(1, 1-f.precision)
	smallest, normal := math.Ldexp(1, f.minExponent), math.Ldexp(1, 1-f.maxExponent)
	var edges []float64
	for _, x := range []float64{
		0, smallest, normal - smallest, normal, epsilon, 0.5, 1 - epsilon/2, 1, 1 + epsilon, 2, 2.5, 3, 1000, 1001,
		1/epsilon - 0.5, 1/epsilon + 1, 2/epsilon - 1, 2 / epsilon, 1 / normal, math.Ldexp(2-epsilon, f.maxExponent), math.Inf(1), math.NaN(),
	} {
		edges = append(edges, x, -x)
	}
	return edges
}

func TestEdges(t *testing.T) {
	forEachKernel(t, func(t *testing.T, s subject) {
		seconds := []float64{0}
		if s.isBinary() {
			seconds = s.edges()
		}
		for _, x := range s.edges() {
			for _, y := range seconds {
				if off := s.ulpsOff(x, y); !(off <= s.bound) {
					t.Errorf("at %v, %v: got %v, which is %.3f ulps off", x, y, s.at(x, y), off)
				}
			}
		}
	})
}

func TestPowersThatFitAreExact(t *testing.T) {
	forEachKernel(t, func(t *testing.T, s subject) {
		if s.name != "Pow" {
			return
		}
		check := func(x, y, want float64) {
			if got := s.at(x, y); got != want {
				t.Errorf("Pow(%v, %v) = %v, want %v", x, y, got, want)
			}
		}
		for x := 2.0; x < 2000; x++ {
			check(x*x, 0.5, x)
			for y, power := 1.0, -x; math.Abs(power) < math.Ldexp(1, s.precision); y, power = y+1, power*-x {
				check(-x, y, power)
			}
		}
		for y := s.minExponent; y <= s.maxExponent; y++ {
			check(2, float64(y), math.Ldexp(1, y))
		}
	})
}

func TestFamiliarResultsAreExact(t *testing.T) {
	for _, in := range []format{narrow, wide} {
		check := func(name string, x, y, want float64) {
			if got := subjectOf(t, function{name: name}, in).at(x, y); got != in.round(want) {
				t.Errorf("%s%d at %v, %v: got %v, want %v", name, in.width, x, y, got, want)
			}
		}
		for n := in.minExponent; n <= in.maxExponent; n++ {
			check("Exp2", float64(n), 0, math.Ldexp(1, n))
			check("Log2", math.Ldexp(1, n), 0, float64(n))
		}
		for n := 0; in.round(math.Pow10(n)) <= math.MaxFloat64; n++ {
			check("Log10", math.Pow10(n), 0, float64(n))
		}
		for n := in.minExponent / 3; n <= in.maxExponent/3; n++ {
			check("Cbrt", math.Ldexp(1, 3*n), 0, math.Ldexp(1, n))
		}
		for x := 1.0; x*x*x < math.Ldexp(1, in.precision); x += math.Ceil(x / 1000) {
			check("Cbrt", -x*x*x, 0, -x)
		}
		for m := 2.0; m < 50; m++ {
			for n := 1.0; n < m; n++ {
				check("Hypot", m*m-n*n, 2*m*n, m*m+n*n)
			}
		}
		check("Asin", 1, 0, math.Pi/2)
		check("Acos", -1, 0, math.Pi)
		check("Atan", 1, 0, math.Pi/4)
		check("Atan2", 3, -3, 3*math.Pi/4)
	}
}

// A result just outside its range would turn the square root or the logarithm that follows it into a NaN.
func TestResultsStayInRange(t *testing.T) {
	ranges := map[string][2]float64{
		"Sin": {-1, 1}, "Cos": {-1, 1}, "Tanh": {-1, 1}, "Erf": {-1, 1}, "Erfc": {0, 2}, "Expm1": {-1, math.Inf(1)}, "Cosh": {1, math.Inf(1)},
		"Asin": {-math.Pi / 2, math.Pi / 2}, "Acos": {0, math.Pi}, "Atan": {-math.Pi / 2, math.Pi / 2},
	}
	forEachKernel(t, func(t *testing.T, s subject) {
		limits, isBounded := ranges[s.name]
		if !isBounded {
			return
		}
		draw := sampler{rand.New(rand.NewPCG(2, 0)), s.format}
		for range *sampleCount {
			x, _ := s.sample(draw)
			if got := s.at(x, 0); got < s.round(limits[0]) || got > s.round(limits[1]) {
				t.Fatalf("at %v: got %v", x, got)
			}
		}
	})
}
