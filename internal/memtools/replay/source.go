package replay

import (
	"context"

	"github.com/accel/accel/driver"
)

const page = 2 << 20

// counter is a driver that has no memory, and only counts addresses.
type counter struct {
	capacity, used int
	next           uint64

	// nearestMiss is the least capacity that would have changed one of its answers, or 0.
	nearestMiss int
}

type addresses struct {
	first uint64
	size  int
}

func (a addresses) Address() uint64 { return a.first }

func (c *counter) take(size int) error {
	if wanted := c.used + size; wanted > c.capacity {
		if c.nearestMiss == 0 || wanted < c.nearestMiss {
			c.nearestMiss = wanted
		}
		return driver.ErrOutOfMemory
	}
	c.used += size
	return nil
}

func (c *counter) MemoryInfo() (free, total int, err error) {
	return c.capacity - c.used, c.capacity, nil
}

func (c *counter) Alloc(size int) (driver.Memory, error) {
	if err := c.take(size); err != nil {
		return nil, err
	}
	return c.Reserve(size)
}

func (c *counter) Free(m driver.Memory) error {
	c.used -= m.(addresses).size
	return nil
}

func (c *counter) PageSize() int { return page }

func (c *counter) Reserve(size int) (driver.Memory, error) {
	first := c.next
	c.next += uint64(size)
	if c.next < first {
		c.next = first
		return nil, driver.ErrOutOfMemory
	}
	return addresses{first, size}, nil
}

func (c *counter) Map(pages driver.Span) error { return c.take(pages.Size) }

func (c *counter) Unmap(pages driver.Span) error {
	c.used -= pages.Size
	return nil
}

func (c *counter) Unreserve(driver.Memory) error { return nil }

// idleStream has finished all its work: a history does not say when a real one had.
type idleStream uint64

func (idleStream) Finished(uint64) bool               { return true }
func (idleStream) Wait(context.Context, uint64) error { return nil }
