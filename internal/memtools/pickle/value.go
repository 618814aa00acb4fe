// Package pickle reads and writes the part of Python's pickle format that holds plain data.
// It never imports or calls anything, and it builds no tree: the reader hands each finished
// list and dictionary to a [Folder], and keeps only the word that comes back.
package pickle

import "math"

// A Kind says what a [Value] is.
type Kind uint8

// The kinds of the decoder's own values. A [Folder] numbers its kinds from FirstFolded to 31.
const (
	absent Kind = iota
	None
	Bool
	Float
	String
	Opaque // bytes, or an integer outside 64 bits
	smallInt
	wideUint
	wideNegative
	unfinished
	FirstFolded
)

// A Value is one word that stands for a Python object. Equal strings are equal Values.
// The zero Value stands for nothing, as for a missing key.
type Value uint64

const (
	kindBits  = 5
	depthBits = 8
	refShift  = kindBits + depthBits
)

// Ref returns a value that stands for entry index of a table that the caller keeps.
func Ref(kind Kind, index int) Value { return Value(kind) | Value(index)<<refShift }

// Kind returns the value's kind. Use [Value.IsInt] for integers.
func (v Value) Kind() Kind { return Kind(v & (1<<kindBits - 1)) }

// Index returns the index given to [Ref]. For a string it is the string's number, and for a
// boolean 0 or 1.
func (v Value) Index() int { return int(v >> refShift) }

// IsInt reports whether v is an integer from -2^63 to 2^64-1.
func (v Value) IsInt() bool { return v.Kind() >= smallInt && v.Kind() <= wideNegative }

// IsNil reports whether v is missing or None.
func (v Value) IsNil() bool { return v.Kind() <= None }

func (v Value) depth() int {
	if v.Kind() < FirstFolded {
		return 0
	}
	return int(uint8(v >> kindBits))
}

// Int returns an integer's low 64 bits and whether it is negative. v must be an integer.
func (d *Decoder) Int(v Value) (bits uint64, negative bool) {
	if v.Kind() == smallInt {
		return uint64(int64(v) >> kindBits), int64(v) < 0
	}
	return d.wide[v.Index()], v.Kind() == wideNegative
}

// Float returns the number that a value of kind Float stands for.
func (d *Decoder) Float(v Value) float64 { return math.Float64frombits(d.wide[v.Index()]) }

// Text returns the string that a value of kind String stands for.
func (d *Decoder) Text(v Value) string { return d.strings[v.Index()] }

func small(n int64) Value { return Value(n<<kindBits) | Value(smallInt) }

func (d *Decoder) box(kind Kind, bits uint64) Value {
	d.wide = append(Grow(d.wide, 1), bits)
	return Ref(kind, len(d.wide)-1)
}

// long converts a little-endian two's complement integer of any length.
func (d *Decoder) long(digits []byte) Value {
	var fill byte
	if len(digits) > 0 && digits[len(digits)-1] >= 0x80 {
		fill = 0xff
	}
	for len(digits) > 8 && digits[len(digits)-1] == fill {
		digits = digits[:len(digits)-1]
	}
	n := int64(int8(fill))
	for i := len(digits) - 1; i >= 0; i-- {
		n = n<<8 | int64(digits[i])
	}
	switch negative := fill != 0; {
	case len(digits) > 8 || negative && n >= 0:
		return Value(Opaque)
	case n<<kindBits>>kindBits == n && negative == (n < 0):
		return small(n)
	case negative:
		return d.box(wideNegative, uint64(n))
	}
	return d.box(wideUint, uint64(n))
}

func (d *Decoder) intern(text []byte) Value {
	index, seen := d.stringIndex[string(text)]
	if !seen {
		index = len(d.strings)
		d.strings = append(Grow(d.strings, 1), string(text))
		d.stringIndex[d.strings[index]] = index
	}
	return Ref(String, index)
}
