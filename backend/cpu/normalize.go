package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// rowsFit reports whether a row is float32, or can be widened twice over in scratch memory.
func rowsFit(c *exec.Call) bool {
	return c.Args[0].DType == dtype.F32 || c.Args[0].Len/c.Count <= workers.ScratchSize/16
}

// widened returns where to compute the row of argument 0, the row of argument 1, and scratch memory for
// another. The first two are the same memory if they are stored narrow.
func (r row) widened(width int) (out, x, spare []float32) {
	if r.Args[0].DType == dtype.F32 {
		return r.of(0, width), r.of(1, width), nil
	}
	room := arenaOf(r.worker)
	x = r.floats(1).get(r.index*width, width, room.take(width))
	return x, x, room
}

func (r row) floats(arg int) floats { return floats{&r.Args[arg], &r.set.Halves} }

func rmsNormRow(r row) {
	width := r.Args[3].Int()
	out, x, spare := r.widened(width)
	r.affine(out, x, 0, 1/kernel.Sqrt(r.dot(x, x)/float32(width)+r.Args[4].Float32()))
	if r.Args[2].Len > 0 {
		r.mul(out, out, r.floats(2).get(0, width, spare))
	}
	r.floats(0).put(r.index*width, out)
}

func maskedSoftmaxRow(r row) {
	heads, rows, width := r.Args[4].Int(), r.Args[5].Int(), r.Args[6].Int()
	m := maskAt(r.Args[2:], stridesAt(r.Args[7:]))
	out, x, _ := r.widened(width)
	x = m.apply(r, out, x, r.index/rows/heads*m.batch+r.index/rows%heads*m.head+r.index%rows*m.row)
	sum := r.expSum(out, x, -finiteShift(r.peak(x)))
	r.affine(out, out, 0, reciprocal(sum))
	r.floats(0).put(r.index*width, out)
}
