package weightfile

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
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
