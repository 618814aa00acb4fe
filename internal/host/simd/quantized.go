package simd

import "github.com/accel/accel/internal/ops/quant"

// Quantized is the loops that multiply rows of float32 by weights in one format, with integer dot products.
//
// They work on groups of 32 terms, and a step is as many groups as a vector has 128-bit lanes. Each group has one lane
// of several vectors. Two of those hold its levels as bytes, in an order that is the same for activations and for
// weights, and in which the eight levels at one 32-bit place share their scale.
//
//   - A step of activations has [RoundedVectors]: the levels, the scale at each place, and the sum of the levels that
//     share a scale, at the first of their places, in the form that the format's offset or minimum needs.
//   - A step of unpacked weights has [UnpackedVectors]: the levels, and the scales. A minimum takes the second place.
//
// Strides are in bytes, and no count may be 0. The loops read weights a whole step at a time, and up to [Overread]
// bytes beyond a row.
type Quantized struct {
	// Round takes each group of x to 8 bits. Dst is aligned to a vector.
	Round func(dst *byte, x *float32, steps int)

	// Dots are by the rows of x, less one. They add to the sums of an even number of columns, each of which is a row
	// of weights that is read where it lies. They prefetch so many bytes ahead.
	Dots []func(sums *float32, x, weights *byte, groups, cols, sumsRow, xRow, stride, ahead int)

	// Unpack writes each column's steps end to end. Their transpose, as 32-bit words, is a panel.
	Unpack func(dst *float32, weights *byte, groups, cols, dstRow, stride, ahead int)

	// Tile multiplies TileRows rows of x by a panel that is [PanelVectors] wide.
	Tile     func(c *float32, x *byte, panel *float32, groups, cRow, xRow int, accumulate bool)
	TileRows int

	Lanes int // the 32-bit words in a vector
}

// The sizes that [Quantized] speaks of.
const (
	GroupLen        = 32
	RoundedVectors  = 4
	UnpackedVectors = 3
	PanelVectors    = 2
	Overread        = 256
)

// StepLen returns the terms in a step.
func (q *Quantized) StepLen() int { return q.Lanes / 4 * GroupLen }

// QuantizedFormats has the loops of every format, or is nil.
type QuantizedFormats map[quant.Format]*Quantized
