package safetensors

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/accel/accel/dtype"
)

// storedType is one of the format's element types.
type storedType struct {
	bits    int
	loadsAs dtype.DType // zero if no type holds its values

	// widen appends the element at the start of stored, as loadsAs. It is nil if the two are one type.
	widen func(wide, stored []byte) []byte
}

var le = binary.LittleEndian

var storedTypes = map[string]storedType{
	"F64":  {bits: 64, loadsAs: dtype.F64},
	"F32":  {bits: 32, loadsAs: dtype.F32},
	"F16":  {bits: 16, loadsAs: dtype.F16},
	"BF16": {bits: 16, loadsAs: dtype.BF16},
	"I64":  {bits: 64, loadsAs: dtype.I64},
	"I32":  {bits: 32, loadsAs: dtype.I32},
	"U64":  {bits: 64, loadsAs: dtype.U64},
	"U8":   {bits: 8, loadsAs: dtype.U8},
	"BOOL": {bits: 8, loadsAs: dtype.Bool},

	"I8":      {8, dtype.I32, func(wide, b []byte) []byte { return le.AppendUint32(wide, uint32(int8(b[0]))) }},
	"I16":     {16, dtype.I32, func(wide, b []byte) []byte { return le.AppendUint32(wide, uint32(int16(le.Uint16(b)))) }},
	"U16":     {16, dtype.I32, func(wide, b []byte) []byte { return le.AppendUint32(wide, uint32(le.Uint16(b))) }},
	"U32":     {32, dtype.I64, func(wide, b []byte) []byte { return le.AppendUint64(wide, uint64(le.Uint32(b))) }},
	"F8_E5M2": {8, dtype.F16, func(wide, b []byte) []byte { return append(wide, 0, b[0]) }}, // the high byte of an f16
	"F8_E4M3": {8, dtype.F16, widenWith(fromE4M3)},
	"F8_E8M0": {8, dtype.BF16, widenWith(fromE8M0)},

	"F8_E4M3FNUZ": {8, dtype.F16, widenWith(func(b byte) dtype.Float16 { return fromFNUZ(b, 3, 8) })},
	"F8_E5M2FNUZ": {8, dtype.F16, widenWith(func(b byte) dtype.Float16 { return fromFNUZ(b, 2, 16) })},

	"C64":     {bits: 64},
	"F6_E2M3": {bits: 6}, "F6_E3M2": {bits: 6}, "F4": {bits: 4},
}

func storedName(element dtype.DType) string { return strings.ToUpper(element.String()) }

// storedAs returns the dtype that the format names so, or zero if there is none.
func storedAs(name string) dtype.DType {
	for _, element := range dtype.All() {
		if storedName(element) == name {
			return element
		}
	}
	return 0
}

func widenWith[T dtype.Float16 | dtype.BFloat16](convert func(byte) T) func(wide, stored []byte) []byte {
	return func(wide, stored []byte) []byte { return le.AppendUint16(wide, uint16(convert(stored[0]))) }
}

// fromE4M3 widens a float with 4 bits of exponent, biased by 7, and 3 of fraction. It has no
// infinities, and all ones is NaN.
func fromE4M3(b byte) dtype.Float16 {
	magnitude := uint16(b & 0x7f)
	// In an f16's place the exponent's bias is 15, for subnormals too.
	value := dtype.Float16(magnitude<<7).Float32() * (1 << (15 - 7))
	if magnitude == 0x7f {
		value = float32(math.NaN())
	}
	return dtype.ToFloat16(value) | dtype.Float16(b&0x80)<<8
}

// fromFNUZ widens a float that has no infinities, and whose NaN is in the place of negative zero.
func fromFNUZ(b byte, fractionBits, bias int) dtype.Float16 {
	if b == 0x80 {
		return dtype.ToFloat16(float32(math.NaN()))
	}
	exponent := int(b&0x7f) >> fractionBits
	significand := int(b) & (1<<fractionBits - 1)
	if exponent > 0 {
		significand |= 1 << fractionBits
	}
	value := math.Ldexp(float64(significand), max(exponent, 1)-bias-fractionBits)
	return dtype.ToFloat16(float32(value)) | dtype.Float16(b&0x80)<<8
}

// fromE8M0 widens a power of two whose exponent is biased by 127, as a bf16's is. All ones is NaN.
func fromE8M0(b byte) dtype.BFloat16 {
	switch b {
	case 0:
		return 0x0040 // 2^-127 is subnormal
	case 0xff:
		return 0x7fc0
	}
	return dtype.BFloat16(b) << 7
}
