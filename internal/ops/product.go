package ops

import (
	"cmp"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// Product multiplies batches of M by K matrices with K by N ones, of floats or integers. No size is 0.
// If C is F32, one or both operands may be of one type of 16-bit floats.
type Product struct {
	C                Array
	A, B             Matrices
	Batches, M, N, K int
}

// Matrices is an operand of a [Product], with any strides, in elements.
type Matrices struct {
	Array
	Batch, Row, Col int
}

func (d *Product) results() int { return d.Batches * d.M * d.N }

// narrowType returns the type of the operands that are narrower than the result, or 0.
func (d *Product) narrowType() dtype.DType {
	switch {
	case d.A.DType != d.C.DType:
		return d.A.DType
	case d.B.DType != d.C.DType:
		return d.B.DType
	}
	return 0
}

// tileKernel returns the kernel that gives each group a square of results.
func (d *Product) tileKernel() *kernel.Kernel {
	if narrow := d.narrowType(); narrow != 0 {
		return kernels.MixedMatMulKernel.For(narrow)
	}
	return kernels.MatMulKernel.For(d.C.DType)
}

// Product queues C = A·B.
func (p Planner) Product(d Product) error {
	if d.B.Batch == 0 && d.A.Batch == d.M*d.A.Row { // one tall product will do
		d.M *= d.Batches
		d.Batches = 1
	}
	element := d.C.DType
	switch {
	case !element.IsFloat():
	case !p.hasSharedMemory(kernels.MatMulShared * element.Wide().Size()):
		return p.productOfDots(&d)
	case d.A.DType == d.B.DType && p.class() == gpuClass && p.usesLibrary(d.tileKernel()):
	case p.class() == gpuClass:
		return p.productOnGPU(&d)
	case p.isBehindDriver():
		return p.productOnProcessor(&d)
	}
	return p.productOfTiles(&d)
}

// emptiestTile says that a tile is worth its loads while one place in so many has a result.
const emptiestTile = 8

// productOfTiles gives each group a square of results.
func (p Planner) productOfTiles(d *Product) error {
	groups := kernels.MatMulGroups(d.Batches, d.M, d.N)
	if narrow := d.narrowType(); narrow != 0 {
		args := kernels.MixedMatMulArgs[accel.Arg]{
			C: d.C.arg(), M: d.M, N: d.N, K: d.K,
			ABatch: d.A.Batch, ARow: d.A.Row, ACol: d.A.Col,
			BBatch: d.B.Batch, BRow: d.B.Row, BCol: d.B.Col,
		}
		args.A, args.AWide = d.A.pair(narrow)
		args.B, args.BWide = d.B.pair(narrow)
		list := args.List(value)
		return p.launch(d.tileKernel(), groups, list[:])
	}
	args := kernels.MatMulArgs[accel.Arg]{
		C: d.C.arg(), A: d.A.arg(), B: d.B.arg(),
		M: d.M, N: d.N, K: d.K,
		ABatch: d.A.Batch, ARow: d.A.Row, ACol: d.A.Col,
		BBatch: d.B.Batch, BRow: d.B.Row, BCol: d.B.Col,
	}
	list := args.List(value)
	return p.launch(d.tileKernel(), groups, list[:])
}

// productOfDots computes each result by itself, as suits a matrix times a vector or many tiny matrices. Where the
// results are too few to keep the device busy it splits their sums over K, and adds the parts in a second launch.
func (p Planner) productOfDots(d *Product) error {
	lanes := p.dotLanes(d)
	run := p.dotRun(d, lanes)
	return p.inRuns(&d.C, ceilDiv(d.K, run), func(sums Array) error { return p.dots(d, &sums, run, lanes) })
}

// dots sums each run of terms into sums, which are the result if there is one run.
func (p Planner) dots(d *Product, sums *Array, run, lanes int) error {
	element, groups := d.C.DType, kernels.DotGroups(sums.count(), lanes)
	if narrow := d.narrowType(); narrow != 0 {
		args := kernels.MixedDotProductsArgs[accel.Arg]{
			Sums: sums.arg(), Results: d.results(), M: d.M, N: d.N, K: d.K, Run: run, Lanes: lanes,
			ABatch: d.A.Batch, ARow: d.A.Row, ACol: d.A.Col,
			BBatch: d.B.Batch, BRow: d.B.Row, BCol: d.B.Col,
		}
		args.A, args.AWide = d.A.pair(narrow)
		args.B, args.BWide = d.B.pair(narrow)
		list := args.List(value)
		return p.launch(kernels.MixedDotProductsKernel.For(narrow), groups, list[:])
	}
	args := kernels.DotProductsArgs[accel.Arg]{
		C: sums.arg(), Partials: sums.empty(element.Wide()), A: d.A.arg(), B: d.B.arg(),
		Results: d.results(), M: d.M, N: d.N, K: d.K, Run: run, Lanes: lanes,
		ABatch: d.A.Batch, ARow: d.A.Row, ACol: d.A.Col,
		BBatch: d.B.Batch, BRow: d.B.Row, BCol: d.B.Col,
	}
	if run < d.K {
		args.C, args.Partials = sums.empty(element), sums.arg()
	}
	list := args.List(value)
	return p.launch(kernels.DotProductsKernel.For(element), groups, list[:])
}

// termsPerItem is the least of a sum that is worth an item of its own.
const termsPerItem = 8

// dotLanes returns how many items share a sum, such that neighbours read neighbouring elements of the larger
// operand. If its terms are contiguous that is a subgroup. Otherwise it is one, and neighbouring results do.
func (p Planner) dotLanes(d *Product) int {
	termStride := d.B.Row
	if d.M > d.N {
		termStride = d.A.Col
	}
	if p.class() == hostClass || termStride != 1 && d.results() > 1 {
		return 1
	}
	return p.lanesFor(d.K / termsPerItem)
}

// lanesFor returns the power of two, up to a subgroup, that suits a sum with work for so many items.
func (p Planner) lanesFor(items int) int {
	const usualSubgroup = 32
	most := min(cmp.Or(p.Limits.SubgroupSize, usualSubgroup), kernels.DotItems, items)
	lanes := 1
	for 2*lanes <= most {
		lanes *= 2
	}
	return lanes
}

// dotRun returns how many terms are summed together, which is K unless the sums are split.
func (p Planner) dotRun(d *Product, lanes int) int {
	if p.class() == hostClass {
		return d.K
	}
	return p.splitRun(d.K, lanes*d.results(), 4*lanes*termsPerItem)
}
