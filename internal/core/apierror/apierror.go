// Package apierror makes the errors of the packages that are built on accel.
package apierror

import (
	"errors"
	"fmt"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/base/callsite"
)

// Invalid returns a cause that matches [accel.ErrInvalid].
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", accel.ErrInvalid, fmt.Sprintf(format, args...))
}

// New returns cause as the error of an operation such as "optim.Step", or nil. An error of package accel is
// renamed, not wrapped.
func New(op string, d *accel.Device, cause error) error {
	if cause == nil || errors.Is(cause, accel.ErrBadFork) {
		return cause
	}
	e := accel.Error{Device: d.String(), Err: cause}
	if inner, ok := cause.(*accel.Error); ok { //nolint:errorlint // only the outermost is renamed
		e = *inner
	}
	e.Op, e.Site = op, callsite.Find()
	return &e
}
