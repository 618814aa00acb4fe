package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

// A classifier runs a model on batches of one size, as a graph in which each batch norm is fused with what follows it.
type classifier struct {
	config
	stream         *accel.Stream
	graph          *accel.Graph
	images, logits *tensor.Tensor
}

// withClassifier loads a model from its folder or its weights' file, and lends it to use.
func withClassifier(s *accel.Stream, path string, batch int, use func(*classifier) error) error {
	folder := filepath.Dir(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		folder = path
	}
	config, err := readConfig(filepath.Join(folder, "config.json"))
	if err != nil {
		return err
	}
	f, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	return tensor.Do(s, func(t *tensor.Scope) {
		model := loadResNet(t, architectures[config.Architecture], f)
		t.Fail(f.Close())
		size := config.Preparation.Size
		c := &classifier{config: config, stream: s, images: t.Zeros(dtype.F32, batch, size[0], size[1], size[2])}
		c.graph = t.Capture(accel.GraphOptions{Fuse: true}, func(t *tensor.Scope) {
			c.logits = t.Keep(model.forward(t, c.images))
		})
		if t.Err() == nil {
			defer c.graph.Close()
			t.Fail(use(c))
		}
	})
}

// classify takes up to a batch of inputs, and returns the logits of each. It waits for the device.
func (c *classifier) classify(ctx context.Context, inputs [][]float32) ([][]float32, error) {
	err := tensor.Do(c.stream, func(t *tensor.Scope) {
		for i, input := range inputs {
			t.Fail(tensor.Write(c.stream, c.images.Select(0, i), input))
		}
		t.Replay(c.graph)
	})
	if err != nil {
		return nil, err
	}
	logits, err := tensor.Read[float32](ctx, c.stream, c.logits.Slice(0, 0, len(inputs)))
	return slices.Collect(slices.Chunk(logits, max(c.classes(), 1))), err
}

func (c *classifier) classes() int { return c.logits.Dim(1) }
