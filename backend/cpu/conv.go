package cpu

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// conv1D is kernels.Conv1D, computed in T.
//
// It multiplies a group's filters by blocks of a matrix that has a column for each step, and a row for each input and
// tap. The blocks are packed straight from the signal.
type conv1D[T kernel.Float] struct{ multiplier[T] }

func newConv1D(set *simd.Set, element dtype.DType) exec.Runner {
	if element == dtype.F64 {
		return &conv1D[float64]{newMultiplier64(set)}
	}
	return &conv1D[float32]{newMultiplier32(set, element)}
}

func (*conv1D[T]) takes(c *exec.Call) bool { return kernels.Conv1DArgsOf(c.Args, exec.Bits).X.Len > 0 }

// convOutputs is the most that share one packing of a block.
const convOutputs = 80 * simd.TileRows

// convolution is a call.
type convolution struct{ kernels.Conv1DArgs[*exec.Arg] }

func convolutionOf(c *exec.Call) convolution {
	return convolution{kernels.Conv1DArgsOf(c.Args, exec.Bits)}
}

// groups counts those of all the batches.
func (v *convolution) groups() int { return v.Out.Len / (v.Outputs * v.Steps) }

// width returns the steps in a block. They are as many in each block as whole tiles allow.
func (t *conv1D[T]) width(v *convolution) int {
	return roundUp(ceilDiv(v.Steps, ceilDiv(v.Steps, t.blockCols())), t.tileCols())
}

// Split sets Step[1] to the outputs in a band. A unit is a band of a block. It cuts between outputs only when there are
// few blocks.
func (t *conv1D[T]) Split(c *exec.Call, threads int) int {
	const packing = 16 // a row of a block costs as much as this many outputs
	v := convolutionOf(c)
	blocks := v.groups() * ceilDiv(v.Steps, t.width(&v))
	pieces := piecesFor(v.groups()*(v.Outputs+packing)*ceilDiv(v.Steps, t.blocks.Lanes)*(v.Inputs*v.Taps+2)/2, threads)
	bands := max(ceilDiv(min(pieces, threads), blocks), ceilDiv(v.Outputs, convOutputs))
	c.Step[1] = roundUp(ceilDiv(v.Outputs, bands), simd.TileRows)
	units := blocks * ceilDiv(v.Outputs, c.Step[1])
	return c.SplitEvenly(units, units/pieces)
}

func (t *conv1D[T]) Run(w *workers.Worker, c *exec.Call, piece int) {
	v, band := convolutionOf(c), c.Step[1]
	width, depth := t.width(&v), v.Inputs*v.Taps
	bands, blocks := ceilDiv(v.Outputs, band), ceilDiv(v.Steps, width)
	begin, end := c.Piece(v.groups()*blocks*bands, piece)
	for unit := begin; unit < end; unit++ {
		group, step, top := unit/bands/blocks, unit/bands%blocks*width, unit%bands*band
		channel := group%v.Groups*v.Outputs + top
		out := operand{v.Out, (group*v.Outputs+top)*v.Steps + step, v.Steps, 1}
		var work blockWork[T]
		work.begin(&t.multiplier, w, out, min(band, v.Outputs-top), min(width, v.Steps-step))
		if v.Bias.Len > 0 {
			work.fillRows(operand{v.Bias, channel, 0, 1})
		}
		for term := 0; term < depth; term += work.terms {
			work.selectTerms(depth-term, term > 0 || v.Bias.Len > 0)
			for col := 0; col < work.cols; col += t.tileCols() {
				work.unfold(&v, group*depth+term, step, col)
			}
			work.multiply(operand{v.Weight, channel*depth + term, depth, 1})
		}
		work.end(out)
		if unit%16 == 15 {
			w.Yield()
		}
	}
}

// fillRows sets each row of the sums to one of the values.
func (bw *blockWork[T]) fillRows(values operand) {
	wide := block[T]{bw.spare, 0, 1}
	bw.gather(wide, values, 1, bw.rows, nil)
	for row, value := range wide.data[:bw.rows] {
		sums := bw.sums.from(row, 0).data[:bw.cols]
		for i := range sums {
			sums[i] = value
		}
	}
}

// unfold packs the panel at a column, for a block that starts at a step and a term. Terms count on through the groups.
func (bw *blockWork[T]) unfold(v *convolution, term, step, col int) {
	panel, cols := bw.panel(col)
	position := (step+col)*v.Stride - v.Padding
	if v.Stride > 1 || position < 0 || position+cols+(v.Taps-1)*v.Dilation > v.Length {
		spare := bw.spare
		room := argOf(carve(&spare, bw.terms*cols), operand{Arg: v.X})
		unfolded := operand{&room, 0, cols, 1}
		v.unfoldWithZeros(unfolded, term, position, bw.terms, cols)
		if bw.pairs != nil {
			bw.pairDown(panel, unfolded, bw.terms, cols)
		} else {
			bw.gather(panel, unfolded, bw.terms, cols, nil)
		}
		return
	}

	// Rows of the panel that are Taps apart come from rows of the signal that are evenly spaced.
	signal := func(i int) operand {
		return operand{v.X, (term+i)/v.Taps*v.Length + (term+i)%v.Taps*v.Dilation + position, v.Length, 1}
	}
	whole := bw.terms / bw.packing()
	for row := range min(v.Taps, whole) {
		rows, to := ceilDiv(whole-row, v.Taps), block[T]{panel.from(row, 0).data, v.Taps * panel.row, 1}
		if bw.pairs != nil {
			bw.interleave(to, signal(2*row), signal(2*row+1), 2*v.Length, rows, cols)
		} else {
			bw.gather(to, signal(row), rows, cols, nil)
		}
	}
	if whole < bw.depth {
		bw.pairDown(panel.from(whole, 0), signal(bw.terms-1), 1, cols)
	}
}

// unfoldWithZeros copies the elements that some terms meet in so many steps from a position, with zeros for those
// beyond the signal's ends.
func (v *convolution) unfoldWithZeros(to operand, term, position, terms, steps int) {
	clear(unsafe.Slice((*byte)(to.address()), terms*steps*to.DType.Size()))
	for row := range min(v.Taps, terms) {
		input, first := (term+row)/v.Taps, position+(term+row)%v.Taps*v.Dilation
		begin := min(ceilDiv(max(-first, 0), v.Stride), steps)
		end := min(ceilDiv(max(v.Length-first, 0), v.Stride), steps)
		if begin < end {
			from := operand{v.X, input*v.Length + first + begin*v.Stride, v.Length, v.Stride}
			compact(operand{to.Arg, to.from(row, begin).offset, v.Taps * to.row, 1}, from, ceilDiv(terms-row, v.Taps), end-begin)
		}
	}
}
