package tensor

import (
	"slices"

	"github.com/accel/accel/dtype"
)

// commonType returns the type of the operands that are not scalars, or fails.
func (t *Scope) commonType(operands ...*Tensor) dtype.DType {
	var first *Tensor
	for _, x := range operands {
		switch {
		case x.isScalar():
		case first == nil:
			first = x
		case x.dtype != first.dtype:
			t.failf("the operands %s and %s differ in type; use Cast", first.describe(), x.describe())
		}
	}
	if first != nil {
		return first.dtype
	}
	element := dtype.Bool
	for _, x := range operands {
		if x.dtype.IsFloat() || element == dtype.Bool { // a float wins over an integer, and that over a bool
			element = x.dtype
		}
	}
	return element
}

func (t *Scope) refuseType(element dtype.DType) { t.failf("it does not take %s; use Cast", element) }

// requireFloats fails unless the type is one of floats.
func (t *Scope) requireFloats(element dtype.DType) {
	if !element.IsFloat() {
		t.refuseType(element)
	}
}

// requireNumbers fails unless the type is one of floats or integers.
func (t *Scope) requireNumbers(element dtype.DType) {
	if !element.IsFloat() && !element.IsInteger() {
		t.refuseType(element)
	}
}

func (t *Scope) requireType(role string, want dtype.DType, operands ...*Tensor) {
	for _, x := range operands {
		if x.dtype != want {
			t.failf("the %s must be %s, not %s; use Cast", role, want, x.describe())
		}
	}
}

func (t *Scope) requireSameShape(a, b *Tensor) {
	if !slices.Equal(a.shape, b.shape) {
		t.failf("%s and %s differ in shape", a.describe(), b.describe())
	}
}

// broadcastShapes returns the shape that both broadcast to, which it builds in room.
func broadcastShapes(room *[MaxRank]int, a, b []int) ([]int, bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	var joined [MaxRank]int
	copy(joined[:], a)
	for i, n := range b {
		switch d := &joined[len(a)-len(b)+i]; {
		case *d == 1:
			*d = n
		case n != 1 && n != *d:
			return nil, false
		}
	}
	*room = joined
	return room[:len(a)], true
}
