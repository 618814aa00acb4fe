package drivertest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/accuracy"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

var elementwiseCases = []testCase{
	// Each instance of each built-in kernel of single elements, against the bounds that its own formula has.
	{"kernel/built-in", func(t *trial) {
		flushes := t.flushesSubnormals()
		for _, k := range slices.Concat(kernels.AllKernels...) {
			if isPlain(k) && t.supportsAll(k.Params()) {
				checkElements(t, k, flushes)
			}
		}
	}},

	{"kernel/subnormals", func(t *trial) {
		if !t.flushesSubnormals() {
			return
		}
		t.require(t.dev.Accelerator().Dialect() == kernel.OpenCLC, "a subnormal f32 product is flushed to zero")
		t.skip("it flushes subnormal f32 numbers to zero, as OpenCL allows")
	}},
}

// isPlain reports whether k takes only single elements, and any values of them.
func isPlain(k *kernel.Kernel) bool {
	isSlice := func(p kernel.Param) bool { return p.Role == kernel.Slice }
	return k.GroupSize() == 0 && k != kernels.PermutationKernel && !slices.ContainsFunc(k.Params(), isSlice)
}

func (t *trial) supportsAll(params []kernel.Param) bool {
	return !slices.ContainsFunc(params, func(p kernel.Param) bool { return !t.dev.Supports(p.DType) })
}

// flushesSubnormals believes an OpenCL driver that says it may, since it may flush in some operations and not in others.
func (t *trial) flushesSubnormals() (flushes bool) {
	if t.dev.Properties().Extra["has_fp32_subnormals"] == "false" {
		return true
	}
	t.do(func(s *tensor.Scope) {
		x := tensor.Upload(s, []float32{0x1p-70})
		flushes = must(tensor.Item[float32](t.ctx, t.s, s.Mul(x, x))) == 0
	})
	return flushes
}

// checkElements launches k once, on the samples that have an answer.
func checkElements(t *trial, k *kernel.Kernel, flushes bool) {
	evaluator := must(accuracy.NewEvaluator(k))
	evaluator.FlushesSubnormals = flushes
	params := k.Params()
	samples := sampleArguments(params)
	var before, after [][]accuracy.Value // by element, and then by parameter
	for _, sample := range samples {
		if allowed, answered := evaluator.Element(len(before), sample); answered {
			before = append(before, sample)
			after = append(after, allowed)
		}
	}
	t.require(len(before) > len(samples)/10, "%s has an answer for only %d of %d samples", k, len(before), len(samples))

	args := make([]accel.Arg, len(params))
	buffers := make([]*accel.Buffer, len(params))
	for i, p := range params {
		if p.Role == kernel.Uniform {
			args[i] = uniformArg(p.DType, before[0][i])
			continue
		}
		column := make([]accuracy.Value, len(before))
		for element := range before {
			column[element] = before[element][i]
		}
		buffers[i] = upload(t, t.s, encodeValues(p.DType, column))
		defer buffers[i].Free()
		args[i] = accel.Array(buffers[i], p.DType)
	}
	t.ok(t.s.Launch(k, []int{len(before)}, args...))

	for i, p := range params {
		if p.Role == kernel.Uniform {
			continue
		}
		for element, got := range decodeValues(p.DType, download[byte](t, t.s, buffers[i])) {
			want := after[element][i]
			if !want.Allows(got) {
				t.failf("%s of %s: %s is %s, want %s", k, describeInputs(params, before[element]), p.Name, describe(p.DType, got), want)
			}
		}
	}
}

func uniformArg(element dtype.DType, v accuracy.Value) accel.Arg {
	switch {
	case element.IsFloat():
		return accel.Value(v.Float64())
	case element == dtype.Bool:
		return accel.Value(v.Int64() != 0)
	}
	return accel.Value(v.Int64())
}

func describe(element dtype.DType, v accuracy.Value) string {
	if element.IsFloat() {
		return fmt.Sprint(v.Float64())
	}
	return fmt.Sprint(v.Int64())
}

func describeInputs(params []kernel.Param, args []accuracy.Value) string {
	var parts []string
	for i, p := range params {
		if p.Read || p.Role == kernel.Uniform {
			parts = append(parts, p.Name+"="+describe(p.DType, args[i]))
		}
	}
	return strings.Join(parts, ", ")
}
