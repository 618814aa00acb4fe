package tensor

// pieceBytes bounds the copy that an operation makes of an operand whose type or strides its kernel cannot take,
// where it can work on a piece at a time.
const pieceBytes = 8 << 20

// cut is a way to go through a tensor in pieces.
type cut struct{ axis, size, step int }

// cutOf returns the cut along x's longest axis, other than the one to leave whole, for a copy that has so many bytes
// for each element. It reports false if x is small enough, or has no such axis. A piece may need cutting again.
func cutOf(x *Tensor, whole, elementBytes int) (c cut, ok bool) {
	most := pieceBytes / elementBytes
	if x.Len() <= most {
		return cut{}, false
	}
	for d, n := range x.shape {
		if d != whole && n > max(c.size, 1) {
			c = cut{axis: d, size: n, step: max(most/(x.Len()/n), 1)}
		}
	}
	return c, c.size > 0
}

// piece is the indices from begin up to end along an axis.
type piece struct{ axis, begin, end int }

func (p piece) of(x *Tensor) *Tensor { return x.Slice(p.axis, p.begin, p.end) }

// eachPiece calls f for each, and returns the results. After each call it frees all else that f made.
func (t *Scope) eachPiece(c cut, f func(p piece) *Tensor) (results []*Tensor) {
	for begin := 0; begin < c.size && t.err == nil; begin += c.step {
		p := piece{c.axis, begin, min(begin+c.step, c.size)}
		results = append(results, t.run(t.op, func(*Scope) *Tensor { return f(p) }))
	}
	return results
}
