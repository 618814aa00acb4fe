package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/examples/internal/pretrained/tokenizer"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

const (
	batchSize = 32
	padding   = 8 // lengths are rounded up to a multiple, so that batches share their graphs
)

// An embedder runs a model on batches of sentences. Its tensors belong to one scope, which gets its errors.
type embedder struct {
	t         *tensor.Scope
	tokenizer *tokenizer.Tokenizer
	model     *bert
	passes    map[[2]int]*pass // by the shape of the batch
	pool      *accel.MemoryPool
}

// A pass is the model's work for one shape of batch, recorded as a graph.
type pass struct {
	graph                    *accel.Graph
	tokens, lengths, vectors *tensor.Tensor
}

// withEmbedder loads a model from its folder or its weights' file, and lends it to use.
func withEmbedder(s *accel.Stream, path string, use func(*embedder)) error {
	folder := filepath.Dir(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		folder = path
	}
	c, words, err := readSettings(folder)
	if err != nil {
		return err
	}
	f, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	return tensor.Do(s, func(t *tensor.Scope) {
		e := &embedder{t: t, tokenizer: words, model: loadBERT(t, c, f), passes: map[[2]int]*pass{}}
		t.Fail(f.Close())
		use(e)
		for _, p := range e.passes {
			p.graph.Close()
		}
	})
}

// embed returns a vector for each text. Texts of like lengths share a batch, so that little of it is padding.
func (e *embedder) embed(ctx context.Context, texts []string) [][]float32 {
	sentences, order := make([][]int32, len(texts)), make([]int, len(texts))
	for i, text := range texts {
		sentences[i], order[i] = e.tokenizer.Frame(e.tokenizer.EncodePlain(text)), i
		if length := len(sentences[i]); length > e.model.mostTokens {
			e.t.Fail(fmt.Errorf("text %d (%.20q...) has %d tokens, and the model takes up to %d", i+1, text, length, e.model.mostTokens))
			return nil
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return len(sentences[j]) - len(sentences[i]) })

	vectors := make([][]float32, len(texts))
	for members := range slices.Chunk(order, batchSize) {
		var batch [][]int32
		for _, i := range members {
			batch = append(batch, sentences[i])
		}
		for row, vector := range e.embedBatch(ctx, batch) {
			vectors[members[row]] = vector
		}
	}
	return vectors
}

// embedBatch takes the longest sentence first. It waits for the device.
func (e *embedder) embedBatch(ctx context.Context, batch [][]int32) [][]float32 {
	longest := min((len(batch[0])+padding-1)/padding*padding, e.model.Positions)
	tokens, lengths := make([]int32, len(batch)*longest), make([]int64, len(batch))
	for row, sentence := range batch {
		copy(tokens[row*longest:], sentence)
		lengths[row] = int64(len(sentence))
	}

	t, p := e.t, e.passFor(len(batch), longest)
	t.Fail(tensor.Write(t.Stream(), p.tokens, tokens))
	t.Fail(tensor.Write(t.Stream(), p.lengths, lengths))
	t.Replay(p.graph)
	vectors, err := tensor.Read[float32](ctx, t.Stream(), p.vectors)
	t.Fail(err)
	if t.Err() != nil {
		return nil
	}
	return slices.Collect(slices.Chunk(vectors, p.vectors.Dim(1)))
}

// passFor records a shape when it first comes. The graphs share the memory of their temporaries.
func (e *embedder) passFor(sentences, longest int) *pass {
	t, shape := e.t, [2]int{sentences, longest}
	if p, ok := e.passes[shape]; ok {
		return p
	}
	p := &pass{tokens: t.Empty(dtype.I32, sentences, longest), lengths: t.Empty(dtype.I64, sentences)}
	p.graph = t.Capture(accel.GraphOptions{Fuse: true, Pool: e.pool}, func(t *tensor.Scope) {
		p.vectors = t.Keep(e.model.forward(t, p.tokens, p.lengths))
	})
	if p.graph != nil {
		e.passes[shape], e.pool = p, p.graph.Pool()
	}
	return p
}
