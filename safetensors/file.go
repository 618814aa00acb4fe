// Package safetensors reads and writes the safetensors format, straight to and from a device.
//
//	f, err := safetensors.Open("model.safetensors")
//	defer f.Close()
//	weights, err := f.Tensors(s)
//
// A file that is cut short or contradicts itself is refused when it is opened, with an error that
// matches [accel.ErrInvalid] and names the tensor.
package safetensors

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/apierror"
)

// Info describes a tensor in a file.
type Info struct {
	Name  string
	Shape []int

	// Stored is the format's name for the type of the elements, such as "F32" or "I8".
	Stored string

	// DType is the type that [File.Tensor] loads it as. Some are widened without loss: I8, I16 and U16 to
	// i32, U32 to i64, F8_E8M0 to bf16, and the other 8-bit floats to f16. For those that no dtype holds,
	// such as C64, it is zero, and only [File.Bytes] reads the tensor.
	DType dtype.DType
}

// File is a safetensors file whose header has been checked. Any goroutine may use it.
type File struct {
	path string // for errors; empty if it was parsed from memory
	header

	mu      sync.RWMutex // held for reading while data is in use
	data    []byte       // what follows the header
	mapping *mapping     // that data lies in, if any
	closed  bool
}

// Open maps a file into memory, so that only what is loaded is read. What cannot be mapped, such as a
// pipe, is read whole. The caller should close it.
//
// Once a mapped file's size or modification time has changed, loading fails with [accel.ErrInvalid].
// A file that is replaced by renaming another over it, as [WriteFile] does, still loads as it was.
func Open(name string) (*File, error) {
	f := &File{path: name}
	file, err := os.Open(name)
	if err != nil {
		return nil, apierror.New("safetensors.Open", nil, err)
	}
	if f.mapping = mapWhole(file); f.mapping != nil {
		err = f.mapping.read(func() error { return f.parse(f.mapping.bytes) })
	} else {
		err = f.read(file)
		_ = file.Close() // nothing was written
	}
	if err != nil {
		return nil, f.failure("Open", nil, errors.Join(err, f.Close()))
	}
	return f, nil
}

// Parse is [Open] for a file in memory, such as an embedded one. It keeps data, which must not change.
func Parse(data []byte) (*File, error) {
	f := new(File)
	if err := f.parse(data); err != nil {
		return nil, f.failure("Parse", nil, err)
	}
	return f, nil
}

func (f *File) parse(whole []byte) (err error) {
	r := bytes.NewReader(whole)
	if f.header, err = readHeader(r); err != nil {
		return err
	}
	f.data = whole[len(whole)-r.Len():]
	return f.checkSize(len(f.data))
}

func (f *File) read(r io.Reader) (err error) {
	if f.header, err = readHeader(r); err != nil {
		return err
	}
	if f.data, err = io.ReadAll(io.LimitReader(r, int64(f.size)+1)); err != nil {
		return err
	}
	return f.checkSize(len(f.data))
}

// Close unmaps the file, once the calls that are reading it have returned. Tensors that were loaded from it
// stay valid. Closing again does nothing.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	mapped := f.mapping
	f.data, f.mapping, f.closed = nil, nil, true
	if mapped == nil {
		return nil
	}
	return mapped.close()
}

// Names returns the tensors' names, in the order in which they are stored.
func (f *File) Names() []string {
	names := make([]string, len(f.entries))
	for i, e := range f.entries {
		names[i] = e.Name
	}
	return names
}

// Info describes a tensor, and reports whether the file has one of that name.
func (f *File) Info(name string) (Info, bool) {
	e, ok := f.byName[name]
	if !ok {
		return Info{}, false
	}
	info := e.Info
	info.Shape = slices.Clone(info.Shape)
	return info, true
}

// Metadata returns a copy of the file's metadata, or nil if it has none.
func (f *File) Metadata() map[string]string { return maps.Clone(f.metadata) }

// Bytes returns a copy of a tensor as it is stored: little-endian, in row-major order.
func (f *File) Bytes(name string) (stored []byte, err error) {
	err = f.lend(name, func(_ *entry, data []byte) error {
		stored = append(make([]byte, 0, len(data)), data...)
		return nil
	})
	if err != nil {
		return nil, f.failure("Bytes", nil, err)
	}
	return stored, nil
}

// lend passes a tensor's bytes to use, which must not keep them.
func (f *File) lend(name string, use func(e *entry, data []byte) error) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	e, ok := f.byName[name]
	switch {
	case f.closed:
		return fmt.Errorf("the file is closed: %w", accel.ErrFreed)
	case !ok:
		return apierror.Invalid("there is no tensor %.200q among the file's %d", name, len(f.entries))
	}
	return about(name, f.mapping.read(func() error { return use(e, f.data[e.begin:e.end]) }))
}

// about names the tensor in place of the operation that failed on it.
func about(name string, err error) error {
	if err == nil || errors.Is(err, accel.ErrBadFork) {
		return err
	}
	if inner, ok := err.(*accel.Error); ok { //nolint:errorlint // only the outermost is renamed
		err = inner.Err
	}
	return fmt.Errorf("tensor %.200q: %w", name, err)
}

func (f *File) failure(op string, d *accel.Device, cause error) error {
	if cause != nil && f.path != "" {
		cause = fmt.Errorf("%s: %w", f.path, cause)
	}
	return apierror.New("safetensors."+op, d, cause)
}
