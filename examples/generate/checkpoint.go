package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/examples/internal/pretrained/tokenizer"
	"github.com/accel/accel/tensor"
)

// A checkpoint is a model's files, in either format. Weights go by the names that GGUF gives them.
type checkpoint struct {
	config
	tokenizer *tokenizer.Tokenizer
	first     []int32 // the tokens that every sequence starts with
	last      []int32 // those that end one
	template  string  // for chat, or ""

	has       func(name string) bool
	mapWeight func(s *accel.Stream, name string) (tensor.Weights, error)
	closeFile func() error
	mapped    []tensor.Weights
}

// config is a model's sizes, under their names in config.json.
type config struct {
	Architecture string  `json:"model_type"`
	Layers       int     `json:"num_hidden_layers"`
	Width        int     `json:"hidden_size"`
	Heads        int     `json:"num_attention_heads"`
	SharedHeads  int     `json:"num_key_value_heads"`
	Depth        int     `json:"head_dim"`
	Positions    int     `json:"max_position_embeddings"`
	Epsilon      float64 `json:"rms_norm_eps"`
	Tied         bool    `json:"tie_word_embeddings"`

	rope
	interleaved bool // the pairs that turn together are neighbours
}

// rope says how fast each pair of a head's elements turns. Llama 3 slows down those that take longer than some share of
// the length that it was first trained on.
type rope struct {
	Base     float64 `json:"rope_theta"`
	Scaling  string  `json:"rope_type"`
	Factor   float64 `json:"factor"`
	Low      float64 `json:"low_freq_factor"`
	High     float64 `json:"high_freq_factor"`
	Original float64 `json:"original_max_position_embeddings"`
}

// openCheckpoint takes a GGUF file, or else a folder or its safetensors. The caller closes it.
func openCheckpoint(path string) (*checkpoint, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return openSafetensors(path, path)
	case strings.HasSuffix(path, ".safetensors"), strings.HasSuffix(path, ".json"):
		return openSafetensors(filepath.Dir(path), path)
	}
	return openGGUF(path)
}

// close frees the weights, once the work that uses them has run.
func (c *checkpoint) close() error {
	for _, w := range c.mapped {
		w.Free()
	}
	return c.closeFile()
}

// weights returns some as they are stored. On the CPU they stay in the file's pages.
func (c *checkpoint) weights(t *tensor.Scope, name string) tensor.Weights {
	if t.Err() != nil {
		return nil
	}
	w, err := c.mapWeight(t.Stream(), name)
	t.Fail(err)
	if err == nil {
		c.mapped = append(c.mapped, w)
	}
	return w
}

func (c *checkpoint) floats(t *tensor.Scope, name string) *tensor.Tensor {
	w := c.weights(t, name)
	if quantized, ok := w.(*tensor.Quantized); ok {
		return t.Dequantize(quantized)
	}
	plain, _ := w.(*tensor.Tensor)
	return t.Cast(plain, dtype.F32)
}

func checkArchitecture(name string) error {
	if name != "llama" && name != "qwen2" {
		return unsupported("architecture", name)
	}
	return nil
}

// complete fills in the sizes that a model may leave out, and checks them.
func (c *config) complete() error {
	if c.SharedHeads == 0 {
		c.SharedHeads = c.Heads
	}
	if c.Depth == 0 && c.Heads > 0 {
		c.Depth = c.Width / c.Heads
	}
	switch {
	case c.Scaling != "" && c.Scaling != "default" && c.Scaling != "llama3":
		return unsupported("rotary scaling", c.Scaling)
	case min(c.Layers, c.Heads, c.SharedHeads, c.Depth) < 1 || c.Depth > c.Width:
		return fmt.Errorf("a model of the width %d cannot have %d layers of %d heads of %d", c.Width, c.Layers, c.Heads, c.Depth)
	}
	return nil
}

func (c *config) frequencies() []float32 {
	frequencies := make([]float32, c.Depth/2)
	for i := range frequencies {
		f := math.Pow(c.Base, -float64(2*i)/float64(c.Depth))
		if c.Scaling == "llama3" {
			turns := c.Original * f / (2 * math.Pi)
			kept := min(max((turns-c.Low)/(c.High-c.Low), 0), 1)
			f *= kept + (1-kept)/c.Factor
		}
		frequencies[i] = float32(f)
	}
	return frequencies
}

func unsupported(part, name string) error {
	return fmt.Errorf("the %s %q is not supported", part, name)
}
