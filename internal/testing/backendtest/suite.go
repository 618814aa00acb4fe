package backendtest

import (
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/driver/drivertest"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// Suite tests a device that compiles each kernel that it is given. An exhaustive run has the whole conformance suite.
// Any other has the suite's cases of the runtime, which take few kernels. Both have [Model].
func Suite(t *testing.T, dev *accel.Device) {
	Model(t, dev)
	if Exhaustive() {
		drivertest.Run(t, dev)
		return
	}
	runtimeCases(t, dev)
	t.Run("kernels", func(t *testing.T) { Sweep(t, "the rest of the suite compiles every kernel") })
}

// Model holds a small model against the CPU.
func Model(t *testing.T, dev *accel.Device) {
	t.Run("model", func(t *testing.T) {
		Near(t, classify(t, dev), classify(t, Must(accel.OpenDevice("cpu"))), 1e-5, 0)
	})
}

// runtimeCases relies on the suite's order: it ends with the first case of kernels.
func runtimeCases(t *testing.T, dev *accel.Device) {
	for result := range drivertest.Check(t.Context(), dev) {
		t.Run(result.Name, func(t *testing.T) {
			switch result.Status {
			case drivertest.Failed:
				t.Fatal(result.Detail)
			case drivertest.Skipped:
				t.Skip(result.Detail)
			}
		})
		if strings.HasPrefix(result.Name, "kernel/") {
			return
		}
	}
	t.Error("no case of the suite starts with kernel/, so the quick pass ran all of them")
}

// classify has a draw, a product, a broadcast and a row operation, at sizes that fill no tile or group.
func classify(t *testing.T, dev *accel.Device) (probabilities []float32) {
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
		s.UseGenerator(accel.NewGenerator(1))
		draw := func(shape ...int) *tensor.Tensor { return s.Uniform(s.Empty(dtype.F32, shape...), -1, 1) }
		logits := s.Add(s.MatMul(draw(5, 19), draw(19, 7)), draw(7))
		var err error
		probabilities, err = tensor.Read[float32](t.Context(), s.Stream(), s.Softmax(logits, -1))
		s.Fail(err)
	}))
	return probabilities
}
