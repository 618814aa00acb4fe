package kernels

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// Convert copies an element, changing its type if need be.
//
//accel:elementwise
func Convert[To, From dtype.Element](x From) To { return kernel.Convert[To](x) }

// Where picks a where condition holds and b elsewhere.
//
//accel:elementwise
func Where[T signlessElement](condition bool, a, b T) T { return kernel.Select(condition, a, b) }

// Add returns a+b.
//
//accel:elementwise
func Add[T signless](a, b T) T { return a + b }

// Sub returns a-b.
//
//accel:elementwise
func Sub[T signless](a, b T) T { return a - b }

// Mul returns a*b.
//
//accel:elementwise
func Mul[T signless](a, b T) T { return a * b }

// Div returns a/b. Integers truncate, and fault on a zero divisor.
//
//accel:elementwise
func Div[T kernel.AnyNumber](a, b T) T { return a / b }

// Maximum returns the larger value, or NaN if either is.
//
//accel:elementwise
func Maximum[T kernel.AnyNumber](a, b T) T { return max(a, b) }

// Minimum returns the smaller value, or NaN if either is.
//
//accel:elementwise
func Minimum[T kernel.AnyNumber](a, b T) T { return min(a, b) }

// Clamp limits x to [low, high].
//
//accel:elementwise
func Clamp[T kernel.AnyNumber](x, low, high T) T { return min(max(x, low), high) }

// Neg returns -x.
//
//accel:elementwise
func Neg[T signless](x T) T { return -x }

// Abs returns |x|.
//
//accel:elementwise
func Abs[T kernel.AnyNumber](x T) T { return kernel.Abs(x) }

// Equal returns a == b.
//
//accel:elementwise
func Equal[T signless | bool](a, b T) bool { return a == b }

// NotEqual returns a != b.
//
//accel:elementwise
func NotEqual[T signless | bool](a, b T) bool { return a != b }

// Less returns a < b.
//
//accel:elementwise
func Less[T kernel.AnyNumber](a, b T) bool { return a < b }

// LessEqual returns a <= b.
//
//accel:elementwise
func LessEqual[T kernel.AnyNumber](a, b T) bool { return a <= b }

// And returns a && b.
//
//accel:elementwise
func And(a, b bool) bool { return a && b }

// Or returns a || b.
//
//accel:elementwise
func Or(a, b bool) bool { return a || b }

// Not returns !x.
//
//accel:elementwise
func Not(x bool) bool { return !x }

// Pow returns a to the power b.
//
//accel:elementwise
func Pow[T kernel.Float](a, b T) T { return kernel.Pow(a, b) }

// Rsqrt returns the reciprocal of the square root.
//
//accel:elementwise
func Rsqrt[T kernel.Float](x T) T { return 1 / kernel.Sqrt(x) }

// Sqrt applies [kernel.Sqrt].
//
//accel:elementwise
func Sqrt[T kernel.Float](x T) T { return kernel.Sqrt(x) }

// Exp applies [kernel.Exp].
//
//accel:elementwise
func Exp[T kernel.Float](x T) T { return kernel.Exp(x) }

// Log applies [kernel.Log].
//
//accel:elementwise
func Log[T kernel.Float](x T) T { return kernel.Log(x) }

// Log1p applies [kernel.Log1p].
//
//accel:elementwise
func Log1p[T kernel.Float](x T) T { return kernel.Log1p(x) }

// Sin applies [kernel.Sin].
//
//accel:elementwise
func Sin[T kernel.Float](x T) T { return kernel.Sin(x) }

// Cos applies [kernel.Cos].
//
//accel:elementwise
func Cos[T kernel.Float](x T) T { return kernel.Cos(x) }

// Erf applies [kernel.Erf].
//
//accel:elementwise
func Erf[T kernel.Float](x T) T { return kernel.Erf(x) }

// Floor applies [kernel.Floor].
//
//accel:elementwise
func Floor[T kernel.Float](x T) T { return kernel.Floor(x) }

// Ceil applies [kernel.Ceil].
//
//accel:elementwise
func Ceil[T kernel.Float](x T) T { return kernel.Ceil(x) }

// Round applies [kernel.Round].
//
//accel:elementwise
func Round[T kernel.Float](x T) T { return kernel.Round(x) }
