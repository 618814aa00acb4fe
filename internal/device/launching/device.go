package launching

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/accel/accel/driver"
)

// Loss remembers the first error that showed a device to be lost. Any goroutine may use it.
type Loss struct{ first atomic.Pointer[error] }

// Note returns err, and remembers it if it matches [driver.ErrDeviceLost].
func (l *Loss) Note(err error) error {
	if err != nil && errors.Is(err, driver.ErrDeviceLost) {
		l.first.CompareAndSwap(nil, new(err))
	}
	return err
}

// Err returns nil unless the device is lost.
func (l *Loss) Err() error {
	if err := l.first.Load(); err != nil {
		return *err
	}
	return nil
}

// FormatUUID prints a device's UUID as [driver.Properties] has it.
func FormatUUID(id [16]byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
