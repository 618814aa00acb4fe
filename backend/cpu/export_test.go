package cpu

import (
	"io/fs"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/simd"
)

// NewWithin returns a backend that takes root for the root of the file system.
func NewWithin(root fs.FS) driver.Backend { return backend{root: root} }

// NewWithLoops returns a backend that runs those loops, whatever the CPU has.
func NewWithLoops(loops *simd.Set) driver.Backend { return withLoops{New("generic"), loops} }

type withLoops struct {
	driver.Backend
	loops *simd.Set
}

func (b withLoops) Open(index int) (driver.Device, error) {
	d, err := b.Backend.Open(index)
	if err == nil {
		d.(*device).loops = b.loops
	}
	return d, err
}
