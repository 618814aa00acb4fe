package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// conv2D is kernels.Conv2D, computed in T.
//
// It multiplies a group's filters by blocks of a matrix that has a row for each input and tap, and a column for each
// pixel of the result, counted on through the batches. That matrix never exists whole: unfold.go packs each block
// straight from the images.
type conv2D[T kernel.Float] struct {
	multiplier[T]
	unfolds []simd.Unfold // by the stride; each may be nil
}

func newConv2D(set *simd.Set, element dtype.DType) exec.Runner {
	unfolds := set.Unfolds[element.Size()][:]
	if element == dtype.F64 {
		return &conv2D[float64]{newMultiplier64(set), unfolds}
	}
	return &conv2D[float32]{newMultiplier32(set, element), unfolds}
}

func (*conv2D[T]) takes(c *exec.Call) bool {
	v := kernels.Conv2DArgsOf(c.Args, exec.Bits)
	return v.X.Len > 0 && v.Out.Len > 0
}

// images is a call.
type images struct {
	kernels.Conv2DArgs[*exec.Arg]
	y, x kernels.Slide
}

func imagesOf(c *exec.Call) images {
	a := kernels.Conv2DArgsOf(c.Args, exec.Bits)
	return images{
		Conv2DArgs: a,
		y:          kernels.SlideOf(a.Height, a.StepsY, a.TapsY, a.StrideY, a.PaddingY, a.DilationY),
		x:          kernels.SlideOf(a.Width, a.StepsX, a.TapsX, a.StrideX, a.PaddingX, a.DilationX),
	}
}

func (v *images) taps() int    { return v.y.Taps * v.x.Taps }
func (v *images) depth() int   { return v.Inputs * v.taps() }
func (v *images) pixels() int  { return v.y.Steps * v.x.Steps }
func (v *images) columns() int { return v.Out.Len / (v.Groups * v.Outputs) }

// Split sets Step to the blocks that a group's columns are cut into, and the outputs in a band. A unit is a band of a
// block. Each band packs the block again, so it cuts between outputs only when there are few columns.
func (t *conv2D[T]) Split(c *exec.Call, threads int) int {
	const (
		packing    = 8  // a row of a block costs as much as this many outputs
		tapCycles  = 64 // for a tap of a panel
		fewOutputs = 4 * simd.TileRows
	)
	v := imagesOf(c)
	panels := ceilDiv(v.columns(), t.tileCols())
	panelCycles := v.taps()*tapCycles + (v.Outputs+packing)*t.tileCols()/t.loops.Lanes*(v.depth()+4)/2
	threads = min(threads, piecesFor(v.Groups*panels*panelCycles, threads))

	width := t.blockCols() / 2 // which leaves room in the cache for the images
	blocks, bands := ceilDiv(v.columns(), width), ceilDiv(v.Outputs, convOutputs)
	if v.Groups*blocks*bands < 8*threads {
		if share := ceilDiv(threads, v.Groups); panels >= 4*share || v.Outputs <= fewOutputs {
			blocks = min(roundUp(blocks, share), panels)
		} else {
			bands = roundUp(bands, share)
		}
	}
	c.Step[1] = roundUp(ceilDiv(v.Outputs, bands), simd.TileRows)
	c.Count = blocks
	units := v.Groups * blocks * ceilDiv(v.Outputs, c.Step[1])
	return c.SplitEvenly(units, min(ceilDiv(units, threads), longestPiece/(panelCycles*ceilDiv(panels, blocks))))
}

func (t *conv2D[T]) Run(w *workers.Worker, c *exec.Call, piece int) {
	v, blocks, band := unfolder{images: imagesOf(c)}, c.Count, c.Step[1]
	bands, panels := ceilDiv(v.Outputs, band), ceilDiv(v.columns(), t.tileCols())
	columnOf := func(block int) int {
		return min((block*(panels/blocks)+min(block, panels%blocks))*t.tileCols(), v.columns())
	}
	begin, end := c.Piece(v.Groups*blocks*bands, piece)
	for unit := begin; unit < end; unit++ {
		top, block, group := unit%bands*band, unit/bands%blocks, unit/bands/blocks
		left := columnOf(block)
		t.multiplyBand(w, &v, group, top, left, min(band, v.Outputs-top), columnOf(block+1)-left)
	}
}

// multiplyBand computes so many of a group's outputs and columns.
func (t *conv2D[T]) multiplyBand(w *workers.Worker, v *unfolder, group, top, left, rows, cols int) {
	channel, pixels, depth := group*v.Outputs+top, v.pixels(), v.depth()
	resultsFrom := func(column int) operand {
		return operand{v.Out, (column/pixels*v.Groups*v.Outputs+channel)*pixels + column%pixels, pixels, 1}
	}
	var work blockWork[T]
	work.begin(&t.multiplier, w, rows, cols)
	inPlace := left%pixels+cols <= pixels && work.sumInPlace(resultsFrom(left))
	hasBias := v.Bias.Len > 0
	if hasBias {
		t.fillRows(work.sums, operand{v.Bias, channel, 0, 1}, rows, cols, work.spare)
	}
	evenly := roundUp(ceilDiv(depth, ceilDiv(depth, blockDepth*t.packing())), t.packing())
	for term := 0; term < depth; term += work.terms {
		work.selectTerms(min(evenly, depth-term), term > 0 || hasBias)
		for col := 0; col < cols; col += t.tileCols() {
			t.unfoldPanel(&work, v, group*depth+term, left+col, col)
		}
		work.multiply(operand{v.Weight, channel*depth + term, depth, 1})
	}
	for col := 0; col < cols && !inPlace; {
		run := min(cols-col, pixels-(left+col)%pixels)
		t.store(resultsFrom(left+col), work.sums.from(0, col), rows, run, work.spare)
		col += run
	}
}
