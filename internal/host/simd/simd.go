// Package simd holds the CPU's inner loops, once for each instruction set. The
// assembly is written by the program in gen.
//
// Nothing here checks bounds: unless it says otherwise, a function takes its
// length from its first slice, and the others must be as long. A result never
// depends on alignment, or on where in a slice an element lies.
package simd

//go:generate go run -C gen . -out ../loops_amd64.s -stubs ../loops_amd64.go -sets ../sets_amd64.go -pkg simd

import (
	"math"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// Set is the loops for one instruction set.
type Set struct {
	Name  string
	Level int // of the x86-64 psABI, or 1 for plain Go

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

	// Pairs is nil unless the CPU has AVX-512 BF16.
	Pairs *Pairs
}

// Pairs multiplies bf16 matrices without widening them. Each float32 of a and b stands for two neighbouring
// terms, the earlier in its low half. Subnormal terms and sums count as zero.
type Pairs struct {
	Matrix[float32]
	interleave func(dst []float32, even, odd *uint16) // a multiple of 16; or nil
}

// Interleave pairs the elements of two rows.
func (p *Pairs) Interleave(dst []float32, even, odd []uint16) {
	n := 0
	if p.interleave != nil {
		n = len(dst) &^ 15
		p.interleave(dst[:n], &even[0], &odd[0])
	}
	for i := n; i < len(dst); i++ {
		dst[i] = math.Float32frombits(uint32(even[i]) | uint32(odd[i])<<16)
	}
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

// TileRows is the most rows in a [Tile].
const TileRows = 6

// Tile computes a small block of a matrix product, c = a*b or c += a*b, adding
// its k terms in order. The strides are in bytes, and k is at least 1.
type Tile[T kernel.Float] func(c, a, b *T, k, cRow, aRow, aCol, bRow int, accumulate bool)

// Strip computes some of the widest tiles side by side, with the bits that [Tile] would give. A's rows or columns are
// contiguous. Each tile's part of b is a panel of so many terms, and they lie end to end. A packing strip reads b from
// unpacked instead, and fills the panels as it goes.
//
// To each result it then adds its column's bias; takes its ReLU; and zeroes it where the gate, which is laid out as c,
// is zero or less. Each of those is left out if it is nil or false.
type Strip[T kernel.Float] func(c, a, panels, unpacked, bias, gate *T, terms, tiles, cRow, aRow, aCol, bRow int, accumulate, relu bool)

// Stream adds a*b to the sums, a term at a time and in order, as a [Tile] does. It reads b once, where it lies. The
// rows of a and of the sums are contiguous, the strides are in bytes, terms is at least 1, and cols is a multiple of
// [StreamColumns].
type Stream[T kernel.Float] func(sums, a *T, b *byte, terms, cols, sumsRow, aRow, stride int)

// StreamColumns is the fewest columns that a [Stream] takes.
const StreamColumns = 8

// Streams are for a b that is stored as one type. Each array is by a's rows, less one.
type Streams[T kernel.Float] struct {
	// ByRows are for a b whose rows are contiguous, and stride apart.
	ByRows [TileRows]Stream[T]

	// ByColumns are for one whose columns are. They take a multiple of Step terms, and read from all their columns at
	// once, so they should be given few.
	ByColumns [TileRows]Stream[T]
	Step      int
}

// Matrix is the loops of a matrix product.
type Matrix[T kernel.Float] struct {
	// Tiles[r-1][v-1] is for a block of r rows and v*Lanes columns.
	Tiles [TileRows][]Tile[T]
	Lanes int

	// Strips and PackingStrips are by rows, from TileRows/2 up. They may be nil.
	Strips, PackingStrips []Strip[T]

	// Streams are by the type that b is stored as. The map may be nil.
	Streams map[dtype.DType]*Streams[T]

	// CopyRows fills out each row of dst to a multiple of Lanes, with zeros. The strides are in bytes. It may be nil.
	CopyRows func(dst, src *T, dstRow, srcRow, rows, cols int)

	// Transpose8 writes the transpose of a block whose sides are multiples of
	// 8, not 0. The strides are in bytes. It may be nil.
	Transpose8 func(dst, src *T, dstRow, srcRow, srcRows, srcCols int)
}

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
