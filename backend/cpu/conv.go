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
// It multiplies a group's filters by blocks of a matrix that has a row for each input and tap, and a column for each step
// of a signal, or of several if they are short. The blocks are packed straight from the signals.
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

// convolution is a call, and how it is cut into blocks.
type convolution struct {
	kernels.Conv1DArgs[*exec.Arg]
	batches int
	slides  bool // nothing is packed: see slide.go

	width, signals int // the most steps and batches in a block
}

func (t *conv1D[T]) convolution(c *exec.Call) convolution {
	v := convolution{Conv1DArgs: kernels.Conv1DArgsOf(c.Args, exec.Bits), signals: 1}
	v.batches, v.slides = v.Out.Len/(v.Groups*v.Outputs*v.Steps), t.suitsSliding(&v)
	most := t.blockCols()
	if v.slides {
		most = slideWidth
	} else if v.Steps <= t.tileCols()/2 {
		v.signals = min(t.tileCols()/v.Steps, v.batches)
	}
	v.width = roundUp(ceilDiv(v.Steps, ceilDiv(v.Steps, most)), t.tileCols())
	return v
}

func (v *convolution) blocks() int {
	return ceilDiv(v.batches, v.signals) * v.Groups * ceilDiv(v.Steps, v.width)
}

// patch is a part of the result: so many of one group's outputs, steps and batches.
type patch struct {
	out                  operand // in the first batch
	input, channel, step int     // the first of each. Inputs are counted on through the batches.
	rows, steps, signals int
}

// Split sets Step[1] to the outputs in a band. A unit is a band of a block. It cuts between outputs only when there are
// few blocks.
func (t *conv1D[T]) Split(c *exec.Call, threads int) int {
	const (
		packing  = 8   // a row of a block costs as much as this many outputs
		overhead = 256 // cycles for a block
	)
	v := t.convolution(c)
	blocks, vectors := v.blocks(), ceilDiv(min(v.width, v.Steps)*v.signals, t.loops.Lanes)
	cycles := overhead + (v.Outputs+packing)*vectors*(v.Inputs*v.Taps+4)/2
	pieces := piecesFor(blocks*cycles, threads)
	bands := ceilDiv(v.Outputs, convOutputs)
	if blocks < 4*threads && blocks%threads != 0 {
		bands = roundUp(bands, min(pieces, threads))
	}
	c.Step[1] = roundUp(ceilDiv(v.Outputs, bands), simd.TileRows)
	units := blocks * ceilDiv(v.Outputs, c.Step[1])
	return c.SplitEvenly(units, min(ceilDiv(units, pieces), longestPiece/cycles))
}

func (t *conv1D[T]) Run(w *workers.Worker, c *exec.Call, piece int) {
	v, band := t.convolution(c), c.Step[1]
	bands, across := ceilDiv(v.Outputs, band), ceilDiv(v.Steps, v.width)
	begin, end := c.Piece(v.blocks()*bands, piece)
	for unit := begin; unit < end; unit++ {
		top, step, line := unit%bands*band, unit/bands%across*v.width, unit/bands/across
		batch, group := line/v.Groups*v.signals, line%v.Groups
		channel := group*v.Outputs + top
		p := patch{
			out:   operand{v.Out, (batch*v.Groups*v.Outputs+channel)*v.Steps + step, v.Steps, 1},
			input: (batch*v.Groups + group) * v.Inputs, channel: channel, step: step,
			rows: min(band, v.Outputs-top), steps: min(v.width, v.Steps-step), signals: min(v.signals, v.batches-batch),
		}
		if v.slides {
			t.slide(w, &v, &p)
		} else {
			t.multiplyPatch(w, &v, &p)
		}
	}
}

func (t *conv1D[T]) multiplyPatch(w *workers.Worker, v *convolution, p *patch) {
	var work blockWork[T]
	work.begin(&t.multiplier, w, p.rows, p.signals*p.steps)
	inPlace := p.signals == 1 && work.sumInPlace(p.out)
	hasBias, depth := v.Bias.Len > 0, v.Inputs*v.Taps
	if hasBias {
		t.fillRows(work.sums, operand{v.Bias, p.channel, 0, 1}, work.rows, work.cols, work.spare)
	}
	for term := 0; term < depth; term += work.terms {
		work.selectTerms(depth-term, term > 0 || hasBias)
		for col := 0; col < work.cols; col += t.tileCols() {
			work.unfold(v, p, p.input*v.Taps+term, col)
		}
		work.multiply(operand{v.Weight, p.channel*depth + term, depth, 1})
	}
	for i := 0; i < p.signals && !inPlace; i++ {
		t.store(p.out.from(i*v.Groups*v.Outputs, 0), work.sums.from(0, i*p.steps), p.rows, p.steps, work.spare)
	}
}

// fillRows sets each row of the sums to one of the values, which is to multiply those by a row of ones.
func (mm *multiplier[T]) fillRows(sums block[T], values operand, rows, cols int, spare []T) {
	ones := carve(&spare, min(cols, mm.tileCols()))
	for i := range ones {
		ones[i] = 1
	}
	column := stack[T]{block[T]{spare, 1, 1}, 0}
	mm.gather(column.block, values, 1, rows, nil)
	right := stack[T]{block[T]{ones, 0, 1}, 0}
	whole := cols / len(ones)
	mm.tileStacks(stack[T]{sums, len(ones)}, column, right, whole, &product{m: rows, n: len(ones), k: 1})
	if done := whole * len(ones); done < cols {
		mm.tileStacks(stack[T]{sums.from(0, done), 0}, column, right, 1, &product{m: rows, n: cols - done, k: 1})
	}
}

// unfold packs the panel at a column, for a block that starts at a term. Terms are counted on as inputs are.
func (bw *blockWork[T]) unfold(v *convolution, p *patch, term, col int) {
	panel, cols := bw.panel(col)
	position := (p.step+col)*v.Stride - v.Padding
	if p.signals > 1 || v.Stride > 1 || position < 0 || position+cols+(v.Taps-1)*v.Dilation > v.Length {
		room, steps := argOf(bw.spare, v.X.DType), cols/p.signals
		unfolded := operand{&room, 0, cols, 1}
		clear(unsafe.Slice((*byte)(room.Data), bw.terms*cols*room.DType.Size()))
		for i := range p.signals {
			v.copyTaps(unfolded.from(0, i*steps), term+i*v.Groups*v.Inputs*v.Taps, position, bw.terms, steps)
		}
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

// copyTaps copies the elements that some terms meet in so many steps from a position. It skips those beyond the
// signal's ends.
func (v *convolution) copyTaps(to operand, term, position, terms, steps int) {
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
