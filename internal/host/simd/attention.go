package simd

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// Attention is the loops of attention that is computed in T. Their vectors are those of the [Matrix] for T.
type Attention[T kernel.Float] struct {
	// Absorb is one step of a softmax that is computed a block at a time. The scores have keys vectors, at least 1,
	// and mixed has width vectors, row bytes apart. Each lane is a query of its own, unless they are all of one.
	//
	// It raises peaks to the largest score so far, replaces each score with e^(score-peak), and adds those to sums,
	// having first scaled sums and mixed from the old peaks to the new. A weight that is nearly subnormal becomes 0,
	// since it would slow the product that follows.
	Absorb func(scores, mixed, peaks, sums *T, keys, width, row int, oneQuery bool)

	Scale func(out, x []T, factor T)
	Add   func(sums, terms []T)
	Hide  func(scores []T, keep []bool) // makes those that are not kept -Inf

	// Scans are by the type that keys and values are stored as, and then by the number of queries, less one. There
	// are always some for T.
	Scans map[dtype.DType][]Scan[T]
}

// ScanKeys is the elements from one query's scores to the next in a [Scan].
const ScanKeys = 128

// Scan is the products of attention for a few queries. It reads count keys or values where they lie, in order, and
// with a lane for each of their elements. Their length is at least a vector. Strides are in bytes. It prefetches the
// rows that are so many bytes ahead, unless that is 0.
type Scan[T kernel.Float] struct {
	// Score sets each query's scores to its products with the keys. It may overwrite others, up to a multiple of
	// [StreamColumns].
	Score func(scores, queries *T, keys *byte, count, length, queryRow, stride, ahead int)

	// Mix adds to each query's row of mixed the values, each times its weight. That row is whole vectors, and the
	// last is for the end of a value, so it may repeat some columns of the one before.
	Mix func(weights, mixed *T, values *byte, count, length, mixedRow, stride, ahead int)
}

// hideWith finishes what bulk, which takes a multiple of 16 scores, leaves.
func hideWith[T kernel.Float](bulk func(scores []T, keep []bool)) func(scores []T, keep []bool) {
	return func(scores []T, keep []bool) {
		n := len(scores) &^ 15
		bulk(scores[:n], keep)
		genericHide(scores[n:], keep[n:])
	}
}

func genericHide[T kernel.Float](scores []T, keep []bool) {
	for i := range scores {
		if !keep[i] {
			scores[i] = -kernel.Inf[T]()
		}
	}
}

func genericAttention[T kernel.Float]() Attention[T] {
	return Attention[T]{
		Absorb: genericAbsorb[T],
		Scale: func(out, x []T, factor T) {
			for i := range out {
				out[i] = x[i] * factor
			}
		},
		Add: func(sums, terms []T) {
			for i := range sums {
				sums[i] += terms[i]
			}
		},
		Hide:  genericHide[T],
		Scans: map[dtype.DType][]Scan[T]{dtype.Of[T](): {{genericScore[T], genericMix[T]}}},
	}
}

func vectorAt[T kernel.Float](first *T, bytes int) *[genericLanes]T {
	return (*[genericLanes]T)(unsafe.Pointer(step(first, bytes)))
}

func genericAbsorb[T kernel.Float](scores, mixed, peaks, sums *T, keys, width, row int, oneQuery bool) {
	before := *vectorAt(peaks, 0)
	highs := vectorAt(peaks, 0)
	for key := range keys {
		for lane, score := range vectorAt(scores, key*row) {
			highs[lane] = max(highs[lane], score)
		}
	}
	for lane := range highs {
		if oneQuery {
			highs[lane] = max(highs[0], highs[1], highs[2], highs[3])
		}
		decay, added := weightOf(before[lane], highs[lane]), T(0)
		for key := range keys {
			score := &vectorAt(scores, key*row)[lane]
			*score = weightOf(*score, highs[lane])
			added += *score
		}
		sum := &vectorAt(sums, 0)[lane]
		*sum *= decay
		*sum += added
		for i := range width {
			vectorAt(mixed, i*row)[lane] *= decay
		}
	}
}

func weightOf[T kernel.Float](score, peak T) T {
	negligible := T(-700)
	if unsafe.Sizeof(score) == 4 {
		negligible = -80
	}
	if score == -kernel.Inf[T]() || score-peak < negligible {
		return 0
	}
	return kernel.Exp(score - peak)
}

func rowAt[T kernel.Float](first *byte, bytes, length int) []T {
	return unsafe.Slice((*T)(unsafe.Add(unsafe.Pointer(first), bytes)), length)
}

func genericScore[T kernel.Float](scores, queries *T, keys *byte, count, length, _, stride, _ int) {
	line, query := unsafe.Slice(scores, count), unsafe.Slice(queries, length)
	for i := range line {
		var sum T
		for j, x := range rowAt[T](keys, i*stride, length) {
			sum += query[j] * x
		}
		line[i] = sum
	}
}

func genericMix[T kernel.Float](weights, mixed *T, values *byte, count, length, _, stride, _ int) {
	last := (length - 1) / genericLanes * genericLanes
	sums := unsafe.Slice(mixed, last+genericLanes)
	for i, weight := range unsafe.Slice(weights, count) {
		value := rowAt[T](values, i*stride, length)
		for j, x := range value[:last] {
			sums[j] += weight * x
		}
		for j, x := range value[length-genericLanes:] {
			sums[last+j] += weight * x
		}
	}
}
