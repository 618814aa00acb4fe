package main

import (
	"context"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// chunk is the most tokens of a prompt that go through the model at once, which bounds the memory of its temporaries.
const chunk = 256

// A batch is some sequences that grow together, by a token at a time. Its tensors belong to one scope, which gets its errors.
type batch struct {
	t *tensor.Scope
	*llama
	sampler
	caches []cache

	// Each sequence's latest token, which is not in the caches yet, and its position. Both are [sequences, 1].
	tokens, positions *tensor.Tensor

	step *accel.Graph // replaces those with the next
}

// newBatch has room for capacity tokens in each sequence. The caller closes it.
func newBatch(t *tensor.Scope, m *llama, s sampler, sequences, capacity int) *batch {
	b := &batch{t: t, llama: m, sampler: s, caches: m.newCaches(t, sequences, capacity)}
	b.tokens, b.positions = t.Empty(dtype.I64, sequences, 1), t.Empty(dtype.I64, sequences, 1)
	b.step = t.Capture(accel.GraphOptions{Fuse: true}, func(t *tensor.Scope) {
		states := b.forward(t, b.tokens, b.positions, b.caches)
		t.Copy(b.tokens, b.sample(t, b.logits(t, states)))
		t.Into(b.positions).Add(b.positions, tensor.Scalar(1))
	})
	return b
}

func (b *batch) close() {
	if b.step != nil {
		b.step.Close()
	}
}

// start queues a sequence's prompt, and the choice of the first token after it.
func (b *batch) start(sequence int, prompt []int32) {
	own := func(x *tensor.Tensor) *tensor.Tensor { return x.Slice(0, sequence, sequence+1) }
	var caches []cache
	for _, c := range b.caches {
		caches = append(caches, cache{own(c.keys), own(c.values)})
	}
	for first := 0; first < len(prompt); first += chunk {
		b.t.Do(func(t *tensor.Scope) {
			n := min(chunk, len(prompt)-first)
			positions := t.Arange(dtype.I64, float64(first), 1, n).Reshape(1, n)
			states := b.forward(t, tensor.Upload(t, prompt[first:][:n], 1, n), positions, caches)
			if first+n == len(prompt) {
				t.Copy(own(b.tokens), b.sample(t, b.logits(t, states.Slice(1, n-1, n))))
			}
		})
	}
	b.t.Copy(own(b.positions), tensor.Scalar(len(prompt)))
}

// advance queues the choice of each sequence's next token. One graph serves every step.
func (b *batch) advance() { b.t.Replay(b.step) }

// latest waits for each sequence's latest token. It returns none after an error.
func (b *batch) latest(ctx context.Context) []int64 {
	if b.t.Err() != nil {
		return nil
	}
	tokens, err := tensor.Read[int64](ctx, b.t.Stream(), b.tokens)
	b.t.Fail(err)
	return tokens
}

// A sampler chooses tokens. At a temperature of 0 it takes the likeliest. Otherwise it draws from the fewest whose
// chances add up to topP.
type sampler struct{ temperature, topP float64 }

// sample takes logits [sequences, 1, vocabulary], and returns tokens [sequences, 1].
func (s sampler) sample(t *tensor.Scope, logits *tensor.Tensor) *tensor.Tensor {
	if s.temperature == 0 {
		return t.ArgMax(logits, 2)
	}
	const least = 1e-30 // so that in F32 neither is 0, and no logit overflows
	temperature, topP := max(s.temperature, least), max(s.topP, least)
	chances, tokens := t.Sort(t.Softmax(t.Div(logits.Select(1, 0), tensor.Scalar(temperature)), 1), 1, true)
	likelier := t.Sub(t.CumSum(chances, 1), chances)
	kept := t.Where(t.Less(likelier, tensor.Scalar(topP)), chances, tensor.Scalar(0))
	return t.Gather(tokens, 1, t.Multinomial(kept, 1, true))
}
