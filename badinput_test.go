package accel_test

import (
	"math"
	"reflect"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestBadLaunches(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	b, one := filled(s, 8, 3), accel.Value(1)
	pinned := Must(s.Device().AllocPinned(t.Context(), 32))
	strided := func(offset int, shape, strides []int) error {
		return s.Launch(testkernels.StepKernel, shape, accel.Strided(b, dtype.I32, offset, shape, strides), one, one)
	}
	launch := func(count int, args ...accel.Arg) error {
		return s.Launch(testkernels.StepKernel, []int{count}, args...)
	}
	whole := accel.Array(b, dtype.I32)

	for fragment, err := range map[string]error{
		"takes 3 arguments, not 1":       launch(8, whole),
		"8 elements, and the launch 9":   launch(9, whole, one, one),
		"negative dimension":             launch(-1, whole, one, one),
		"it is f32, not i32":             launch(8, accel.Array(b, dtype.F32), one, one),
		"must be an array":               launch(8, one, one, one),
		"must be a value":                launch(8, whole, whole, one),
		"1.5 does not fit i32":           launch(8, whole, accel.Value(1.5), one),
		"4.294967296e+09 does not fit":   launch(8, whole, accel.Value(1<<32), one),
		"the buffer is nil":              launch(8, accel.Arg{}, one, one),
		"pinned host memory":             launch(8, accel.Array(pinned, dtype.I32), one, one),
		"offset 2 is not aligned":        launch(1, accel.Array(Must(b.View(2, 4)), dtype.I32), one, one),
		"at offset 1 does not lie":       strided(1, []int{8}, []int{1}),
		"at offset -1":                   strided(-1, []int{1}, []int{1}),
		"strides [-1]":                   strided(7, []int{8}, []int{-1}),
		"strides [9223372036854775807]":  strided(0, []int{3}, []int{math.MaxInt}),
		"reach an element twice":         strided(0, []int{2, 2}, []int{1, 1}),
		"too many elements":              strided(0, []int{1 << 40, 1 << 40}, []int{0, 0}),
		"has strides []":                 strided(0, []int{2}, nil),
		"arguments result and table":     s.Launch(testkernels.LookupKernel, []int{8}, whole, one, whole),
		"its number of groups":           s.Launch(testkernels.ReverseKernel, []int{1, 1}, whole),
		"the kernel is nil":              s.Launch(nil, nil),
		"32 bytes and the slice 3":       s.Upload(b, make([]byte, 3)),
		"32 bytes and the source 4":      s.Copy(b, Must(b.View(0, 4))),
		"has 3 bytes, not 1, 2, 4 or 8":  s.Fill(b, make([]byte, 3)),
		"not divide 6 bytes at offset 0": s.Fill(Must(b.View(0, 6)), make([]byte, 4)),
		"not pinned":                     b.ReadPinned(t.Context(), func([]byte) error { return nil }),
		"at offset 1 do not lie":         ErrorOf(b.View(1, math.MaxInt)),
	} {
		Fails(t, err, accel.ErrInvalid, fragment, "badinput_test.go:")
	}
	Equal(t, Must(first(s, b)), 3)
	OK(t, s.Synchronize(t.Context()))
}

// Every method of every handle, nil, zero or sound, takes zero arguments without a panic.
func TestNilAndZeroHandles(t *testing.T) {
	m := newMachine(sim.Config{})
	for _, sound := range []func() any{
		func() any { return m.Accelerator },
		func() any { return Must(newMachine(sim.Config{}).Device(0)) }, // a fraction of 0 leaves it no memory
		func() any { return Must(Must(m.Device(0)).NewMemoryPool(accel.MemoryPoolOptions{})) },
		func() any { return m.stream(0) },
		func() any { return Must(m.stream(0).RecordEvent()) },
		func() any { return Must(m.stream(0).Alloc(8)) },
		func() any { return accel.NewGenerator(1) },
		func() any { return accel.NewHostGenerator(1) },
	} {
		handle := reflect.TypeOf(sound())
		for method := range handle.Methods() {
			for kind, receiver := range map[string]reflect.Value{"nil": reflect.Zero(handle), "zero": reflect.New(handle.Elem()), "sound": reflect.ValueOf(sound())} {
				t.Run(kind+" "+handle.Elem().Name()+"."+method.Name, func(t *testing.T) {
					args := []reflect.Value{receiver}
					for i := 1; i < method.Type.NumIn() && (i < method.Type.NumIn()-1 || !method.Type.IsVariadic()); i++ {
						args = append(args, reflect.Zero(method.Type.In(i)))
					}
					defer func() {
						if r := recover(); r != nil {
							t.Errorf("panic: %v", r)
						}
					}()
					results := method.Func.Call(args)
					if last := len(results) - 1; kind == "nil" && last >= 0 && results[last].Type() == reflect.TypeFor[error]() && results[last].IsNil() {
						t.Error("a nil handle gave no error")
					}
				})
			}
		}
	}
}
