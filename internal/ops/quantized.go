package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/ops/quant"
)

// Blocks is a matrix of quantised weights, as U8. No size is 0.
type Blocks struct {
	Array
	Format     quant.Format
	Rows, Cols int
}

// Quantize encodes X, which is F32.
type Quantize struct {
	Out Blocks
	X   Array
}

// Quantize queues one.
func (p Planner) Quantize(d Quantize) error {
	args := kernels.QuantizeArgs[accel.Arg]{Blocks: d.Out.arg(), X: d.X.arg(), Format: int(d.Out.Format)}
	list := args.List(value)
	return p.launch(kernels.QuantizeKernel, d.X.count()/d.Out.Format.BlockLen(), list[:])
}

// Dequantize decodes rows of weights into Out, which is F32 and may have any strides.
type Dequantize struct {
	Out     Array
	Weights Blocks
	Index   Array // I64 that name the rows, of which one out of range is a fault; or absent, for all
}

// Dequantize queues one.
func (p Planner) Dequantize(d Dequantize) error {
	args := kernels.DequantizeArgs[accel.Arg]{
		Result: d.Out.arg(), Index: d.Out.empty(dtype.I64), Blocks: d.Weights.arg(),
		Format: int(d.Weights.Format), Rows: d.Weights.Rows, Cols: d.Weights.Cols,
	}
	if d.Index.Buffer != nil {
		args.Index = d.Index.arg()
	}
	list := args.List(value)
	return p.Stream.Launch(kernels.DequantizeKernel, d.Out.Shape, list[:]...)
}

// QuantizedProduct multiplies M rows of F32 by the transpose of the weights.
type QuantizedProduct struct {
	Out, X  Array
	Weights Blocks
	M       int
}

// QuantizedProduct queues one. On a GPU, neighbouring items read neighbouring runs of a row of weights.
func (p Planner) QuantizedProduct(d QuantizedProduct) error {
	n, k, lanes := d.Weights.Rows, d.Weights.Cols, 1
	if d.M > 4*kernels.QuantizedRows && p.takesTiles(3*kernels.PanelLen*dtype.F32.Size()) {
		return p.quantizedTiles(&d)
	}
	if p.class() == gpuClass {
		lanes = p.lanesFor(k / quant.RunLen)
	}
	args := kernels.QuantizedProductArgs[accel.Arg]{
		Out: d.Out.arg(), X: d.X.arg(), Blocks: d.Weights.arg(), Format: int(d.Weights.Format), M: d.M, N: n, K: k, Lanes: lanes,
	}
	list := args.List(value)
	return p.launch(kernels.QuantizedProductKernel, kernels.QuantizedGroups(d.M, n, lanes), list[:])
}

func (p Planner) quantizedTiles(d *QuantizedProduct) error {
	n, k := d.Weights.Rows, d.Weights.Cols
	tiles := kernels.TileGroups(1, d.M, n, 1, 1, 2)
	run := p.panelRun(k, tiles)
	runs := ceilDiv(k, run)
	return p.inRuns(&d.Out, runs, func(sums Array) error {
		args := kernels.QuantizedTiledMatMulArgs[accel.Arg]{
			Out: sums.arg(), X: d.X.arg(), Blocks: d.Weights.arg(), Format: int(d.Weights.Format), M: d.M, N: n, K: k, Run: run,
		}
		list := args.List(value)
		return p.launch(kernels.QuantizedTiledMatMulKernel, runs*tiles, list[:])
	})
}
