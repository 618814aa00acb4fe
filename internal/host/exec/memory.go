package exec

import (
	"unsafe"

	"github.com/accel/accel/internal/host/workers"
)

const memoryGrain = 256 << 10 // bytes in a piece

// Copy copies the Count bytes of a call's second argument to its first.
type Copy struct{}

// Split implements [Runner].
func (Copy) Split(c *Call, _ int) int { return c.SplitEvenly(c.Count, memoryGrain) }

// Run implements [Runner].
func (Copy) Run(_ *workers.Worker, c *Call, piece int) {
	begin, end := c.Piece(c.Count, piece)
	copy(Slice[uint8](&c.Args[0])[begin:end], Slice[uint8](&c.Args[1])[begin:end])
}

// Fill fills the Count bytes of a call's first argument with its second, which
// is as many bytes wide as its third says.
type Fill struct{}

// Split implements [Runner].
func (Fill) Split(c *Call, _ int) int { return c.SplitEvenly(c.Count, memoryGrain) }

// Run implements [Runner].
func (Fill) Run(_ *workers.Worker, c *Call, piece int) {
	begin, end := c.Piece(c.Count, piece)
	width := int(c.Args[2].Bits)
	fill(unsafe.Add(c.Args[0].Data, begin), (end-begin)/width, c.Args[1].Bits, width)
}

func fill(data unsafe.Pointer, n int, pattern uint64, width int) {
	switch width {
	case 1:
		repeat(unsafe.Slice((*uint8)(data), n), uint8(pattern))
	case 2:
		repeat(unsafe.Slice((*uint16)(data), n), uint16(pattern))
	case 4:
		repeat(unsafe.Slice((*uint32)(data), n), uint32(pattern))
	default:
		repeat(unsafe.Slice((*uint64)(data), n), pattern)
	}
}

// repeat fills by doubling, since copy is vectorised and a loop is not.
func repeat[T word](dst []T, value T) {
	if value == 0 {
		clear(dst)
		return
	}
	done := min(len(dst), 32)
	for i := range done {
		dst[i] = value
	}
	for done < len(dst) {
		done += copy(dst[done:], dst[:min(done, 2048)])
	}
}
