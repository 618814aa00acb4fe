package safetensors

import (
	"cmp"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/weightfile"
	"github.com/accel/accel/tensor"
)

// Tensor queues a copy of a tensor onto the stream's device, and returns it for the caller to free. Like
// [accel.Stream.Upload], it is finished with the file when it returns, and waits only to bound what is in flight.
func (f *File) Tensor(s *accel.Stream, name string) (*tensor.Tensor, error) {
	return f.load("Tensor", s, name, (*entry).usualType)
}

// Tensors is [File.Tensor] for all of them. After an error it has freed those that it loaded.
func (f *File) Tensors(s *accel.Stream) (map[string]*tensor.Tensor, error) {
	all := make(map[string]*tensor.Tensor, len(f.entries))
	for _, e := range f.entries {
		x, err := f.load("Tensors", s, e.Name, (*entry).usualType)
		if err != nil {
			for _, loaded := range all {
				loaded.Free()
			}
			return nil, err
		}
		all[e.Name] = x
	}
	return all, nil
}

// AsStored asks [File.TensorAs] for the type that is in the file.
const AsStored dtype.DType = 0

// TensorAs is [File.Tensor] in a given type, or with [AsStored] in that of the file, which is then never widened. It
// converts as [tensor.Ops.Cast] does, a few megabytes at a time.
func (f *File) TensorAs(s *accel.Stream, name string, element dtype.DType) (*tensor.Tensor, error) {
	return f.load("TensorAs", s, name, func(e *entry) dtype.DType { return cmp.Or(element, storedAs(e.Stored)) })
}

// Map is [File.TensorAs] with [AsStored], except that on cpu the tensor stays where the file is mapped. So only the pages
// that are used take memory, which counts in no statistic, and processes share them. It loads a copy on other devices,
// and of a tensor that is small or cannot be mapped. An 8-bit float is widened, as by [File.Tensor].
//
// The tensor outlives the File, and writing to it changes nothing else. Until it is freed, the file may be removed or
// replaced by renaming, but not changed: the tensor would change with it, and work that finds it cut short faults.
func (f *File) Map(s *accel.Stream, name string) (*tensor.Tensor, error) {
	var x *tensor.Tensor
	err := f.withEntry("Map", s.Device(), name, func(e *entry) (err error) {
		element := storedAs(e.Stored)
		if e.checkLoadsAs(element) == nil {
			x, err = e.shard.data.Map(s, e.array(element))
		} else {
			x, err = e.load(s, e.DType)
		}
		return err
	})
	return x, err
}

// ReadInto is [File.Tensor] into an existing tensor or view, which must have that shape, and that type or the one that
// is stored. If the file changes during the call, it fails, and dst may hold some of the new bytes.
func (f *File) ReadInto(s *accel.Stream, name string, dst *tensor.Tensor) error {
	return f.withEntry("ReadInto", s.Device(), name, func(e *entry) error {
		if err := dst.Err(); err != nil {
			return err
		}
		if dst.DType() != e.DType && dst.DType() != storedAs(e.Stored) || !slices.Equal(dst.Shape(), e.Shape) {
			return apierror.Invalid("it is %s%s, and cannot be read into %s", e.Stored, formatList(e.Shape), dst)
		}
		return e.shard.data.Lend(e.Extent, func(data []byte) error { return e.upload(s, dst, data) })
	})
}

func (e *entry) usualType() dtype.DType { return e.DType }

func (f *File) load(op string, s *accel.Stream, name string, typeOf func(*entry) dtype.DType) (*tensor.Tensor, error) {
	var x *tensor.Tensor
	err := f.withEntry(op, s.Device(), name, func(e *entry) (err error) {
		x, err = e.load(s, typeOf(e))
		return err
	})
	return x, err
}

func (e *entry) load(s *accel.Stream, element dtype.DType) (*tensor.Tensor, error) {
	if err := e.checkLoadsAs(element); err != nil {
		return nil, err
	}
	return e.shard.data.LoadWith(s, e.array(element), func(x *tensor.Tensor, data []byte) error { return e.upload(s, x, data) })
}

func (e *entry) checkLoadsAs(element dtype.DType) error {
	switch {
	case !e.DType.Valid():
		return apierror.Invalid("no dtype holds the values of %s; File.Bytes returns it as stored", e.Stored)
	case element == AsStored:
		return apierror.Invalid("no dtype is stored as %s; ask for %s, which holds its values", e.Stored, e.DType)
	case len(e.Shape) > tensor.MaxRank:
		return apierror.Invalid("its shape %s has more than %d dimensions", formatList(e.Shape), tensor.MaxRank)
	}
	return nil
}

func (e *entry) array(element dtype.DType) weightfile.Array {
	return weightfile.Array{Extent: e.Extent, DType: element, Shape: e.Shape}
}

// upload fills dst, which may be of any type.
func (e *entry) upload(s *accel.Stream, dst *tensor.Tensor, data []byte) error {
	if dst.DType() == storedAs(e.Stored) {
		return tensor.WriteBytes(s, dst, data)
	}
	stored := storedTypes[e.Stored]
	return tensor.Do(s, func(t *tensor.Scope) {
		whole := dst
		if !dst.IsContiguous() {
			whole = t.Empty(dst.DType(), e.Shape...)
		}
		flat := whole.Reshape(dst.Len())
		width := stored.bits / 8
		var wide []byte
		for begin := 0; begin < dst.Len() && t.Err() == nil; begin += chunkElements {
			end := min(begin+chunkElements, dst.Len())
			chunk := data[begin*width : end*width]
			if stored.widen != nil {
				wide = wide[:0]
				for at := 0; at < len(chunk); at += width {
					wide = stored.widen(wide, chunk[at:])
				}
				chunk = wide
			}
			writeChunk(t, flat.Slice(0, begin, end), e.DType, chunk)
		}
		if whole != dst {
			t.Copy(dst, whole)
		}
	})
}

// writeChunk casts the bytes of elements of a type into dst.
func writeChunk(t *tensor.Scope, dst *tensor.Tensor, element dtype.DType, chunk []byte) {
	if dst.DType() == element {
		t.Fail(tensor.WriteBytes(t.Stream(), dst, chunk))
		return
	}
	x, err := tensor.FromBytes(t.Stream(), element, chunk)
	defer x.Free()
	t.Fail(err)
	t.Copy(dst, x)
}

// chunkElements bounds how much of a tensor is in Go's memory at once.
const chunkElements = 1 << 20
