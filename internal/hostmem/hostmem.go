// Package hostmem gets memory from the operating system, outside Go's heap.
package hostmem

import "unsafe"

// HugePage is the size and alignment at which a region can use huge pages.
const HugePage = 2 << 20

// Region is a range of addresses. Its owner must call Release exactly once.
type Region struct {
	bytes   []byte
	mapping []byte // what the system gave, before alignment
}

// Map returns size zeroed bytes, on huge pages where the system offers them.
func Map(size int) (*Region, error) {
	mapping, err := mapPages(size+HugePage, true)
	if err != nil {
		return nil, err
	}
	skip := int(-address(mapping) % HugePage)
	r := &Region{bytes: mapping[skip : skip+size : skip+size], mapping: mapping}
	adviseHugePages(r.bytes)
	return r, nil
}

// Reserve returns addresses that fault when touched.
func Reserve(size int) (*Region, error) {
	mapping, err := mapPages(size, false)
	if err != nil {
		return nil, err
	}
	return &Region{bytes: mapping, mapping: mapping}, nil
}

// Bytes returns the region's memory.
func (r *Region) Bytes() []byte { return r.bytes }

// Address returns the address of the first byte.
func (r *Region) Address() uint64 { return address(r.bytes) }

// Release gives the region back to the system.
func (r *Region) Release() error { return unmapPages(r.mapping) }

func address(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
