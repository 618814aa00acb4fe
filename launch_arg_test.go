package accel

import (
	"math"
	"testing"

	"github.com/accel/accel/dtype"
)

func TestIntegerValuesFitExactlyOrAreRefused(t *testing.T) {
	for i, c := range []struct {
		value Arg
		to    dtype.DType
		bits  uint64
		fits  bool
	}{
		{Value(uint64(math.MaxUint64)), dtype.U64, math.MaxUint64, true},
		{Value(uint64(1<<63 + 1)), dtype.U64, 1<<63 + 1, true},
		{Value(uint64(1 << 63)), dtype.F64, math.Float64bits(0x1p63), true},
		{Value(uint64(1 << 63)), dtype.I64, 0, false},
		{Value(uint64(math.MaxUint64)), dtype.I8, 0, false},
		{Value(0x1p63), dtype.U64, 1 << 63, true},
		{Value(0x1p64), dtype.U64, 0, false},
		{Value(-1), dtype.U64, 0, false},
		{Value(int8(-128)), dtype.I16, 0xff80, true},
		{Value(128), dtype.I8, 0, false},
		{Value(uint32(math.MaxUint32)), dtype.U32, math.MaxUint32, true},
		{Value(uint16(256)), dtype.U8, 0, false},
	} {
		if bits, err := c.value.valueBits(c.to); bits != c.bits || (err == nil) != c.fits {
			t.Errorf("case %d: got %#x and the error %v; want %#x, and fits is %t", i, bits, err, c.bits, c.fits)
		}
	}
}
