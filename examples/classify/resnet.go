package main

import (
	"fmt"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

// An architecture has four stages of blocks. Each stage after the first halves the image's sides.
type architecture struct {
	blocks [4]int // in each stage
	layers int    // in a block
}

var architectures = map[string]architecture{
	"resnet18":  {[4]int{2, 2, 2, 2}, 2},
	"resnet34":  {[4]int{3, 4, 6, 3}, 2},
	"resnet50":  {[4]int{3, 4, 6, 3}, 3},
	"resnet101": {[4]int{3, 4, 23, 3}, 3},
	"resnet152": {[4]int{3, 8, 36, 3}, 3},
}

type resNet struct {
	stem         layer
	blocks       []block
	weight, bias *tensor.Tensor // from features to classes
}

// A block adds what its layers make of an input to that input.
type block struct {
	layers   []layer
	shortcut *layer // brings the input to the result's shape; nil if it has that already
}

// A layer is a convolution and then a batch norm.
type layer struct {
	filters                      *tensor.Tensor
	stride                       int
	mean, variance, weight, bias *tensor.Tensor
}

// forward takes images [batch, 3, height, width], and returns logits [batch, classes].
func (m *resNet) forward(t *tensor.Scope, images *tensor.Tensor) *tensor.Tensor {
	x := t.ReLU(m.stem.apply(t, images))
	x = t.MaxPool2D(x, both(3), tensor.MaxPoolOptions{Stride: both(2), Padding: both(1)})
	for _, b := range m.blocks {
		x = b.apply(t, x)
	}
	return t.Linear(t.Mean(x, -2, -1), m.weight, m.bias)
}

func (b block) apply(t *tensor.Scope, x *tensor.Tensor) *tensor.Tensor {
	skipped := x
	if b.shortcut != nil {
		skipped = b.shortcut.apply(t, x)
	}
	x = b.layers[0].apply(t, x)
	for _, l := range b.layers[1:] {
		x = l.apply(t, t.ReLU(x))
	}
	return t.ReLU(t.Add(x, skipped))
}

func (l layer) apply(t *tensor.Scope, x *tensor.Tensor) *tensor.Tensor {
	x = t.Conv2D(x, l.filters, nil, tensor.Conv2DOptions{Stride: both(l.stride), Padding: both(l.filters.Dim(-1) / 2)})
	return t.BatchNorm(x, l.mean, l.variance, l.weight, l.bias, 1e-5)
}

func both(n int) [2]int { return [2]int{n, n} }

// loadResNet reads weights that have timm's names. The scope owns them.
func loadResNet(t *tensor.Scope, a architecture, f *safetensors.File) *resNet {
	load := func(name string) *tensor.Tensor {
		info, ok := f.Info(name)
		if !ok {
			t.Fail(fmt.Errorf("the model has no weight %q", name))
		}
		x := t.Empty(dtype.F32, info.Shape...)
		t.Fail(f.ReadInto(t.Stream(), name, x))
		return x
	}
	loadLayer := func(conv, norm string, stride int) layer {
		return layer{
			filters: load(conv + ".weight"), stride: stride,
			mean: load(norm + ".running_mean"), variance: load(norm + ".running_var"), weight: load(norm + ".weight"), bias: load(norm + ".bias"),
		}
	}
	loadBlock := func(prefix string, stride int) (b block) {
		for i := 1; i <= a.layers; i++ {
			b.layers = append(b.layers, loadLayer(fmt.Sprint(prefix, "conv", i), fmt.Sprint(prefix, "bn", i), 1))
		}
		b.layers[a.layers-2].stride = stride
		if _, ok := f.Info(prefix + "downsample.0.weight"); ok {
			b.shortcut = new(loadLayer(prefix+"downsample.0", prefix+"downsample.1", stride))
		}
		return b
	}

	m := &resNet{stem: loadLayer("conv1", "bn1", 2), weight: load("fc.weight"), bias: load("fc.bias")}
	for stage, blocks := range a.blocks {
		for i := range blocks {
			stride := 1
			if stage > 0 && i == 0 {
				stride = 2
			}
			m.blocks = append(m.blocks, loadBlock(fmt.Sprint("layer", stage+1, ".", i, "."), stride))
		}
	}
	return m
}
