package dtype

import (
	"math"
	"strconv"
)

// Float16 holds the bits of an IEEE 754 half-precision number. It is a storage
// format: convert it to compute with it.
type Float16 uint16

// BFloat16 holds the upper 16 bits of a float32. It is a storage format:
// convert it to compute with it.
type BFloat16 uint16

const (
	signBit32      = 1 << 31
	infinity32     = 0x7f80_0000
	infinity16     = 0x7c00
	droppedBits    = 23 - 10          // mantissa bits that Float16 lacks
	biasGap        = (127 - 15) << 23 // between the two exponent biases
	smallestNormal = 0x3880_0000      // 2^-14 as a float32
	firstOverflow  = 0x477f_f000      // 65520, which rounds to infinity
)

// ToFloat16 rounds x to the nearest Float16, ties to even. A NaN stays a NaN.
func ToFloat16(x float32) Float16 {
	bits := math.Float32bits(x)
	sign, magnitude := Float16(bits>>16)&0x8000, bits&^signBit32
	switch {
	case magnitude > infinity32:
		return sign | infinity16 | 0x200 | Float16(magnitude>>droppedBits)&0x3ff
	case magnitude >= firstOverflow:
		return sign | infinity16
	case magnitude < smallestNormal:
		// Floats next to 0.5 lie 2^-24 apart, as subnormal halves do, so the
		// addition does the rounding.
		return sign | Float16(math.Float32bits(math.Float32frombits(magnitude)+0.5)-math.Float32bits(0.5))
	}
	return sign | Float16(shiftToEven(magnitude-biasGap, droppedBits))
}

// Float32 returns h exactly. A signalling NaN becomes quiet.
func (h Float16) Float32() float32 {
	sign, magnitude := uint32(h&0x8000)<<16, uint32(h&0x7fff)
	var bits uint32
	switch {
	case magnitude > infinity16:
		bits = infinity32 | 1<<22 | magnitude<<droppedBits
	case magnitude == infinity16:
		bits = infinity32
	case magnitude < 0x400:
		bits = math.Float32bits(float32(magnitude) * 0x1p-24)
	default:
		bits = magnitude<<droppedBits + biasGap
	}
	return math.Float32frombits(sign | bits)
}

// String formats the number, not its bits.
func (h Float16) String() string { return format(h.Float32()) }

// ToBFloat16 rounds x to the nearest BFloat16, ties to even. A NaN stays a NaN.
func ToBFloat16(x float32) BFloat16 {
	bits := math.Float32bits(x)
	if bits&^signBit32 > infinity32 {
		return BFloat16(bits>>16) | 0x40
	}
	return BFloat16(shiftToEven(bits, 16))
}

// Float32 returns h exactly.
func (h BFloat16) Float32() float32 { return math.Float32frombits(uint32(h) << 16) }

// String formats the number, not its bits.
func (h BFloat16) String() string { return format(h.Float32()) }

// shiftToEven shifts right, rounding to nearest with ties to even.
func shiftToEven(bits uint32, shift uint) uint32 {
	return (bits + 1<<(shift-1) - 1 + bits>>shift&1) >> shift
}

func format(x float32) string { return strconv.FormatFloat(float64(x), 'g', -1, 32) }
