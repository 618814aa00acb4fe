package lower

import (
	"math"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// Layout is what a lowered kernel may assume of its launches. It is comparable. The zero value assumes only that
// each element argument is a contiguous array of its parameter's type.
type Layout struct {
	Rank   uint8     // of the shape, if an argument is strided
	Count  Magnitude // of the elements or groups
	Row    Magnitude // of the shape's last dimension, if an argument is strided
	ByRows bool      // the launch is strided, and Begin and End count its rows

	// Pack, unless it is 0, is how many neighbouring elements each of those from Begin to End stands for. If an argument is
	// strided, the last dimension is a multiple of it.
	Pack uint8

	Operands [kernel.MaxArgs]Operand
}

// Operand is what is known of one argument.
type Operand struct {
	Form    Form        // of an element argument
	Storage dtype.DType // of an element argument's array, if that is narrower than the parameter
	Size    Magnitude   // of a uniform integer or Bool, or of the length of an array
	Traffic ssa.Traffic
}

// Form is how an element argument is given.
type Form uint8

// The forms. The last three are strided.
const (
	Contiguous Form = iota
	Value
	Strided
	Rows        // the last stride is 1
	RepeatedRow // the last stride is 0
)

// Magnitude is a range that a number lies in. Knowing it lets indices be 32 bits wide, a quotient be computed once
// for a run of items, and a small count or a mode be a constant.
type Magnitude uint8

// The magnitudes, each of which says more than the first.
const (
	Unknown Magnitude = iota
	Small             // from 0, and it fits an int32
	Long              // small, and at least LongRun
	exactly           // plus a number that is below LongRun
)

// LongRun is the least divisor whose runs of equal quotients are worth taking one at a time.
const LongRun = 16

// MagnitudeOf returns the narrowest that a number has.
func MagnitudeOf(n int64) Magnitude {
	switch {
	case n < 0 || n > math.MaxInt32:
		return Unknown
	case n < LongRun:
		return exactly + Magnitude(n)
	}
	return Long
}

// Inexact returns Small for the magnitude of one number, and any other as it is.
func (m Magnitude) Inexact() Magnitude {
	if m >= exactly {
		return Small
	}
	return m
}

// within returns the part of r that has the magnitude.
func (m Magnitude) within(r ssa.Range) ssa.Range {
	switch m {
	case Unknown:
		return r
	case Small:
		return ssa.Range{Lo: max(r.Lo, 0), Hi: math.MaxInt32}
	case Long:
		return ssa.Range{Lo: LongRun, Hi: math.MaxInt32}
	}
	return ssa.Range{Lo: int64(m - exactly), Hi: int64(m - exactly)}
}
