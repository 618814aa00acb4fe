package cpu

import (
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
)

// conv1D is kernels.Conv1D, computed in float32.
//
// It multiplies a group's filters by a panel that has a column for each of some steps, and a row for each
// input and tap. Each result adds its terms in order, convDepth at a time.
type conv1D struct{ set *simd.Set }

const (
	convDepth   = 128                // the panel then stays in the first-level cache
	convOutputs = 86 * simd.TileRows // the most that share one filling of it

	convPieceTerms = 1 << 19
)

type convolution struct {
	out, x, weight, bias floats

	groups, inputs, outputs, length, steps, taps, stride, padding, dilation int

	panels int // along the steps
}

func (t *conv1D) convolution(c *exec.Call) convolution {
	arg, halves := c.Args, &t.set.Halves
	return convolution{
		floats{&arg[0], halves}, floats{&arg[1], halves}, floats{&arg[2], halves}, floats{&arg[3], halves},
		arg[4].Int(), arg[5].Int(), arg[6].Int(), arg[7].Int(), arg[8].Int(), arg[9].Int(), arg[10].Int(), arg[11].Int(), arg[12].Int(),
		ceilDiv(arg[8].Int(), panelWidth(&t.set.F32)),
	}
}

// units returns the panels of all batches and groups, times the bands of so many outputs.
func (v *convolution) units(band int) int {
	return v.out.Len / (v.outputs * v.steps) * v.panels * ceilDiv(v.outputs, band)
}

// Split sets Step[1] to the outputs in a band. It cuts between outputs only when there are few panels.
func (t *conv1D) Split(c *exec.Call, threads int) int {
	v := t.convolution(c)
	band := min(ceilDiv(ceilDiv(v.outputs, ceilDiv(threads, v.units(v.outputs))), simd.TileRows)*simd.TileRows, convOutputs)
	c.Step[1] = band
	const packing = 16 // a row of the panel costs as much as this many outputs
	return c.SplitEvenly(v.units(band), convPieceTerms/((min(band, v.outputs)+packing)*panelWidth(&t.set.F32)*v.inputs*v.taps))
}

func (t *conv1D) Run(w *workers.Worker, c *exec.Call, piece int) {
	v, band, loops, room := t.convolution(c), c.Step[1], &t.set.F32, arenaOf(w)
	width, depth, bands := panelWidth(loops), v.inputs*v.taps, ceilDiv(v.outputs, band)
	columns, sums, spare := room.take(convDepth*width), room.take(convOutputs*width), []float32(room)
	begin, end := c.Piece(v.units(band), piece)
	for unit := begin; unit < end; unit++ {
		group, step, top := unit/bands/v.panels, unit/bands%v.panels*width, unit%bands*band // the group counts on through the batches
		count, rows, channel := min(width, v.steps-step), min(band, v.outputs-top), group%v.groups*v.outputs+top
		p := panel{loops, ceilDiv(count, loops.Lanes)}
		for term := 0; term < depth; term += convDepth {
			if term > 0 {
				w.Yield()
			}
			terms := min(convDepth, depth-term)
			input, tap := group*v.inputs+term/v.taps, term%v.taps
			for i := range terms {
				v.fill(columns[i*width:][:p.vectors*loops.Lanes], input, step*v.stride-v.padding+tap*v.dilation, count)
				if tap++; tap == v.taps {
					input, tap = input+1, 0
				}
			}
			filters, stride := v.weight.matrix(channel*depth+term, rows, terms, depth, spare)
			p.multiply(sums, filters, columns, rows, terms, stride, 1, term > 0)
		}
		for i := range rows {
			at, bias := (group*v.outputs+top+i)*v.steps+step, float32(0)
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
	if position < 0 || position+(count-1)*v.stride >= v.length {
		begin = min(ceilDiv(max(-position, 0), v.stride), count)
		end = max(min(ceilDiv(max(v.length-position, 0), v.stride), count), begin)
	}
	if end-begin < len(row) {
		clear(row)
	}
	at, row := input*v.length+position+begin*v.stride, row[begin:end]
	switch {
	case len(row) == 0:
	case v.x.isNarrow() && v.stride == 1:
		v.x.get(at, len(row), row)
	case v.x.isNarrow():
		for i := range row {
			v.x.get(at+i*v.stride, 1, row[i:])
		}
	case v.stride == 1:
		copy(row, v.x.get(at, len(row), nil))
	default:
		x := exec.Slice[float32](v.x.Arg)[at:]
		for i := range row {
			row[i] = x[i*v.stride]
		}
	}
}
