package drivertest

import (
	"fmt"
	"math"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/quant"
	"github.com/accel/accel/tensor"
)

var quantizedCases = []testCase{
	{"tensor/quantized", forTypes(func(element dtype.DType) bool { return element == dtype.F32 }, func(c *comparison) {
		for format, allowed := range quantizationErrors {
			if format > 0 {
				checkQuantized(c, tensor.Quantization(format), allowed)
			}
		}
	})},
}

// quantizationErrors bound the root mean square error of normal weights. Each is about a tenth over what ggml's has.
var quantizationErrors = [...]float64{
	tensor.Q8_0: 0.006, tensor.Q4_0: 0.095, tensor.Q5_0: 0.047, tensor.Q4_K: 0.079, tensor.Q5_K: 0.04, tensor.Q6_K: 0.02,
}

func checkQuantized(c *comparison, format tensor.Quantization, allowed float64) {
	const outputs = 37
	block, _ := format.Block()
	inputs := max(2*block, 5*32)
	original := c.random(outputs, inputs)
	q := c.Quantize(original.Tensor, format)
	weights := c.decoded(q)
	var squares float64
	for i, w := range weights.memory {
		squares += (w - original.memory[i]) * (w - original.memory[i])
	}
	lost := math.Sqrt(squares / float64(len(weights.memory)))
	c.trial.require(lost <= allowed, "Quantize to %s has the error %.3g, want at most %.3g", format, lost, allowed)
	c.exactly(fmt.Sprint("Dequantize of ", format), c.Dequantize(q), weights.memory)

	index := c.indices(outputs, 5)
	var rows []float64
	for _, row := range index.memory {
		rows = append(rows, weights.memory[int(row)*inputs:][:inputs]...)
	}
	c.exactly(fmt.Sprint("Lookup in ", format), c.Lookup(q, index.Tensor), rows)

	for _, m := range []int{1, 5, 19} {
		x := c.eightBit(m, inputs)
		c.within(fmt.Sprint("Linear of ", format), c.Linear(x.Tensor, q, nil), linear(x, weights))
	}
}

// decoded returns the values that the bytes of q stand for, without a tensor.
func (c *comparison) decoded(q *tensor.Quantized) operand {
	bytes, shape := must(tensor.ReadBytes(c.trial.ctx, c.Stream(), q.Bytes())), q.Shape()
	values := make([]float64, shape[0]*shape[1])
	for i := range values {
		values[i] = float64(quant.Format(q.Quantization()).Weight(bytes, i))
	}
	return operand{memory: values, strides: []int{shape[1], 1}}
}

// eightBit returns rows that lose nothing if a backend rounds them to 8 bits: each 32 are levels times a power of two.
func (c *comparison) eightBit(rows, cols int) operand {
	position, exponent := -1, 0
	return c.generate(dtype.F32, func() float64 {
		position++
		if position%32 == 0 {
			exponent = c.source.IntN(4) - 8
			return math.Ldexp(127, exponent)
		}
		return math.Ldexp(float64(c.source.IntN(255)-127), exponent)
	}, rows, cols)
}

func linear(x, weights operand) (want []estimate) {
	inputs := x.Dim(1)
	for at := range positions(x.Dim(0), len(weights.memory)/inputs) {
		want = append(want, sum(inputs, func(i int) estimate { return x.term(at[0], i).times(rounded(weights.at(at[1], i))) }))
	}
	return want
}
