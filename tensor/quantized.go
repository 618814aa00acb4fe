package tensor

import (
	"fmt"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/internal/ops/quant"
)

// Quantization is a way to store weights in a few bits each. A row is cut into blocks, which hold small integers and
// the scales that turn them into numbers. The layouts are ggml's, as in GGUF files.
type Quantization uint8

// The quantizations, with the bits that each takes for a weight.
//
//nolint:revive // these are the names that ggml gives them
const (
	Q8_0 Quantization = iota + 1 // 8.5, in blocks of 32
	Q4_0                         // 4.5, in blocks of 32
	Q5_0                         // 5.5, in blocks of 32
	Q4_K                         // 4.5, in blocks of 256
	Q5_K                         // 5.5, in blocks of 256
	Q6_K                         // 6.5625, in blocks of 256
)

var quantizationNames = [...]string{Q8_0: "Q8_0", Q4_0: "Q4_0", Q5_0: "Q5_0", Q4_K: "Q4_K", Q5_K: "Q5_K", Q6_K: "Q6_K"}

func (q Quantization) valid() bool { return q > 0 && int(q) < len(quantizationNames) }

// String returns ggml's name for it.
func (q Quantization) String() string {
	if !q.valid() {
		return fmt.Sprintf("Quantization(%d)", uint8(q))
	}
	return quantizationNames[q]
}

// Block returns the weights in a block and the bytes that it takes, or zeros if q is none of the constants.
func (q Quantization) Block() (weights, bytes int) {
	if !q.valid() {
		return 0, 0
	}
	return quant.Format(q).BlockLen(), quant.Format(q).BlockSize()
}

func (q Quantization) check() error {
	if !q.valid() {
		return invalid("%s is not a quantization", q)
	}
	return nil
}

// Quantized is an array of weights in a [Quantization], which [Ops.Linear] and [Ops.Lookup] take. Its bytes are a
// tensor, which is how it is kept, copied and saved. Any goroutine may use it.
type Quantized struct {
	format Quantization
	bytes  *Tensor
}

// AsQuantized sees a tensor of U8 as weights, without copying it. Its last dimension must be whole blocks.
func AsQuantized(bytes *Tensor, format Quantization) (*Quantized, error) {
	err := bytes.checkStored()
	if err == nil {
		err = format.check()
	}
	_, size := format.Block()
	if err == nil && (bytes.dtype != dtype.U8 || len(bytes.shape) == 0 || bytes.Dim(-1)%size != 0) {
		err = invalid("the rows of %s are u8 in blocks of %d, which those of %s are not", format, size, bytes.describe())
	}
	if err != nil {
		return nil, failure("AsQuantized", bytes.Device(), err)
	}
	return &Quantized{format, bytes}, nil
}

// Quantization returns how the weights are stored.
func (q *Quantized) Quantization() Quantization {
	if q == nil {
		return 0
	}
	return q.format
}

// Bytes returns the tensor that holds the blocks. Its last dimension is the bytes of a row.
func (q *Quantized) Bytes() *Tensor {
	if q == nil {
		return nil
	}
	return q.bytes
}

// Shape returns the dimensions, in weights.
func (q *Quantized) Shape() []int {
	shape := q.Bytes().Shape()
	if len(shape) > 0 {
		shape[len(shape)-1] = q.cols()
	}
	return shape
}

func (q *Quantized) cols() int {
	weights, size := q.format.Block()
	return q.bytes.Dim(-1) / size * weights
}

// Free frees the bytes, as [Tensor.Free] does.
func (q *Quantized) Free() { q.Bytes().Free() }

// String describes q without reading it, as in "Q4_0[8 64] on cpu:0".
func (q *Quantized) String() string {
	if q.Bytes().Err() != nil {
		return "invalid weights"
	}
	return fmt.Sprintf("%s on %s", q.describe(), q.bytes.Device())
}

func (q *Quantized) describe() string { return q.format.String() + layout.Format(q.Shape()) }

// blocksOf returns q as a matrix, which it copies if the rows are not contiguous.
func (t *Scope) blocksOf(q *Quantized) ops.Blocks {
	rows := layout.Product(q.bytes.shape[:len(q.bytes.shape)-1])
	return ops.Blocks{Array: t.Contiguous(q.bytes).array(), Format: quant.Format(q.format), Rows: rows, Cols: q.cols()}
}

// Quantize rounds floats to a quantization, on the device. Their last dimension must be whole blocks. The scope owns
// the result's [Quantized.Bytes], so keep that to keep the weights.
//
// A scale is a 16-bit float, so a block with a weight above about 500,000 may come out infinite. A NaN spreads to its block.
func (t *Scope) Quantize(x *Tensor, format Quantization) *Quantized {
	bytes := t.runStored("Quantize", func(t *Scope) *Tensor {
		t.requireFloats(x.dtype)
		weights, size := format.Block()
		if t.check(format.check()) && (len(x.shape) == 0 || x.Dim(-1)%weights != 0) {
			t.failf("%s has blocks of %d weights, and the rows of %s are not whole blocks", format, weights, x.describe())
		}
		if t.err != nil {
			return nil
		}
		shape := x.Shape()
		shape[len(shape)-1] = x.Dim(-1) / weights * size
		source := t.Contiguous(t.as(x, dtype.F32))
		return t.produce(dtype.U8, shape, contiguous, func(out *Tensor) error {
			return t.planner().Quantize(ops.Quantize{Out: t.blocksOf(&Quantized{format, out}), X: source.array()})
		})
	}, x)
	return &Quantized{format, bytes}
}

// Dequantize returns the weights as F32.
func (o Ops) Dequantize(q *Quantized) *Tensor {
	return o.runStored("Dequantize", func(*Scope) *Tensor {
		return o.dequantize(q, nil, q.Shape())
	}, q.Bytes())
}

// dequantize takes the rows that index names, or all if it is nil.
func (o Ops) dequantize(q *Quantized, index *Tensor, shape []int) *Tensor {
	weights := o.scope.blocksOf(q)
	return o.produce(dtype.F32, shape, anyLayout, func(out *Tensor) error {
		return o.scope.planner().Dequantize(ops.Dequantize{Out: out.array(), Weights: weights, Index: index.array()})
	})
}
