package kernel

import (
	"math"
	"unsafe"
)

// FMA returns x*y + z with only one rounding, on every device.
func FMA[T Float](x, y, z T) T {
	if unsafe.Sizeof(x) == 4 {
		return T(sumForFloat32(float64(x)*float64(y), float64(z))) // the product is exact
	}
	return T(math.FMA(float64(x), float64(y), float64(z)))
}

// sumForFloat32 returns a float64 that rounds to the same float32 as the exact a+b does. The nearest float64 is one,
// unless it falls halfway between two float32s; then it is moved one step toward the exact sum.
func sumForFloat32(a, b float64) float64 {
	const belowHalfway = 1<<28 - 1 // the bits that are clear in every float32, and halfway between any two
	sum := a + b
	if math.Float64bits(sum)&belowHalfway != 0 {
		return sum
	}
	fromB := sum - a
	lost := (a - (sum - fromB)) + (b - fromB)
	switch {
	case lost > 0:
		return math.Nextafter(sum, math.Inf(1))
	case lost < 0:
		return math.Nextafter(sum, math.Inf(-1))
	}
	return sum
}

// Float32bits returns the IEEE 754 bits of x. The sign and payload of a computed NaN differ between devices.
func Float32bits(x float32) uint32 { return math.Float32bits(x) }

// Float32frombits undoes [Float32bits].
func Float32frombits(bits uint32) float32 { return math.Float32frombits(bits) }

// Float64bits returns the IEEE 754 bits of x. The sign and payload of a computed NaN differ between devices.
func Float64bits(x float64) uint64 { return math.Float64bits(x) }

// Float64frombits undoes [Float64bits].
func Float64frombits(bits uint64) float64 { return math.Float64frombits(bits) }
