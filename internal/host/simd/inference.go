package simd

import (
	"unsafe"

	"github.com/accel/accel/kernel"
)

// Inference is the loops of attention, masks and ranking.
type Inference struct {
	// Absorb is one step of a softmax that is computed a block at a time, for as many queries as a
	// vector has lanes. The scores have keys rows, at least 1, and mixed has width rows, each with a
	// lane for every query, and row bytes apart.
	//
	// It raises peaks to the largest score so far, replaces each score with e^(score-peak), and adds
	// those to sums, having first scaled sums and mixed from the old peaks to the new. A weight
	// below e^NegligibleExponent is 0, since subnormals would slow the product that follows.
	Absorb func(scores, mixed, peaks, sums *float32, keys, width, row int)

	// Select sets out to a where the condition is true and to b elsewhere, bit for bit.
	Select func(out, a, b []float32, condition []bool)

	// SkipAtMost returns a count of leading elements that all have x*sign <= limit. It is short of the
	// greatest such count by less than a vector.
	SkipAtMost func(x []float32, sign, limit float32) int
}

// NegligibleExponent is described at [Inference.Absorb].
const NegligibleExponent = -80

// selectWith finishes what bulk, which takes a multiple of 16 elements, leaves.
func selectWith(bulk func(out, a, b []float32, condition []bool)) func(out, a, b []float32, condition []bool) {
	return func(out, a, b []float32, condition []bool) {
		n := len(out) &^ 15
		bulk(out[:n], a, b, condition)
		genericSelect(out[n:], a[n:], b[n:], condition[n:])
	}
}

func genericSelect(out, a, b []float32, condition []bool) {
	words := func(x []float32) []uint32 {
		return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(x))), len(out))
	}
	SelectWords(words(out), words(a), words(b), condition)
}

// SelectWords is [Inference.Select] in plain Go, without a branch.
func SelectWords[T uint8 | uint16 | uint32 | uint64](out, a, b []T, condition []bool) {
	a, b = a[:len(out)], b[:len(out)]
	for i, chosen := range unsafe.Slice((*uint8)(unsafe.Pointer(unsafe.SliceData(condition))), len(out)) {
		out[i] = b[i] ^ (a[i]^b[i])&-T(chosen)
	}
}

var genericInference = Inference{
	Absorb: func(scores, mixed, peaks, sums *float32, keys, width, row int) {
		for lane := 0; lane < 4*genericLanes; lane += 4 {
			absorbLane(step(scores, lane), step(mixed, lane), step(peaks, lane), step(sums, lane), keys, width, row)
		}
	},
	Select: genericSelect,
	SkipAtMost: func(x []float32, sign, limit float32) (n int) {
		for n < len(x) && x[n]*sign <= limit {
			n++
		}
		return n
	},
}

func absorbLane(scores, mixed, peak, sum *float32, keys, width, row int) {
	before := *peak
	for key := range keys {
		*peak = max(*peak, *step(scores, key*row))
	}
	shift := *peak
	if shift == -kernel.Inf[float32]() {
		shift = 0
	}
	weight := func(score float32) float32 {
		if score-shift < NegligibleExponent {
			return 0
		}
		return kernel.Exp(score - shift)
	}
	decay, added := weight(before), float32(0)
	for key := range keys {
		score := step(scores, key*row)
		*score = weight(*score)
		added += *score
	}
	*sum = float32(*sum*decay) + added
	for i := range width {
		*step(mixed, i*row) *= decay
	}
}
