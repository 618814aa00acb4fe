package tensor_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestMain(m *testing.M) {
	SeedProperties()
	m.Run()
}

var ctx = context.Background()

var stream = Must(accel.OpenDevice("cpu")).DefaultStream()

// do runs f in a scope, and requires that it leaves no memory behind.
func do(t Failer, f func(s *tensor.Scope)) {
	t.Helper()
	held := func() int64 { return stream.Device().MemoryStats().Allocation.All.Current }
	before := held()
	OK(t, tensor.Do(stream, f))
	if held() != before {
		t.Fatalf("the scope left %d allocations", held()-before)
	}
}

func eachInstructionSet(t *testing.T, f func(*testing.T, *tensor.Scope)) {
	for _, name := range cpu.InstructionSets() {
		t.Run(name, func(t *testing.T) {
			OK(t, tensor.Do(Must(accel.NewAccelerator(cpu.New(name)).Device(0)).DefaultStream(), func(s *tensor.Scope) { f(t, s) }))
		})
	}
}

func values(t Failer, s *tensor.Scope, x *tensor.Tensor) []float64 {
	t.Helper()
	got, err := tensor.Read[float64](ctx, s.Stream(), s.Cast(x, dtype.F64))
	OK(t, err)
	return got
}

// want requires x to be described so, as in "f32[2 3]", and to hold these values.
func want(t Failer, s *tensor.Scope, x *tensor.Tensor, description string, elements ...float64) {
	t.Helper()
	got := values(t, s, x)
	if diff := cmp.Diff(elements, got, cmpopts.EquateApprox(1e-6, 1e-9), cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); diff != "" || x.String() != description+" on "+x.Device().String() {
		t.Fatalf("got %s with %v, want %s with %v", x, got, description, elements)
	}
}

func count(s *tensor.Scope, element dtype.DType, shape ...int) *tensor.Tensor {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return s.Cast(s.Arange(dtype.I64, 0, 1, n), element).Reshape(shape...)
}
