package exec

import (
	"unsafe"

	"github.com/accel/accel/driver"
)

// cursor is a position among the elements of a shape, in row-major order.
type cursor struct {
	shape    []int
	index    [driver.MaxRank]int
	position int
}

func (c *cursor) rowLen() int    { return c.shape[len(c.shape)-1] }
func (c *cursor) leftInRow() int { return c.rowLen() - c.index[len(c.shape)-1] }

func (c *cursor) advance(n int) {
	c.position += n
	for d := len(c.shape) - 1; d >= 0 && n > 0; d-- {
		switch sum := c.index[d] + n; {
		case sum < c.shape[d]:
			c.index[d], n = sum, 0
		case sum == c.shape[d]: // the usual carry, without a division
			c.index[d], n = 0, 1
		default:
			c.index[d], n = sum%c.shape[d], sum/c.shape[d]
		}
	}
}

func (c *cursor) offset(strides []int) int {
	offset := 0
	for d, stride := range strides {
		offset += c.index[d] * stride
	}
	return offset
}

// contiguous returns the address of arg's next n elements if they lie side by
// side, and otherwise nil.
func (c *cursor) contiguous(arg *Arg, n int) unsafe.Pointer {
	switch {
	case arg.Strides == nil:
		return unsafe.Add(arg.Data, c.position*arg.DType.Size())
	case arg.Strides[len(arg.Strides)-1] == 1 && n <= c.leftInRow():
		return unsafe.Add(arg.Data, c.offset(arg.Strides)*arg.DType.Size())
	}
	return nil
}

type direction bool

const (
	gather  direction = false
	scatter direction = true
)

// move copies arg's next n elements to or from a tile.
func (c *cursor) move(arg *Arg, tile unsafe.Pointer, n int, way direction) {
	switch arg.DType.Size() {
	case 1:
		moveRows(*c, arg, unsafe.Slice((*uint8)(tile), n), way)
	case 2:
		moveRows(*c, arg, unsafe.Slice((*uint16)(tile), n), way)
	case 4:
		moveRows(*c, arg, unsafe.Slice((*uint32)(tile), n), way)
	default:
		moveRows(*c, arg, unsafe.Slice((*uint64)(tile), n), way)
	}
}

type word interface {
	uint8 | uint16 | uint32 | uint64
}

func moveRows[T word](at cursor, arg *Arg, tile []T, way direction) {
	array := unsafe.Slice((*T)(arg.Data), arg.Len)
	stride := arg.Strides[len(arg.Strides)-1]
	for len(tile) > 0 {
		row, strided := tile[:min(len(tile), at.leftInRow())], array[at.offset(arg.Strides):]
		switch {
		case way == scatter && stride == 1:
			copy(strided, row)
		case way == scatter:
			for i, x := range row {
				strided[i*stride] = x
			}
		case stride == 0:
			repeat(row, strided[0])
		case stride == 1:
			copy(row, strided)
		default:
			for i := range row {
				row[i] = strided[i*stride]
			}
		}
		tile = tile[len(row):]
		at.advance(len(row))
	}
}
