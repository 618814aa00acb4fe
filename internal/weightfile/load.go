package weightfile

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/hooks"
	"github.com/accel/accel/tensor"
)

// Array is a tensor that is stored just as a device holds it.
type Array struct {
	Extent
	DType dtype.DType
	Shape []int
}

// Load queues a copy of an array onto the stream's device, and returns it for the caller to free.
func (f *File) Load(s *accel.Stream, a Array) (*tensor.Tensor, error) {
	return f.LoadWith(s, a, func(x *tensor.Tensor, data []byte) error { return tensor.WriteBytes(s, x, data) })
}

// LoadWith is [File.Load] for bytes that fill must convert to the array's type.
func (f *File) LoadWith(s *accel.Stream, a Array, fill func(x *tensor.Tensor, data []byte) error) (x *tensor.Tensor, err error) {
	err = f.Lend(a.Extent, func(data []byte) (err error) {
		if x, err = tensor.Empty(s, a.DType, a.Shape...); err != nil {
			return err
		}
		return fill(x, data)
	})
	if err != nil {
		x.Free()
		return nil, err
	}
	return x, nil
}

// leastMapped is the size from which an array is mapped. A smaller one would save little, use up one of the mappings
// that a process may have, and keep the smallest operations from running on their caller.
const leastMapped = 64 << 10

// Map is [File.Load] without the copy, where the device and the array allow that.
func (f *File) Map(s *accel.Stream, a Array) (*tensor.Tensor, error) {
	if a.Size() < leastMapped || a.DType == dtype.Bool { // a bool's bytes must be checked
		return f.Load(s, a)
	}
	buffer, err := f.mapBuffer(s, a.Extent)
	if err != nil {
		return nil, err
	}
	if buffer == nil {
		return f.Load(s, a)
	}
	x, err := tensor.FromBuffer(buffer, a.DType, a.Shape...)
	if err != nil {
		buffer.Free()
		return nil, err
	}
	hooks.OwnBuffer(x)
	return x, nil
}

// mapBuffer returns nil if the bytes must be copied. Each buffer has a mapping of its own, so that it is freed alone, and
// no write to it shows in another.
func (f *File) mapBuffer(s *accel.Stream, e Extent) (*accel.Buffer, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.mapping == nil {
		return nil, nil
	}
	if err := f.mapping.checkUnchanged(); err != nil {
		return nil, err
	}
	buffer, ok := hooks.MapFile(s, f.mapping.file, f.inFile(e).Begin, e.Size())
	if !ok {
		return nil, nil
	}
	return buffer.(*accel.Buffer), nil
}
