package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
)

// rows stands in for a kernel that gives a group to each row, where none is compiled.
type rows struct {
	set   *simd.Set
	run   func(band)
	short func(band) // for rows of up to shortRow elements; or nil
}

// band is the rows of a piece: count of them, from first.
type band struct {
	args  []exec.Arg
	first row
	count int
}

// rows yields each in turn.
func (b band) rows(yield func(row) bool) {
	for r := b.first; r.index < b.first.index+b.count; r.index++ {
		if !yield(r) {
			return
		}
	}
}

// float32Rows returns a path for the float32 instance of a kernel.
func float32Rows(run, short func(band)) func(*simd.Set, dtype.DType) exec.Runner {
	return func(set *simd.Set, element dtype.DType) exec.Runner {
		if element != dtype.F32 {
			return nil
		}
		return &rows{set, run, short}
	}
}

// widthOf returns the elements that a row has in the largest argument. That is its width, unless the argument is a
// mask with gaps in it.
func widthOf(c *exec.Call) int {
	longest := 0
	for i := range c.Args {
		longest = max(longest, c.Args[i].Len)
	}
	return longest / c.Shape[0]
}

func (t *rows) isShort(c *exec.Call) bool { return t.short != nil && widthOf(c) <= shortRow }

func (t *rows) Split(c *exec.Call, _ int) int {
	if t.isShort(c) {
		return c.SplitEvenly(c.Count, grain/4/shortRow)
	}
	return c.SplitEvenly(c.Count, rowsPerPiece(widthOf(c)))
}

func rowsPerPiece(width int) int {
	const shortest = 256 // a row costs as much as this many elements, however short
	return grain / 2 / max(width, shortest)
}

func (t *rows) Run(w *workers.Worker, c *exec.Call, piece int) {
	begin, end := c.Piece(c.Count, piece)
	b := band{c.Args, row{set: t.set, worker: w, index: begin}, end - begin}
	if t.isShort(c) {
		t.short(b)
		return
	}
	t.run(b)
}

// narrowFloatRows is rows for 16-bit floats, which it widens in scratch memory.
type narrowFloatRows struct{ rows }

// takes reports whether two rows fit there.
func (*narrowFloatRows) takes(c *exec.Call) bool { return widthOf(c) <= workers.ScratchSize/16 }

// widenedRows returns a path for the instances of a kernel that are computed in float32. Only float32 itself has
// short rows.
func widenedRows(run, short func(band)) func(*simd.Set, dtype.DType) exec.Runner {
	return func(set *simd.Set, element dtype.DType) exec.Runner {
		if element.IsHalf() {
			return &narrowFloatRows{rows{set: set, run: run}}
		}
		return float32Rows(run, short)(set, element)
	}
}
