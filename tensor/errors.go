package tensor

import (
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/core/layout"
)

func invalid(format string, args ...any) error { return apierror.Invalid(format, args...) }

// failure leaves the error of an earlier operation of this package as it is.
func failure(op string, d *accel.Device, cause error) error {
	const prefix = "tensor."
	if inner, ok := cause.(*accel.Error); cause == nil || ok && strings.HasPrefix(inner.Op, prefix) { //nolint:errorlint // only the outermost counts
		return cause
	}
	return apierror.New(prefix+op, d, cause)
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
