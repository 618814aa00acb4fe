package kernels

import "github.com/accel/accel/kernel"

// The kernels for GPUs give an item four neighbouring elements at a time, which are one access where they are aligned.

// Quad is that number.
const Quad = 4

// loadQuad fills q with the count elements of x from at, and the rest of it with a filler.
func loadQuad[W ordered, T kernel.StoredFloat | ordered](q *[Quad]W, x []T, at, count int, filler W) {
	if count >= Quad {
		for j := range Quad {
			q[j] = kernel.Convert[W](x[at+j])
		}
		return
	}
	for j := range Quad {
		q[j] = filler
		if j < count && j < Quad-1 {
			q[j] = kernel.Convert[W](x[at+j])
		}
	}
}

// loadQuads is loadQuad for four rows, of which those beyond the last repeat it. No branch comes between whole quads, so
// that their loads are in flight together.
func loadQuads[W kernel.Float, T kernel.StoredFloat](quads *[Quad][Quad]W, x []T, at, stride, rows, count int) {
	if count >= Quad {
		for i := range quads {
			loadQuad(&quads[i], x, at+min(i, rows-1)*stride, Quad, 0)
		}
		return
	}
	for i := range quads {
		loadQuad(&quads[i], x, at+min(i, rows-1)*stride, count, 0)
	}
}

// storeQuad stores the first count elements of q from at.
func storeQuad[W ordered, T kernel.StoredFloat | ordered](x []T, at, count int, q []W) {
	if count >= Quad {
		for j := range Quad {
			x[at+j] = kernel.Convert[T](q[j])
		}
		return
	}
	for j := range Quad - 1 {
		if j < count {
			x[at+j] = kernel.Convert[T](q[j])
		}
	}
}

// floats is an array that is stored either as T or as the type that it is computed in. The other slice is empty.
type floats[T kernel.StoredFloat, W kernel.Float] struct {
	narrow []T
	wide   []W
}

func (f floats[T, W]) at(i int) W {
	if len(f.wide) > 0 {
		return f.wide[i]
	}
	return kernel.Convert[W](f.narrow[i])
}

func (f floats[T, W]) set(i int, x W) {
	if len(f.wide) > 0 {
		f.wide[i] = x
	} else {
		f.narrow[i] = kernel.Convert[T](x)
	}
}

// load fills with zeros.
func (f floats[T, W]) load(q *[Quad]W, at, count int) {
	if len(f.wide) > 0 {
		loadQuad(q, f.wide, at, count, 0)
	} else {
		loadQuad(q, f.narrow, at, count, 0)
	}
}

func (f floats[T, W]) loadRows(quads *[Quad][Quad]W, at, stride, rows, count int) {
	if len(f.wide) > 0 {
		loadQuads(quads, f.wide, at, stride, rows, count)
	} else {
		loadQuads(quads, f.narrow, at, stride, rows, count)
	}
}

func (f floats[T, W]) store(at, count int, q []W) {
	if len(f.wide) > 0 {
		storeQuad(f.wide, at, count, q)
	} else {
		storeQuad(f.narrow, at, count, q)
	}
}

// Runs returns how many runs of a length cover a size.
func Runs(size, length int) int { return (size + length - 1) / length }

// span is the run of a row that a group takes, where the groups go through the runs of each row in turn.
type span struct {
	row, start, count int // start is within the row
}

func spanOf(group, width, run int) span {
	runs := Runs(width, run)
	start := group % runs * run
	return span{group / runs, start, min(run, width-start)}
}
