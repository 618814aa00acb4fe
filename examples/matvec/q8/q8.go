// Package q8 is a library for numbers that are stored in 8-bit blocks, as in ggml's Q8_0. It is plain Go, which both
// programs and the kernels of other packages can call.
package q8

import (
	"encoding/binary"
	"math"

	"github.com/accel/accel/dtype"
)

// A block is a 16-bit float, which is its scale, and then a signed byte for each number.
const (
	BlockLen  = 32
	BlockSize = 2 + BlockLen
)

// Vector is the bytes of some blocks.
type Vector []uint8

// Block is the bytes of one.
type Block []uint8

// Blocks returns how many the vector has.
func (v Vector) Blocks() int { return len(v) / BlockSize }

// Block returns one of them.
func (v Vector) Block(i int) Block { return Block(v[i*BlockSize : (i+1)*BlockSize]) }

// Scale returns what a byte of 1 stands for.
func (b Block) Scale() float32 { return dtype.Float16(binary.LittleEndian.Uint16(b)).Float32() }

// Dot returns the dot product of two blocks.
func (b Block) Dot(other Block) float32 {
	var sum int32
	for i := 2; i < BlockSize; i++ {
		sum += int32(int8(b[i])) * int32(int8(other[i]))
	}
	return float32(sum) * b.Scale() * other.Scale()
}

// Dot returns the dot product of two vectors of one length.
func (v Vector) Dot(other Vector) (sum float32) {
	for i := range v.Blocks() {
		sum += v.Block(i).Dot(other.Block(i))
	}
	return sum
}

// Set rounds [BlockLen] numbers into the block.
func (b Block) Set(numbers []float32) {
	var largest float32
	for _, x := range numbers {
		largest = max(largest, x, -x)
	}
	binary.LittleEndian.PutUint16(b, uint16(dtype.ToFloat16(largest/127)))
	for i, x := range numbers {
		b[2+i] = uint8(int8(float32(math.Round(float64(x / max(largest, 1e-30) * 127)))))
	}
}
