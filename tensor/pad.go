package tensor

import (
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/internal/ops/kernels"
)

// PadMode says what [Ops.Pad] adds. The examples add two elements at each end of a b c.
type PadMode int

// The modes, which are those of torch.nn.functional.pad.
const (
	PadConstant  PadMode = PadMode(ops.PadConstant)  // 0 0 a b c 0 0
	PadReflect   PadMode = PadMode(ops.PadReflect)   // c b a b c b a
	PadReplicate PadMode = PadMode(ops.PadReplicate) // a a a b c c c
	PadCircular  PadMode = PadMode(ops.PadCircular)  // b c a b c a b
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
		if kernels.Twin(x.dtype) != x.dtype {
			p.Value = float64(t.wrapped(literal{float: p.Value}, x.dtype))
		}
		source := t.Contiguous(x)
		return o.produce(x.dtype, shape, contiguous, func(out *Tensor) error {
			return t.planner().Pad(ops.Pad{
				Out: out.twinArray(), X: source.twinArray(), Axis: ops.AxisOf(x.shape, d),
				Before: p.Before, After: p.After, Mode: ops.PadMode(p.Mode), Constant: p.Value,
			})
		})
	}, x)
}
