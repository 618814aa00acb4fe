// Package gguf reads versions 2 and 3 of the GGUF format, in which llama.cpp keeps a model's weights and settings.
//
//	f, err := gguf.Open("model.gguf")
//	defer f.Close()
//	layers, err := f.Value("llama.block_count").Int()
//	weights, err := f.Load(s, "blk.0.attn_q.weight")
//
// A file that is cut short or contradicts itself is refused when it is opened, with an error that
// matches [accel.ErrInvalid] and names the tensor or the key.
package gguf

import (
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/weightfile"
	"github.com/accel/accel/tensor"
)

// Info describes a tensor in a file.
type Info struct {
	Name string

	// Shape is in row-major order, as PyTorch's is, which is the reverse of the file's.
	Shape []int

	// Stored is ggml's name for the type, such as "F16" or "Q4_K". One that has no known name is "type 99" or the like.
	Stored string

	// DType is set if it loads as a *[tensor.Tensor], and Quantization if as a *[tensor.Quantized]. For a type that accel
	// lacks both are zero, and only [File.Bytes] reads the tensor.
	DType        dtype.DType
	Quantization tensor.Quantization
}

// File is a GGUF file whose header has been checked. Any goroutine may use it.
type File struct {
	header header
	data   *weightfile.File
}

// Open maps a file into memory, so that only what is loaded is read. What cannot be mapped, such as a
// pipe, is read whole. The caller should close it.
//
// Once a mapped file's size or modification time has changed, loading fails with [accel.ErrInvalid].
// A file that is replaced by renaming another over it still loads as it was.
func Open(name string) (f *File, err error) {
	f = &File{header: header{path: name}}
	if f.data, err = weightfile.Open(name, &f.header); err != nil {
		return nil, apierror.New("gguf.Open", nil, err)
	}
	return f, nil
}

// Parse is [Open] for a file in memory, such as an embedded one. It keeps data, which must not change.
func Parse(data []byte) (f *File, err error) {
	f = new(File)
	if f.data, err = weightfile.Parse(data, &f.header); err != nil {
		return nil, apierror.New("gguf.Parse", nil, err)
	}
	return f, nil
}

// Close unmaps the file, once the calls that are reading it have returned. Its metadata, and the tensors that came
// from it, stay valid. Closing again does nothing.
func (f *File) Close() error { return f.data.Close() }

// Names returns the tensors' names, in the order in which the header lists them.
func (f *File) Names() []string {
	names := make([]string, len(f.header.entries))
	for i, e := range f.header.entries {
		names[i] = e.Name
	}
	return names
}

// Info describes a tensor, and reports whether the file has one of that name.
func (f *File) Info(name string) (Info, bool) {
	e, ok := f.header.byName[name]
	if !ok {
		return Info{}, false
	}
	info := e.Info
	info.Shape = slices.Clone(info.Shape)
	return info, true
}

// Keys returns the keys of the metadata, in the order in which they are stored.
func (f *File) Keys() []string { return slices.Clone(f.header.keys) }

// Value returns the metadata under a key. If there is none, the value's methods return an error that says so.
func (f *File) Value(key string) Value { return f.header.value(key) }

// Bytes returns a copy of a tensor as it is stored.
func (f *File) Bytes(name string) ([]byte, error) {
	var stored []byte
	err := f.withEntry("Bytes", nil, name, func(e *entry) (err error) {
		if !e.sized {
			return apierror.Invalid("it is stored as ggml's %s, whose size accel does not know", e.Stored)
		}
		stored, err = f.data.Bytes(e.Extent)
		return err
	})
	return stored, err
}

// withEntry calls use for a tensor, and makes its error that of an operation on that tensor.
func (f *File) withEntry(op string, d *accel.Device, name string, use func(*entry) error) error {
	var err error
	if e, ok := f.header.byName[name]; ok {
		err = weightfile.About(name, use(e))
	} else {
		err = weightfile.NoTensor(name, len(f.header.entries))
	}
	return apierror.New("gguf."+op, d, weightfile.In(f.header.path, err))
}
