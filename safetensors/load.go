package safetensors

import (
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/tensor"
)

// Tensor queues a copy of a tensor onto the stream's device, and returns it for the caller to free. Like
// [accel.Stream.Upload], it is finished with the file when it returns, and waits only to bound what is in flight.
func (f *File) Tensor(s *accel.Stream, name string) (*tensor.Tensor, error) {
	x, err := f.load(s, name)
	return x, f.failure("Tensor", s.Device(), err)
}

// Tensors is [File.Tensor] for all of them. After an error it has freed those that it loaded.
func (f *File) Tensors(s *accel.Stream) (map[string]*tensor.Tensor, error) {
	all := make(map[string]*tensor.Tensor, len(f.entries))
	for _, e := range f.entries {
		x, err := f.load(s, e.Name)
		if err != nil {
			for _, loaded := range all {
				loaded.Free()
			}
			return nil, f.failure("Tensors", s.Device(), err)
		}
		all[e.Name] = x
	}
	return all, nil
}

// ReadInto is [File.Tensor] into an existing tensor or view, which must have that shape and type. If the
// file changes during the call, it fails, and dst may hold some of the new bytes.
func (f *File) ReadInto(s *accel.Stream, name string, dst *tensor.Tensor) error {
	return f.failure("ReadInto", s.Device(), f.lend(name, func(e *entry, data []byte) error {
		if err := dst.Err(); err != nil {
			return err
		}
		if dst.DType() != e.DType || !slices.Equal(dst.Shape(), e.Shape) {
			return apierror.Invalid("it is %s%s, and cannot be read into %s", e.Stored, formatList(e.Shape), dst)
		}
		return e.upload(s, dst, data)
	}))
}

func (f *File) load(s *accel.Stream, name string) (x *tensor.Tensor, err error) {
	err = f.lend(name, func(e *entry, data []byte) (err error) {
		if !e.DType.Valid() {
			return apierror.Invalid("no dtype holds the values of %s; File.Bytes returns it as stored", e.Stored)
		}
		if len(e.Shape) > tensor.MaxRank {
			return apierror.Invalid("its shape %s has more than %d dimensions", formatList(e.Shape), tensor.MaxRank)
		}
		if x, err = tensor.Empty(s, e.DType, e.Shape...); err != nil {
			return err
		}
		return e.upload(s, x, data)
	})
	if err != nil {
		x.Free()
		return nil, err
	}
	return x, nil
}

func (e *entry) upload(s *accel.Stream, dst *tensor.Tensor, data []byte) error {
	stored := storedTypes[e.Stored]
	if stored.widen == nil {
		return tensor.WriteBytes(s, dst, data)
	}
	return tensor.Do(s, func(t *tensor.Scope) {
		whole := dst
		if !dst.IsContiguous() {
			whole = t.Empty(e.DType, e.Shape...)
		}
		flat := whole.Reshape(dst.Len())
		width := stored.bits / 8
		var wide []byte
		for begin := 0; begin < dst.Len() && t.Err() == nil; begin += chunkElements {
			end := min(begin+chunkElements, dst.Len())
			wide = wide[:0]
			for i := begin; i < end; i++ {
				wide = stored.widen(wide, data[i*width:])
			}
			t.Fail(tensor.WriteBytes(s, flat.Slice(0, begin, end), wide))
		}
		if whole != dst {
			t.Copy(dst, whole)
		}
	})
}

// chunkElements bounds how much of a tensor is in Go's memory at once.
const chunkElements = 1 << 20
