package driver

import (
	"errors"
	"fmt"
)

// The kinds of failure that accel acts on. A backend wraps them.
var (
	// ErrOutOfMemory is for an allocation that may succeed once memory has been
	// freed, and for no other failure.
	ErrOutOfMemory = errors.New("out of memory")

	// ErrDeviceLost says that a device has stopped for good, and will not touch
	// memory again.
	ErrDeviceLost = errors.New("device lost")
)

// Error is a failed call into a vendor's library.
type Error struct {
	Call string // the function, such as "cuMemAlloc"
	Code int    // what it returned
	Err  error  // what that means; wraps a sentinel of this package if one applies
}

func (e *Error) Error() string { return fmt.Sprintf("%s returned %d: %v", e.Call, e.Code, e.Err) }

func (e *Error) Unwrap() error { return e.Err }
