package tensor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/callsite"
	"github.com/accel/accel/internal/layout"
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", accel.ErrInvalid, fmt.Sprintf(format, args...))
}

// failure returns cause as an error of this package's operation op, or nil. An error
// of package accel is renamed, and one of an earlier operation here is left as it is.
func failure(op string, d *accel.Device, cause error) error {
	if cause == nil || errors.Is(cause, accel.ErrBadFork) {
		return cause
	}
	const prefix = "tensor."
	e := accel.Error{Device: d.String(), Err: cause}
	if inner, ok := cause.(*accel.Error); ok { //nolint:errorlint // only the outermost is renamed
		if strings.HasPrefix(inner.Op, prefix) {
			return inner
		}
		e = *inner
	}
	e.Op, e.Site = prefix+op, callsite.Find()
	return &e
}

func resolveAxis(axis, rank int) (int, error) {
	if axis < -rank || axis >= rank {
		return 0, invalid("axis %d is out of range for %d dimensions", axis, rank)
	}
	return (axis + rank) % rank, nil
}

// byteSize checks a type and a shape, and returns the size of such a tensor.
func byteSize(element dtype.DType, shape []int) (int, error) {
	count, err := layout.Count(shape)
	switch {
	case err != nil:
		return 0, invalid("%v", err)
	case !element.Valid():
		return 0, invalid("%s is not an element type", element)
	}
	return count * element.Size(), nil
}
