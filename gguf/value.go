package gguf

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/weightfile"
)

// kind is the format's number for the type of a value.
type kind uint32

const (
	kindUint8 kind = iota
	kindInt8
	kindUint16
	kindInt16
	kindUint32
	kindInt32
	kindFloat32
	kindBool
	kindString // its length and its bytes
	kindArray  // the kind of its elements, their number, and the elements
	kindUint64
	kindInt64
	kindFloat64
)

const (
	kindSize   = 4
	lengthSize = 8
)

var kinds = [...]struct {
	name      string
	leastSize int
}{
	kindUint8: {"uint8", 1}, kindUint16: {"uint16", 2}, kindUint32: {"uint32", 4}, kindUint64: {"uint64", 8},
	kindInt8: {"int8", 1}, kindInt16: {"int16", 2}, kindInt32: {"int32", 4}, kindInt64: {"int64", 8},
	kindFloat32: {"float32", 4}, kindFloat64: {"float64", 8},
	kindBool: {"bool", 1}, kindString: {"string", lengthSize}, kindArray: {"array", kindSize + lengthSize},
}

func (k kind) hasFixedSize() bool { return k != kindString && k != kindArray }
func (k kind) isSigned() bool     { return strings.HasPrefix(kinds[k].name, "int") }
func (k kind) isUnsigned() bool   { return strings.HasPrefix(kinds[k].name, "uint") }

// Value is an item of a file's metadata, or an element of one. It outlives the file, and any goroutine may use it.
//
// A method that finds the value absent, of another type or out of its range returns an error that matches
// [accel.ErrInvalid] and names the key.
type Value struct {
	origin  *origin
	kind    kind
	encoded string // checked when the file was opened; empty if the value is absent
}

// origin is what an error says of a value.
type origin struct{ path, key string }

// Exists reports whether the file has the key.
func (v Value) Exists() bool { return v.encoded != "" }

// Type returns the type that is stored, such as "uint32", "string", "[]float32" or "[]array", or "" if there is none.
func (v Value) Type() string {
	switch {
	case !v.Exists():
		return ""
	case v.kind == kindArray:
		element, _, _ := splitArray(v.encoded)
		return "[]" + kinds[element].name
	}
	return kinds[v.kind].name
}

// Bool returns a bool.
func (v Value) Bool() (bool, error) {
	if !v.Exists() || v.kind != kindBool {
		return false, v.isNot("a bool")
	}
	return v.encoded[0] != 0, nil
}

// Int returns an integer of any type, if an int holds it.
func (v Value) Int() (int, error) {
	n := unsignedOf(v.encoded)
	switch {
	case v.Exists() && v.kind.isSigned():
		spare := 64 - 8*len(v.encoded)
		return int(n) << spare >> spare, nil
	case v.Exists() && v.kind.isUnsigned() && n <= math.MaxInt:
		return int(n), nil
	}
	return 0, v.isNot("an int")
}

// Uint64 returns an integer of any type, if it is not negative.
func (v Value) Uint64() (uint64, error) {
	if !v.Exists() || !v.kind.isUnsigned() && !v.kind.isSigned() || v.kind.isSigned() && int8(v.encoded[len(v.encoded)-1]) < 0 {
		return 0, v.isNot("a uint64")
	}
	return unsignedOf(v.encoded), nil
}

// Float returns a float of either size.
func (v Value) Float() (float64, error) {
	switch v.kind {
	case kindFloat32:
		return float64(math.Float32frombits(uint32(unsignedOf(v.encoded)))), nil
	case kindFloat64:
		return math.Float64frombits(unsignedOf(v.encoded)), nil
	}
	return 0, v.isNot("a float")
}

// Text returns a string with the bytes that are stored, which need not be UTF-8.
func (v Value) Text() (string, error) {
	if v.kind != kindString {
		return "", v.isNot("a string")
	}
	return v.encoded[lengthSize:], nil
}

// Ints is [Value.Int] for each element of an array.
func (v Value) Ints() ([]int, error) { return each(v, Value.Int) }

// Floats is [Value.Float] for each element of an array.
func (v Value) Floats() ([]float64, error) { return each(v, Value.Float) }

// Texts is [Value.Text] for each element of an array.
func (v Value) Texts() ([]string, error) { return each(v, Value.Text) }

// Elements returns those of any array, such as one of arrays.
func (v Value) Elements() ([]Value, error) {
	return each(v, func(element Value) (Value, error) { return element, nil })
}

func each[T any](array Value, convert func(Value) (T, error)) (all []T, err error) {
	if array.kind != kindArray {
		return nil, array.isNot("an array")
	}
	element, count, rest := splitArray(array.encoded)
	all = make([]T, count)
	for i := range all {
		size := sizeOf(element, rest)
		if all[i], err = convert(Value{array.origin, element, rest[:size]}); err != nil {
			return nil, err
		}
		rest = rest[size:]
	}
	return all, nil
}

func splitArray(encoded string) (element kind, count int, elements string) {
	return kind(unsignedOf(encoded[:kindSize])), int(unsignedOf(encoded[kindSize:])), encoded[kindSize+lengthSize:]
}

// sizeOf returns the size of the value that encoded starts with.
func sizeOf(k kind, encoded string) int {
	size := kinds[k].leastSize
	switch k {
	case kindString:
		size += int(unsignedOf(encoded))
	case kindArray:
		element, count, _ := splitArray(encoded)
		for range count {
			size += sizeOf(element, encoded[size:])
		}
	}
	return size
}

// String describes the value for a person. It quotes a string, and gives an array as "[49152]string" or the like.
func (v Value) String() string {
	switch {
	case !v.Exists():
		return "absent"
	case v.kind == kindArray:
		element, count, _ := splitArray(v.encoded)
		return fmt.Sprintf("[%d]%s", count, kinds[element].name)
	case v.kind == kindString:
		return strconv.Quote(v.encoded[lengthSize:])
	case v.kind == kindBool:
		return strconv.FormatBool(v.encoded[0] != 0)
	case v.kind.isUnsigned():
		return strconv.FormatUint(unsignedOf(v.encoded), 10)
	case v.kind.isSigned():
		n, _ := v.Int() // every signed type fits
		return strconv.Itoa(n)
	}
	x, _ := v.Float() // no other type is left
	return strconv.FormatFloat(x, 'g', -1, 8*len(v.encoded))
}

// describe is a short form of a value that exists, with its type.
func (v Value) describe() string { return fmt.Sprintf("the %s %.40s", kinds[v.kind].name, v) }

func (v Value) isNot(wanted string) error {
	err := apierror.Invalid("the file has no such key")
	if v.Exists() {
		err = apierror.Invalid("it has %s, which is not %s", v.describe(), wanted)
	}
	from := cmp.Or(v.origin, new(origin))
	return apierror.New("gguf.Value", nil, weightfile.In(from.path, aboutKey(from.key, err)))
}
