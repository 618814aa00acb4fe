package cpu

import (
	"slices"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// inferenceRunner is tunedRunner for the operations of models that are served.
func inferenceRunner(set *simd.Set, k *kernel.Kernel, portable exec.Runner) exec.Runner {
	is := func(family kernel.Family) bool { return slices.Contains(family, k) }
	inF32 := func(family kernel.Family) bool { return is(family) && k.Params()[0].DType.Wide() == dtype.F32 }
	switch {
	case inF32(kernels.AttentionKernel):
		return &guarded{attentionFits, &attention{set}, portable}
	case inF32(kernels.Conv1DKernel):
		return &guarded{func(c *exec.Call) bool { return c.Args[1].Len > 0 }, &conv1D{set}, portable}
	case inF32(kernels.RMSNormKernel):
		return &guarded{rowsFit, &rows{set, rmsNormRow}, portable}
	case inF32(kernels.MaskedSoftmaxKernel):
		return &guarded{rowsFit, &rows{set, maskedSoftmaxRow}, portable}
	case is(kernels.TopKKernel):
		return &rows{set, topKRows[k.Params()[0].DType]}
	case is(kernels.ScatterAddKernel):
		return &scatterAdd{set, scatterBlocks[k.Params()[0].DType]}
	case is(kernels.IndexSelectKernel):
		return &guarded{func(c *exec.Call) bool { return c.Args[0].Strides == nil }, bySize(k, selectRows[uint8], selectRows[dtype.Float16], selectRows[int32], selectRows[int64]), portable}
	case is(kernels.PadKernel):
		return bySize(k, padRows[uint8], padRows[dtype.Float16], padRows[int32], padRows[int64])
	}
	return nil
}

// guarded takes a tuned path for the calls that suit it.
type guarded struct {
	suits           func(*exec.Call) bool
	tuned, portable exec.Runner
}

func (g *guarded) Split(c *exec.Call, threads int) int {
	return kernel.Select(g.suits(c), g.tuned, g.portable).Split(c, threads)
}

func (g *guarded) Run(w *workers.Worker, c *exec.Call, piece int) {
	kernel.Select(g.suits(c), g.tuned, g.portable).Run(w, c, piece)
}

// floats is an argument that is computed in float32, however it is stored.
type floats struct {
	*exec.Arg
	halves *simd.Halves
}

func (f floats) isNarrow() bool { return f.DType != dtype.F32 }

func (f floats) narrow(begin, n int) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(exec.Slice[dtype.Float16](f.Arg)[begin:][:n]))
}

// get returns n elements where they lie, or else widened into spare.
func (f floats) get(begin, n int, spare []float32) []float32 {
	if !f.isNarrow() {
		return exec.Slice[float32](f.Arg)[begin:][:n]
	}
	f.halves.Widen(spare[:n], f.narrow(begin, n), f.DType)
	return spare[:n]
}

// matrix is get for rows that are a stride apart. It returns their stride too.
func (f floats) matrix(begin, rows, cols, stride int, spare []float32) ([]float32, int) {
	if !f.isNarrow() {
		return f.get(begin, (rows-1)*stride+cols, nil), stride
	}
	for row := range rows {
		f.get(begin+row*stride, cols, spare[row*cols:])
	}
	return spare, cols
}

// room returns where to compute n elements, which put then stores.
func (f floats) room(begin, n int, spare []float32) []float32 {
	if f.isNarrow() {
		return spare[:n]
	}
	return f.get(begin, n, nil)
}

func (f floats) put(begin int, room []float32) {
	if f.isNarrow() {
		f.halves.Narrow(f.narrow(begin, len(room)), room, f.DType)
	}
}

// arena hands out a worker's scratch memory.
type arena []float32

func arenaOf(w *workers.Worker) arena { return scratchOf[float32](w.Scratch()) }

// take returns n elements that start on a cache line.
func (a *arena) take(n int) []float32 {
	part := (*a)[:n:n]
	*a = (*a)[(n+15)&^15:]
	return part
}

// panel multiplies by a matrix of one tile's width or less, whose rows are whole vectors.
type panel struct {
	loops   *simd.Matrix[float32]
	vectors int // in use in each row
}

// panelWidth returns the elements from one row of a panel to the next.
func panelWidth(loops *simd.Matrix[float32]) int { return loops.Lanes * len(loops.Tiles[0]) }

// multiply computes the panel c = a*b, or c += a*b, where a is rows by terms.
func (p panel) multiply(c, a, b []float32, rows, terms, aRow, aCol int, accumulate bool) {
	width := panelWidth(p.loops)
	_, _, _ = c[(rows-1)*width+p.vectors*p.loops.Lanes-1], a[(rows-1)*aRow+(terms-1)*aCol], b[(terms-1)*width+p.vectors*p.loops.Lanes-1]
	for row := 0; row < rows; {
		n := min(simd.TileRows, rows-row)
		if left := rows - row; left > simd.TileRows && left < simd.TileRows+3 {
			n = (left + 1) / 2 // a tile of one or two rows would wait on its own sums
		}
		p.loops.Tiles[n-1][p.vectors-1](&c[row*width], &a[row*aRow], &b[0], terms, 4*width, 4*aRow, 4*aCol, 4*width, accumulate)
		row += n
	}
}
