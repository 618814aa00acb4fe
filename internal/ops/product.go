package ops

import (
	"cmp"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// Product multiplies batches of M by K matrices with K by N ones, of floats or integers. No size is 0.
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

// Product queues C = A·B.
func (p Planner) Product(d Product) error {
	if d.B.Batch == 0 && d.A.Batch == d.M*d.A.Row { // one tall product will do
		d.M *= d.Batches
		d.Batches = 1
	}
	if p.prefersDots(&d) {
		return p.productOfDots(&d)
	}
	return p.productOfTiles(&d)
}

// prefersDots reports whether tiles would suit the device too little, or not fit it.
func (p Planner) prefersDots(d *Product) bool {
	const (
		emptiestTile = 8 // a tile is worth its loads while one place in so many has a result
		fewTiles     = 16
		longSum      = 4096
	)
	element := d.C.DType
	switch {
	case !element.IsFloat():
		return false
	case !p.hasSharedMemory(kernels.MatMulShared * element.Wide().Size()):
		return true
	case p.class() == hostClass || p.usesLibrary(kernels.MatMulKernel.For(element)):
		return false
	}
	tiles := kernels.MatMulGroups(d.Batches, d.M, d.N)
	mostlyEmpty := d.results()/tiles < kernels.MatMulArea/emptiestTile
	return mostlyEmpty || tiles < fewTiles && d.K >= longSum
}

// productOfTiles gives each group a square of results.
func (p Planner) productOfTiles(d *Product) error {
	args := kernels.MatMulArgs[accel.Arg]{
		C: d.C.arg(), A: d.A.arg(), B: d.B.arg(),
		M: d.M, N: d.N, K: d.K,
		ABatch: d.A.Batch, ARow: d.A.Row, ACol: d.A.Col,
		BBatch: d.B.Batch, BRow: d.B.Row, BCol: d.B.Col,
	}
	list := args.List(value)
	return p.launch(kernels.MatMulKernel.For(d.C.DType), kernels.MatMulGroups(d.Batches, d.M, d.N), list[:])
}

// productOfDots computes each result by itself, as suits a matrix times a vector or many tiny matrices. Where the
// results are too few to keep the device busy it splits their sums over K, and adds the parts in a second launch.
func (p Planner) productOfDots(d *Product) error {
	element, lanes := d.C.DType, p.dotLanes(d)
	run := p.dotRun(d, lanes)
	sums := ceilDiv(d.K, run) * d.results()
	args := kernels.DotProductsArgs[accel.Arg]{
		C: d.C.arg(), Partials: d.C.empty(element.Wide()), A: d.A.arg(), B: d.B.arg(),
		Results: d.results(), M: d.M, N: d.N, K: d.K, Run: run, Lanes: lanes,
		ABatch: d.A.Batch, ARow: d.A.Row, ACol: d.A.Col,
		BBatch: d.B.Batch, BRow: d.B.Row, BCol: d.B.Col,
	}
	dots, groups := kernels.DotProductsKernel.For(element), kernels.DotGroups(sums, lanes)
	if run == d.K {
		list := args.List(value)
		return p.launch(dots, groups, list[:])
	}

	partials, err := p.temporary(element.Wide(), sums)
	if err != nil {
		return err
	}
	defer partials.Buffer.Free()
	args.C, args.Partials = d.C.empty(element), partials.arg()
	list := args.List(value)
	if err := p.launch(dots, groups, list[:]); err != nil {
		return err
	}
	finish := kernels.SumPartialsArgs[accel.Arg]{C: d.C.arg(), Partials: partials.arg()}
	finishList := finish.List()
	return p.Stream.Launch(kernels.SumPartialsKernel.For(element), []int{d.results()}, finishList[:]...)
}

// termsPerItem is the least of a sum that is worth an item of its own.
const termsPerItem = 8

// dotLanes returns how many items share a sum, such that neighbours read neighbouring elements of the larger
// operand. If its terms are contiguous that is a subgroup. Otherwise it is one, and neighbouring results do.
func (p Planner) dotLanes(d *Product) int {
	const usualSubgroup = 32
	termStride := d.B.Row
	if d.M > d.N {
		termStride = d.A.Col
	}
	if p.class() == hostClass || termStride != 1 && d.results() > 1 {
		return 1
	}
	most := min(cmp.Or(p.Limits.SubgroupSize, usualSubgroup), kernels.DotItems, d.K/termsPerItem)
	lanes := 1
	for 2*lanes <= most {
		lanes *= 2
	}
	return lanes
}

// dotRun returns how many terms are summed together, which is K unless the sums are split.
func (p Planner) dotRun(d *Product, lanes int) int {
	const mostRuns = 256 // one item adds them up
	if p.class() == hostClass {
		return d.K
	}
	runs := min(busyItems/lanes/d.results(), d.K/(lanes*termsPerItem), mostRuns)
	if runs < 4 { // too little to pay for a launch
		return d.K
	}
	return ceilDiv(d.K, runs*lanes) * lanes
}
