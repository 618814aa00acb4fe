package quant

import (
	"encoding/binary"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// Encode fills a block, whose bytes are zero, with the nearest that it can come to x. Blocks of 32 get the bytes that
// ggml gives them. For the longer ones it searches for each group's scale.
func (b Block) Encode(x []float32) {
	switch b.Format {
	case Q4K, Q5K:
		b.encodeWithMinima(x)
	case Q6K:
		b.encodeWithSignedScales(x)
	default:
		b.encodeShort(x)
	}
}

func (b Block) encodeShort(x []float32) {
	offset := float32(b.Format.Offset())
	scale := extremeOf(x[:32]) / -offset
	if b.Format == Q80 {
		scale = kernel.Abs(extremeOf(x[:32])) / 127
	}
	b.setHalf(0, scale)
	inverse := inverseOf(scale)
	for i := range 32 {
		level := float32(x[i] * inverse)
		if b.Format == Q80 {
			b.setLevel(i, roundAway(level))
		} else {
			b.setLevel(i, int32(min(level+(offset+0.5), 2*offset-1))-int32(offset))
		}
	}
}

func (b Block) encodeWithMinima(x []float32) {
	const groups, groupLen = 8, 32
	levels := span{0, 15}
	if b.Format == Q5K {
		levels.high = 31
	}
	var scales, minima [groups]float32
	for g := range groups {
		scales[g], minima[g] = fitLine(x[g*groupLen:][:groupLen], levels)
	}
	b.setHalf(0, extremeOf(scales[:])/63)
	b.setHalf(2, extremeOf(minima[:])/63)
	sixBits := span{0, 63}
	for g := range groups {
		scale := sixBits.nearest(scales[g] * inverseOf(b.half(0)))
		minimum := sixBits.nearest(minima[g] * inverseOf(b.half(2)))
		b.setGroupLevels(g, uint8(scale), uint8(minimum))
	}
	b.setLevels(x, levels)
}

func (b Block) encodeWithSignedScales(x []float32) {
	const groups = LongestBlock / RunLen
	levels := span{-32, 31}
	var scales [groups]float32
	for g := range groups {
		scales[g] = fitScale(x[g*RunLen:][:RunLen], levels)
	}
	b.setHalf(208, extremeOf(scales[:])/-128)
	for g := range groups {
		b.Bytes[192+g] = uint8(int32(span{-128, 127}.nearest(scales[g] * inverseOf(b.half(208)))))
	}
	b.setLevels(x, levels)
}

// setLevels rounds a long block's weights by the scales that it has stored.
func (b Block) setLevels(x []float32, levels span) {
	for i := range LongestBlock {
		scale, minimum := b.Scale(i)
		b.setLevel(i, int32(levels.nearest((x[i]+minimum)*inverseOf(scale))))
	}
}

func (b Block) setLevel(i int, level int32) {
	stored := int(level + b.Format.Offset())
	low, high := b.Format.fields(i)
	b.Bytes[low.at] |= uint8(stored & low.mask << (low.shift & 7))
	b.Bytes[high.at] |= uint8(stored >> 4 & high.mask << (high.shift & 7))
}

func (b Block) setGroupLevels(group int, scale, minimum uint8) {
	if group >= 4 {
		b.Bytes[8+group] = scale&15 | minimum<<4
		scale, minimum = scale>>4<<6, minimum>>4<<6
	}
	b.Bytes[4+group&3] |= scale
	b.Bytes[8+group&3] |= minimum
}

func (b Block) setHalf(at int, x float32) {
	binary.LittleEndian.PutUint16(b.Bytes[at:], uint16(dtype.ToFloat16(x)))
}

// span is the levels from low to high.
type span struct{ low, high float32 }

func (s span) nearest(x float32) float32 { return kernel.Round(min(max(x, s.low), s.high)) }

// extremeOf returns the first of the largest magnitude, or a NaN if there is one.
func extremeOf(x []float32) (extreme float32) {
	for _, value := range x {
		if kernel.Abs(value) > kernel.Abs(extreme) || value != value {
			extreme = value
		}
	}
	return extreme
}

func inverseOf(scale float32) float32 {
	if scale == 0 {
		return 0
	}
	return 1 / scale
}

// roundAway takes halves away from zero.
func roundAway(x float32) int32 {
	whole := int32(x)
	return whole + int32(2*(x-float32(whole)))
}
