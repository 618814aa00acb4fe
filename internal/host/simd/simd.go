// Package simd holds the CPU's inner loops, once for each instruction set. The
// assembly is written by the program in gen.
//
// Nothing here checks bounds: unless it says otherwise, a function takes its
// length from its first slice, and the others must be as long. A result never
// depends on alignment, or on where in a slice an element lies.
package simd

//go:generate go run -C gen . -out ../loops_amd64.s -stubs ../loops_amd64.go -sets ../sets_amd64.go -pkg simd
//go:generate go run -C gen ./neon -dir ..

import (
	"unsafe"

	"github.com/accel/accel/dtype"
)

// Set is the loops for one instruction set.
type Set struct {
	Name  string
	Level int // of the x86-64 psABI, or 1 for plain Go and NEON

	Writers
	Halves Halves

	// Streaming stores past the cache, which saves reading each line before it
	// is overwritten. Its outputs must be aligned to 64 bytes, and other cores
	// may not see them until Fence is called. Both are nil in plain Go.
	Streaming *Writers
	Fence     func()

	Sum, Max, Min func(x []float32) float32
	Dot           func(x, y []float32) float32
	Deviation     func(x []float32, centre float32) float32     // the sum of (x-centre)^2
	ExpSum        func(out, x []float32, shift float32) float32 // out = e^(x+shift), and its sum
	Affine        func(out, x []float32, shift, scale float32)  // out = (x+shift)*scale
	Add, Mul      func(out, a, b []float32)

	Inference

	// Philox fills words, whose length is a multiple of PhiloxStep, from the
	// block with counter first. It is nil in plain Go.
	Philox func(words []uint32, seed, first uint64)

	F32 Matrix[float32]
	F64 Matrix[float64]

	// Unfolds are nil unless the CPU has AVX-512.
	Unfolds Unfolds

	// Pairs is nil unless the CPU has AVX-512 BF16.
	Pairs *Pairs

	// Quantized is nil in plain Go, and for NEON without its dot product.
	Quantized QuantizedFormats
}

// Writers are the loops that fill an output.
type Writers struct {
	// Uniform and Normal turn Philox's words into the draws of the kernels of
	// those names. They are nil in plain Go.
	Uniform func(out []float32, words []uint32, low, high float32)
	Normal  func(out []float32, words []uint32, mean, std float32) // a multiple of PhiloxStep
}

// StreamingSize is the output that would not stay in the cache in any case.
const StreamingSize = 24 << 20

// Streams reports whether to use Streaming at an address within an output of
// that many bytes.
func (s *Set) Streams(address unsafe.Pointer, size int) bool {
	return size >= StreamingSize && s.Streaming != nil && uintptr(address)%64 == 0
}

// PhiloxStep is how many words [Set.Philox] makes at a time.
const PhiloxStep = 128

// Halves converts between float32 and the 16-bit floats, which it takes as bits.
// Each function handles a multiple of 16 elements, and may be nil.
type Halves struct {
	fromF16, fromBF16 func(dst []float32, src []uint16)
	toF16, toBF16     func(dst []uint16, src []float32)
}

// Widen fills dst from elements of type from, which is F16 or BF16.
func (h *Halves) Widen(dst []float32, source unsafe.Pointer, from dtype.DType) {
	src := unsafe.Slice((*uint16)(source), len(dst))
	bulk := h.fromBF16
	if from == dtype.F16 {
		bulk = h.fromF16
	}
	if bulk != nil {
		n := len(dst) &^ 15
		bulk(dst[:n], src)
		dst, src = dst[n:], src[n:]
	}
	for i, bits := range src {
		if from == dtype.F16 {
			dst[i] = dtype.Float16(bits).Float32()
		} else {
			dst[i] = dtype.BFloat16(bits).Float32()
		}
	}
}

// Narrow stores src as elements of type to, which is F16 or BF16.
func (h *Halves) Narrow(destination unsafe.Pointer, src []float32, to dtype.DType) {
	dst := unsafe.Slice((*uint16)(destination), len(src))
	bulk := h.toBF16
	if to == dtype.F16 {
		bulk = h.toF16
	}
	if bulk != nil {
		n := len(dst) &^ 15
		bulk(dst[:n], src)
		dst, src = dst[n:], src[n:]
	}
	for i, x := range src {
		if to == dtype.F16 {
			dst[i] = uint16(dtype.ToFloat16(x))
		} else {
			dst[i] = uint16(dtype.ToBFloat16(x))
		}
	}
}
