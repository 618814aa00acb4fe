package fuse

import (
	"sync"
	"unsafe"

	"github.com/accel/accel/kernel"
)

// tileLen is the most elements that pass through the stages together.
const tileLen = 2048

// runner runs a chain on the host.
type runner struct {
	*Chain
	loops []func(*kernel.Frame) // by stage
	spare sync.Pool             // of *tile
}

func newRunner(c *Chain, loopOf func(*kernel.Kernel) func(*kernel.Frame)) *runner {
	r := &runner{Chain: c}
	for _, stage := range c.Stages {
		r.loops = append(r.loops, loopOf(stage.Kernel))
	}
	return r
}

// tile is a block of elements on its way through a chain.
type tile struct {
	vars   []operand
	frames []kernel.Frame // by stage
	first  int            // the index of its first element
	steps  []int          // bytes from row to row, for each argument of a stage
}

// operand is where a variable lies.
type operand struct {
	kernel.Value
	size      int // of an element
	isElement bool
	step      int      // elements from one row to the next, or packed
	own       []uint64 // memory, for a variable that has none in the launch
}

// packed is the step of an operand whose rows have nothing between them.
const packed = -1

func (r *runner) take() *tile {
	if t, ok := r.spare.Get().(*tile); ok {
		return t
	}
	t := &tile{}
	for i := range len(r.Params) + len(r.Locals) {
		isLocal := i >= len(r.Params)
		t.vars = append(t.vars, operand{size: r.typeOf(i).Size(), isElement: isLocal || r.Params[i].Role == kernel.Element, step: packed})
		if isLocal {
			t.vars[i].useOwn()
		}
	}
	for _, stage := range r.Stages {
		t.frames = append(t.frames, kernel.Frame{Args: make([]kernel.Value, len(stage.Args))})
	}
	return t
}

func (v *operand) useOwn() {
	if v.own == nil {
		v.own = make([]uint64, tileLen*v.size/8)
	}
	v.Data = unsafe.Pointer(&v.own[0])
}

// rowBytes returns how far the operand moves from one row of a tile to the next.
func (v *operand) rowBytes(cols int) int {
	switch {
	case !v.isElement:
		return 0
	case v.step == packed:
		return cols * v.size
	}
	return v.step * v.size
}

// repeat makes a variable n copies of a value, or of an array's only element.
func (t *tile) repeat(variable int, from kernel.Value, n int) {
	v := &t.vars[variable]
	v.Bits = from.Bits
	if !v.isElement {
		return
	}
	v.useOwn()
	bytes := unsafe.Slice((*byte)(v.Data), n*v.size)
	v.own[0] = from.Bits
	if from.Data != nil {
		copy(bytes, unsafe.Slice((*byte)(from.Data), v.size))
	}
	for done := v.size; done < len(bytes); done *= 2 {
		copy(bytes[done:], bytes[:done])
	}
}

// run takes each stage over the whole tile in turn, in one call if the rows of its operands are packed.
func (r *runner) run(t *tile, rows, cols int) {
	for i, stage := range r.Stages {
		calls, n := 1, rows*cols
		for _, variable := range stage.Args {
			if step := t.vars[variable].step; step != packed && step != cols {
				calls, n = rows, cols
			}
		}
		f := &t.frames[i]
		f.Begin, f.End = t.first, t.first+n
		for j, variable := range stage.Args {
			if v := &t.vars[variable]; v.isElement {
				f.Args[j].Data, f.Args[j].Len = v.Data, n
			} else {
				f.Args[j] = v.Value
			}
		}
		r.loops[i](f)
		if calls > 1 {
			t.runLaterRows(r.loops[i], f, stage.Args, rows, cols)
		}
	}
}

// runLaterRows moves a frame that is at the first row down the others.
func (t *tile) runLaterRows(loop func(*kernel.Frame), f *kernel.Frame, variables []int, rows, cols int) {
	t.steps = t.steps[:0]
	for _, variable := range variables {
		t.steps = append(t.steps, t.vars[variable].rowBytes(cols))
	}
	args, steps := f.Args[:len(t.steps)], t.steps
	for range rows - 1 {
		for j, step := range steps {
			args[j].Data = unsafe.Add(args[j].Data, step)
		}
		loop(f)
	}
}

// Loop returns the chain's loop, given one for each stage.
func (c *Chain) Loop(loopOf func(*kernel.Kernel) func(*kernel.Frame)) func(*kernel.Frame) {
	r := newRunner(c, loopOf)
	return func(f *kernel.Frame) {
		t := r.take()
		defer r.spare.Put(t)
		for t.first = f.Begin; t.first < f.End; t.first += tileLen {
			for i, arg := range f.Args {
				if v := &t.vars[i]; v.isElement {
					v.Data = unsafe.Add(arg.Data, (t.first-f.Begin)*v.size)
				} else {
					v.Value = arg
				}
			}
			r.run(t, 1, min(tileLen, f.End-t.first))
		}
	}
}
