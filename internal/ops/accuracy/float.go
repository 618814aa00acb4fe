package accuracy

import (
	"math"

	"github.com/accel/accel/internal/compiler/ir"
)

// The bounds, in ulps, that docs/kernels.md states. They are those of OpenCL's full profile, and CUDA's are within them.
const (
	DivULPs  = 3 // in float32; float64 is correctly rounded
	SqrtULPs = 3 // likewise
	ExpULPs  = 3
	LogULPs  = 3
	SinULPs  = 4

	log1pULPs = 2
	tanhULPs  = 5
	erfULPs   = 16
	powULPs   = 16
)

// function is one of package kernel's, with its references for float32 and float64.
type function struct {
	ulps         float64
	for32, for64 func(float64) float64
}

var functions = map[string]function{
	"Abs":   {0, math.Abs, math.Abs},
	"Floor": {0, math.Floor, math.Floor},
	"Ceil":  {0, math.Ceil, math.Ceil},
	"Round": {0, math.RoundToEven, math.RoundToEven},
	"Sqrt":  {SqrtULPs, math.Sqrt, math.Sqrt},
	"Exp":   {ExpULPs, math.Exp, preciseExp},
	"Log":   {LogULPs, math.Log, preciseLog},
	"Log1p": {log1pULPs, math.Log1p, preciseLog1p},
	"Sin":   {SinULPs, math.Sin, preciseSin},
	"Cos":   {SinULPs, math.Cos, preciseCos},
	"Tanh":  {tanhULPs, math.Tanh, preciseTanh},
	"Erf":   {erfULPs, math.Erf, preciseErf},
	"Erfc":  {erfULPs, math.Erfc, preciseErfc},
}

// operand returns v as the input of a step that rounds.
func (v Value) operand() Value {
	if !v.rounded {
		return v
	}
	return v.widened(v.t, 1).roundedTo(v.t)
}

func image(x Value, f func(float64) float64) Value {
	result := noFloat()
	for _, a := range x.extremes() {
		result = result.with(f(a))
	}
	return result
}

func image2(x, y Value, f func(a, b float64) float64) Value {
	result := noFloat()
	for _, a := range x.extremes() {
		for _, b := range y.extremes() {
			result = result.with(f(a, b))
		}
	}
	return result
}

func floatFunction(name string, x Value) Value {
	f, known := functions[name]
	if !known {
		panic("accuracy: no bound is stated for " + name)
	}
	t, reference, ulps := x.t, f.for32, f.ulps
	if t == ir.F64 {
		reference = f.for64
	}
	if t == ir.F64 && name == "Sqrt" {
		ulps = 0
	}
	if ulps > 0 {
		x = x.operand()
	}
	result := image(x, reference)
	if (name == "Sin" || name == "Cos") && x.low < x.high {
		// These turn between the ends, but their slope is at most 1.
		width := x.high - x.low
		result.low, result.high = max(result.low-width, -1), min(result.high+width, 1)
	}
	return result.widened(t, ulps).roundedTo(t)
}

func floatPow(x, y Value) Value {
	reference := math.Pow
	if x.t == ir.F64 {
		reference = precisePow
	}
	return image2(x.operand(), y.operand(), reference).widened(x.t, powULPs).roundedTo(x.t)
}

// floatBits has an answer only for a float32 that is known exactly.
func floatBits(x Value) Value {
	if x.low != x.high || x.maybeNaN {
		panic(noAnswer{})
	}
	return wrapped(ir.U32, int64(math.Float32bits(float32(x.low))))
}

func floatFMA(x, y, z Value) Value {
	result := noFloat()
	for _, addend := range z.operand().extremes() {
		some := image2(x.operand(), y.operand(), func(a, b float64) float64 { return math.FMA(a, b, addend) })
		for _, extreme := range some.extremes() {
			result = result.with(extreme)
		}
	}
	return result.roundedTo(x.t)
}

var floatOperators = map[string]func(a, b float64) float64{
	"+":   func(a, b float64) float64 { return a + b },
	"-":   func(a, b float64) float64 { return a - b },
	"*":   func(a, b float64) float64 { return a * b },
	"/":   func(a, b float64) float64 { return a / b },
	"min": func(a, b float64) float64 { return min(a, b) },
	"max": func(a, b float64) float64 { return max(a, b) },
}

// floatBinary works in float64, from which a float32 sum, product or quotient rounds as it would directly.
func floatBinary(operator string, x, y Value) Value {
	t, f := x.t, floatOperators[operator]
	if operator == "min" || operator == "max" {
		return image2(x, y, f).roundedTo(t)
	}
	result := image2(x.operand(), y.operand(), f)
	if operator == "/" && t == ir.F32 {
		return result.widened(t, DivULPs).roundedTo(t)
	}
	result.rounded = true
	return result.roundedTo(t)
}

func floatNeg(x Value) Value {
	x.low, x.high = -x.high, -x.low
	return x
}

// floatOrder returns how x and y may stand to each other.
func floatOrder(x, y Value) order {
	if x.onlyNaN() || y.onlyNaN() {
		return unordered
	}
	var possible order
	if x.maybeNaN || y.maybeNaN {
		possible |= unordered
	}
	if x.low < y.high {
		possible |= below
	}
	if x.high > y.low {
		possible |= above
	}
	if x.low <= y.high && y.low <= x.high {
		possible |= equal
	}
	return possible
}
