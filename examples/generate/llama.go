package main

import (
	"fmt"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// llama is a decoder of the Llama family. Its weights stay as they are stored, and its sums are F32.
type llama struct {
	config
	embedding, output tensor.Weights
	norm, frequencies *tensor.Tensor
	layers            []layer

	cacheType dtype.DType // of the keys and values
	inputType dtype.DType // of what the weights multiply
}

type layer struct {
	attentionNorm, mlpNorm *tensor.Tensor
	q, k, v, mix           linear
	gate, up, down         linear
}

// linear is a layer's weights, and its bias or nil.
type linear struct {
	weights tensor.Weights
	bias    *tensor.Tensor
}

// A cache has one layer's keys and values, as [sequences, heads, capacity, depth].
type cache struct{ keys, values *tensor.Tensor }

// loadLlama returns a model whose tensors last as long as t does. Unless it is exact, it keeps its cache in F16, and rounds
// the inputs of 16-bit weights to their type, which is faster.
func loadLlama(t *tensor.Scope, c *checkpoint, exact bool) *llama {
	vector := func(name string) *tensor.Tensor { return c.floats(t, name) }
	dense := func(name string) (l linear) {
		l.weights = c.weights(t, name+".weight")
		if c.has(name + ".bias") {
			l.bias = vector(name + ".bias")
		}
		return l
	}
	m := &llama{config: c.config, cacheType: dtype.F32, inputType: dtype.F32}
	m.embedding, m.norm = c.weights(t, "token_embd.weight"), vector("output_norm.weight")
	m.output = m.embedding
	if !c.Tied {
		m.output = c.weights(t, "output.weight")
	}
	m.frequencies = tensor.Upload(t, c.frequencies(), c.Depth/2)
	if c.has("rope_freqs.weight") {
		m.frequencies = t.Div(m.frequencies, vector("rope_freqs.weight"))
	}
	for i := 0; i < c.Layers && t.Err() == nil; i++ {
		at := fmt.Sprint("blk.", i, ".")
		m.layers = append(m.layers, layer{
			attentionNorm: vector(at + "attn_norm.weight"), mlpNorm: vector(at + "ffn_norm.weight"),
			q: dense(at + "attn_q"), k: dense(at + "attn_k"), v: dense(at + "attn_v"), mix: dense(at + "attn_output"),
			gate: dense(at + "ffn_gate"), up: dense(at + "ffn_up"), down: dense(at + "ffn_down"),
		})
	}
	if !exact && t.Err() == nil {
		m.cacheType = dtype.F16
		if w, ok := m.layers[0].q.weights.(*tensor.Tensor); ok && w.DType() == dtype.BF16 {
			m.inputType = dtype.BF16
		}
	}
	return m
}

func (m *llama) newCaches(t *tensor.Scope, sequences, capacity int) (caches []cache) {
	for range m.layers {
		shape := []int{sequences, m.SharedHeads, capacity, m.Depth}
		caches = append(caches, cache{t.Empty(m.cacheType, shape...), t.Empty(m.cacheType, shape...)})
	}
	return caches
}

// forward takes the next tokens of some sequences and their positions, both [sequences, tokens]. It adds them to the
// caches, and returns their states, [sequences, tokens, width].
func (m *llama) forward(t *tensor.Scope, tokens, positions *tensor.Tensor, caches []cache) *tensor.Tensor {
	lengths := t.Add(positions.Select(1, tokens.Dim(1)-1), tensor.Scalar(1))
	x := t.Cast(t.Lookup(m.embedding, tokens), dtype.F32)
	for i, l := range m.layers {
		t.Do(func(t *tensor.Scope) { // the next layer reuses this one's memory
			h := m.input(t, t.RMSNorm(x, l.attentionNorm, m.Epsilon))
			attended := m.attend(t, l.q.apply(t, h), l.k.apply(t, h), l.v.apply(t, h), positions, lengths, caches[i])
			t.Into(x).Add(x, l.mix.apply(t, m.input(t, attended)))

			h = m.input(t, t.RMSNorm(x, l.mlpNorm, m.Epsilon))
			gate, up := l.gate.apply(t, h), l.up.apply(t, h)
			t.Into(up).Mul(t.Into(gate).SiLU(gate), up)
			t.Into(x).Add(x, l.down.apply(t, m.input(t, up)))
		})
	}
	return x
}

// attend gives the cache and attention views in which the heads come before the tokens, so nothing is copied.
func (m *llama) attend(t *tensor.Scope, q, k, v, positions, lengths *tensor.Tensor, c cache) *tensor.Tensor {
	byHead := func(x *tensor.Tensor) *tensor.Tensor { return x.Reshape(x.Dim(0), x.Dim(1), -1, m.Depth) }
	rotate := func(x *tensor.Tensor) *tensor.Tensor {
		return t.Rotary(byHead(x), positions.Unsqueeze(2), m.frequencies, tensor.RotaryOptions{Interleaved: m.interleaved})
	}
	queries, keys := rotate(q), rotate(k)
	t.WriteCache(c.keys, keys.Transpose(1, 2), positions)
	t.WriteCache(c.values, byHead(v).Transpose(1, 2), positions)
	options := tensor.AttentionOptions{Causal: true, Lengths: lengths}
	t.Into(byHead(q).Transpose(1, 2)).Attention(queries.Transpose(1, 2), c.keys, c.values, options)
	return q
}

// logits scores each token of the vocabulary as the one to follow some states.
func (m *llama) logits(t *tensor.Scope, states *tensor.Tensor) *tensor.Tensor {
	return linear{weights: m.output}.apply(t, t.RMSNorm(states, m.norm, m.Epsilon))
}

func (m *llama) input(t *tensor.Scope, x *tensor.Tensor) *tensor.Tensor {
	if m.inputType == x.DType() {
		return x
	}
	return t.Cast(x, m.inputType)
}

func (l linear) apply(t *tensor.Scope, x *tensor.Tensor) *tensor.Tensor {
	if t.Err() != nil {
		return x
	}
	return t.Into(t.Empty(dtype.F32, x.Dim(0), x.Dim(1), l.weights.Shape()[0])).Linear(x, l.weights, l.bias)
}
