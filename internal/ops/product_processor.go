package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// isBehindDriver reports whether the device is a processor that runs what a driver compiles, and has no tuned paths.
func (p Planner) isBehindDriver() bool { return p.Limits.SerialGroups && p.Limits.SharedMemory > 0 }

// productOnProcessor takes a product of floats for one. A small one is not worth packing, and may be fused.
func (p Planner) productOnProcessor(d *Product) error {
	const fewVectors, fewestTerms, leastWork = 4, 64, 1 << 18
	v := d.asVectors()
	isThin := v.vectors.count <= fewVectors
	switch {
	case isThin && d.K >= fewestTerms && v.matrix.term == 1 && v.vectors.term == 1:
		return p.matVec(&v, kernels.StripMatVecKernel, d.K)
	case isThin && v.matrix.count >= fewestTerms && v.matrix.line == 1:
		return p.vecMat(&v, kernels.StripVecMatKernel, kernels.StripLines, d.K)
	case !isThin && d.N >= kernels.StripItems && d.M*d.N*d.K >= leastWork:
		return p.productOfStrips(d)
	}
	return p.productOfTiles(d)
}

func (d *Product) paddedTerms() int { return ceilDiv(d.K, kernels.StripTerms) * kernels.StripTerms }

func (p Planner) productOfStrips(d *Product) error {
	left, right := d.lines()
	a, err := p.packStrips(d, left, kernels.StripRows)
	defer a.Buffer.Free()
	if err != nil {
		return err
	}
	b, err := p.packStrips(d, right, kernels.StripColumns)
	defer b.Buffer.Free()
	if err != nil {
		return err
	}
	args := kernels.StripMatMulArgs[accel.Arg]{C: d.C.arg(), A: a.arg(), B: b.arg(), M: d.M, N: d.N, K: d.paddedTerms(), ABatch: a.Batch, BBatch: b.Batch}
	list := args.List(value)
	return p.launch(kernels.StripMatMulKernel.For(d.C.DType), d.Batches*ceilDiv(d.M, kernels.StripRows)*ceilDiv(d.N, kernels.StripColumns), list[:])
}

// packStrips returns a temporary for the caller to free, which has one batch if that is all that the operand has.
func (p Planner) packStrips(d *Product, operand lines, width int) (packed Matrices, err error) {
	element, strips, batches := d.storedType(), ceilDiv(operand.count, width), 1
	if operand.Batch != 0 {
		batches, packed.Batch = d.Batches, strips*d.paddedTerms()*width
	}
	if packed.Array, err = p.temporary(element.Wide(), batches*strips*d.paddedTerms()*width); err != nil {
		return packed, err
	}
	result := packed.reshaped(batches*strips, d.paddedTerms(), width)
	args := kernels.PackStripsArgs[accel.Arg]{
		Result: result.arg(), Lines: operand.count, K: d.K, Strips: strips, XBatch: operand.Batch, XLine: operand.line, XTerm: operand.term,
	}
	args.X, args.XWide = operand.pair(element)
	list := args.List(value)
	return packed, p.Stream.Launch(kernels.PackStripsKernel.For(element), result.Shape, list[:]...)
}
