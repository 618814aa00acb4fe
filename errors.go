package accel

import (
	"errors"
	"fmt"
	"strings"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/internal/core/hazard"
)

// The kinds of failure, for [errors.Is].
var (
	// ErrInvalid is a mistake in a call's arguments. The call has done nothing.
	ErrInvalid = errors.New("invalid argument")

	// ErrOverlap is the ErrInvalid of an operation that would write memory which
	// it also reaches in another way, so that its result would depend on timing.
	ErrOverlap = fmt.Errorf("%w: overlapping memory", ErrInvalid)

	// ErrFreed is the use of a freed buffer, or of a closed stream, event or graph.
	ErrFreed = hazard.ErrFreed

	// ErrBusy is the use of pinned bytes while a callback has them.
	ErrBusy = hazard.ErrBusy

	// ErrRace is work on two streams that nothing orders; see [Device.SetStrict].
	ErrRace = hazard.ErrRace

	// ErrCapture is a call that cannot be part of a graph; see [Stream.Capture].
	ErrCapture = errors.New("not possible in a capture")

	// ErrNotReady is a question about an event that has not been reached.
	ErrNotReady = errors.New("not finished yet")

	// ErrFault is the failure of queued work. Its results, and all computed from
	// them, return it when read, until they are overwritten.
	ErrFault = errors.New("fault in queued work")

	// ErrAbandoned is the ErrFault of work that was given up; see [Stream.Abandon].
	ErrAbandoned = hazard.ErrAbandoned

	// ErrOutOfMemory is matched by an [OutOfMemoryError].
	ErrOutOfMemory = driver.ErrOutOfMemory

	// ErrDeviceLost is returned by all work on a device that has stopped for good.
	ErrDeviceLost = driver.ErrDeviceLost

	// ErrUnavailable is a backend that is not built in or has no usable device.
	ErrUnavailable = errors.New("backend unavailable")

	// ErrDeferredCall is the failure of a call put off until initialisation.
	ErrDeferredCall = errors.New("a deferred call failed at initialisation")

	// ErrBadFork is the use of accel in a child that was forked after it began.
	ErrBadFork = errors.New("accel cannot be used in a process forked after initialisation; start children with os/exec")
)

// Error is the type of the errors of accel and of the packages built on it.
type Error struct {
	Op     string // what failed, such as "Stream.Copy" or a kernel's name
	Device string // where, if on a device
	Site   string // the program's call, as file:line; a fault has it only in strict mode

	// The vendor's function and what it returned, if that is what failed.
	Call string
	Code int

	Err error
}

func (e *Error) Error() string {
	var text strings.Builder
	text.WriteString(e.Op)
	if e.Device != "" {
		text.WriteString(" on " + e.Device)
	}
	if e.Site != "" {
		text.WriteString(" at " + e.Site)
	}
	return fmt.Sprintf("%s: %v", &text, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

func newError(op, device, site string, cause error) *Error {
	e := &Error{Op: op, Device: device, Site: site, Err: cause}
	if vendor, ok := errors.AsType[*driver.Error](cause); ok {
		e.Call, e.Code = vendor.Call, vendor.Code
	}
	return e
}

// failure returns nil if cause is. ErrBadFork stays bare, since such a child
// cannot count on Go's runtime to make an error.
func failure(op, device string, cause error) error {
	if cause == nil || errors.Is(cause, ErrBadFork) {
		return cause
	}
	return newError(op, device, callsite.Find(), cause)
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

func errNil(what string) error { return invalid("the %s is nil", what) }
