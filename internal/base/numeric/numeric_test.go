package numeric

import (
	"math"
	"testing"

	"github.com/accel/accel/dtype"
)

func TestRange(t *testing.T) {
	for _, c := range []struct {
		element dtype.DType
		lowest  int64
		highest uint64
	}{
		{dtype.I64, math.MinInt64, math.MaxInt64},
		{dtype.I32, math.MinInt32, math.MaxInt32},
		{dtype.U8, 0, math.MaxUint8},
		{dtype.Bool, 0, 1},
		{dtype.F32, 0, 0},
		{0, 0, 0},
	} {
		lowest, highest := Range(c.element)
		if lowest != c.lowest || highest != c.highest || IsSigned(c.element) != (c.lowest < 0) {
			t.Errorf("%s runs from %d to %d, and signed is %t; want %d to %d", c.element, lowest, highest, IsSigned(c.element), c.lowest, c.highest)
		}
		if !Fits(c.element, lowest) || !Fits(c.element, int64(highest)) {
			t.Errorf("%s does not hold its own ends", c.element)
		}
		if c.element != dtype.I64 && (Fits(c.element, lowest-1) || Fits(c.element, int64(highest)+1)) {
			t.Errorf("%s holds a value past its ends", c.element)
		}
	}
}
