package accuracy

import (
	"fmt"
	"math"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/ir"
)

// Value is all that a variable may hold on a conforming device: one integer or bool, or a set of floats.
type Value struct {
	t       ir.Scalar
	integer int64 // sign-extended if t is signed, and 1 for true

	low, high float64 // low is above high if the value can only be NaN
	maybeNaN  bool

	// rounded marks the result of a sum or product, which tuned code may have fused with what follows.
	rounded bool
}

// Float returns a value that is exactly x.
func Float(x float64) Value { return noFloat().with(x) }

// Integer returns an integer, or a bool as 0 or 1.
func Integer(x int64) Value { return Value{integer: x} }

// Int64 returns the value of an integer or a bool.
func (v Value) Int64() int64 { return v.integer }

// Float64 returns the lowest that a float may be, or NaN if it can be nothing else.
func (v Value) Float64() float64 {
	if v.onlyNaN() {
		return math.NaN()
	}
	return v.low
}

// Allows reports whether got, which [Float] or [Integer] made, is among the values of v.
func (v Value) Allows(got Value) bool {
	switch {
	case !isFloat(v.t):
		return got.integer == v.integer
	case got.maybeNaN:
		return v.maybeNaN
	}
	return v.low <= got.low && got.high <= v.high
}

// String describes a value that [Evaluator.Element] has taken or given.
func (v Value) String() string {
	switch {
	case !isFloat(v.t):
		return fmt.Sprint(v.integer)
	case v.onlyNaN():
		return "NaN"
	case v.maybeNaN:
		return fmt.Sprintf("from %v to %v, or NaN", v.low, v.high)
	case v.low == v.high:
		return fmt.Sprint(v.low)
	}
	return fmt.Sprintf("from %v to %v", v.low, v.high)
}

func isFloat(t ir.Scalar) bool { return t.IsFloat() || t.IsHalf() }

func noFloat() Value { return Value{t: ir.F64, low: math.Inf(1), high: math.Inf(-1)} }

func (v Value) onlyNaN() bool { return v.low > v.high }

// with returns the smallest set that has v and x.
func (v Value) with(x float64) Value {
	if math.IsNaN(x) {
		v.maybeNaN = true
		return v
	}
	v.low, v.high = min(v.low, x), max(v.high, x)
	return v
}

// extremes returns the floats of v at which a function that is monotonic on each side of zero has its extremes.
func (v Value) extremes() []float64 {
	var points []float64
	switch {
	case v.low == v.high:
		points = []float64{v.low}
	case v.low < 0 && v.high > 0:
		points = []float64{v.low, math.Copysign(0, -1), 0, v.high}
	case v.low < v.high:
		points = []float64{v.low, v.high}
	}
	if v.maybeNaN {
		points = append(points, math.NaN())
	}
	return points
}

// widened moves the ends of v out by so many ulps of t. Zeros and infinities stay, and no end changes its sign.
func (v Value) widened(t ir.Scalar, ulps float64) Value {
	move := func(x, direction float64) float64 {
		if !isOrdinary(x) {
			return x
		}
		moved := x + direction*ulps*ULP(t.DType(), x)
		if math.Signbit(moved) != math.Signbit(x) {
			return math.Copysign(0, x)
		}
		return moved
	}
	v.low, v.high = move(v.low, -1), move(v.high, 1)
	return v
}

// roundedTo rounds both ends of v to nearest.
func (v Value) roundedTo(t ir.Scalar) Value {
	v.t = t
	v.low, v.high = round(t, v.low), round(t, v.high)
	return v
}

func round(t ir.Scalar, x float64) float64 {
	switch t {
	case ir.F32:
		return float64(float32(x))
	case ir.F16:
		return float64(dtype.ToFloat16(float32(x)).Float32())
	case ir.BF16:
		return float64(dtype.ToBFloat16(float32(x)).Float32())
	}
	return x
}

// format gives the bits of a float type's fraction, and the exponent of its smallest normal number.
func format(element dtype.DType) (fractionBits, minExponent int) {
	switch element {
	case dtype.F32:
		return 23, -126
	case dtype.F16:
		return 10, -14
	case dtype.BF16:
		return 7, -126
	}
	return 52, -1022
}

// ULP returns the unit in the last place of a finite x: the spacing of a float type's numbers there.
func ULP(element dtype.DType, x float64) float64 {
	fractionBits, minExponent := format(element)
	return math.Ldexp(1, max(math.Ilogb(x), minExponent)-fractionBits)
}

// maybeSubnormal reports whether an end of v is a subnormal float32.
func (v Value) maybeSubnormal() bool {
	isSubnormal := func(x float64) bool { return x != 0 && math.Abs(x) < 0x1p-126 }
	return v.t == ir.F32 && (isSubnormal(v.low) || isSubnormal(v.high))
}
