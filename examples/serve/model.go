package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

const epsilon = 1e-5

// model is a causal transformer. Requests only read its weights, so any number of streams use them at once.
type model struct {
	device                  *accel.Device
	heads                   int
	tokens, positions, norm *tensor.Tensor // the first also turns the last position into logits
	layers                  []layer
	weights                 []*tensor.Tensor // all of the above
}

type layer struct {
	attentionNorm, qkv, out *tensor.Tensor
	mlpNorm, up, down       *tensor.Tensor
}

// loadModel takes weights of any float type, and computes in F32. The caller should free it.
func loadModel(ctx context.Context, dev *accel.Device, f *safetensors.File) (*model, error) {
	m := &model{device: dev}
	err := tensor.Do(dev.DefaultStream(), func(t *tensor.Scope) {
		// A size of -1 is any.
		load := func(name string, shape ...int) *tensor.Tensor {
			stored, err := f.Tensor(t.Stream(), name)
			t.Fail(err)
			defer stored.Free()
			if !stored.DType().IsFloat() || !slices.EqualFunc(stored.Shape(), shape, func(got, want int) bool { return got > 0 && (got == want || want < 0) }) {
				t.Fail(fmt.Errorf("the weight %q is %s, and must be floats of shape %v", name, stored, shape))
			}
			m.weights = append(m.weights, t.Keep(t.Cast(stored, dtype.F32)))
			return m.weights[len(m.weights)-1]
		}
		m.tokens = load("tokens", -1, -1)
		width := m.tokens.Dim(1)
		m.positions = load("positions", -1, width)
		m.norm = load("norm", width)
		for i := 0; slices.Contains(f.Names(), fmt.Sprint(i, ".qkv")); i++ {
			at := fmt.Sprint(i, ".")
			up := load(at+"up", width, -1)
			m.layers = append(m.layers, layer{
				load(at+"attention_norm", width), load(at+"qkv", width, 3*width), load(at+"out", width, width),
				load(at+"mlp_norm", width), up, load(at+"down", up.Dim(1), width),
			})
		}
		m.heads, _ = strconv.Atoi(f.Metadata()["heads"])
		if m.heads < 1 || width%m.heads != 0 {
			t.Fail(fmt.Errorf("the metadata's heads are %q, and must divide the width, %d", f.Metadata()["heads"], width))
		}
		t.Fail(t.Stream().Synchronize(ctx))
	})
	return m, err
}

func (m *model) free() {
	for _, w := range m.weights {
		w.Free()
	}
}

// check says what is wrong with a request's tokens.
func (m *model) check(tokens []int64) error {
	if limit := m.positions.Dim(0); len(tokens) == 0 || len(tokens) > limit {
		return fmt.Errorf("there are %d tokens, and there must be from 1 to %d", len(tokens), limit)
	}
	for i, token := range tokens {
		if vocabulary := int64(m.tokens.Dim(0)); token < 0 || token >= vocabulary {
			return fmt.Errorf("token %d is %d, and must be from 0 to %d", i, token, vocabulary-1)
		}
	}
	return nil
}

// forward returns the logits of the last position. It has a stream of its own, so no request waits behind a longer
// one. However it ends, the scope frees all that it held, and no work is left running for nobody.
func (m *model) forward(ctx context.Context, tokens []int64) (logits []float32, err error) {
	s, err := m.device.NewStream(accel.StreamOptions{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	defer s.Abandon() //nolint:errcheck // it fails only on a closed stream
	err = tensor.Do(s.WithContext(ctx), func(t *tensor.Scope) {
		x := t.Embedding(m.tokens, tensor.Upload(t, tokens))
		t.Into(x).Add(x, m.positions.Slice(0, 0, len(tokens)))
		for _, l := range m.layers {
			t.Do(func(t *tensor.Scope) { // the next layer reuses this one's memory
				t.Into(x).Add(x, m.attend(t, l, t.RMSNorm(x, l.attentionNorm, epsilon)))
				hidden := t.MatMul(t.RMSNorm(x, l.mlpNorm, epsilon), l.up)
				t.Into(x).Add(x, t.MatMul(t.Into(hidden).GELU(hidden), l.down))
			})
		}
		last := t.RMSNorm(x.Select(0, len(tokens)-1), m.norm, epsilon)
		logits, err = tensor.Read[float32](ctx, s, t.MatMul(m.tokens, last))
		t.Fail(err)
	})
	return logits, err
}

// attend gives attention views in which the heads come first, so nothing is copied.
func (m *model) attend(t *tensor.Scope, l layer, x *tensor.Tensor) *tensor.Tensor {
	qkv := t.MatMul(x, l.qkv).Reshape(x.Dim(0), 3, m.heads, -1).Permute(1, 2, 0, 3)
	mixed := t.Empty(dtype.F32, x.Shape()...)
	byHead := mixed.Reshape(x.Dim(0), m.heads, -1).Transpose(0, 1)
	t.Into(byHead).Attention(qkv.Select(0, 0), qkv.Select(0, 1), qkv.Select(0, 2), tensor.AttentionOptions{Causal: true})
	return t.MatMul(mixed, l.out)
}
