package tensor

import (
	"context"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops/kernels"
)

// Empty returns a tensor on the stream's device, with any contents, for the caller to free.
func Empty(s *accel.Stream, element dtype.DType, shape ...int) (*Tensor, error) {
	x, err := allocate(s, element, shape)
	return x, failure("Empty", s.Device(), err)
}

func allocate(s *accel.Stream, element dtype.DType, shape []int) (*Tensor, error) {
	size, err := byteSize(element, shape)
	if err != nil {
		return nil, err
	}
	if d := s.Device(); d != nil && !d.Supports(element) {
		return nil, invalid("the device does not support %s", element)
	}
	buffer, err := s.Alloc(size)
	if err != nil {
		return nil, err
	}
	x := newContiguous(buffer, element, 0, shape)
	x.owns, x.whole = true, true
	return x, nil
}

// EmptyPinned is [Empty] in the device's pinned host memory. [Write] fills it from a slice, and copies between
// it and a device leave the host free to go on. It waits only when there is no memory left.
func EmptyPinned(ctx context.Context, d *accel.Device, element dtype.DType, shape ...int) (*Tensor, error) {
	x, err := allocatePinned(ctx, d, element, shape)
	return x, failure("EmptyPinned", d, err)
}

func allocatePinned(ctx context.Context, d *accel.Device, element dtype.DType, shape []int) (*Tensor, error) {
	size, err := byteSize(element, shape)
	if err != nil {
		return nil, err
	}
	buffer, err := d.AllocPinned(ctx, size)
	if err != nil {
		return nil, err
	}
	x := newContiguous(buffer, element, 0, shape)
	x.owns = true
	return x, nil
}

// FromBuffer returns a view of a buffer, which the shape must fill exactly, as a tensor.
func FromBuffer(b *accel.Buffer, element dtype.DType, shape ...int) (*Tensor, error) {
	size, err := byteSize(element, shape)
	if err == nil {
		_, err = b.View(0, b.Size())
	}
	if err == nil && size != b.Size() {
		err = invalid("%s%s has %d bytes, and the buffer %d", element, layout.Format(shape), size, b.Size())
	}
	if err != nil {
		return nil, failure("FromBuffer", b.Device(), err)
	}
	return newContiguous(b, element, 0, shape), nil
}

// Empty returns a tensor with any contents.
func (t *Scope) Empty(element dtype.DType, shape ...int) *Tensor {
	return t.run("Empty", func(*Scope) *Tensor { return t.own(allocate(t.stream, element, shape)) })
}

func (t *Scope) own(x *Tensor, err error) *Tensor {
	if t.check(err) {
		t.owned.add(x)
	}
	return x
}

// Zeros returns a tensor of zeros.
func (t *Scope) Zeros(element dtype.DType, shape ...int) *Tensor {
	return t.run("Zeros", func(*Scope) *Tensor { return t.Full(element, 0, shape...) })
}

// Full returns a tensor whose every element is value.
func (t *Scope) Full(element dtype.DType, value float64, shape ...int) *Tensor {
	return t.run("Full", func(*Scope) *Tensor { return t.Copy(t.Empty(element, shape...), Scalar(value)) })
}

// Arange returns the count values start, start+step, and so on. Integers wrap, and an unsigned type takes a negative step too.
func (o Ops) Arange(element dtype.DType, start, step float64, count int) *Tensor {
	return o.run("Arange", func(t *Scope) *Tensor {
		k := t.instance(kernels.ArangeKernel, kernels.Twin(element))
		first, stride := t.twinValue(start, element), t.twinStep(step, element)
		return o.produce(element, []int{count}, anyLayout, func(out *Tensor) error {
			return t.stream.Launch(k, out.shape, t.twinArg(out, element), first, stride)
		})
	})
}
