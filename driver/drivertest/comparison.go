package drivertest

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops/accuracy"
	"github.com/accel/accel/tensor"
)

// comparison is a scope that works in one element type. A case draws operands from it, writes the operation's
// formula as plain loops over estimates, and gives that with the device's result to within or exactly.
type comparison struct {
	*tensor.Scope
	trial   *trial
	element dtype.DType
	source  *rand.Rand
}

// forTypes returns a case that runs check for each of the device's types that is wanted.
func forTypes(wanted func(dtype.DType) bool, check func(*comparison)) func(*trial) {
	return func(t *trial) {
		for _, element := range dtype.All() {
			if wanted(element) && t.dev.Supports(element) {
				t.do(func(s *tensor.Scope) { check(&comparison{s, t, element, rand.New(rand.NewPCG(4, 5))}) })
			}
		}
	}
}

func forFloats(check func(*comparison)) func(*trial) { return forTypes(dtype.DType.IsFloat, check) }

func forHalves(check func(*comparison)) func(*trial) { return forTypes(dtype.DType.IsHalf, check) }

func forNumbers(check func(*comparison)) func(*trial) {
	return forTypes(func(element dtype.DType) bool { return element.IsFloat() || element.IsInteger() }, check)
}

func forAllTypes(check func(*comparison)) func(*trial) { return forTypes(dtype.DType.Valid, check) }

// as returns a comparison that draws operands of another type.
func (c *comparison) as(element dtype.DType) *comparison {
	return &comparison{c.Scope, c.trial, element, c.source}
}

// operand is a tensor with the host's copy of its memory.
type operand struct {
	*tensor.Tensor
	memory  []float64
	strides []int
}

// view returns a view of the operand that begins at the same element. Making one compiles nothing.
func (o operand) view(x *tensor.Tensor) operand { return operand{x, o.memory, x.Strides()} }

func (o operand) at(index ...int) float64 {
	offset := 0
	for axis, i := range index {
		offset += i * o.strides[axis]
	}
	return o.memory[offset]
}

// term is at, as an estimate.
func (o operand) term(index ...int) estimate { return exact(o.at(index...)) }

// positions yields each index of a shape in row-major order. It reuses the slice.
func positions(shape ...int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		index := make([]int, len(shape))
		for position := range layout.Product(shape) {
			for axis, size := range slices.Backward(shape) {
				index[axis] = position % size
				position /= size
			}
			if !yield(index) {
				return
			}
		}
	}
}

// generate returns a tensor of any type whose elements come from next.
func (c *comparison) generate(element dtype.DType, next func() float64, shape ...int) operand {
	values := make([]float64, layout.Product(shape))
	for i := range values {
		values[i] = next()
	}
	data := encode(element, values)
	x := c.Empty(element, shape...)
	c.trial.ok(tensor.WriteBytes(c.Stream(), x, data))
	return operand{x, decode[float64](element, data), x.Strides()}
}

// random returns a tensor of normal values, or of whole ones if the type has no others.
func (c *comparison) random(shape ...int) operand {
	if !c.element.IsFloat() {
		return c.whole(shape...)
	}
	return c.generate(c.element, c.source.NormFloat64, shape...)
}

// whole returns a tensor of small whole numbers. Many are equal, and their sums are exact in any order.
func (c *comparison) whole(shape ...int) operand {
	return c.generate(c.element, func() float64 { return float64(c.source.IntN(9) - 3) }, shape...)
}

// indices returns a tensor of I64 below size.
func (c *comparison) indices(size int, shape ...int) operand {
	return c.generate(dtype.I64, func() float64 { return float64(c.source.IntN(size)) }, shape...)
}

// stored returns values as a cast to the comparison's type leaves them.
func (c *comparison) stored(values []float64) []float64 {
	return decode[float64](c.element, encode(c.element, values))
}

func (c *comparison) read(x *tensor.Tensor) []float64 {
	return decode[float64](x.DType(), must(tensor.ReadBytes(c.trial.ctx, c.Stream(), x)))
}

// exactly requires the wanted values, rounded once to the type of got, or wrapped if that is an integer.
func (c *comparison) exactly(op string, got *tensor.Tensor, want []float64) {
	c.trial.ok(got.Err())
	data := encode(got.DType(), want)
	if got.DType().IsInteger() {
		data = encode(got.DType(), mapped(want, func(x float64) int64 { return int64(x) }))
	}
	c.within(op, got, mapped(decode[float64](got.DType(), data), exact))
}

// within requires each element to be within its estimate's bound.
func (c *comparison) within(op string, got *tensor.Tensor, want []estimate) {
	values := c.read(got)
	equal(c.trial, op+": length", len(values), len(want))
	for i, w := range want {
		if values[i] == w.value || math.IsNaN(values[i]) && math.IsNaN(w.value) {
			continue
		}
		allowed := c.allowance(got.DType(), w)
		if isClose := math.Abs(values[i]-w.value) <= allowed; !isClose || math.IsInf(w.value, 0) {
			c.trial.failf("%s giving %s: element %d is %v, want %v within %.2g", op, got, i, values[i], w.value, allowed)
		}
	}
}

// allowance adds to an estimate's bound the rounding to the type in which the result is stored.
func (c *comparison) allowance(stored dtype.DType, want estimate) float64 {
	if want.slack == 0 {
		return 0
	}
	computed := want.slack * accuracy.ULP(c.element.Wide(), 1)
	return computed + accuracy.ULP(stored, math.Abs(want.value)+computed)/2
}
