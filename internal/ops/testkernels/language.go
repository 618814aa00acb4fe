package testkernels

import (
	"math"
	"math/bits"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// The kernels of this file have what each target must spell in its own way.

var (
	levels  = [...]float32{-1, -0.5, 0.25, 1e-3, 7, 1e30, 3, -8, 9, 0.1, 2}
	squares = [...][2]int64{{0, 1}, {4, 9}, {-1 << 40, 25}}
)

const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/-_.,;:!?"

// Decode looks a code up in tables of several widths and lengths.
//
//accel:elementwise
func Decode(code int32) (float32, int64) {
	return levels[code%int32(len(levels))], squares[code%3][code&1]<<8 | int64(digits[code%int32(len(digits))])
}

// Unpack reads a 16-bit float and a signed byte from a block of three bytes, and plays with their bits.
//
//accel:elementwise
func Unpack(i kernel.Index, blocks []uint8) (float32, int32) {
	block := blocks[3*i:][:3]
	word := uint16(block[0]) | uint16(block[1])<<8
	mixed := bits.RotateLeft32(uint32(word), int(block[2])) ^ bits.Reverse32(uint32(bits.OnesCount16(word)))
	return dtype.Float16(word&0xbfff).Float32() * float32(int8(block[2])), int32(mixed) + int32(bits.Len16(word))
}

// Extremes keeps the least and the greatest of some floats, and returns the angle of each.
//
//accel:elementwise
func Extremes[T kernel.Float](x T, least, greatest, sum []T) T {
	kernel.AtomicMin(least, 0, x)
	kernel.AtomicMax(greatest[1:], 0, x)
	kernel.AtomicAdd(sum, 0, x)
	return T(math.Atan(float64(x)))
}

// Locate returns an element's coordinates and the launch's shape, in ten bits each.
//
//accel:elementwise
func Locate(at kernel.Index3) (packed int64) {
	for _, n := range [...]int{at.Z, at.Y, at.X, at.Depth, at.Height, at.Width} {
		packed = packed<<10 | int64(n)
	}
	return packed
}

// Draw takes a number of words from its own stream that differs from element to element, and then a float.
//
//accel:elementwise
func Draw(i kernel.Index, random kernel.Random) (words int32, uniform float32) {
	r := random.Stream(int(i))
	for range i % 7 {
		words ^= int32(r.Uint32())
	}
	return words, r.Float32()
}

// Combine64 replaces each run of x by its scan, and writes its sum, least and greatest value, and its total by the scan.
//
//accel:group size=64
func Combine64[T float32 | int64](g kernel.Group, figures, x []T) { combine(g, figures, x) }

// Combine21 is [Combine64] for groups that fill no subgroup.
//
//accel:group size=21
func Combine21(g kernel.Group, figures, x []float32) { combine(g, figures, x) }

func combine[T kernel.Number](g kernel.Group, figures, x []T) {
	var values [64]T
	run := x[g.Index*g.Size:][:g.Size]
	for item := range g.Size {
		values[item] = run[item]
	}
	found := [...]T{kernel.GroupSum(g, values[:]), kernel.GroupMin(g, values[:]), kernel.GroupMax(g, run), kernel.GroupScan(g, values[:])}
	for item := range g.Size {
		run[item] = values[item]
		if item < len(found) {
			figures[g.Index*len(found)+item] = found[item]
		}
	}
}

// Recall has an array that is too long for a GPU's registers, and is indexed by data.
//
//accel:elementwise
func Recall(x, at int32) int32 {
	var seen [512]int32
	for i := range x {
		seen[i*x&511] += i
	}
	return seen[at&511]
}
