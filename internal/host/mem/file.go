package mem

import (
	"errors"
	"fmt"
	"os"
	"sync"
)

// maxFileRegions is half of the mappings that Linux allows a process by default. Go's runtime ends the program if it
// finds none left.
const maxFileRegions = 32 << 10

// fileRegions has those that [MapFile] made and that have not been released, with the names of their files.
var fileRegions = struct {
	sync.Mutex
	names map[*Region]string
}{names: map[*Region]string{}}

// ViewFile maps the first size bytes of a file, to be read only. The file may then be closed.
func ViewFile(file *os.File, size int) (*Region, error) { return newFileRegion(file, 0, size, false) }

// MapFile maps size bytes of a file from an offset, which lie at start in the region. A write goes to a private copy
// of its page. The file may then be closed.
func MapFile(file *os.File, offset, size int) (r *Region, start int, err error) {
	fileRegions.Lock()
	defer fileRegions.Unlock()
	if len(fileRegions.names) == maxFileRegions {
		return nil, 0, fmt.Errorf("%d parts of files are mapped already", maxFileRegions)
	}
	start = offset % fileGranularity
	if r, err = newFileRegion(file, offset-start, start+size, true); err != nil {
		return nil, 0, err
	}
	fileRegions.names[r] = file.Name()
	return r, start, nil
}

func newFileRegion(file *os.File, offset, size int, writable bool) (*Region, error) {
	mapping, err := mapFilePages(file, offset, size, writable)
	if err != nil {
		return nil, err
	}
	return &Region{bytes: mapping, mapping: mapping, isFile: true}, nil
}

// IsFile reports whether the region maps a file, so that touching it may wait for a disk, or fault.
func (r *Region) IsFile() bool { return r.isFile }

// Evict takes the pages around some bytes of a region from [ViewFile] out of the process's resident memory, where the
// system can do that. They can still be read.
func (r *Region) Evict(begin, end int) {
	// Reading a page also brings in its neighbours, up to a huge page of them.
	begin = max(begin-HugePage, 0) / fileGranularity * fileGranularity
	evictFilePages(r.bytes[begin:min(end+HugePage, len(r.bytes))])
}

func (r *Region) releaseFile() error {
	fileRegions.Lock()
	delete(fileRegions.names, r)
	fileRegions.Unlock()
	return unmapFilePages(r.mapping)
}

// ExplainFault names the cause if err is the panic of touching a region from [MapFile], and otherwise returns err.
func ExplainFault(err error) error {
	fault, ok := errors.AsType[interface {
		error
		Addr() uintptr
	}](err)
	if !ok {
		return err
	}
	fileRegions.Lock()
	defer fileRegions.Unlock()
	for r, name := range fileRegions.names {
		if uint64(fault.Addr())-r.Address() < uint64(len(r.bytes)) {
			return fmt.Errorf("%s was cut short, or its storage failed, while it was mapped", name)
		}
	}
	return err
}
