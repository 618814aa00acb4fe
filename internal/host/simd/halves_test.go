package simd

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/accel/accel/dtype"
)

// Every 16-bit float is widened. It is then narrowed with low bits at and around a tie, for each type.
func TestHalvesHaveTheBitsOfTheGenericOnes(t *testing.T) {
	all := make([]uint16, 1<<16)
	for i := range all {
		all[i] = uint16(i)
	}
	widen := func(set *Set, element dtype.DType) []uint32 {
		bits := make([]uint32, len(all))
		set.Halves.Widen(unsafe.Slice((*float32)(unsafe.Pointer(&bits[0])), len(bits)), unsafe.Pointer(&all[0]), element)
		return bits
	}
	narrow := func(set *Set, element dtype.DType, x []float32) []uint16 {
		bits := make([]uint16, len(x))
		set.Halves.Narrow(unsafe.Pointer(&bits[0]), x, element)
		return bits
	}
	for element, tie := range map[dtype.DType]uint32{dtype.F16: 1 << 12, dtype.BF16: 1 << 15} {
		wide := widen(Generic, element)
		var x []float32
		for i, bits := range wide {
			for _, low := range []uint32{0, tie - 1, tie, tie + 1} {
				x = append(x, math.Float32frombits(bits|low), math.Float32frombits(uint32(i)<<16|low))
			}
		}
		narrowed := narrow(Generic, element, x)
		for _, set := range Supported() {
			if !slices.Equal(widen(set, element), wide) {
				t.Errorf("%s widens %s differently", set.Name, element)
			}
			if !slices.Equal(narrow(set, element, x), narrowed) {
				t.Errorf("%s narrows to %s differently", set.Name, element)
			}
		}
	}
}
