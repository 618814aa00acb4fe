package released

import (
	"slices"
	"testing"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/opencl"
	_ "github.com/accel/accel/backend/sim"
	v1 "github.com/accel/accel/internal/testing/released/v1"
	v2 "github.com/accel/accel/internal/testing/released/v2"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// Floats may differ by this fraction or this margin, since a release may have run on another instruction set.
const fraction, margin = 1e-5, 1e-6

// The cpu device runs the generated loops, and opencl compiles the generated descriptions.
func TestGeneratedKernelsStillRun(t *testing.T) {
	var integers, flows []int32
	var floats, sums []float32
	for i := range 32 {
		integers, floats, sums = append(integers, int32(i*i*i*7-30000)), append(floats, float32(i)/3-5), append(sums, 0)
		flows = append(flows, v1.Flow(integers[i]))
		v1.Maths(kernel.Index(i), &sums[i], floats[i], 2)
	}
	reversed, figures := slices.Clone(integers), make([]int32, 5)
	for group := range 4 {
		v1.Reverse(kernel.Group{Index: group, Count: 4, Size: 8}, reversed, figures)
	}

	for _, name := range []string{"cpu", "opencl"} {
		t.Run(name, func(t *testing.T) {
			dev, err := accel.OpenDevice(name)
			Need(t, err)
			OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
				x, y, found := tensor.Upload(s, integers), tensor.Upload(s, integers), tensor.Upload(s, make([]int32, 5))
				z := tensor.Upload(s, make([]float32, 32))
				OK(t, v1.LaunchFlow(s, x.Shape(), tensor.As[int32](y), tensor.As[int32](x)))
				OK(t, v1.LaunchMaths(s, z.Shape(), tensor.As[float32](z), tensor.As[float32](tensor.Upload(s, floats)), 2))
				OK(t, v1.LaunchReverse(s, 4, tensor.As[int32](x), tensor.As[int32](found)))
				Near(t, Must(tensor.Read[int32](t.Context(), s.Stream(), y)), flows, fraction, margin, "Flow")
				Near(t, Must(tensor.Read[float32](t.Context(), s.Stream(), z)), sums, fraction, margin, "Maths")
				Near(t, Must(tensor.Read[int32](t.Context(), s.Stream(), x)), reversed, fraction, margin, "Reverse")
				Near(t, Must(tensor.Read[int32](t.Context(), s.Stream(), found)), figures, fraction, margin, "the atomics")
			}))
		})
	}
}

func TestGeneratedKernelsOfVersion2StillRun(t *testing.T) {
	blocks, settings := []uint8{0, 0x3c, 200, 7, 0, 0xc0, 9, 130}, v2.Settings{Scale: 1.5, Offsets: [2]int16{-3, 4}}
	var decoded []float32
	for i := range 8 {
		decoded = append(decoded, v2.Decode(kernel.Index2{Y: i / 4, X: i % 4, Height: 2, Width: 4}, blocks, settings, accel.NewGenerator(1).Random()))
	}
	scanned, least := slices.Clone(decoded), []float32{0}
	v2.Scan(kernel.Group{Count: 1, Size: 8}, scanned, least)

	for _, name := range []string{"cpu", "sim", "opencl"} {
		t.Run(name, func(t *testing.T) {
			dev, err := accel.OpenDevice(name)
			Need(t, err)
			OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
				x, found := tensor.Upload(s, make([]float32, 8)), tensor.Upload(s, []float32{0})
				decode := func(blocks []uint8) {
					OK(t, v2.LaunchDecode(s, []int{2, 4}, tensor.As[float32](x.Reshape(2, 4)), tensor.As[uint8](tensor.Upload(s, blocks)), settings, accel.NewGenerator(1)))
				}
				decode(blocks)
				OK(t, v2.LaunchScan(s, 1, tensor.As[float32](x), tensor.As[float32](found)))
				Near(t, Must(tensor.Read[float32](t.Context(), s.Stream(), x)), scanned, fraction, margin, "Decode and Scan")
				Near(t, Must(tensor.Read[float32](t.Context(), s.Stream(), found)), least, fraction, margin, "the atomic")
				decode(blocks[1:])
				Fails(t, s.Stream().Synchronize(t.Context()), accel.ErrFault, "kernels.go:24: slice bound 8")
			}))
		})
	}
}
