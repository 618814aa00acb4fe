package tensor

import (
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops/kernels"
)

// Concat joins tensors along an axis. They have one type, and the same size along the other axes.
func (o Ops) Concat(axis int, parts ...*Tensor) *Tensor {
	return o.runStored("Concat", func(t *Scope) *Tensor {
		parts := t.autocastAll(parts)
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
			if len(x.shape) != len(shape) || !slices.Equal(x.shape[:d], shape[:d]) || !slices.Equal(x.shape[d+1:], shape[d+1:]) {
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

// PadMode says what [Ops.Pad] adds. The examples add two elements at each end of a b c.
type PadMode int

// The modes, which are those of torch.nn.functional.pad.
const (
	PadConstant  PadMode = kernels.PadConstant  // 0 0 a b c 0 0
	PadReflect   PadMode = kernels.PadReflect   // c b a b c b a
	PadReplicate PadMode = kernels.PadReplicate // a a a b c c c
	PadCircular  PadMode = kernels.PadCircular  // b c a b c a b
)

// Padding is what [Ops.Pad] adds along an axis.
type Padding struct {
	Before, After int // neither is negative; [Tensor.Slice] crops
	Mode          PadMode
	Value         float64 // of PadConstant; a type that is not a float must hold it exactly
}

// Pad lengthens x along an axis. PadReflect adds less than x's size at each end, and PadCircular no more.
func (o Ops) Pad(x *Tensor, axis int, p Padding) *Tensor {
	return o.runStored("Pad", func(t *Scope) *Tensor {
		d, err := resolveAxis(axis, len(x.shape))
		if !t.check(err) {
			return nil
		}
		size, most := x.shape[d], max(p.Before, p.After)
		switch {
		case p.Mode < PadConstant || p.Mode > PadCircular:
			return t.failf("%d is not a PadMode", p.Mode)
		case p.Mode != PadConstant && p.Value != 0:
			return t.failf("the value %v needs PadConstant", p.Value)
		case min(p.Before, p.After) < 0:
			return t.failf("it cannot add %d and %d elements; Slice crops", p.Before, p.After)
		case most > layout.MaxCount:
			return t.failf("%d elements are too many to count", most)
		case most > 0 && (p.Mode == PadReflect && most >= size || p.Mode == PadCircular && most > size || p.Mode == PadReplicate && size == 0):
			return t.failf("axis %d of %s is too short to give %d elements in that mode", axis, x.describe(), most)
		}
		shape := append(make([]int, 0, MaxRank), x.shape...)
		shape[d] += p.Before + p.After
		source := t.Contiguous(x)
		return o.produce(x.dtype, shape, contiguous, func(out *Tensor) error {
			return t.stream.Launch(kernels.PadKernel.For(x.dtype), out.shape, out.Arg(), source.Arg(), accel.Value(p.Value),
				accel.Value(size), accel.Value(layout.Product(shape[d+1:])), accel.Value(p.Before), accel.Value(shape[d]), accel.Value(int(p.Mode)))
		})
	}, x)
}
