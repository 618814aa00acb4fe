// Package quant has ggml's layouts of quantised weights. It is written in the subset of Go that kernels may call.
//
// A row is a sequence of blocks. Each weight in a block is scale*level - minimum, where the level is a small integer
// of its own, and it shares the scale and the minimum with a group of its neighbours.
package quant

import (
	"encoding/binary"

	"github.com/accel/accel/dtype"
)

// Format is a layout of blocks. Kernels take one as a uniform, so the values never change.
type Format int

// The formats. In their layouts d and dmin are 16-bit floats, and other sizes are in bytes.
const (
	Q80 Format = iota + 1 // d, 32 signed levels
	Q40                   // d, 16 of low nibbles; levels are stored plus 8
	Q50                   // d, 4 of fifth bits, 16 of low nibbles; plus 16
	Q4K                   // d, dmin, 12 of 6-bit scales and minima, 128 of nibbles
	Q5K                   // likewise, with 32 of fifth bits before the nibbles
	Q6K                   // 128 of nibbles, 64 of high bit pairs, 16 signed scales, d; plus 32
)

// RunLen is a number of neighbouring weights that share their scale in every format.
const RunLen = 16

// The weights in the longest block, and its bytes.
const (
	LongestBlock = 256
	LargestBlock = 210
)

// BlockLen returns the weights in a block.
func (f Format) BlockLen() int {
	if f >= Q4K {
		return LongestBlock
	}
	return 32
}

// BlockSize returns the bytes in a block.
func (f Format) BlockSize() int {
	switch f {
	case Q80:
		return 34
	case Q40:
		return 18
	case Q50:
		return 22
	case Q4K:
		return 144
	case Q5K:
		return 176
	}
	return LargestBlock
}

// Size returns the bytes of so many weights, which are whole blocks.
func (f Format) Size(weights int) int {
	if f >= Q4K { // each division is by a constant, and so a shift
		return weights / LongestBlock * f.BlockSize()
	}
	return weights / 32 * f.BlockSize()
}

// Block is the bytes of a row from the start of a block on.
type Block struct {
	Format Format
	Bytes  []uint8
}

// BlockOf returns the block that holds a weight of a row, and the weight's place in it.
func (f Format) BlockOf(row []uint8, weight int) (b Block, place int) {
	return Block{f, row[f.Size(weight):]}, weight & (f.BlockLen() - 1)
}

// Weight returns one of a row's weights.
func (f Format) Weight(row []uint8, weight int) float32 {
	block, i := f.BlockOf(row, weight)
	scale, minimum := block.Scale(i)
	return float32(scale*float32(block.Level(i))) - minimum
}

// Decode fills weights with those of a row of a matrix of cols columns, from the first on. Their number divides both that
// and [RunLen]. Each format has code of its own, in which all but a few offsets are constants.
func (f Format) Decode(weights []float32, matrix []uint8, row, cols, first int) {
	switch f {
	case Q80:
		Q80.decode(weights, matrix, row, cols, first)
	case Q40:
		Q40.decode(weights, matrix, row, cols, first)
	case Q50:
		Q50.decode(weights, matrix, row, cols, first)
	case Q4K:
		Q4K.decode(weights, matrix, row, cols, first)
	case Q5K:
		Q5K.decode(weights, matrix, row, cols, first)
	default:
		Q6K.decode(weights, matrix, row, cols, first)
	}
}

func (f Format) decode(weights []float32, matrix []uint8, row, cols, first int) {
	b, i := f.BlockOf(matrix[row*f.Size(cols):], first)
	scale, minimum := b.Scale(i)
	low, high := f.fields(i)
	for j := range weights {
		var level int32
		switch f {
		case Q80, Q50:
			level = b.Level(i + j)
		case Q40, Q4K:
			level = b.get(field{low.at + j, low.shift, low.mask}) - f.Offset()
		default:
			level = (b.get(field{low.at + j, low.shift, low.mask}) | b.get(field{high.at + j, high.shift, high.mask})<<4) - f.Offset()
		}
		weights[j] = float32(scale*float32(level)) - minimum
	}
}

// field is some bits of one of a block's bytes.
type field struct{ at, shift, mask int }

// fields returns where the low four bits of weight i's level lie, and where the others do.
func (f Format) fields(i int) (low, high field) {
	switch f {
	case Q80:
		return field{2 + i, 0, 15}, field{2 + i, 4, 15}
	case Q40:
		return field{2 + i&15, i >> 4 * 4, 15}, field{}
	case Q50:
		return field{6 + i&15, i >> 4 * 4, 15}, field{2 + i>>3, i & 7, 1}
	case Q4K:
		return field{16 + i>>6*32 + i&31, i >> 5 & 1 * 4, 15}, field{}
	case Q5K:
		return field{48 + i>>6*32 + i&31, i >> 5 & 1 * 4, 15}, field{16 + i&31, i >> 5, 1}
	}
	return field{i>>7*64 + i&63, i >> 6 & 1 * 4, 15}, field{128 + i>>7*32 + i&31, i >> 5 & 3 * 2, 3}
}

// Offset returns what is added to a level to store it without a sign.
func (f Format) Offset() int32 {
	switch f {
	case Q40:
		return 8
	case Q50:
		return 16
	case Q6K:
		return 32
	}
	return 0
}

func (b Block) get(f field) int32 { return int32(b.Bytes[f.at]) >> (f.shift & 7) & int32(f.mask) }

// Level returns that of weight i.
func (b Block) Level(i int) int32 {
	if b.Format == Q80 {
		return int32(int8(b.Bytes[2+i]))
	}
	low, high := b.Format.fields(i)
	return (b.get(low) | b.get(high)<<4) - b.Format.Offset()
}

// Scale returns the scale and the minimum of weight i.
func (b Block) Scale(i int) (scale, minimum float32) {
	switch b.Format {
	case Q4K, Q5K:
		scaleLevel, minimumLevel := b.groupLevels(i >> 5)
		return b.half(0) * float32(scaleLevel), b.half(2) * float32(minimumLevel)
	case Q6K:
		return b.half(208) * float32(int8(b.Bytes[192+i>>4])), 0
	}
	return b.half(0), 0
}

// groupLevels returns the 6-bit scale and minimum of one of the eight groups in a block of Q4K or Q5K. The first four
// groups have a byte for each. The others have a nibble, and the spare bits of those bytes.
func (b Block) groupLevels(group int) (scale, minimum uint8) {
	scale, minimum = b.Bytes[4+group&3], b.Bytes[8+group&3]
	if group < 4 {
		return scale & 63, minimum & 63
	}
	nibbles := b.Bytes[8+group]
	return nibbles&15 | scale>>6<<4, nibbles>>4 | minimum>>6<<4
}

func (b Block) half(at int) float32 {
	return dtype.Float16(binary.LittleEndian.Uint16(b.Bytes[at:])).Float32()
}
