package tensor

import (
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/core/layout"
)

// Concat joins tensors along an axis. They have one type, and the same size along the other axes.
func (o Ops) Concat(axis int, parts ...*Tensor) *Tensor {
	return o.runStored("Concat", func(t *Scope) *Tensor {
		parts := t.autocastAll(widest, parts)
		if len(parts) == 0 {
			return t.failf("there is nothing to join")
		}
		first, element := parts[0], t.commonType(parts...)
		d, err := resolveAxis(axis, len(first.shape))
		if !t.check(err) {
			return nil
		}
		shape := append(make([]int, 0, MaxRank), first.shape...)
		for i, x := range parts[1:] {
			if !agreeBesides(d, x.shape, shape) {
				return t.failf("part %d, %s, and the first, %s, differ along an axis other than %d", i+1, x.describe(), first.describe(), axis)
			}
			shape[d] = min(shape[d]+x.shape[d], layout.MaxCount+1)
		}
		return o.produce(element, shape, anyLayout, func(out *Tensor) error {
			if slices.ContainsFunc(parts, func(x *Tensor) bool { return sharesMemory(out, x) }) {
				return accel.ErrOverlap // copying one part might overwrite the next
			}
			at := 0
			for _, x := range parts {
				t.Copy(out.Slice(d, at, at+x.shape[d]), x)
				at += x.shape[d]
			}
			return t.err
		})
	}, parts...)
}

// sharesMemory reports whether the bytes from a's first element to its last meet those of b. Tensors that
// [FromBuffer] made may do so through different buffers.
func sharesMemory(a, b *Tensor) bool {
	span := func(x *Tensor) (begin, end uint64) {
		begin = x.buffer.Address() + uint64(x.offset*x.dtype.Size())
		return begin, begin + uint64(layout.Extent(x.shape, x.strides)*x.dtype.Size())
	}
	aBegin, aEnd := span(a)
	bBegin, bEnd := span(b)
	return max(aBegin, bBegin) < min(aEnd, bEnd)
}
