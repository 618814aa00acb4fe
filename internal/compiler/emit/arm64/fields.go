package arm64

import "math/bits"

// field returns the bits with which an instruction holds an immediate, if it can.
type field func(imm int64) (encoded uint32, fits bool)

// How far instructions reach, in bytes.
const (
	branchReach = 1 << 20 // also that of a load from the pool
	addReach    = 1 << 24 // by two additions
)

// unsigned is a field of so many bits from a position, which counts units.
func unsigned(position, width int, unit int64) field {
	return func(imm int64) (uint32, bool) {
		return uint32(imm/unit) << position, imm%unit == 0 && imm >= 0 && imm/unit < 1<<width
	}
}

func signed(position, width int, unit int64) field {
	return func(imm int64) (uint32, bool) {
		n := imm / unit
		return uint32(n) & (1<<width - 1) << position, imm%unit == 0 && n >= -1<<(width-1) && n < 1<<(width-1)
	}
}

// addend has 12 bits, which may be shifted by 12.
func addend(imm int64) (uint32, bool) {
	if imm >= 0 && imm < 1<<12 {
		return uint32(imm) << 10, true
	}
	return 1<<22 | uint32(imm>>12)<<10, imm > 0 && imm < 1<<24 && imm%(1<<12) == 0
}

// bitmask is that of a logical instruction. Of the patterns that it could hold, it takes one run of ones, which may
// wrap around.
func bitmask(width int) field {
	all := ^uint64(0) >> (64 - width)
	return func(imm int64) (uint32, bool) {
		mask := uint64(imm) & all
		starts := mask &^ (mask<<1 | mask>>(width-1))
		rotation := (width - bits.TrailingZeros64(starts)) & (width - 1)
		return uint32(width/64<<22 | rotation<<16 | (bits.OnesCount64(mask)-1)<<10), bits.OnesCount64(starts) == 1
	}
}

// count is that of a shift, from 1 to one less than the width.
func count(width int, encode func(width, count int) int) field {
	return func(imm int64) (uint32, bool) { return uint32(encode(width, int(imm))), imm > 0 && imm < int64(width) }
}

// A shift of a general register is the move of a field of bits. That of a vector has its count beside its lanes' width.
func leftwards(width, count int) int       { return width/64<<22 | (width-count)<<16 | (width-1-count)<<10 }
func rightwards(width, count int) int      { return width/64<<22 | count<<16 | (width-1)<<10 }
func lanesLeftwards(width, count int) int  { return (width + count) << 16 }
func lanesRightwards(width, count int) int { return (2*width - count) << 16 }

// laneOf names one in a move, among elements of a width.
func laneOf(width int) field {
	return func(lane int64) (uint32, bool) {
		return uint32(2*lane+1) * uint32(width/8) << 16, lane >= 0 && lane < int64(8*vectorSize/width)
	}
}

// laneInMemory names one in a load or a store.
func laneInMemory(width int) field {
	return func(lane int64) (uint32, bool) {
		word := uint32(lane) * uint32(width/32)
		return word/2<<30 | word%2<<12 | uint32(width/64)<<10, lane >= 0 && lane < int64(8*vectorSize/width)
	}
}

// tested is the condition of a conditional select.
func tested(imm int64) (uint32, bool) {
	return uint32(imm) << 12, imm >= 0 && imm < int64(len(conditionNames))
}

// nearby is the distance to a label or a constant.
var nearby = signed(5, 19, 4)
