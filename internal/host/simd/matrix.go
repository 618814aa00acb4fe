package simd

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// Matrix is the loops of a matrix product. All their strides are in bytes, and no count may be 0.
type Matrix[T kernel.Float] struct {
	// Tiles[r-1][v-1] is for a block of r rows and v*Lanes columns, and Edges[r-1][v-1] for one whose last vector
	// may be cut short.
	Tiles [TileRows][]Tile[T]
	Edges [TileRows][]Edge[T]
	Lanes int

	// Strips and PackingStrips are by rows, from TileRows/2 up. They may be nil.
	Strips, PackingStrips []Strip[T]

	// Streams are by the type that b is stored as. The map may be nil.
	Streams map[dtype.DType]*Streams[T]

	// Transpose8 writes the transpose of a block whose sides are multiples of 8. It may be nil.
	Transpose8 func(dst, src *T, dstRow, srcRow, srcRows, srcCols int)
}

// TileRows is the most rows in a [Tile].
const TileRows = 6

// Tile computes a small block of a matrix product, c = a*b or c += a*b, adding its k terms in order.
type Tile[T kernel.Float] func(c, a, b *T, k, cRow, aRow, aCol, bRow int, accumulate bool)

// Edge is a [Tile] that touches only the first cols columns of b and c. It computes count of them, whose matrices are
// each a step on from the last.
type Edge[T kernel.Float] func(c, a, b *T, k, cols, cRow, aRow, aCol, bRow, count, cStep, aStep, bStep int, accumulate bool)

// Strip computes some of the widest tiles side by side, with the bits that [Tile] would give. A's rows or columns are
// contiguous. Each tile's part of b is a panel of so many terms, and they lie end to end. A packing strip reads b from
// unpacked instead, and fills the panels as it goes.
//
// To each result, a strip of [Set.F32] then adds its column's bias; takes its ReLU; and zeroes it where the gate, which
// is laid out as c, is zero or less. Each of those is left out if it is nil or false.
type Strip[T kernel.Float] func(c, a, panels, unpacked, bias, gate *T, terms, tiles, cRow, aRow, aCol, bRow int, accumulate, relu bool)

// Stream adds a*b to the sums. It reads b once, where it lies. The rows of a and of the sums are contiguous. Those of
// the sums have room for a multiple of [StreamColumns], and what lies there beyond cols is overwritten.
type Stream[T kernel.Float] func(sums, a *T, b *byte, terms, cols, sumsRow, aRow, stride int)

// StreamColumns is how many sums a [Stream] may write at once.
const StreamColumns = 8

// Streams are for a b that is stored as one type. Each array is by a's rows, less one.
type Streams[T kernel.Float] struct {
	// ByRows are for a b whose rows are contiguous, and stride apart. They add the terms in order, as a [Tile] does.
	ByRows [TileRows]Stream[T]

	// ByColumns are for one whose columns are. They take at least Step terms, and add them in an order that depends
	// only on how many there are.
	ByColumns [TileRows]Stream[T]
	Step      int

	// CopyRows widens rows of b. It writes whole vectors, so the rows of dst have room for those.
	CopyRows func(dst *T, src *byte, dstRow, srcRow, rows, cols int)
}

// Pairs multiplies bf16 matrices without widening them. Each float32 of a and b stands for two neighbouring
// terms, the earlier in its low half. Subnormal terms and sums count as zero.
type Pairs struct {
	Matrix[float32]

	// ByColumns are those of [Streams], for an a that is bf16 too. They take at least [PairStep] terms, which are
	// counted singly.
	ByColumns [TileRows]Stream[float32]

	// Interleave is like [Streams.CopyRows], but pairs the elements of two rows.
	Interleave func(dst *float32, even, odd *uint16, dstRow, srcRow, rows, cols int)

	// Halves narrow faster than the set's own, and make subnormals zero.
	Halves Halves
}

// PairStep is the bf16 terms in a vector.
const PairStep = 32
