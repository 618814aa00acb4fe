package cpu

import (
	"fmt"
	"os"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/mem"
)

// memory is the host's. Device and pinned memory draw on one budget.
type memory struct{ budget *mem.Budget }

var _ driver.VirtualMemory = memory{}

func regionOf(m driver.Memory) *mem.Region { return m.(*mem.Region) }

func bytesOf(m driver.Memory) []byte { return regionOf(m).Bytes() }

func (m memory) MemoryInfo() (free, total int, err error) {
	free, err = m.budget.Free()
	return free, m.budget.Total(), err
}

// take runs get, which asks the system for size bytes, if the budget has them.
func (m memory) take(size int, get func() error) error {
	if !m.budget.Take(size) {
		return driver.ErrOutOfMemory
	}
	if err := get(); err != nil {
		m.budget.Return(size)
		return fmt.Errorf("%w: %w", driver.ErrOutOfMemory, err)
	}
	return nil
}

func (m memory) Alloc(size int) (driver.Memory, error) { return m.AllocPinned(size) }

// AllocPinned locks no pages: this device reaches all of the host's memory.
func (m memory) AllocPinned(size int) (region driver.PinnedMemory, err error) {
	err = m.take(size, func() (err error) {
		region, err = mem.MapSparingly(size)
		return err
	})
	return region, err
}

// MapFile takes nothing from the budget, since the system can drop a file's pages and read them again.
func (memory) MapFile(file *os.File, offset, size int) (span driver.Span, unmap func(), err error) {
	region, start, err := mem.MapFile(file, offset, size)
	if err != nil {
		return driver.Span{}, nil, err
	}
	unmap = func() { _ = region.Release() } // nobody is left to tell
	return driver.Span{Memory: region, Offset: start, Size: size}, unmap, nil
}

// give runs put, which hands the system size bytes, and credits the budget with them.
func (m memory) give(size int, put func() error) error {
	err := put()
	if err == nil {
		m.budget.Return(size)
	}
	return err
}

func (m memory) Free(allocation driver.Memory) error {
	return m.give(len(bytesOf(allocation)), regionOf(allocation).Release)
}

// A range is larger than the device. Where addresses are rationed, it would take those that Go's
// heap needs to grow, and the runtime would end the program.
func (memory) PageSize() int {
	if mem.AddressesAreLimited() {
		return 0
	}
	return mem.HugePage
}

func (memory) Reserve(size int) (driver.Memory, error) {
	region, err := mem.Reserve(size)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", driver.ErrOutOfMemory, err)
	}
	return region, nil
}

func (m memory) Map(pages driver.Span) error {
	return m.take(pages.Size, func() error { return regionOf(pages.Memory).Commit(pages.Offset, pages.Size) })
}

func (m memory) Unmap(pages driver.Span) error {
	return m.give(pages.Size, func() error { return regionOf(pages.Memory).Decommit(pages.Offset, pages.Size) })
}

func (memory) Unreserve(addresses driver.Memory) error { return regionOf(addresses).Release() }
