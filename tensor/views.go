package tensor

import (
	"errors"
	"slices"

	"github.com/accel/accel/internal/core/layout"
)

// The methods of this file return views: tensors that share x's memory and queue no
// work. A mistake gives an invalid tensor, whose error surfaces where it is used.

// view gives change a copy of x to alter, or to replace.
func (x *Tensor) view(op string, change func(v *Tensor) (*Tensor, error)) *Tensor {
	err := x.checkStored()
	if err == nil {
		v := newTensor(x.buffer, x.dtype, x.offset, x.shape)
		copy(v.strides, x.strides)
		if v, err = change(v); err == nil {
			return v
		}
	}
	return invalidTensor(failure(op, x.Device(), err))
}

// Reshape returns the same elements, in the same order, in another shape. One dimension
// may be -1, for whatever fits. It never copies: if x's strides cannot express the shape,
// call [Scope.Contiguous] first.
func (x *Tensor) Reshape(shape ...int) *Tensor {
	return x.view("Reshape", func(old *Tensor) (*Tensor, error) {
		v := newTensor(x.buffer, x.dtype, x.offset, shape)
		if err := inferShape(v.shape, x.Len()); err != nil {
			return nil, invalid("cannot reshape %s to %s: %v", x.describe(), layout.Format(shape), err)
		}
		if x.IsContiguous() {
			layout.SetContiguous(v.strides, v.shape)
		} else if !restride(v, old) {
			return nil, invalid("%s with strides %s cannot be viewed as %s; call Contiguous first",
				x.describe(), layout.Format(x.strides), layout.Format(v.shape))
		}
		return v, nil
	})
}

// inferShape replaces a -1, and checks that shape has count elements.
func inferShape(shape []int, count int) error {
	free := slices.Index(shape, -1)
	if free >= 0 {
		shape[free] = 1
	}
	known, err := layout.Count(shape)
	if err != nil {
		return err
	}
	if free >= 0 {
		if known == 0 {
			return errors.New("-1 could be any size")
		}
		shape[free] = count / known
	}
	if layout.Product(shape) != count {
		return errors.New("the numbers of elements differ")
	}
	return nil
}

// restride sets v's strides by cutting up each run of old that has an even step. It
// overwrites old's shape and strides.
func restride(v, old *Tensor) bool {
	run := layout.Merge(old.shape, [][]int{old.strides})
	left, step := 1, 1
	for d := len(v.shape) - 1; d >= 0; d-- {
		if left == 1 && run > 0 {
			run--
			left, step = old.shape[run], old.strides[run]
		}
		if left%v.shape[d] != 0 {
			return false
		}
		v.strides[d] = step
		left, step = left/v.shape[d], step*v.shape[d]
	}
	return true
}

// Slice returns the indices from begin up to end along an axis. As in Go, they must lie
// within it.
func (x *Tensor) Slice(axis, begin, end int) *Tensor { return x.SliceStep(axis, begin, end, 1) }

// SliceStep is Slice, taking every step-th index.
func (x *Tensor) SliceStep(axis, begin, end, step int) *Tensor {
	return x.view("Slice", func(v *Tensor) (*Tensor, error) {
		d, err := resolveAxis(axis, len(v.shape))
		switch {
		case err != nil:
			return nil, err
		case begin < 0 || end < begin || end > v.shape[d]:
			return nil, invalid("[%d:%d] is out of range for axis %d of %s", begin, end, axis, x.describe())
		case step < 1:
			return nil, invalid("the step %d is not positive", step)
		}
		step = min(step, max(end-begin, 1))
		v.offset += begin * v.strides[d]
		v.shape[d], v.strides[d] = (end-begin+step-1)/step, v.strides[d]*step
		return v, nil
	})
}

// Select returns one index along an axis, without that axis.
func (x *Tensor) Select(axis, index int) *Tensor {
	return x.view("Select", func(v *Tensor) (*Tensor, error) {
		d, err := resolveAxis(axis, len(v.shape))
		if err != nil {
			return nil, err
		}
		if index < 0 || index >= v.shape[d] {
			return nil, invalid("index %d is out of range for axis %d of %s", index, axis, x.describe())
		}
		v.offset += index * v.strides[d]
		v.shape, v.strides = slices.Delete(v.shape, d, d+1), slices.Delete(v.strides, d, d+1)
		return v, nil
	})
}

// Unsqueeze inserts a dimension of size 1, which becomes that axis of the result.
func (x *Tensor) Unsqueeze(axis int) *Tensor {
	return x.view("Unsqueeze", func(v *Tensor) (*Tensor, error) {
		d, err := resolveAxis(axis, len(v.shape)+1)
		if err != nil {
			return nil, err
		}
		v.shape, v.strides = slices.Insert(v.shape, d, 1), slices.Insert(v.strides, d, 1)
		_, err = byteSize(v.dtype, v.shape)
		return v, err
	})
}

// Transpose swaps two axes.
func (x *Tensor) Transpose(a, b int) *Tensor {
	return x.view("Transpose", func(v *Tensor) (*Tensor, error) {
		i, err := resolveAxis(a, len(v.shape))
		if err != nil {
			return nil, err
		}
		j, err := resolveAxis(b, len(v.shape))
		if err != nil {
			return nil, err
		}
		v.shape[i], v.shape[j], v.strides[i], v.strides[j] = v.shape[j], v.shape[i], v.strides[j], v.strides[i]
		return v, nil
	})
}

// T swaps the last two axes. [Ops.MatMul] takes such a view without copying it.
func (x *Tensor) T() *Tensor { return x.Transpose(-2, -1) }

// Permute reorders the axes: axis i of the result is axes[i] of x.
func (x *Tensor) Permute(axes ...int) *Tensor {
	return x.view("Permute", func(v *Tensor) (*Tensor, error) {
		if _, err := axisSet(axes, len(x.shape)); err != nil {
			return nil, err
		}
		if len(axes) != len(x.shape) {
			return nil, invalid("the axes %s are not all those of %s", layout.Format(axes), x.describe())
		}
		for i, axis := range axes {
			d := (axis + len(axes)) % len(axes)
			v.shape[i], v.strides[i] = x.shape[d], x.strides[d]
		}
		return v, nil
	})
}

// axisSet resolves axes, none of which may come twice.
func axisSet(axes []int, rank int) (set [MaxRank]bool, err error) {
	for _, axis := range axes {
		d, err := resolveAxis(axis, rank)
		if err != nil {
			return set, err
		}
		if set[d] {
			return set, invalid("axis %d is in %s twice", d, layout.Format(axes))
		}
		set[d] = true
	}
	return set, nil
}

// Expand broadcasts x to a shape. The result repeats elements, so it cannot be written.
func (x *Tensor) Expand(shape ...int) *Tensor {
	return x.view("Expand", func(*Tensor) (*Tensor, error) {
		if _, err := byteSize(x.dtype, shape); err != nil {
			return nil, err
		}
		v := newTensor(x.buffer, x.dtype, x.offset, shape)
		if !layout.Broadcast(v.strides, shape, x.shape, x.strides) {
			return nil, invalid("%s does not broadcast to %s", x.describe(), layout.Format(shape))
		}
		return v, nil
	})
}
