package tensor

import (
	"context"
	"slices"
	"unsafe"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
)

// The functions of this file move data between Go and a device, in row-major order. Each is
// finished with its slice when it returns.

// FromSlice returns a tensor on the stream's device with a copy of data, for the caller to
// free. With no shape it has one dimension.
func FromSlice[T dtype.AnyElement](s *accel.Stream, data []T, shape ...int) (*Tensor, error) {
	x, err := fromBytes(s, dtype.Of[T](), asBytes(data), shape)
	return x, failure("FromSlice", s.Device(), err)
}

// FromBytes is [FromSlice] for the little-endian bytes of the elements.
func FromBytes(s *accel.Stream, element dtype.DType, data []byte, shape ...int) (*Tensor, error) {
	x, err := fromBytes(s, element, data, shape)
	return x, failure("FromBytes", s.Device(), err)
}

// Upload is [FromSlice] within a scope, which owns the result.
func Upload[T dtype.AnyElement](t *Scope, data []T, shape ...int) *Tensor {
	return Ops{scope: t}.run("Upload", func(*Scope) *Tensor {
		return t.own(fromBytes(t.stream, dtype.Of[T](), asBytes(data), shape))
	})
}

func fromBytes(s *accel.Stream, element dtype.DType, data []byte, shape []int) (*Tensor, error) {
	if len(shape) == 0 {
		shape = []int{len(data) / max(element.Size(), 1)}
	}
	if err := checkBytes(element, shape, data); err != nil {
		return nil, err
	}
	x, err := allocate(s, element, shape)
	if err != nil {
		return nil, err
	}
	if err := s.Upload(x.buffer, data); err != nil {
		x.Free()
		return nil, err
	}
	return x, nil
}

func checkBytes(element dtype.DType, shape []int, data []byte) error {
	size, err := byteSize(element, shape)
	if err != nil {
		return err
	}
	if size != len(data) {
		return invalid("%s%s has %d elements in %d bytes, but the data has %d bytes",
			element, layout.Format(shape), element.Count(size), size, len(data))
	}
	if element == dtype.Bool {
		if i := slices.IndexFunc(data, func(b byte) bool { return b > 1 }); i >= 0 {
			return invalid("byte %d is %d, and a bool must be 0 or 1", i, data[i])
		}
	}
	return nil
}

// Write queues a copy of data, which must have x's type and length, into x.
func Write[T dtype.AnyElement](s *accel.Stream, x *Tensor, data []T) error {
	err := checkElement[T](x)
	if err == nil {
		err = writeBytes(s, x, asBytes(data))
	}
	return failure("Write", s.Device(), err)
}

// WriteBytes is [Write] for the little-endian bytes of the elements.
func WriteBytes(s *accel.Stream, x *Tensor, data []byte) error {
	err := x.checkStored()
	if err == nil {
		err = writeBytes(s, x, data)
	}
	return failure("WriteBytes", s.Device(), err)
}

func writeBytes(s *accel.Stream, x *Tensor, data []byte) error {
	if err := checkBytes(x.dtype, x.shape, data); err != nil {
		return err
	}
	if !x.IsContiguous() {
		return Do(s, func(t *Scope) {
			t.run("Write", func(*Scope) *Tensor { return t.Copy(x, t.own(fromBytes(s, x.dtype, data, x.shape))) })
		})
	}
	b, err := x.bytes()
	if err != nil {
		return err
	}
	return s.Upload(b, data)
}

// Read waits for the work queued on s and for whatever else writes x, and returns x's
// elements, which must be of type T. If a fault has spoiled them it returns that.
func Read[T dtype.AnyElement](ctx context.Context, s *accel.Stream, x *Tensor) ([]T, error) {
	if err := checkElement[T](x); err != nil {
		return nil, failure("Read", s.Device(), err)
	}
	return read[T](ctx, "Read", s, x)
}

// ReadBytes is [Read] for the little-endian bytes of the elements.
func ReadBytes(ctx context.Context, s *accel.Stream, x *Tensor) ([]byte, error) {
	if err := x.checkStored(); err != nil {
		return nil, failure("ReadBytes", s.Device(), err)
	}
	return read[byte](ctx, "ReadBytes", s, x)
}

// Item is [Read] for a tensor of one element.
func Item[T dtype.AnyElement](ctx context.Context, s *accel.Stream, x *Tensor) (item T, err error) {
	if err = checkElement[T](x); err == nil && x.Len() != 1 {
		err = invalid("%s has %d elements, not one", x.describe(), x.Len())
	}
	if err != nil {
		return item, failure("Item", s.Device(), err)
	}
	items, err := read[T](ctx, "Item", s, x)
	if err != nil {
		return item, err
	}
	return items[0], nil
}

func read[T dtype.AnyElement](ctx context.Context, op string, s *accel.Stream, x *Tensor) (data []T, err error) {
	err = Do(s.WithContext(ctx), func(t *Scope) {
		t.run(op, func(*Scope) *Tensor {
			if b, err := t.Contiguous(x).Buffer(); t.check(err) {
				data = make([]T, dtype.Of[T]().Count(b.Size()))
				t.check(s.Download(ctx, asBytes(data), b))
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

// Pin queues a copy of x into pinned host memory, and returns that for the caller to free.
// Copies between a pinned tensor and a device leave the host free to go on.
func Pin(ctx context.Context, s *accel.Stream, x *Tensor) (*Tensor, error) {
	var pinned *Tensor
	err := Do(s.WithContext(ctx), func(t *Scope) {
		pinned = t.Keep(t.run("Pin", func(*Scope) *Tensor {
			if !t.check(x.checkStored()) {
				return nil
			}
			return t.Copy(t.own(allocatePinned(ctx, s.Device(), x.dtype, x.shape)), x)
		}))
	})
	if err != nil {
		return nil, err
	}
	return pinned, nil
}

func checkElement[T dtype.AnyElement](x *Tensor) error {
	if err := x.checkStored(); err != nil {
		return err
	}
	if want := dtype.Of[T](); x.dtype != want {
		return invalid("the tensor is %s and the slice %s; use Cast", x.describe(), want)
	}
	return nil
}

func asBytes[T dtype.AnyElement](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*dtype.Of[T]().Size())
}
