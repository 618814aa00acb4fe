package sim

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/mem"
)

func (d opened) PageSize() int {
	if d.config.NoVirtualMemory {
		return 0
	}
	return pageSize
}

func (d opened) Reserve(size int) (driver.Memory, error) {
	if size <= 0 || size%pageSize != 0 {
		return nil, fmt.Errorf("sim: %d bytes are not whole pages", size)
	}
	m, err := d.newMemory(size, false, mem.Reserve)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", driver.ErrOutOfMemory, err)
	}
	m.mapped = make([]atomic.Bool, size/pageSize)
	return m, nil
}

// checkPages requires whole pages of a range of this device, all mapped or all not.
func (d opened) checkPages(pages driver.Span, mapped bool) (*memory, error) {
	switch m := memoryOf(pages.Memory); {
	case m.owner != d.Device || m.mapped == nil || m.freed.Load():
		return nil, errors.New("sim: this device has not reserved these addresses")
	case pages.Offset < 0 || pages.Size <= 0 || (pages.Offset|pages.Size)%pageSize != 0 || pages.Offset+pages.Size > len(m.mapped)*pageSize:
		return nil, fmt.Errorf("sim: %d bytes at %d are not whole pages of the range", pages.Size, pages.Offset)
	case mapped && !m.allPagesAre(true, pages):
		return nil, fmt.Errorf("sim: some of %d bytes at %d are not mapped", pages.Size, pages.Offset)
	case !mapped && !m.allPagesAre(false, pages):
		return nil, fmt.Errorf("sim: some of %d bytes at %d are mapped", pages.Size, pages.Offset)
	default:
		return m, nil
	}
}

func (m *memory) mark(pages driver.Span, mapped bool) {
	for page := range pages.Size / pageSize {
		m.mapped[pages.Offset/pageSize+page].Store(mapped)
	}
}

func (d opened) Map(pages driver.Span) error {
	m, err := d.checkPages(pages, false)
	if err == nil {
		err = d.charge(pages.Size, false, func() error { return m.contents.Commit(pages.Offset, pages.Size) })
	}
	if err == nil {
		poison(m.contents.Bytes()[pages.Offset:][:pages.Size])
		m.mark(pages, true)
	}
	return err
}

func (d opened) Unmap(pages driver.Span) error {
	m, err := d.checkPages(pages, true)
	if err == nil {
		err = m.contents.Decommit(pages.Offset, pages.Size)
	}
	if err == nil {
		m.mark(pages, false)
		d.refund(pages.Size, false)
	}
	return err
}

func (d opened) Unreserve(addresses driver.Memory) error {
	m, err := d.checkPages(driver.Span{Memory: addresses, Size: len(memoryOf(addresses).contents.Bytes())}, false)
	if err == nil {
		err = m.release()
		m.freed.Store(err == nil)
	}
	return err
}
