package tensor_test

import (
	"math"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/golden"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestGoldenCasts(t *testing.T) {
	cases := golden.Cases[struct {
		F32, F16, BF16 golden.Hex
		FromF16        golden.Hex `json:"f16_to_f32"`
		FromBF16       golden.Hex `json:"bf16_to_f32"`
		NaN            bool
	}](t, "casts.json")
	eachInstructionSet(t, func(t *testing.T, s *tensor.Scope) {
		for _, c := range cases {
			// Seventeen elements take both the vector code and its tail.
			x := s.Clone(tensor.Upload(s, []float32{math.Float32frombits(uint32(c.F32))}).Expand(17))
			half, brain := s.Cast(x, dtype.F16), s.Cast(x, dtype.BF16)
			halves, brains := Must(tensor.Read[dtype.Float16](ctx, s.Stream(), half)), Must(tensor.Read[dtype.BFloat16](ctx, s.Stream(), brain))
			fromHalves := Must(tensor.Read[float32](ctx, s.Stream(), s.Cast(half, dtype.F32)))
			fromBrains := Must(tensor.Read[float32](ctx, s.Stream(), s.Cast(brain, dtype.F32)))
			for i := range halves {
				got := [...]golden.Hex{golden.Hex(halves[i]), golden.Hex(brains[i]), golden.Hex(math.Float32bits(fromHalves[i])), golden.Hex(math.Float32bits(fromBrains[i]))}
				bothNaN := math.IsNaN(float64(fromHalves[i])) && math.IsNaN(float64(fromBrains[i]))
				if want := [...]golden.Hex{c.F16, c.BF16, c.FromF16, c.FromBF16}; c.NaN != bothNaN || !c.NaN && got != want {
					t.Fatalf("%08x at element %d: got %x, want %x", c.F32, i, got, want)
				}
			}
		}
	})
}
