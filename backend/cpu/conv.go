package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
)

// conv1D is kernels.Conv1D, computed in float32.
//
// It multiplies a group's filters by a panel that has a column for each of some steps, and a row for each
// input and tap. Each result adds its terms in order, convDepth at a time.
type conv1D struct{ set *simd.Set }

func newConv1D(set *simd.Set, element dtype.DType) exec.Runner {
	if element.Wide() != dtype.F32 {
		return nil
	}
	return &conv1D{set}
}

func (*conv1D) takes(c *exec.Call) bool { return kernels.Conv1DArgsOf(c.Args, exec.Bits).X.Len > 0 }

const (
	convDepth   = 128                // the panel then stays in the first-level cache
	convOutputs = 86 * simd.TileRows // the most that share one filling of it

	convPieceTerms = 1 << 19
)

// convolution is a call.
type convolution struct {
	kernels.Conv1DArgs[*exec.Arg]
	out, x, weight, bias floats
	panels               int // along the steps
}

func (t *conv1D) convolution(c *exec.Call) convolution {
	args, halves := kernels.Conv1DArgsOf(c.Args, exec.Bits), &t.set.Halves
	return convolution{
		Conv1DArgs: args,
		out:        floats{args.Out, halves}, x: floats{args.X, halves}, weight: floats{args.Weight, halves}, bias: floats{args.Bias, halves},
		panels: ceilDiv(args.Steps, panelWidth(&t.set.F32)),
	}
}

// units returns the panels of all batches and groups, times the bands of so many outputs.
func (v *convolution) units(band int) int {
	return v.out.Len / (v.Outputs * v.Steps) * v.panels * ceilDiv(v.Outputs, band)
}

// Split sets Step[1] to the outputs in a band. It cuts between outputs only when there are few panels.
func (t *conv1D) Split(c *exec.Call, threads int) int {
	v := t.convolution(c)
	band := min(ceilDiv(ceilDiv(v.Outputs, ceilDiv(threads, v.units(v.Outputs))), simd.TileRows)*simd.TileRows, convOutputs)
	c.Step[1] = band
	const packing = 16 // a row of the panel costs as much as this many outputs
	return c.SplitEvenly(v.units(band), convPieceTerms/((min(band, v.Outputs)+packing)*panelWidth(&t.set.F32)*v.Inputs*v.Taps))
}

func (t *conv1D) Run(w *workers.Worker, c *exec.Call, piece int) {
	v, band, loops, room := t.convolution(c), c.Step[1], &t.set.F32, arenaOf(w)
	width, depth, bands := panelWidth(loops), v.Inputs*v.Taps, ceilDiv(v.Outputs, band)
	columns, sums, spare := room.take(convDepth*width), room.take(convOutputs*width), []float32(room)
	begin, end := c.Piece(v.units(band), piece)
	for unit := begin; unit < end; unit++ {
		group, step, top := unit/bands/v.panels, unit/bands%v.panels*width, unit%bands*band // the group counts on through the batches
		count, rows, channel := min(width, v.Steps-step), min(band, v.Outputs-top), group%v.Groups*v.Outputs+top
		p := panel{loops, ceilDiv(count, loops.Lanes)}
		for term := 0; term < depth; term += convDepth {
			if term > 0 {
				w.Yield()
			}
			terms := min(convDepth, depth-term)
			input, tap := group*v.Inputs+term/v.Taps, term%v.Taps
			for i := range terms {
				v.fill(columns[i*width:][:p.vectors*loops.Lanes], input, step*v.Stride-v.Padding+tap*v.Dilation, count)
				tap++
				if tap == v.Taps {
					input, tap = input+1, 0
				}
			}
			filters, stride := v.weight.matrix(channel*depth+term, rows, terms, depth, spare)
			p.multiply(sums, filters, columns, rows, terms, stride, 1, term > 0)
		}
		for i := range rows {
			at, bias := (group*v.Outputs+top+i)*v.Steps+step, float32(0)
			if v.bias.Len > 0 {
				bias = v.bias.get(channel+i, 1, spare)[0]
			}
			out := v.out.room(at, count, spare)
			t.set.Affine(out, sums[i*width:], bias, 1)
			v.out.put(at, out)
		}
	}
}

// fill sets a row of the panel to count elements of an input, a stride apart from a position, and zeros.
func (v *convolution) fill(row []float32, input, position, count int) {
	begin, end := 0, count
	if position < 0 || position+(count-1)*v.Stride >= v.Length {
		begin = min(ceilDiv(max(-position, 0), v.Stride), count)
		end = max(min(ceilDiv(max(v.Length-position, 0), v.Stride), count), begin)
	}
	if end-begin < len(row) {
		clear(row)
	}
	at, row := input*v.Length+position+begin*v.Stride, row[begin:end]
	switch {
	case len(row) == 0:
	case v.x.isNarrow() && v.Stride == 1:
		v.x.get(at, len(row), row)
	case v.x.isNarrow():
		for i := range row {
			v.x.get(at+i*v.Stride, 1, row[i:])
		}
	case v.Stride == 1:
		copy(row, v.x.get(at, len(row), nil))
	default:
		x := exec.Slice[float32](v.x.Arg)[at:]
		for i := range row {
			row[i] = x[i*v.Stride]
		}
	}
}
