package cpu

import (
	"slices"
	"unsafe"

	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// tiled runs an elementwise kernel on operands that are transposed. Going along the rows would use one element of each
// of their cache lines. So it goes a tile at a time, and first turns those operands' tiles in scratch memory.
type tiled struct {
	set    *simd.Set
	params []kernel.Param
	kernel exec.Runner // which takes no index; or nil for a copy, whose tiles are turned straight into the result
}

const (
	tileBytes = 16 << 10 // of the widest operand
	tileSide  = 64

	// A matrix with fewer elements stays in the first-level cache, whatever their order.
	leastTiled = 512
)

// withTiles returns a runner for a kernel, or for a chain of these, that leaves to rest what is not transposed.
func withTiles(set *simd.Set, k *kernel.Kernel, stages []fuse.Stage, rest exec.Runner, isCompiled bool) exec.Runner {
	isPositionless := func(s fuse.Stage) bool { return fuse.CanChain(s.Kernel) && fuse.CanFinish(s.Kernel) }
	switch params := k.Params(); {
	case slices.Contains(kernels.ConvertKernel, k) && params[0].DType == params[1].DType:
		return orElse(&tiled{set, params, nil}, rest)
	case isCompiled && !slices.ContainsFunc(stages, func(s fuse.Stage) bool { return !isPositionless(s) }):
		return orElse(&tiled{set, params, rest}, rest)
	}
	return rest
}

// turnedAxis returns the dimension along which a transposed operand is contiguous, or -1 if there is no such operand.
func (t *tiled) turnedAxis(c *exec.Call) int {
	axis, last := -1, len(c.Shape)-1
	for i := range c.Args {
		strides := c.Args[i].Strides
		switch {
		case strides == nil || strides[last] <= 1:
		case t.params[i].Write:
			return -1
		case axis < 0:
			axis = slices.Index(strides, 1)
		}
	}
	return axis
}

func (t *tiled) takes(c *exec.Call) bool {
	converts := t.kernel == nil && c.Args[0].DType != c.Args[1].DType // a copy of float32 may have one side stored narrow
	axis := t.turnedAxis(c)
	return axis >= 0 && !converts && c.Shape[axis]*c.Shape[len(c.Shape)-1] >= leastTiled
}

// Split sets Step to the sides of a tile. A piece is a tile, or as many small ones as make one.
func (t *tiled) Split(c *exec.Call, _ int) int {
	size, rows, cols := 1, c.Shape[t.turnedAxis(c)], c.Shape[len(c.Shape)-1]
	for i := range c.Args {
		size = max(size, c.Args[i].DType.Size())
	}
	even := func(total, most int) int { return min((ceilDiv(total, ceilDiv(total, most))+15)&^15, total) }
	width := even(cols, max(tileSide, tileBytes/size/rows))
	c.Step = [2]int{even(rows, tileBytes/size/width), width}
	tiles, each := t.tilesOf(c)
	return ceilDiv(tiles, each)
}

// tilesOf returns how many a call has, and a piece.
func (t *tiled) tilesOf(c *exec.Call) (all, each int) {
	rows, cols := c.Shape[t.turnedAxis(c)], c.Shape[len(c.Shape)-1]
	return c.Count / (rows * cols) * ceilDiv(rows, c.Step[0]) * ceilDiv(cols, c.Step[1]), ceilDiv(grain, c.Step[0]*c.Step[1])
}

func (t *tiled) Run(w *workers.Worker, c *exec.Call, piece int) {
	b := blockCalls.Get().(*blockCall)
	defer blockCalls.Put(b)
	all, each := t.tilesOf(c)
	for tile := piece * each; tile < min((piece+1)*each, all); tile++ {
		t.cut(b, c, tile)
		t.runTile(w, b)
	}
}

// cut makes b the call for one tile, with each operand where it lies.
func (t *tiled) cut(b *blockCall, c *exec.Call, tile int) {
	axis, last := t.turnedAxis(c), len(c.Shape)-1
	var corner, dense [maxRank]int
	for d, stride := last, 1; d >= 0; d, stride = d-1, stride*c.Shape[d] {
		step := 1
		if d == axis || d == last {
			step = c.Step[(d-axis)/(last-axis)]
		}
		places := ceilDiv(c.Shape[d], step)
		corner[d], dense[d], tile = tile%places*step, stride, tile/places
	}
	b.start(min(c.Step[0], c.Shape[axis]-corner[axis]), min(c.Step[1], c.Shape[last]-corner[last]))
	for _, arg := range c.Args {
		strides := arg.Strides
		if strides == nil {
			strides = dense[:]
		}
		offset := 0
		for d := range c.Shape {
			offset += corner[d] * strides[d]
		}
		b.add(arg, offset, strides[axis], strides[last])
	}
}

func (t *tiled) runTile(w *workers.Worker, b *blockCall) {
	const room = 2*tileBytes + 320 // sides are rounded up, and the padding keeps tiles in different cache sets
	rows, cols := b.Shape[0], b.Shape[1]
	for i := range b.Args {
		arg := &b.Args[i]
		if strides := b.strides[i]; arg.Data == nil || strides[0] != 1 || strides[1] <= 1 {
			continue
		}
		to, toRow := unsafe.Pointer(&w.Scratch()[i*room]), cols
		if t.kernel == nil {
			to, toRow = b.Args[0].Data, b.strides[0][0]
		}
		turn(t.set, to, arg.Data, arg.DType.Size(), toRow, b.strides[i][1], cols, rows)
		arg.Data, arg.Strides = to, nil
	}
	if t.kernel != nil {
		b.run(t.kernel, w)
	}
}
