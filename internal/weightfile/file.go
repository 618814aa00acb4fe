// Package weightfile has what the formats of weights share: a file that is a header followed by the tensors' bytes,
// which another program may change while it is open.
package weightfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/accel/accel"
)

// Header is a format's part in opening a file.
type Header interface {
	// Decode leaves r at the start of the data, and returns how many bytes of that it describes.
	Decode(r io.Reader) (size int, err error)

	// CheckSize is given how many bytes of data there are. From a pipe that is at most one more than it describes.
	CheckSize(size int) error
}

// Extent is where a tensor lies in the data.
type Extent struct{ Begin, End int }

// Size returns its length in bytes.
func (e Extent) Size() int { return e.End - e.Begin }

// File is the data of an open file. Any goroutine may use it.
type File struct {
	mu      sync.RWMutex // held for reading while data is in use
	data    []byte       // what follows the header
	start   int          // of data in a file that is mapped
	mapping *mapping     // of the whole file, if any
	closed  bool
}

// ErrClosed is the cause of an error about a file that has been closed.
var ErrClosed = fmt.Errorf("the file is closed: %w", accel.ErrFreed)

// Open fills in h from a file, which it maps, or reads whole if it cannot. Its errors name the file.
func Open(name string, h Header) (*File, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	f := &File{mapping: mapWhole(file)}
	if f.mapping != nil {
		err = f.mapping.read(func() error { return f.parse(f.mapping.region.Bytes(), h) })
		f.mapping.evict(Extent{End: f.start})
	} else {
		err = f.read(bufio.NewReader(file), h)
		_ = file.Close() // nothing was written
	}
	if err != nil {
		return nil, In(name, errors.Join(err, f.Close()))
	}
	return f, nil
}

// Parse is [Open] for a file in memory, which it keeps.
func Parse(whole []byte, h Header) (*File, error) {
	f := new(File)
	return f, f.parse(whole, h)
}

func (f *File) parse(whole []byte, h Header) error {
	r := bytes.NewReader(whole)
	if _, err := h.Decode(r); err != nil {
		return err
	}
	f.start = len(whole) - r.Len()
	f.data = whole[f.start:]
	return h.CheckSize(len(f.data))
}

func (f *File) read(r io.Reader, h Header) error {
	size, err := h.Decode(r)
	if err != nil {
		return err
	}
	if f.data, err = io.ReadAll(io.LimitReader(r, int64(size)+1)); err != nil {
		return err
	}
	return h.CheckSize(len(f.data))
}

// Close unmaps the file, once the calls that are reading it have returned. Closing again, or closing nil, does nothing.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	mapped := f.mapping
	f.data, f.mapping, f.closed = nil, nil, true
	if mapped == nil {
		return nil
	}
	return mapped.close()
}

// Lend passes some of the data to use, which must not keep it. It fails if the file has changed by the time that returns.
func (f *File) Lend(e Extent, use func(data []byte) error) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.closed {
		return ErrClosed
	}
	defer f.mapping.evict(f.inFile(e))
	return f.mapping.read(func() error { return use(f.data[e.Begin:e.End]) })
}

// inFile makes an extent count from the start of the file.
func (f *File) inFile(e Extent) Extent { return Extent{f.start + e.Begin, f.start + e.End} }

// Bytes returns a copy of some of the data.
func (f *File) Bytes(e Extent) (stored []byte, err error) {
	err = f.Lend(e, func(data []byte) error {
		stored = append(make([]byte, 0, len(data)), data...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return stored, nil
}
