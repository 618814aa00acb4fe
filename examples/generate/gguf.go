package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/accel/accel/examples/internal/pretrained/tokenizer"
	"github.com/accel/accel/gguf"
)

func openGGUF(path string) (*checkpoint, error) {
	f, err := gguf.Open(path)
	if err != nil {
		return nil, err
	}
	c := &checkpoint{mapWeight: f.Map, closeFile: f.Close}
	c.has = func(name string) bool {
		_, ok := f.Info(name)
		return ok
	}
	m := &metadata{File: f}
	err = c.readSizes(m)
	if err == nil {
		err = c.readVocabulary(m)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return c, nil
}

// metadata keeps the first error of reading a file's.
type metadata struct {
	*gguf.File
	err error
}

// need returns the value of a key, by a method such as gguf.Value.Int.
func need[T any](m *metadata, key string, as func(gguf.Value) (T, error)) T {
	value, err := as(m.Value(key))
	m.err = cmp.Or(m.err, err)
	return value
}

// optional is need for a key that may be absent.
func optional[T any](m *metadata, key string, as func(gguf.Value) (T, error)) (zero T) {
	if !m.Value(key).Exists() {
		return zero
	}
	return need(m, key, as)
}

func (c *checkpoint) readSizes(m *metadata) error {
	if parts := optional(m, "split.count", gguf.Value.Int); parts > 1 {
		return fmt.Errorf("the file is one of %d parts of a model; join them with llama.cpp's llama-gguf-split --merge", parts)
	}
	c.Architecture = need(m, "general.architecture", gguf.Value.Text)
	if err := cmp.Or(m.err, checkArchitecture(c.Architecture)); err != nil {
		return err
	}
	at := c.Architecture + "."
	c.Layers = need(m, at+"block_count", gguf.Value.Int)
	c.Width = need(m, at+"embedding_length", gguf.Value.Int)
	c.Positions = need(m, at+"context_length", gguf.Value.Int)
	c.Heads = need(m, at+"attention.head_count", gguf.Value.Int)
	c.SharedHeads = optional(m, at+"attention.head_count_kv", gguf.Value.Int)
	c.Depth = optional(m, at+"attention.key_length", gguf.Value.Int)
	c.Epsilon = need(m, at+"attention.layer_norm_rms_epsilon", gguf.Value.Float)
	c.Base = cmp.Or(optional(m, at+"rope.freq_base", gguf.Value.Float), 10_000)
	c.Tied, c.interleaved = !c.has("output.weight"), c.Architecture == "llama"
	if scaling := optional(m, at+"rope.scaling.type", gguf.Value.Text); scaling != "" && scaling != "none" {
		return unsupported("rotary scaling", scaling)
	}
	return cmp.Or(m.err, c.complete())
}

func (c *checkpoint) readVocabulary(m *metadata) (err error) {
	const at = "tokenizer.ggml."
	vocabulary := tokenizer.GGUF{
		Model:  need(m, at+"model", gguf.Value.Text),
		Pre:    optional(m, at+"pre", gguf.Value.Text),
		Tokens: need(m, at+"tokens", gguf.Value.Texts),
		Merges: optional(m, at+"merges", gguf.Value.Texts),
	}
	for _, kind := range optional(m, at+"token_type", gguf.Value.Ints) {
		vocabulary.TokenTypes = append(vocabulary.TokenTypes, int32(kind))
	}
	hasFirst := vocabulary.Pre == "llama-bpe" // what llama.cpp assumes
	if m.Value(at + "add_bos_token").Exists() {
		hasFirst = need(m, at+"add_bos_token", gguf.Value.Bool)
	}
	if hasFirst {
		c.first = []int32{int32(need(m, at+"bos_token_id", gguf.Value.Int))}
	}
	c.last = []int32{int32(need(m, at+"eos_token_id", gguf.Value.Int))}
	c.template = optional(m, "tokenizer.chat_template", gguf.Value.Text)
	if m.err != nil {
		return m.err
	}
	c.tokenizer, err = tokenizer.FromGGUF(vocabulary)
	return err
}
