package cpu_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// layer is a product and what may follow it, on small whole numbers, with a NaN in the bias and another in the gate.
func layer(s *tensor.Scope, m, n, k int, fuse bool) (all []*tensor.Tensor) {
	random := func(shape ...int) *tensor.Tensor {
		return s.Cast(s.Integers(s.Empty(dtype.I32, shape...), -2, 3), dtype.F32)
	}
	bias, gate, b := random(n), random(m, n), random(k, n)
	s.Copy(bias.Slice(0, 1, 2), tensor.Scalar(math.NaN()))
	s.Copy(gate.Slice(1, 2, 3), tensor.Scalar(math.NaN()))
	lefts := []*tensor.Tensor{random(m, k), random(k, m).T()}
	for range 4 * len(lefts) {
		all = append(all, s.Empty(dtype.F32, m, n))
	}
	g := s.Capture(accel.GraphOptions{Fuse: fuse}, func(s *tensor.Scope) {
		for i, a := range lefts {
			s.Into(all[4*i]).Add(s.MatMul(a, b), bias)
			s.Into(all[4*i+1]).ReLU(s.Add(s.MatMul(a, b), bias))
			s.Into(all[4*i+2]).ReLUBackward(s.MatMul(a, b), gate)
			s.Into(all[4*i+3]).ReLUBackward(s.ReLU(s.Add(s.MatMul(a, b), bias)), gate)
		}
	})
	defer g.Close()
	s.Replay(g)
	all = append(all, s.Sum(b, 0))
	for i, x := range all { // a NaN's own bits may differ
		all[i] = s.Where(s.Equal(x, x), x, tensor.Scalar(0.5))
	}
	return all
}

// layers has every height of strip, columns that are left over, and more than one block of terms and of columns.
func layers(fuse bool) func(*tensor.Scope) []*tensor.Tensor {
	return func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, size := range [][3]int{{7, 64, 3}, {11, 150, 9}, {9, 300, 5}, {13, 70, 515}, {130, 128, 6}} {
			all = append(all, layer(s, size[0], size[1], size[2], fuse)...)
		}
		return all
	}
}

func TestFusedLayersMatchThePortableKernels(t *testing.T) {
	want := portableResults(t, layers(false))
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		sameResults(t, "from the portable kernels'", results(t, dev, layers(true)), want)
	})
}

// Short rows are taken many at a time, and by other code than long ones.
func TestShortRowsMatchLongOnes(t *testing.T) {
	const rows, width, padded = 400, 10, 40
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
			short := s.Normal(s.Empty(dtype.F32, rows, width), -200, 30)
			for i, special := range []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 0} {
				s.Copy(short.Select(0, i).Slice(0, i, i+1), tensor.Scalar(special))
			}
			long, labels := s.Full(dtype.F32, math.Inf(-1), rows, padded), s.Integers(s.Empty(dtype.I64, rows), 0, width)
			s.Copy(long.Slice(1, 0, width), short)
			for name, f := range map[string]func(x *tensor.Tensor) *tensor.Tensor{
				"Softmax":    func(x *tensor.Tensor) *tensor.Tensor { return s.Softmax(x, -1).Slice(1, 0, width) },
				"LogSoftmax": func(x *tensor.Tensor) *tensor.Tensor { return s.LogSoftmax(x, -1).Slice(1, 0, width) },
				"CrossEntropy": func(x *tensor.Tensor) *tensor.Tensor {
					return s.CrossEntropy(x.Slice(0, 4, rows), labels.Slice(0, 4, rows))
				},
				"CrossEntropyBackward": func(x *tensor.Tensor) *tensor.Tensor {
					return s.CrossEntropyBackward(tensor.Scalar(rows), x, labels).Slice(1, 0, width)
				},
			} {
				want := Must(tensor.Read[float32](t.Context(), s.Stream(), f(long)))
				got := Must(tensor.Read[float32](t.Context(), s.Stream(), f(short)))
				if diff := cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.EquateApprox(1e-5, 1e-6)); diff != "" {
					t.Errorf("%s differs (-long +short):\n%s", name, diff)
				}
			}
		}))
	})
}

func TestAFaultAmongOperationsThatRunTogetherNamesItsKernel(t *testing.T) {
	err := tensor.Do(Must(accel.OpenDevice("cpu")).DefaultStream(), func(s *tensor.Scope) {
		x, labels, loss := s.Zeros(dtype.F32, 400, 100), s.Full(dtype.I64, 100, 400), s.Empty(dtype.F32, 400, 100)
		before, after, scale := s.Empty(dtype.F32, 400, 100), s.Empty(dtype.F32, 400, 100), s.Full(dtype.F32, 1)
		g := s.Capture(accel.GraphOptions{}, func(s *tensor.Scope) {
			s.Into(before).Exp(x)
			s.Into(loss).CrossEntropyBackward(scale, x, labels)
			s.Into(after).Tanh(x)
		})
		defer g.Close()
		s.Replay(g)
		s.Fail(s.Stream().Synchronize(t.Context()))
	})
	Fails(t, err, accel.ErrFault, "CrossEntropyBackward")
}
