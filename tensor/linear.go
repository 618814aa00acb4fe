package tensor

import (
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops"
)

// Weights is a *[Tensor] or a *[Quantized], so that a model is written once for both.
type Weights interface {
	Shape() []int
	Free()

	// stored returns the tensor that holds them, and the weights themselves if they are quantised.
	stored() (*Tensor, *Quantized)
}

func (x *Tensor) stored() (*Tensor, *Quantized)    { return x, nil }
func (q *Quantized) stored() (*Tensor, *Quantized) { return q.Bytes(), q }

func storageOf(w Weights) (*Tensor, *Quantized) {
	if w == nil {
		return nil, nil
	}
	return w.stored()
}

// Linear returns x*w^T + bias, as PyTorch's linear does:
//
//	x       [..., inputs]
//	w       [outputs, inputs]
//	bias    [outputs], or nil for none
//	result  [..., outputs]
//
// With a tensor for w it takes the types that [Ops.MatMul] does. With quantised weights x is any float, and the result
// is F32. A backend may then round x to 8 bits first, as ggml does, so each term may be off by 1/254 of the largest
// of its 32 neighbours in x, times its weight. The bias is a float of any type.
func (o Ops) Linear(x *Tensor, w Weights, bias *Tensor) *Tensor {
	storage, quantized := storageOf(w)
	return o.runStored("Linear", func(t *Scope) *Tensor {
		outputs, inputs, describe := storage.Dim(0), storage.Dim(1), storage.describe
		if quantized != nil {
			inputs, describe = quantized.cols(), quantized.describe
		}
		if len(storage.shape) != 2 || len(x.shape) == 0 || x.Dim(-1) != inputs {
			return t.failf("x must be [... inputs] and the weights [outputs inputs], not %s and %s", x.describe(), describe())
		}
		if bias != nil && t.check(bias.checkStored()) && !slices.Equal(bias.shape, []int{outputs}) {
			return t.failf("the bias must have the shape [%d], which %s has not", outputs, bias.describe())
		}

		first := o
		if bias != nil {
			first = t.Ops
		}
		var product *Tensor
		if quantized != nil {
			product = first.quantizedProduct(x, quantized)
		} else {
			t.autocast(lowPrecision, &x, &storage)
			product = first.matMul(x, storage.T(), o.dst.DType())
		}
		if bias == nil || t.err != nil {
			return product
		}
		if bias.dtype.IsFloat() != product.dtype.IsFloat() {
			t.commonType(product, bias)
		}
		return o.Add(product, t.as(bias, product.dtype))
	}, x, storage)
}

func (o Ops) quantizedProduct(x *Tensor, q *Quantized) *Tensor {
	t := o.scope
	t.requireFloats(x.dtype)
	rows, weights := t.Contiguous(t.as(x, dtype.F32)), t.blocksOf(q)
	var room [MaxRank]int
	shape := append(append(room[:0], x.shape[:len(x.shape)-1]...), weights.Rows)
	return o.produce(dtype.F32, shape, contiguous, func(out *Tensor) error {
		if weights.Cols == 0 || out.Len() == 0 {
			return t.Copy(out, Scalar(0)).Err()
		}
		return t.planner().QuantizedProduct(ops.QuantizedProduct{Out: out.array(), X: rows.array(), Weights: weights, M: out.Len() / weights.Rows})
	})
}

// Lookup is [Ops.Embedding] for weights of either kind. Rows that are quantised come out as F32.
func (o Ops) Lookup(table Weights, index *Tensor) *Tensor {
	storage, quantized := storageOf(table)
	return o.runStored("Lookup", func(t *Scope) *Tensor {
		switch {
		case quantized == nil:
			return o.Embedding(storage, index)
		case len(storage.shape) != 2:
			return t.failf("the table %s is not a matrix", quantized.describe())
		}
		return o.dequantize(quantized, t.Contiguous(t.indices(index)), append(index.Shape(), quantized.cols()))
	}, storage, index)
}
