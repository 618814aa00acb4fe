package kernels

import (
	"math"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/philox"
	"github.com/accel/accel/kernel"
)

// The draws of this file run once for each Philox block of four words. Block i
// of a draw has the counter first+i and the key seed. Element e takes word e of
// the draw, or words 2e and 2e+1 where it needs 64 bits.

func block(i kernel.Index, seed, first int64) (w0, w1, w2, w3 uint32) {
	return philox.Block(uint64(seed), uint64(first)+uint64(i), 0)
}

func join(high, low uint32) uint64 { return uint64(high)<<32 | uint64(low) }

// unit32 and unit64 map random bits to [0, 1), exactly.
func unit32(word uint32) float32 { return float32(int32(word>>8)) * 0x1p-24 }
func unit64(word uint64) float64 { return float64(int64(word>>11)) * 0x1p-53 }

// put stores the element if the draw has it: the last block may be cut short.
func put[T signlessElement](out []T, i int, value T) {
	if i < len(out) {
		out[i] = value
	}
}

// between maps u in [0, 1) to [low, high) as T.
func between[T kernel.StoredFloat, W kernel.Float](u, low, high W) T {
	x := kernel.Convert[T](u*(high-low) + low)
	return kernel.Select(kernel.Convert[W](x) >= high, kernel.Convert[T](low), x)
}

// Uniform draws from [low, high).
//
//accel:elementwise uniform=seed,first,low,high
func Uniform[T float32 | dtype.Float16 | dtype.BFloat16](i kernel.Index, out []T, seed, first int64, low, high float32) {
	w0, w1, w2, w3 := block(i, seed, first)
	put(out, 4*int(i), between[T](unit32(w0), low, high))
	put(out, 4*int(i)+1, between[T](unit32(w1), low, high))
	put(out, 4*int(i)+2, between[T](unit32(w2), low, high))
	put(out, 4*int(i)+3, between[T](unit32(w3), low, high))
}

// Uniform64 is [Uniform] with 64 bits an element.
//
//accel:elementwise uniform=seed,first,low,high
func Uniform64(i kernel.Index, out []float64, seed, first int64, low, high float64) {
	w0, w1, w2, w3 := block(i, seed, first)
	put(out, 2*int(i), between[float64](unit64(join(w0, w1)), low, high))
	put(out, 2*int(i)+1, between[float64](unit64(join(w2, w3)), low, high))
}

// boxMuller turns two uniforms in [0, 1) into two normals.
func boxMuller[W kernel.Float](u, v, mean, std W) (W, W) {
	radius, angle := kernel.Sqrt(-2*kernel.Log(1-u))*std, 2*math.Pi*v
	return radius*kernel.Cos(angle) + mean, radius*kernel.Sin(angle) + mean
}

// Normal draws from a normal distribution.
//
//accel:elementwise uniform=seed,first,mean,std
func Normal[T float32 | dtype.Float16 | dtype.BFloat16](i kernel.Index, out []T, seed, first int64, mean, std float32) {
	w0, w1, w2, w3 := block(i, seed, first)
	x0, x1 := boxMuller(unit32(w0), unit32(w1), mean, std)
	x2, x3 := boxMuller(unit32(w2), unit32(w3), mean, std)
	put(out, 4*int(i), kernel.Convert[T](x0))
	put(out, 4*int(i)+1, kernel.Convert[T](x1))
	put(out, 4*int(i)+2, kernel.Convert[T](x2))
	put(out, 4*int(i)+3, kernel.Convert[T](x3))
}

// Normal64 is [Normal] with 64 bits an element.
//
//accel:elementwise uniform=seed,first,mean,std
func Normal64(i kernel.Index, out []float64, seed, first int64, mean, std float64) {
	w0, w1, w2, w3 := block(i, seed, first)
	x0, x1 := boxMuller(unit64(join(w0, w1)), unit64(join(w2, w3)), mean, std)
	put(out, 2*int(i), x0)
	put(out, 2*int(i)+1, x1)
}

// Integers draws from the span values that start at low, with 64 bits an
// element. The span is unsigned.
//
//accel:elementwise uniform=seed,first,low,span
func Integers[T kernel.Integer | int16](i kernel.Index, out []T, seed, first, low, span int64) {
	w0, w1, w2, w3 := block(i, seed, first)
	put(out, 2*int(i), T(low+int64(join(w0, w1)%uint64(span))))
	put(out, 2*int(i)+1, T(low+int64(join(w2, w3)%uint64(span))))
}

// Bernoulli draws 1 where the word is below threshold, the chance times 2^32.
//
//accel:elementwise uniform=seed,first,threshold
func Bernoulli[T signlessElement](i kernel.Index, out []T, seed, first, threshold int64) {
	w0, w1, w2, w3 := block(i, seed, first)
	put(out, 4*int(i), kernel.Convert[T](int64(w0) < threshold))
	put(out, 4*int(i)+1, kernel.Convert[T](int64(w1) < threshold))
	put(out, 4*int(i)+2, kernel.Convert[T](int64(w2) < threshold))
	put(out, 4*int(i)+3, kernel.Convert[T](int64(w3) < threshold))
}

// PermutationBlocks is how many Philox blocks key one permutation.
const PermutationBlocks = 1

// Permutation returns where a random permutation of n values sends i. It is a
// Feistel network over two halves of halfBits bits, applied until the value is
// below n, so that each element is found on its own and nothing is sorted.
//
//accel:elementwise uniform=seed,first,n,halfBits
func Permutation(i kernel.Index, seed, first int64, n, halfBits int) int64 {
	w0, w1, w2, w3 := block(0, seed, first)
	mask := uint64(1)<<halfBits - 1
	x := uint64(i)
	for {
		left, right, key := x>>halfBits, x&mask, join(w0, w1)
		for range 12 {
			// Adding, unlike exclusive or, also reaches the odd permutations.
			left, right = right, (left+scramble(right^key))&mask
			key += join(w2, w3) | 1
		}
		x = left<<halfBits | right
		if x < uint64(n) {
			return int64(x)
		}
	}
}

// scramble is a bijection in which each input bit changes about half the output.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}
