// Package bits is package math/bits in the kernel language. The front end compiles it in place of the standard functions,
// whose names, signatures and results it has.
//
// The code is meant for vector lanes: it has no branch, reads no memory and cannot fault. The forms of 32 bits and fewer
// compute in 32 bits, Mul32 aside. A uint has 64 bits.
package bits

// OnesCount returns how many bits of x are set.
func OnesCount(x uint) int { return OnesCount64(uint64(x)) }

// OnesCount8 returns how many bits of x are set.
func OnesCount8(x uint8) int { return int(onesPerByte(uint32(x))) }

// OnesCount16 returns how many bits of x are set.
func OnesCount16(x uint16) int { return OnesCount32(uint32(x)) }

// OnesCount32 returns how many bits of x are set.
func OnesCount32(x uint32) int { return int(ones32(x)) }

// OnesCount64 returns how many bits of x are set.
func OnesCount64(x uint64) int {
	return int(sumOfBytes(onesPerByte(uint32(x)) + onesPerByte(uint32(x>>32))))
}

// onesPerByte replaces each byte of x with the count of its set bits.
func onesPerByte(x uint32) uint32 {
	pairs := x - x>>1&0x55555555
	nibbles := pairs&0x33333333 + pairs>>2&0x33333333
	return (nibbles + nibbles>>4) & 0x0f0f0f0f
}

// sumOfBytes adds up the bytes of x, whose sum must fit in one.
func sumOfBytes(x uint32) uint32 { return x * 0x01010101 >> 24 }

func ones32(x uint32) uint32 { return sumOfBytes(onesPerByte(x)) }

// Len returns the number of bits up to the highest that is set.
func Len(x uint) int { return Len64(uint64(x)) }

// Len8 returns the number of bits up to the highest that is set.
func Len8(x uint8) int { return int(onesPerByte(smear8(uint32(x)))) }

// Len16 returns the number of bits up to the highest that is set.
func Len16(x uint16) int { return OnesCount32(smear16(uint32(x))) }

// Len32 returns the number of bits up to the highest that is set.
func Len32(x uint32) int { return OnesCount32(smear32(x)) }

// Len64 returns the number of bits up to the highest that is set.
func Len64(x uint64) int {
	high := smear32(uint32(x >> 32))
	low := smear32(uint32(x)) | -(high & 1)
	return int(sumOfBytes(onesPerByte(high) + onesPerByte(low)))
}

// smear8 sets every bit below the highest that is set, in an x of 8 bits. The next two do so for wider ones.
func smear8(x uint32) uint32 {
	x |= x >> 1
	x |= x >> 2
	return x | x>>4
}

func smear16(x uint32) uint32 { return smear8(x | x>>8) }
func smear32(x uint32) uint32 { return smear16(x | x>>16) }

// LeadingZeros returns the number of clear bits above the highest that is set.
func LeadingZeros(x uint) int { return 64 - Len(x) }

// LeadingZeros8 returns the number of clear bits above the highest that is set.
func LeadingZeros8(x uint8) int { return OnesCount8(^uint8(smear8(uint32(x)))) }

// LeadingZeros16 returns the number of clear bits above the highest that is set.
func LeadingZeros16(x uint16) int { return OnesCount32(smear16(uint32(x)) ^ 0xffff) }

// LeadingZeros32 returns the number of clear bits above the highest that is set.
func LeadingZeros32(x uint32) int { return OnesCount32(^smear32(x)) }

// LeadingZeros64 returns the number of clear bits above the highest that is set.
func LeadingZeros64(x uint64) int { return 64 - Len64(x) }

// TrailingZeros returns the number of clear bits below the lowest that is set.
func TrailingZeros(x uint) int { return TrailingZeros64(uint64(x)) }

// TrailingZeros8 returns the number of clear bits below the lowest that is set.
func TrailingZeros8(x uint8) int { return OnesCount8((x - 1) &^ x) }

// TrailingZeros16 returns the number of clear bits below the lowest that is set.
func TrailingZeros16(x uint16) int { return OnesCount16((x - 1) &^ x) }

// TrailingZeros32 returns the number of clear bits below the lowest that is set.
func TrailingZeros32(x uint32) int { return OnesCount32((x - 1) &^ x) }

// TrailingZeros64 returns the number of clear bits below the lowest that is set.
func TrailingZeros64(x uint64) int { return OnesCount64((x - 1) &^ x) }

// RotateLeft returns x rotated left by k bits, or right if k is negative.
func RotateLeft(x uint, k int) uint { return uint(RotateLeft64(uint64(x), k)) }

// RotateLeft8 returns x rotated left by k bits, or right if k is negative.
func RotateLeft8(x uint8, k int) uint8 {
	twice := uint32(x) * 0x0101
	return uint8(twice >> (-uint32(k) & 7))
}

// RotateLeft16 returns x rotated left by k bits, or right if k is negative.
func RotateLeft16(x uint16, k int) uint16 {
	twice := uint32(x) * 0x00010001
	return uint16(twice >> (-uint32(k) & 15))
}

// RotateLeft32 returns x rotated left by k bits, or right if k is negative.
func RotateLeft32(x uint32, k int) uint32 { return x<<(uint32(k)&31) | x>>(-uint32(k)&31) }

// RotateLeft64 returns x rotated left by k bits, or right if k is negative.
func RotateLeft64(x uint64, k int) uint64 { return x<<(uint64(k)&63) | x>>(-uint64(k)&63) }

// Reverse returns the bits of x in the opposite order.
func Reverse(x uint) uint { return uint(Reverse64(uint64(x))) }

// Reverse8 returns the bits of x in the opposite order.
func Reverse8(x uint8) uint8 { return uint8(reverseEachByte(uint32(x))) }

// Reverse16 returns the bits of x in the opposite order.
func Reverse16(x uint16) uint16 { return ReverseBytes16(uint16(reverseEachByte(uint32(x)))) }

// Reverse32 returns the bits of x in the opposite order.
func Reverse32(x uint32) uint32 { return ReverseBytes32(reverseEachByte(x)) }

// Reverse64 returns the bits of x in the opposite order.
func Reverse64(x uint64) uint64 {
	x = swap64(x, 0x5555555555555555, 1)
	x = swap64(x, 0x3333333333333333, 2)
	return ReverseBytes64(swap64(x, 0x0f0f0f0f0f0f0f0f, 4))
}

func reverseEachByte(x uint32) uint32 {
	x = swap32(x, 0x55555555, 1)
	x = swap32(x, 0x33333333, 2)
	return swap32(x, 0x0f0f0f0f, 4)
}

// swap32 exchanges the bits under mask with the others, which lie distance above them.
func swap32(x, mask, distance uint32) uint32 { return x&mask<<distance | x>>distance&mask }
func swap64(x, mask, distance uint64) uint64 { return x&mask<<distance | x>>distance&mask }

// ReverseBytes returns the bytes of x in the opposite order.
func ReverseBytes(x uint) uint { return uint(ReverseBytes64(uint64(x))) }

// ReverseBytes16 returns the bytes of x in the opposite order.
func ReverseBytes16(x uint16) uint16 { return x<<8 | x>>8 }

// ReverseBytes32 returns the bytes of x in the opposite order.
func ReverseBytes32(x uint32) uint32 { return swap32(x<<16|x>>16, 0x00ff00ff, 8) }

// ReverseBytes64 returns the bytes of x in the opposite order.
func ReverseBytes64(x uint64) uint64 {
	x = swap64(x<<32|x>>32, 0x0000ffff0000ffff, 16)
	return swap64(x, 0x00ff00ff00ff00ff, 8)
}

// Add returns x + y + carry, and the carry out. A carry is 0 or 1.
func Add(x, y, carry uint) (uint, uint) {
	sum, out := Add64(uint64(x), uint64(y), uint64(carry))
	return uint(sum), uint(out)
}

// Add32 returns x + y + carry, and the carry out. A carry is 0 or 1.
func Add32(x, y, carry uint32) (uint32, uint32) {
	sum := x + y + carry
	generated, propagated := x&y, (x^y)&^sum
	return sum, (generated | propagated) >> 31
}

// Add64 returns x + y + carry, and the carry out. A carry is 0 or 1.
func Add64(x, y, carry uint64) (uint64, uint64) {
	sum := x + y + carry
	generated, propagated := x&y, (x^y)&^sum
	return sum, (generated | propagated) >> 63
}

// Sub returns x - y - borrow, and the borrow out. A borrow is 0 or 1.
func Sub(x, y, borrow uint) (uint, uint) {
	difference, out := Sub64(uint64(x), uint64(y), uint64(borrow))
	return uint(difference), uint(out)
}

// Sub32 returns x - y - borrow, and the borrow out. A borrow is 0 or 1.
func Sub32(x, y, borrow uint32) (uint32, uint32) {
	difference := x - y - borrow
	generated, propagated := y&^x, difference&^(x^y)
	return difference, (generated | propagated) >> 31
}

// Sub64 returns x - y - borrow, and the borrow out. A borrow is 0 or 1.
func Sub64(x, y, borrow uint64) (uint64, uint64) {
	difference := x - y - borrow
	generated, propagated := y&^x, difference&^(x^y)
	return difference, (generated | propagated) >> 63
}

// Mul returns the upper and the lower half of x·y.
func Mul(x, y uint) (uint, uint) {
	high, low := Mul64(uint64(x), uint64(y))
	return uint(high), uint(low)
}

// Mul32 returns the upper and the lower half of x·y.
func Mul32(x, y uint32) (uint32, uint32) { return uint32(uint64(x) * uint64(y) >> 32), x * y }

// Mul64 returns the upper and the lower half of x·y.
func Mul64(x, y uint64) (uint64, uint64) {
	xHigh, xLow := x>>32, x&0xffffffff
	yHigh, yLow := y>>32, y&0xffffffff
	left := xHigh*yLow + xLow*yLow>>32
	right := xLow*yHigh + left&0xffffffff
	return xHigh*yHigh + left>>32 + right>>32, x * y
}
