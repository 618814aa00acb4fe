package ops

import (
	"cmp"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
)

// productOnGPU takes a product of floats.
func (p Planner) productOnGPU(d *Product) error {
	const fewVectors, fewestTerms, fewestLines = 8, 128, 64
	left, right := d.lines()
	v := d.asVectors()
	isThin := v.vectors.count <= fewVectors
	fill := d.results() / kernels.TileGroups(d.Batches, d.M, d.N, 1, 1, 1)
	switch {
	case isThin && d.K >= fewestTerms && v.matrix.term == 1 && v.vectors.term == 1:
		items := v.stripes(kernels.MatVecLines) * kernels.MatVecItems * kernels.MatVecLines // each of which loads for as many
		return p.matVec(&v, kernels.MatVecKernel, p.splitRun(d.K, items, 2*kernels.MatVecItems*kernels.Quad))
	case isThin && v.matrix.count >= fewestLines && v.matrix.line == 1:
		const each, shortestRun = kernels.MatVecItems * kernels.Quad, 32
		return p.vecMat(&v, kernels.VecMatKernel, each, p.splitRun(d.K, v.stripes(each)*kernels.MatVecItems, shortestRun))
	case isThin && d.K < fewestTerms, fill < kernels.MatMulArea/emptiestTile:
		return p.productOfDots(d)
	case left.isContiguous() && right.isContiguous() && p.takesTiles(2*kernels.PanelLen*d.C.DType.Wide().Size()):
		return p.productOfPanels(d, left, right)
	}
	return p.productOfTiles(d)
}

// takesTiles reports whether the device runs the kernels of [kernels.TileItems], with so many bytes of shared arrays.
func (p Planner) takesTiles(bytes int) bool {
	return p.class() == gpuClass && p.Limits.GroupSize >= kernels.TileItems && p.hasSharedMemory(bytes)
}

// storedType returns that of the instance of a kernel that takes each operand as a pair of arrays.
func (d *Product) storedType() dtype.DType { return cmp.Or(d.narrowType(), d.C.DType) }

// splitRun returns how many of k terms are summed together, for a launch that has so many items for each run. It is a
// multiple of a unit.
func (p Planner) splitRun(k, items, unit int) int {
	const mostRuns = 256 // one item adds them up
	runs := min(p.busyItems()/items, k/unit, mostRuns)
	if runs < 2 {
		return k
	}
	return ceilDiv(k, runs*unit) * unit
}

// inRuns has a launch leave its sums in the result, or those of several runs in a temporary, which it then adds up.
func (p Planner) inRuns(result *Array, runs int, launch func(sums Array) error) error {
	if runs == 1 {
		return launch(*result)
	}
	partials, err := p.temporary(result.DType.Wide(), runs*result.count())
	if err != nil {
		return err
	}
	defer partials.Buffer.Free()
	if err := launch(partials); err != nil {
		return err
	}
	finish := kernels.SumPartialsArgs[accel.Arg]{C: result.arg(), Partials: partials.arg()}
	list := finish.List()
	return p.Stream.Launch(kernels.SumPartialsKernel.For(result.DType), []int{result.count()}, list[:]...)
}

// An item of a tiled product holds so many registers that a GPU is full with one in so many of the usual items.
const tileShare = 4

// panelRun is splitRun for so many tiles.
func (p Planner) panelRun(k, tiles int) int {
	return p.splitRun(k, tiles*kernels.TileItems*tileShare, 8*kernels.PanelTerms)
}

// productOfPanels takes the large tiles if there are enough to fill the device, and they waste little more than the small.
func (p Planner) productOfPanels(d *Product, left, right lines) error {
	element := d.storedType()
	k, tiles := kernels.TiledMatMulKernel.For(element), kernels.TileGroups(d.Batches, d.M, d.N, 1, 1, 1)
	large, largeTiles := kernels.LargeTiledMatMulKernel.For(element), kernels.TileGroups(d.Batches, d.M, d.N, 1, 2, 2)
	fillsDevice := largeTiles*kernels.TileItems*tileShare >= p.busyItems()
	if large != nil && fillsDevice && 4*largeTiles <= tiles+tiles/4 && p.hasSharedMemory(4*kernels.PanelLen*element.Wide().Size()) {
		k, tiles = large, largeTiles
	}
	run := p.panelRun(d.K, tiles)
	runs := ceilDiv(d.K, run)
	return p.inRuns(&d.C, runs, func(sums Array) error {
		args := kernels.TiledMatMulArgs[accel.Arg]{Batches: d.Batches, M: d.M, N: d.N, K: d.K, Run: run, ABatch: d.A.Batch, BBatch: d.B.Batch}
		args.C, args.CWide = sums.pair(element)
		args.A, args.AWide = d.A.pair(element)
		args.B, args.BWide = d.B.pair(element)
		args.AStride, args.AAlongTerms = left.panelStride()
		args.BStride, args.BAlongTerms = right.panelStride()
		list := args.List(value)
		return p.launch(k, runs*tiles, list[:])
	})
}
