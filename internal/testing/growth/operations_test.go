package growth

import (
	"context"

	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// inputs makes the operands of an operation the first time that it runs, and gives the same ones the second time.
type inputs struct {
	scope *tensor.Scope
	made  []*tensor.Tensor
	next  int
}

func (in *inputs) once(create func(t *tensor.Scope) *tensor.Tensor) *tensor.Tensor {
	if in.next == len(in.made) {
		in.made = append(in.made, create(in.scope))
	}
	in.next++
	return in.made[in.next-1]
}

func (in *inputs) random(element dtype.DType, shape ...int) *tensor.Tensor {
	return in.once(func(t *tensor.Scope) *tensor.Tensor { return t.Uniform(t.Empty(element, shape...), 0, 1) })
}

func (in *inputs) f32(shape ...int) *tensor.Tensor { return in.random(dtype.F32, shape...) }
func (in *inputs) f16(shape ...int) *tensor.Tensor { return in.random(dtype.F16, shape...) }

func (in *inputs) indices(below int, shape ...int) *tensor.Tensor {
	return in.once(func(t *tensor.Scope) *tensor.Tensor {
		return t.Integers(t.Empty(dtype.I64, shape...), 0, int64(below))
	})
}

func (in *inputs) mask(shape ...int) *tensor.Tensor {
	return in.once(func(t *tensor.Scope) *tensor.Tensor { return t.Full(dtype.Bool, 1, shape...) })
}

func (in *inputs) ascending(n int) *tensor.Tensor {
	return in.once(func(t *tensor.Scope) *tensor.Tensor { return t.Arange(dtype.F32, 0, 1, n) })
}

// operation returns a case that runs f twice. The first time makes its inputs and compiles its kernels.
func operation(name string, n int, want factors, f func(t *tensor.Scope, in *inputs, n int)) growthCase {
	return growthCase{name, n, want, func(r *trial, n int) {
		OK(r, tensor.Do(r.s, func(t *tensor.Scope) {
			in := &inputs{scope: t}
			t.Do(func(t *tensor.Scope) { f(t, in, n) })
			r.start()
			in.next = 0
			f(t, in, n)
			r.stop()
		}))
	}}
}

type (
	scope     = tensor.Scope
	attending = tensor.AttentionOptions
)

var operationCases = []growthCase{
	operation("elementwise/elements", 400000, linear, func(t *scope, in *inputs, n int) { t.Exp(in.f32(n)) }),
	operation("elementwise/short_rows", 100000, linear, func(t *scope, in *inputs, n int) { t.Add(in.f32(n, 3), in.f32(3)) }),
	operation("elementwise/transposed/rows", 500, linear, func(t *scope, in *inputs, n int) { t.Add(in.f32(n, 512), in.f32(512, n).T()) }),
	operation("elementwise/one_column/columns", 200, constant, func(t *scope, in *inputs, n int) { t.Exp(in.f16(2000, n).Select(1, 0)) }),
	operation("copy/read_one_column/columns", 200, constant, func(t *scope, in *inputs, n int) {
		Must(tensor.Read[float32](context.Background(), t.Stream(), in.f32(2000, n).Select(1, 0)))
	}),
	operation("copy/write_one_column/columns", 200, constant, func(t *scope, in *inputs, n int) {
		t.Fail(tensor.Write(t.Stream(), in.f32(2000, n).Select(1, 0), make([]float32, 2000)))
	}),
	operation("random/normal/elements", 200000, streaming, func(t *scope, in *inputs, n int) { t.Normal(in.f32(n), 0, 1) }),
	operation("random/permutation/elements", 20000, linear, func(t *scope, _ *inputs, n int) { t.Permutation(n) }),
	operation("concat/parts", 1000, linear, func(t *scope, in *inputs, n int) {
		t.Concat(0, many(n, func(int) *tensor.Tensor { return in.f32(2, 8) })...)
	}),
	operation("concat/columns", 1000, linear, func(t *scope, in *inputs, n int) {
		t.Concat(1, many(n, func(int) *tensor.Tensor { return in.f32(16, 1) })...)
	}),
	operation("pad/reflected/width", 20000, linear, func(t *scope, in *inputs, n int) {
		t.Pad(in.f32(4, n), 1, tensor.Padding{Before: n - 1, After: n - 1, Mode: tensor.PadReflect})
	}),
	operation("pad/replicated/padding", 50000, linear, func(t *scope, in *inputs, n int) {
		t.Pad(in.f32(4, 2), 1, tensor.Padding{Before: n, Mode: tensor.PadReplicate})
	}),

	operation("sum/elements", 500000, streaming, func(t *scope, in *inputs, n int) { t.Sum(in.f32(n)) }),
	operation("sum/short_rows", 100000, linear, func(t *scope, in *inputs, n int) { t.Sum(in.f32(n, 3), 1) }),
	operation("sum/down_columns/rows", 5000, streaming, func(t *scope, in *inputs, n int) { t.Sum(in.f32(n, 64), 0) }),
	operation("sum/outer_axes/rows", 2200, linear, func(t *scope, in *inputs, n int) { t.Sum(in.f32(n, 8, 128), 0, 2) }),
	// A sum of floats copies an operand that is not contiguous, which the next three show.
	operation("sum/expanded/rows", 2200, streaming, func(t *scope, in *inputs, n int) { t.Sum(in.f32(1, 1024).Expand(n, 1024)) }),
	operation("mean/expanded/columns", 2200, streaming, func(t *scope, in *inputs, n int) { t.Mean(in.f16(1024, 1).Expand(1024, n), 1) }),
	operation("norm/expanded/rows", 2200, streaming, func(t *scope, in *inputs, n int) { t.Norm(in.f32(1, 1024).Expand(n, 1024)) }),
	operation("max/expanded/rows", 2200, streaming, func(t *scope, in *inputs, n int) { t.Max(in.f32(1, 1024).Expand(n, 1024), 0) }),
	operation("argmax/elements", 500000, streaming, func(t *scope, in *inputs, n int) { t.ArgMax(in.ascending(n), 0) }),
	operation("argmax/expanded/rows", 2200, streaming, func(t *scope, in *inputs, n int) { t.ArgMax(in.f32(1, 1024).Expand(n, 1024), 0) }),

	operation("top-k/elements", 200000, streaming, func(t *scope, in *inputs, n int) { t.TopK(in.f32(n), 0, min(n, 50)) }),
	operation("top-k/ascending_elements", 50000, streaming, func(t *scope, in *inputs, n int) { t.TopK(in.ascending(n), 0, min(n, 50)) }),
	operation("top-k/k", 2000, linear, func(t *scope, in *inputs, n int) { t.TopK(in.f32(100000), 0, min(n, 100000)) }),
	operation("top-k/k_and_elements", 10000, linear, func(t *scope, in *inputs, n int) { t.TopK(in.f32(n), 0, n) }),
	operation("top-k/rows", 5000, linear, func(t *scope, in *inputs, n int) { t.TopK(in.f32(n, 8), 1, 2) }),
	operation("top-k/expanded/rows", 2200, streaming, func(t *scope, in *inputs, n int) { t.TopK(in.f32(1, 1024).Expand(n, 1024), 0, 1) }),

	operation("softmax/columns", 50000, linear, func(t *scope, in *inputs, n int) { t.Softmax(in.f32(4, n), 1) }),
	operation("softmax/down_columns/rows", 10000, linear, func(t *scope, in *inputs, n int) { t.Softmax(in.f32(n, 16), 0) }),
	operation("softmax/masked/rows", 1000, linear, func(t *scope, in *inputs, n int) { t.MaskedSoftmax(in.f32(n, 256), in.mask(n, 1), 1) }),
	operation("layer_norm/columns", 50000, linear, func(t *scope, in *inputs, n int) { t.LayerNorm(in.f32(4, n), in.f32(n), in.f32(n), 1e-5) }),
	operation("layer_norm/backward/columns", 50000, linear, func(t *scope, in *inputs, n int) {
		t.LayerNormBackward(in.f32(4, n), in.f32(4, n), in.f32(n), 1e-5)
	}),
	operation("layer_norm/weight_backward/columns", 20000, linear, func(t *scope, in *inputs, n int) {
		t.LayerNormWeightBackward(in.f32(4, n), in.f32(4, n), 1e-5)
	}),
	operation("rms_norm/rows", 20000, linear, func(t *scope, in *inputs, n int) { t.RMSNorm(in.f32(n, 8), in.f32(8), 1e-5) }),
	operation("cross_entropy/classes", 20000, streaming, func(t *scope, in *inputs, n int) { t.CrossEntropy(in.f32(8, n), in.indices(n, 8)) }),
	operation("cross_entropy/backward/classes", 20000, linear, func(t *scope, in *inputs, n int) {
		t.CrossEntropyBackward(in.f32(), in.f32(8, n), in.indices(n, 8))
	}),
	operation("mse/elements", 200000, linear, func(t *scope, in *inputs, n int) { t.MSE(in.f32(n), in.f32(n)) }),

	operation("gather/indices", 100000, linear, func(t *scope, in *inputs, n int) { t.Gather(in.f32(1000), 0, in.indices(1000, n)) }),
	operation("gather/few_of_strided/elements", 200000, constant, func(t *scope, in *inputs, n int) {
		t.Gather(in.f32(n, 2).Select(1, 0), 0, in.indices(n, 8))
	}),
	operation("index_select/indices", 5000, linear, func(t *scope, in *inputs, n int) { t.IndexSelect(in.f32(100, 64), 0, in.indices(100, n)) }),
	operation("index_select/few_of_expanded/rows", 200000, constant, func(t *scope, in *inputs, n int) {
		t.IndexSelect(in.f32(1, 4).Expand(n, 4), 0, in.indices(n, 8))
	}),
	operation("embedding/table_rows", 5000, constant, func(t *scope, in *inputs, n int) { t.Embedding(in.f16(n, 64), in.indices(n, 32)) }),
	operation("embedding/transposed/table_rows", 5000, constant, func(t *scope, in *inputs, n int) { t.Embedding(in.f16(64, n).T(), in.indices(n, 32)) }),
	operation("scatter_add/indices", 50000, linear, func(t *scope, in *inputs, n int) { t.ScatterAdd(in.f32(8), 0, in.indices(8, n), in.f32(n)) }),
	operation("scatter_add/indices_and_targets", 20000, linear, func(t *scope, in *inputs, n int) {
		t.ScatterAdd(in.f32(n), 0, in.indices(n, n), in.f32(n))
	}),
	operation("scatter_add/few_in_place/rows", 5000, constant, func(t *scope, in *inputs, n int) {
		table := in.f32(n, 64)
		t.Into(table).ScatterAdd(table, 0, in.indices(n, 8, 1).Expand(8, 64), in.f32(8, 64))
	}),

	operation("matmul/m", 1000, linear, func(t *scope, in *inputs, n int) { t.MatMul(in.f32(n, 128), in.f32(128, 128)) }),
	operation("matmul/n", 1000, linear, func(t *scope, in *inputs, n int) { t.MatMul(in.f32(128, 128), in.f32(128, n)) }),
	operation("matmul/k", 1000, streaming, func(t *scope, in *inputs, n int) { t.MatMul(in.f32(128, n), in.f32(n, 128)) }),
	operation("matmul/m_and_n", 100, factors{time: 100, memory: 100, heap: 10}, func(t *scope, in *inputs, n int) { t.MatMul(in.f32(n, 512), in.f32(512, n)) }),
	operation("matmul/dot_product/k", 300000, streaming, func(t *scope, in *inputs, n int) { t.MatMul(in.f16(1, n), in.f16(n, 1)) }),
	operation("matmul/batches", 5000, linear, func(t *scope, in *inputs, n int) { t.MatMul(in.f32(n, 4, 4), in.f32(n, 4, 4)) }),
	operation("matmul/weights_broadcast_over_a_batch/k", 1000, streaming, func(t *scope, in *inputs, n int) {
		t.MatMul(in.f32(16, 2, 1, n), in.f32(1, 2, n, 64))
	}),
	operation("conv2d/width", 200, linear, func(t *scope, in *inputs, n int) {
		t.Conv2D(in.f32(1, 8, 16, n), in.f32(16, 8, 3, 3), nil, tensor.Conv2DOptions{})
	}),
	operation("conv2d/dilation_and_padding", 20000, constant, func(t *scope, in *inputs, n int) {
		t.Conv2D(in.f32(1, 16, 32, 32), in.f32(16, 16, 3, 3), nil, tensor.Conv2DOptions{Dilation: [2]int{n, n}, Padding: [2]int{n, n}})
	}),
	operation("conv1d/length", 5000, linear, func(t *scope, in *inputs, n int) {
		t.Conv1D(in.f32(1, 16, n), in.f32(16, 16, 3), nil, tensor.ConvOptions{})
	}),
	operation("conv1d/taps", 100, streaming, func(t *scope, in *inputs, n int) {
		t.Conv1D(in.f32(1, 4, 2000+n), in.f32(4, 4, n), nil, tensor.ConvOptions{})
	}),
	operation("conv1d/groups", 100, linear, func(t *scope, in *inputs, n int) {
		t.Conv1D(in.f32(1, n, 500), in.f32(n, 1, 3), nil, tensor.ConvOptions{Groups: n})
	}),
	operation("conv1d/dilation_and_padding", 20000, constant, func(t *scope, in *inputs, n int) {
		t.Conv1D(in.f32(1, 16, 1000), in.f32(16, 16, 3), nil, tensor.ConvOptions{Dilation: n, Padding: n})
	}),

	operation("attention/queries", 500, linear, func(t *scope, in *inputs, n int) {
		t.Attention(in.f32(n, 64), in.f32(256, 64), in.f32(256, 64), attending{})
	}),
	operation("attention/one_query/keys", 3000, streaming, func(t *scope, in *inputs, n int) {
		t.Attention(in.f32(1, 64), in.f32(n, 64), in.f32(n, 64), attending{})
	}),
	operation("attention/causal/queries_and_keys", 400, allPairs, func(t *scope, in *inputs, n int) {
		t.Attention(in.f32(n, 64), in.f32(n, 64), in.f32(n, 64), attending{Causal: true})
	}),
	operation("attention/heads", 20, linear, func(t *scope, in *inputs, n int) {
		t.Attention(in.f32(n, 32, 64), in.f32(1, 64, 64), in.f32(1, 64, 64), attending{})
	}),
	operation("attention/head_size", 128, linear, func(t *scope, in *inputs, n int) {
		t.Attention(in.f32(256, n), in.f32(256, n), in.f32(256, n), attending{})
	}),
	operation("attention/mask_of_keys/queries_and_keys", 400, allPairs, func(t *scope, in *inputs, n int) {
		t.Attention(in.f32(n, 16), in.f32(n, 16), in.f32(n, 16), attending{Mask: in.mask(1, n)})
	}),
	operation("attention/mask_of_queries/keys", 2100, streaming, func(t *scope, in *inputs, n int) {
		t.Attention(in.f32(1024, 8), in.f32(n, 8), in.f32(n, 8), attending{Mask: in.f32(1024, 1)})
	}),
	operation("attention/cache_with_heads_inside/keys", 2200, streaming, func(t *scope, in *inputs, n int) {
		cache := in.f32(2, n, 4, 64).Transpose(1, 2)
		t.Attention(in.f32(2, 4, 1, 64), cache, cache, attending{})
	}),
	operation("attention/cache_shared_by_a_batch/keys", 1100, streaming, func(t *scope, in *inputs, n int) {
		cache := in.f32(1, 2, n, 64)
		t.Attention(in.f32(8, 2, 1, 64), cache, cache, attending{})
	}),
	operation("attention/start_of_a_cache/capacity", 2000, constant, func(t *scope, in *inputs, n int) {
		cache := in.f32(2, 2, 64+n, 64).Slice(2, 0, 64)
		t.Attention(in.f32(2, 2, 1, 64), cache, cache, attending{})
	}),
}
