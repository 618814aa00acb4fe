package simd

import (
	"unsafe"

	"github.com/accel/accel/dtype"
)

// Inference is the loops of attention, masks and lookups.
type Inference struct {
	// Select sets out to a where the condition is true and to b elsewhere, bit for bit.
	Select func(out, a, b []float32, condition []bool)

	// Lookup copies to out, one after another, the rows of a table that the index names. They have so many bytes, at
	// least [LookupBytes]. It stops at an index that is not below rows, and returns how many it copied. It may be nil.
	Lookup func(out, table *byte, index []int64, rows, bytes int) int

	// Gathers copy row[index] to each element, and are by the element's size. ScatterAdds add each element to
	// row[index]. Both maps may be nil.
	Gathers     map[int]AlongRows
	ScatterAdds map[dtype.DType]AlongRows

	AttentionF32 Attention[float32]
	AttentionF64 Attention[float64]
}

// AlongRows goes through an index and as many elements. The first row takes left of them, and each later one picks. It
// stops at an index that is not below the rows' size, and returns how many it did.
type AlongRows func(elements, rows *byte, index []int64, size, picks, left int) int

// LookupBytes is the shortest row that [Inference.Lookup] takes.
const LookupBytes = 32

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
	Select:       genericSelect,
	AttentionF32: genericAttention[float32](),
	AttentionF64: genericAttention[float64](),
}
