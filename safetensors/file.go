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
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/weightfile"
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

// File is a safetensors file whose header has been checked, or the shards of a model as one. Any goroutine may use it.
type File struct {
	path     string // for errors; empty if it was parsed from memory
	shards   []*shard
	entries  []*entry
	byName   map[string]*entry
	metadata map[string]string
	closed   atomic.Bool
}

// shard is one of the files that a [File] stands for.
type shard struct {
	path string
	header
	data *weightfile.File
}

// Open maps a file into memory, so that only what is loaded is read. What cannot be mapped, such as a
// pipe, is read whole. The caller should close it.
//
// The name may also be the index of a sharded model, which ends in ".json", or a folder that has
// model.safetensors or else model.safetensors.index.json. The shards then open as one file.
//
// Once a mapped file's size or modification time has changed, loading fails with [accel.ErrInvalid].
// A file that is replaced by renaming another over it, as [WriteFile] does, still loads as it was.
func Open(name string) (*File, error) {
	f, err := openAny(name)
	return f, apierror.New("safetensors.Open", nil, err)
}

func openSingle(path string) (*File, error) {
	only, err := openShard(path)
	if err != nil {
		return nil, err
	}
	return only.asFile(), nil
}

func openShard(path string) (s *shard, err error) {
	s = &shard{path: path}
	s.data, err = weightfile.Open(path, &s.header)
	return s, err
}

// Parse is [Open] for a file in memory, such as an embedded one. It keeps data, which must not change.
func Parse(data []byte) (f *File, err error) {
	only := new(shard)
	if only.data, err = weightfile.Parse(data, &only.header); err != nil {
		return nil, apierror.New("safetensors.Parse", nil, err)
	}
	return only.asFile(), nil
}

func (s *shard) asFile() *File {
	f := &File{path: s.path, byName: make(map[string]*entry, len(s.entries))}
	_ = f.add(s) // no other shard can have one of its tensors
	return f
}

// Close unmaps the file, once the calls that are reading it have returned. Tensors that came from it
// stay valid. Closing again does nothing.
func (f *File) Close() (err error) {
	f.closed.Store(true)
	for _, s := range f.shards {
		err = errors.Join(err, s.data.Close())
	}
	return err
}

// Names returns the tensors' names, in the order in which they are stored. Shards come in the order of their names.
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

// Metadata returns a copy of the file's metadata, or nil if it has none. That of shards is merged, and where they
// differ it has the first one's value.
func (f *File) Metadata() map[string]string { return maps.Clone(f.metadata) }

// Bytes returns a copy of a tensor as it is stored: little-endian, in row-major order.
func (f *File) Bytes(name string) ([]byte, error) {
	var stored []byte
	err := f.withEntry("Bytes", nil, name, func(e *entry) (err error) {
		stored, err = e.shard.data.Bytes(e.Extent)
		return err
	})
	return stored, err
}

// withEntry calls use for a tensor, and makes its error that of an operation on that tensor.
func (f *File) withEntry(op string, d *accel.Device, name string, use func(*entry) error) error {
	var err error
	switch e, ok := f.byName[name]; {
	case f.closed.Load():
		err = weightfile.In(f.path, weightfile.ErrClosed)
	case !ok:
		err = weightfile.In(f.path, weightfile.NoTensor(name, len(f.entries)))
	default:
		err = weightfile.In(e.shard.path, weightfile.About(name, use(e)))
	}
	return apierror.New("safetensors."+op, d, err)
}
