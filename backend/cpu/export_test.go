package cpu

import (
	"io/fs"

	"github.com/accel/accel/driver"
)

// NewWithin returns a backend that takes root for the root of the file system.
func NewWithin(root fs.FS) driver.Backend { return backend{root: root} }
