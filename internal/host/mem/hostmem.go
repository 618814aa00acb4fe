// Package mem gets memory from the operating system, outside Go's heap.
package mem

import "unsafe"

// HugePage is the size and alignment at which a region can use huge pages.
const HugePage = 2 << 20

// Region is a range of addresses. Its owner must call Release exactly once.
type Region struct {
	bytes   []byte
	mapping []byte // what the system gave, before alignment
	isFile  bool
}

// Map returns size zeroed bytes, on huge pages where the system offers them.
func Map(size int) (*Region, error) {
	r, err := newRegion(size, true)
	if err == nil {
		adviseHugePages(r.bytes)
	}
	return r, err
}

// Reserve returns addresses that fault when touched, and take no memory.
func Reserve(size int) (*Region, error) { return newRegion(size, false) }

func newRegion(size int, accessible bool) (*Region, error) {
	mapping, err := mapPages(size+HugePage, accessible)
	if err != nil {
		return nil, err
	}
	skip := int(-address(mapping) % HugePage)
	return &Region{bytes: mapping[skip : skip+size : skip+size], mapping: mapping}, nil
}

// Commit puts zeroed memory behind whole pages of a reserved region.
func (r *Region) Commit(offset, size int) error {
	pages := r.bytes[offset:][:size]
	adviseHugePages(pages)
	return commitPages(pages)
}

// Decommit gives the system back the memory behind whole pages, which then fault again.
func (r *Region) Decommit(offset, size int) error { return decommitPages(r.bytes[offset:][:size]) }

// Bytes returns the region's memory.
func (r *Region) Bytes() []byte { return r.bytes }

// Address returns the address of the first byte.
func (r *Region) Address() uint64 { return address(r.bytes) }

// Release gives the region back to the system.
func (r *Region) Release() error {
	if r.isFile {
		return r.releaseFile()
	}
	return unmapPages(r.mapping)
}

func address(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
