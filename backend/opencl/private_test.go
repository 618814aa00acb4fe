package opencl_test

import (
	"errors"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/largekernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestItemsWithTheLargestArrays(t *testing.T) {
	const count = 1024
	stream := open(t, 0, "").DefaultStream()
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		check := func(sums *tensor.Tensor) {
			for n, sum := range Must(tensor.Read[int32](t.Context(), stream, sums)) {
				Equal(t, int(sum), n*(n+1)/2)
			}
		}
		x, sums := s.Arange(dtype.I32, 0, 1, count), s.Empty(dtype.I32, count)
		OK(t, s.Launch(largekernels.TriangleKernel, []int{count}, sums.Arg(), x.Arg()))
		check(sums)

		if err := stream.Launch(largekernels.TriangleInGroupsKernel, []int{count / 256}, x.Arg()); err != nil {
			Fails(t, err, errors.ErrUnsupported, "smaller groups")
		} else {
			check(x)
		}
	}))
}
