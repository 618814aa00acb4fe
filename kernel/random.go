package kernel

import (
	"math"

	"github.com/accel/accel/internal/base/philox"
)

// Random is a parameter by which a kernel draws random numbers. Each launch, and each replay of a graph, takes a new
// key from a generator. To call the kernel as plain Go, pass any key, or take one from accel.Generator.Random.
type Random struct{ Key int64 }

// Stream returns the start of one of the key's streams, which are independent. An item usually takes the one with its
// own number.
func (r Random) Stream(number int) Rand { return Rand{key: uint64(r.Key), stream: uint64(number)} }

// Rand is a position in a stream of Philox4x32-10 words. Its methods are named as in package math/rand/v2. They give the
// same bits on every device, except that the normal draws may differ in their last bits, as [Log] does.
type Rand struct {
	key, stream, block uint64
	w0, w1, w2, w3     uint32 // what is left of the latest block
	left               int32

	// Normal numbers come in pairs.
	spare32                float32
	spare64                uint64 // its bits, so that a kernel which draws none needs no float64
	hasSpare32, hasSpare64 bool
}

// Uint32 returns the next word.
func (r *Rand) Uint32() uint32 {
	if r.left == 0 {
		r.w0, r.w1, r.w2, r.w3 = philox.Block(r.key, r.block, r.stream)
		r.block++
		r.left = 4
	}
	word := r.w0
	r.w0, r.w1, r.w2 = r.w1, r.w2, r.w3
	r.left--
	return word
}

// Uint64 returns the next two words, the first above the second.
func (r *Rand) Uint64() uint64 {
	high := r.Uint32()
	return uint64(high)<<32 | uint64(r.Uint32())
}

// IntN returns a number from 0 up to n, which must be positive: 64 random bits modulo n.
func (r *Rand) IntN(n int) int { return int(r.Uint64() % uint64(max(n, 0))) }

// Float32 returns a multiple of 2^-24 from 0 up to, but never reaching, 1.
func (r *Rand) Float32() float32 { return float32(int32(r.Uint32()>>8)) * 0x1p-24 }

// Float64 returns a multiple of 2^-53 from 0 up to, but never reaching, 1.
func (r *Rand) Float64() float64 { return float64(int64(r.Uint64()>>11)) * 0x1p-53 }

// NormFloat32 returns a normal number with mean 0 and standard deviation 1.
func (r *Rand) NormFloat32() float32 {
	x := r.spare32
	if !r.hasSpare32 {
		u := r.Float32()
		x, r.spare32 = boxMuller(u, r.Float32())
	}
	r.hasSpare32 = !r.hasSpare32
	return x
}

// NormFloat64 is [Rand.NormFloat32] with 53 bits to each uniform number.
func (r *Rand) NormFloat64() float64 {
	x := Float64frombits(r.spare64)
	if !r.hasSpare64 {
		u := r.Float64()
		first, second := boxMuller(u, r.Float64())
		x, r.spare64 = first, Float64bits(second)
	}
	r.hasSpare64 = !r.hasSpare64
	return x
}

// boxMuller turns two uniform numbers in [0, 1) into two normal ones.
func boxMuller[T Float](u, v T) (T, T) {
	radius, angle := Sqrt(-2*Log(1-u)), 2*math.Pi*v
	return radius * Cos(angle), radius * Sin(angle)
}
