package tensor_test

import (
	"math"
	"slices"
	"testing"

	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func roundTrip[T dtype.Element](t *testing.T, description string, data ...T) {
	t.Helper()
	x := Must(tensor.FromSlice(stream, data))
	defer x.Free()
	if got := Must(tensor.Read[T](ctx, stream, x)); !slices.Equal(got, data) || x.String() != description+" on cpu:0" {
		t.Errorf("got %s with %v, want %s with %v", x, got, description, data)
	}
}

func TestASliceGivesATensorOfItsType(t *testing.T) {
	roundTrip(t, "f64[2]", 0.1, -math.MaxFloat64)
	roundTrip[float32](t, "f32[2]", 0.1, math.MaxFloat32)
	roundTrip[dtype.Float16](t, "f16[2]", 0x3c00, 0xfbff)
	roundTrip[dtype.BFloat16](t, "bf16[2]", 0x3f80, 0xff7f)
	roundTrip[int64](t, "i64[2]", 1<<53+1, math.MinInt64)
	roundTrip[int32](t, "i32[1]", 3) // data, and not a shape
	roundTrip[uint8](t, "u8[2]", 0, 255)
}
