package kernel

import "math"

// Inf returns positive infinity.
func Inf[T Float]() T { return T(math.Inf(1)) }

// IsNaN reports whether x is not a number. No integer is.
func IsNaN[T AnyNumber](x T) bool { return math.IsNaN(float64(x)) }

// Abs returns |x|. The most negative integer wraps to itself.
func Abs[T AnyNumber](x T) T { return max(x, 0) - min(x, 0) }

// Floor rounds x down.
func Floor[T Float](x T) T { return T(math.Floor(float64(x))) }

// Ceil rounds x up.
func Ceil[T Float](x T) T { return T(math.Ceil(float64(x))) }

// Round rounds x to the nearest integer, ties to even.
func Round[T Float](x T) T { return T(math.RoundToEven(float64(x))) }

// Sqrt returns the square root of x.
func Sqrt[T Float](x T) T { return T(math.Sqrt(float64(x))) }

// Exp returns e to the power x.
func Exp[T Float](x T) T {
	if isFloat64(x) {
		return T(exp64(float64(x)))
	}
	return T(math.Exp(float64(x)))
}

// Log returns the natural logarithm of x.
func Log[T Float](x T) T {
	if isFloat64(x) {
		return T(log64(float64(x)))
	}
	return T(math.Log(float64(x)))
}

// Log1p returns Log(1+x), accurately for x near zero.
func Log1p[T Float](x T) T { return T(math.Log1p(float64(x))) }

// Pow returns x to the power y.
func Pow[T Float](x, y T) T {
	if isFloat64(x) {
		return T(pow64(float64(x), float64(y)))
	}
	return T(math.Pow(float64(x), float64(y)))
}

// Sin returns the sine of x radians.
func Sin[T Float](x T) T {
	if isFloat64(x) {
		return T(sin64(float64(x)))
	}
	return T(math.Sin(float64(x)))
}

// Cos returns the cosine of x radians.
func Cos[T Float](x T) T {
	if isFloat64(x) {
		return T(cos64(float64(x)))
	}
	return T(math.Cos(float64(x)))
}

// Tanh returns the hyperbolic tangent of x.
func Tanh[T Float](x T) T { return T(math.Tanh(float64(x))) }

// Erf returns the error function of x.
func Erf[T Float](x T) T { return T(math.Erf(float64(x))) }

// Erfc returns 1-Erf(x), accurately for large x.
func Erfc[T Float](x T) T { return T(math.Erfc(float64(x))) }
