package tensor_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestErrorsNameTheOperationAndTheValues(t *testing.T) {
	type S = *tensor.Scope
	x, ints := Must(tensor.Empty(stream, dtype.F32, 2, 3)), Must(tensor.FromSlice(stream, []int32{1, 2, 3}))
	far := Must(tensor.Empty(Must(accel.OpenDevice("sim:1")).DefaultStream(), dtype.F32, 3))
	defer x.Free()
	defer ints.Free()
	defer far.Free()
	for _, c := range []struct {
		op, text string
		call     func(S)
	}{
		{"Empty", "[2 -1] has a negative", func(s S) { s.Empty(dtype.F32, 2, -1) }},
		{"Zeros", "too many elements", func(s S) { s.Zeros(dtype.F32, 1<<32, 1<<32) }},
		{"Empty", "more than 8 dimensions", func(s S) { s.Empty(dtype.F32, make([]int, 9)...) }},
		{"Empty", "dtype(0)", func(s S) { s.Empty(0, 1) }},
		{"Full", "300 does not fit u8", func(s S) { s.Full(dtype.U8, 300, 1) }},
		{"Upload", "4 elements", func(s S) { tensor.Upload(s, []float32{1}, 2, 2) }},
		{"Add", "[2 3] and [3 2]", func(s S) { s.Add(x, x.T()) }},
		{"Add", "f32[2 3] and i32[3]", func(s S) { s.Add(x, ints) }},
		{"Add", "sim:1", func(s S) { s.Add(x, far) }},
		{"Add", "nil", func(s S) { s.Add(x, nil) }},
		{"Mul", "0.5 does not fit i32", func(s S) { s.Mul(ints, tensor.Scalar(0.5)) }},
		{"Exp", "does not take i32", func(s S) { s.Exp(ints) }},
		{"Exp", "into i32[3]", func(s S) { s.Into(ints).Exp(x) }},
		{"Neg", "reach an element twice", func(s S) { s.Into(x.Select(0, 0).Expand(2, 3)).Neg(x) }},
		{"MatMul", "f32[2 3] by f32[2 3]", func(s S) { s.MatMul(x, x) }},
		{"MatMul", "f32[3] on sim:1", func(s S) { s.MatMul(x, far) }},
		{"Sum", "axis 2 is out of range for 2", func(s S) { s.Sum(x, 2) }},
		{"Sum", "axis 1 is in [1 -1] twice", func(s S) { s.Sum(x, 1, -1) }},
		{"Max", "no element", func(s S) { s.Max(x.Slice(0, 0, 0)) }},
		{"Slice", "[1:4] is out of range", func(s S) { s.Neg(x.Slice(1, 1, 4)) }},
		{"Reshape", "call Contiguous", func(s S) { s.Neg(x.T().Reshape(6)) }},
		{"Copy", "does not broadcast", func(s S) { s.Copy(ints, x) }},
		{"Gather", "must be integers", func(s S) { s.Gather(x, 0, x) }},
		{"CrossEntropy", "labels i32[3]", func(s S) { s.CrossEntropy(x, ints) }},
		{"LayerNorm", "must be f32[3], not i32[3]", func(s S) { s.LayerNorm(x, ints, nil, 0) }},
		{"Conv2D", "not f32[2 3] and f32[2 3]", func(s S) { s.Conv2D(x, x, nil, tensor.Conv2DOptions{}) }},
		{"Conv2D", "does not suit the 1 channels", func(s S) { s.Conv2D(x.Unsqueeze(0), x.Reshape(1, 2, 3, 1), nil, tensor.Conv2DOptions{}) }},
		{"Conv2D", "3 taps, 1 apart, do not fit", func(s S) { s.Conv2D(x.Unsqueeze(0), x.Reshape(1, 1, 3, 2), nil, tensor.Conv2DOptions{}) }},
		{"MaxPool2D", "window [2 0] must be from 1", func(s S) { s.MaxPool2D(x.Unsqueeze(0), [2]int{2}, tensor.MaxPoolOptions{}) }},
		{"AvgPool2D", "[0 2] is more than half", func(s S) { s.AvgPool2D(x.Unsqueeze(0), [2]int{2, 2}, tensor.AvgPoolOptions{Padding: [2]int{0, 2}}) }},
		{"BatchNorm", "variance for f32[2 3] must be f32[3], not i32[3]", func(s S) { s.BatchNorm(x, x.Select(0, 0), ints, nil, nil, 0) }},
		{"Sort", "axis 2 is out of range", func(s S) { s.Sort(x, 2, false) }},
		{"CumSum", "axis -3 is out of range", func(s S) { s.CumSum(x, -3) }},
		{"IndexCopy", "of the vector i32[3]", func(s S) { s.IndexCopy(x, 0, ints, x) }},
		{"Multinomial", "4 of the 3 classes", func(s S) { s.Multinomial(x, 4, false) }},
		{"Multinomial", "does not take i32", func(s S) { s.Multinomial(ints, 1, true) }},
		{"CrossEntropyIgnoring", "labels i32[3]", func(s S) { s.CrossEntropyIgnoring(x, ints, -100) }},
		{"Uniform", "[1, 0)", func(s S) { s.Uniform(x, 1, 0) }},
		{"Normal", "NaN", func(s S) { s.Normal(x, 0, math.NaN()) }},
		{"Integers", "does not fit i32", func(s S) { s.Integers(ints, 0, 1<<40) }},
		{"Bernoulli", "1.5", func(s S) { s.Bernoulli(x, 1.5) }},
		{"Permutation", "[-1]", func(s S) { s.Permutation(-1) }},
		{"Read", "f32[2 3] and the slice i64", func(s S) { s.Fail(ErrorOf(tensor.Read[int64](ctx, stream, x))) }},
		{"Item", "6 elements", func(s S) { s.Fail(ErrorOf(tensor.Item[float32](ctx, stream, x))) }},
		{"FromBytes", "byte 1 is 2", func(s S) { s.Fail(ErrorOf(tensor.FromBytes(stream, dtype.Bool, []byte{1, 2}))) }},
	} {
		Fails(t, tensor.Do(stream, c.call), accel.ErrInvalid, "tensor."+c.op+" on cpu:0 at tensor/badinput_test.go:", c.text)
	}
	Fails(t, ErrorOf(tensor.Empty(stream, dtype.F64, 1<<50)), accel.ErrOutOfMemory, "tensor.Empty")
	OK(t, stream.Synchronize(ctx))
}

// Any method, given anything, gives a result or an error of its own. It never panics, leaks, or
// has a kernel reach out of bounds.
func TestArbitraryCalls(t *testing.T) {
	dev := Must(accel.NewAccelerator(sim.New(sim.Config{Capacity: 8 << 20})).Device(0))
	for _, s := range []*accel.Stream{dev.DefaultStream(), stream} {
		rapid.Check(t, func(t *rapid.T) {
			before := s.Device().MemoryStats().Allocation.All.Current
			OK(t, tensor.Do(s, func(outer *tensor.Scope) {
				freed := outer.Zeros(dtype.F32, 2)
				outer.Free(freed)
				pool := []*tensor.Tensor{nil, {}, freed, tensor.Scalar(2), tensor.Scalar(true), freed.Reshape(9)}
				for _, element := range []dtype.DType{dtype.F32, dtype.F32, dtype.I64, rapid.SampledFrom(dtype.All()).Draw(t, "type")} {
					for _, shape := range [][]int{{}, {2}, {0, 2}, {2, 0}, {2, 2}, {1, 2, 2}} {
						pool = append(pool, outer.Full(element, 1, shape...))
					}
				}
				pool = append(pool, outer.Zeros(dtype.U8, 2, 18), outer.Zeros(dtype.U8, 0, 18), outer.Zeros(dtype.F32, 2, 32), outer.Zeros(dtype.F16, 2, 2, 2, 2))
				for range 300 {
					callSomething(t, s, pool)
				}
			}))
			if left := s.Device().MemoryStats().Allocation.All.Current - before; left != 0 {
				t.Fatalf("%d allocations were left", left)
			}
		})
	}
}

func callSomething(t *rapid.T, stream *accel.Stream, pool []*tensor.Tensor) {
	var draw func(reflect.Type) reflect.Value
	draw = func(of reflect.Type) reflect.Value {
		switch of {
		case reflect.TypeFor[*tensor.Tensor]():
			x := pool[len(pool)-1-rapid.IntRange(0, len(pool)-1).Draw(t, "tensor")]
			if x.Rank() > 1 && rapid.Bool().Draw(t, "transposed") {
				x = x.T()
			}
			return reflect.ValueOf(x)
		case reflect.TypeFor[int](), reflect.TypeFor[int64]():
			return reflect.ValueOf(rapid.SampledFrom([]int{0, 1, -1, 2, -2, 5, math.MaxInt, math.MinInt}).Draw(t, "int")).Convert(of)
		case reflect.TypeFor[float64]():
			return reflect.ValueOf(rapid.SampledFrom([]float64{0, 1, 0.5, -1, nan, inf}).Draw(t, "float"))
		case reflect.TypeFor[bool]():
			return reflect.ValueOf(rapid.Bool().Draw(t, "bool"))
		case reflect.TypeFor[dtype.DType]():
			return reflect.ValueOf(dtype.DType(rapid.IntRange(0, len(dtype.All())+1).Draw(t, "dtype")))
		case reflect.TypeFor[tensor.Quantization]():
			return reflect.ValueOf(tensor.Quantization(rapid.IntRange(0, int(tensor.Q6_K)+1).Draw(t, "quantization")))
		case reflect.TypeFor[*tensor.Quantized]():
			q, _ := tensor.AsQuantized(draw(reflect.TypeOf(pool[0])).Interface().(*tensor.Tensor), tensor.Q4_0)
			return reflect.ValueOf(q)
		case reflect.TypeFor[tensor.Weights]():
			kinds := []reflect.Type{reflect.TypeOf(pool[0]), reflect.TypeFor[*tensor.Quantized]()}
			return draw(rapid.SampledFrom(kinds).Draw(t, "weights"))
		case reflect.TypeFor[[2]int]():
			return reflect.ValueOf([2]int{int(draw(of.Elem()).Int()), int(draw(of.Elem()).Int())})
		case reflect.TypeFor[tensor.Conv2DOptions](), reflect.TypeFor[tensor.MaxPoolOptions](), reflect.TypeFor[tensor.AvgPoolOptions](),
			reflect.TypeFor[tensor.AttentionOptions](), reflect.TypeFor[tensor.RotaryOptions]():
			options := reflect.New(of).Elem()
			field := options.Field(rapid.IntRange(0, of.NumField()-1).Draw(t, "option"))
			field.Set(draw(field.Type()))
			return options
		}
		return reflect.Zero(of)
	}
	var name string
	err := tensor.Do(stream, func(s *tensor.Scope) {
		x := draw(reflect.TypeOf(pool[0]))
		receiver := reflect.ValueOf(s)
		switch rapid.IntRange(0, 5).Draw(t, "receiver") {
		case 3:
			receiver = reflect.ValueOf(s.Into(x.Interface().(*tensor.Tensor)))
		case 4:
			receiver = x
		case 5:
			receiver = reflect.Zero(reflect.TypeFor[tensor.Ops]())
		}
		index := int(rapid.Uint32().Draw(t, "method")) * 7919 % receiver.NumMethod()
		method := receiver.Method(index)
		if name = receiver.Type().Method(index).Name; name == "Free" {
			return
		}
		var args []reflect.Value
		for in := range method.Type().Ins() {
			if in.Kind() != reflect.Slice || len(args) < method.Type().NumIn()-1 || !method.Type().IsVariadic() {
				args = append(args, draw(in))
				continue
			}
			for range rapid.IntRange(0, 2).Draw(t, "variadic") {
				args = append(args, draw(in.Elem()))
			}
		}
		method.Call(args)
	})
	if err != nil && !slices.ContainsFunc([]error{accel.ErrInvalid, accel.ErrFreed, accel.ErrOutOfMemory}, func(kind error) bool { return errors.Is(err, kind) }) {
		t.Fatalf("%s: %v", name, err)
	}
	// Indices, divisors and weights are data, and may be bad.
	mayFault := []string{"Div", "Gather", "IndexSelect", "Embedding", "Lookup", "ScatterAdd", "IndexCopy", "Multinomial", "WriteCache"}
	if err := stream.Synchronize(ctx); err != nil && !slices.Contains(mayFault, name) && !strings.HasPrefix(name, "CrossEntropy") {
		t.Fatalf("%s: %v", name, err)
	}
}
