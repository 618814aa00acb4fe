package main

import (
	"fmt"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

// bert is a BERT encoder in F32.
type bert struct {
	config
	words, positions *tensor.Tensor
	norm             affine
	layers           []layer
}

type layer struct {
	qkv, mix, attentionNorm affine
	up, down, outputNorm    affine
}

// affine is the parameters of a linear layer or a norm.
type affine struct{ weight, bias *tensor.Tensor }

// loadBERT returns a model whose weights belong to t.
func loadBERT(t *tensor.Scope, c config, f *safetensors.File) *bert {
	load := func(name string) *tensor.Tensor {
		info, ok := f.Info(name)
		if !ok {
			t.Fail(fmt.Errorf("the model has no weight %q", name))
		}
		x := t.Empty(dtype.F32, info.Shape...)
		t.Fail(f.ReadInto(t.Stream(), name, x))
		return x
	}
	pair := func(name string) affine { return affine{load(name + ".weight"), load(name + ".bias")} }

	m := &bert{config: c, words: load("embeddings.word_embeddings.weight"), norm: pair("embeddings.LayerNorm")}
	firstSegment := load("embeddings.token_type_embeddings.weight").Select(0, 0) // every token is in it
	m.positions = t.Add(load("embeddings.position_embeddings.weight"), firstSegment)
	for i := 0; i < c.Layers && t.Err() == nil; i++ {
		at := fmt.Sprint("encoder.layer.", i, ".")
		q, k, v := pair(at+"attention.self.query"), pair(at+"attention.self.key"), pair(at+"attention.self.value")
		m.layers = append(m.layers, layer{
			qkv:           affine{t.Concat(0, q.weight, k.weight, v.weight), t.Concat(0, q.bias, k.bias, v.bias)},
			mix:           pair(at + "attention.output.dense"),
			attentionNorm: pair(at + "attention.output.LayerNorm"),
			up:            pair(at + "intermediate.dense"),
			down:          pair(at + "output.dense"),
			outputNorm:    pair(at + "output.LayerNorm"),
		})
		for _, joined := range []affine{q, k, v} {
			t.Free(joined.weight)
		}
	}
	return m
}

// forward takes tokens [sentences, longest] and the sentences' lengths, and returns a vector of length 1 for each sentence.
func (m *bert) forward(t *tensor.Scope, tokens, lengths *tensor.Tensor) *tensor.Tensor {
	inUse := t.Less(t.Arange(lengths.DType(), 0, 1, tokens.Dim(1)), lengths.Reshape(-1, 1, 1)) // false for padding
	x := t.Add(t.Lookup(m.words, tokens), m.positions.Slice(0, 0, tokens.Dim(1)))
	t.Into(x).LayerNorm(x, m.norm.weight, m.norm.bias, m.Epsilon)
	for _, l := range m.layers {
		t.Do(func(t *tensor.Scope) { // the next layer reuses this one's memory
			attended := t.Add(l.mix.apply(t, m.attend(t, l.qkv.apply(t, x), inUse)), x)
			t.Into(x).LayerNorm(attended, l.attentionNorm.weight, l.attentionNorm.bias, m.Epsilon)
			output := t.Add(l.down.apply(t, t.GELU(l.up.apply(t, x))), x)
			t.Into(x).LayerNorm(output, l.outputNorm.weight, l.outputNorm.bias, m.Epsilon)
		})
	}
	pooled := m.pool(t, x, inUse)
	return t.Div(pooled, t.Norm(pooled, 1).Unsqueeze(1))
}

func (a affine) apply(t *tensor.Scope, x *tensor.Tensor) *tensor.Tensor {
	return t.Linear(x, a.weight, a.bias)
}

// attend gives attention views in which the heads come before the tokens, so nothing is copied.
func (m *bert) attend(t *tensor.Scope, qkv, inUse *tensor.Tensor) *tensor.Tensor {
	sentences, longest := qkv.Dim(0), qkv.Dim(1)
	parts := qkv.Reshape(sentences, longest, 3, m.Heads, -1).Permute(2, 0, 3, 1, 4)
	mixed := t.Empty(dtype.F32, sentences, longest, m.Width)
	byHead := mixed.Reshape(sentences, longest, m.Heads, -1).Transpose(1, 2)
	t.Into(byHead).Attention(parts.Select(0, 0), parts.Select(0, 1), parts.Select(0, 2), tensor.AttentionOptions{Mask: inUse.Unsqueeze(1)})
	return mixed
}

// pool returns each sentence's first token, or the sum of its tokens, which points where their mean does.
func (m *bert) pool(t *tensor.Scope, x, inUse *tensor.Tensor) *tensor.Tensor {
	if m.poolsFirst {
		return x.Select(1, 0)
	}
	return t.MatMul(t.Cast(inUse, dtype.F32), x).Select(1, 0)
}
