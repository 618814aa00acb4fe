package c

import (
	"fmt"
	"strings"

	"github.com/accel/accel/internal/compiler/ssa"
)

// The methods of this file define the C function that spells an operation, if it is not yet defined, and return its name.

// helper takes a definition in which $name is the function, $T the type, and $S and $U the signed and unsigned integers
// of its width.
func (f *file) helper(operation string, t ssa.Type, definition string) string {
	name := fmt.Sprint("accel_", operation, "_", t)
	return f.define(name, func() string {
		words := strings.NewReplacer("$name", name, "$T", f.typeName(t), "$S", signedName(t), "$U", bitsName(t))
		return f.qualifiers + " " + words.Replace(definition)
	})
}

func (f *file) defineTable(array *ssa.Array) string {
	const perLine = 8
	name := fmt.Sprintf("table%d_%s", ^array.Arg, identifier(array.Name))
	return f.define(name, func() string {
		var text strings.Builder
		fmt.Fprintf(&text, "%s %s %s[%d] = {", f.table, f.elementName(array.Storage), name, array.Len)
		for i, bits := range array.Table {
			if i%perLine == 0 {
				text.WriteString("\n ")
			}
			fmt.Fprintf(&text, " %s,", f.constant(array.Storage.Type(), bits))
		}
		return text.String() + "\n};"
	})
}

// totalDivision keeps from C the divisors on which it traps.
func (f *file) totalDivision(operator string, isSigned bool, t ssa.Type) string {
	operation, byZero, byMinusOne := "div", "0", "-x"
	if operator == "%" {
		operation, byZero, byMinusOne = "rem", "x", "0"
	}
	result := fmt.Sprintf("($S)y == -1 ? %s : ($T)(($S)x %s ($S)y)", byMinusOne, operator)
	if !isSigned {
		operation, result = "u"+operation, "x "+operator+" y"
	}
	return f.helper(operation, t, fmt.Sprintf("$T $name($T x, $T y) { return y == 0 ? %s : %s; }", byZero, result))
}

func (f *file) extreme(op ssa.Op, t ssa.Type) string {
	wins, mergeSigns := " < ", " | "
	if op == ssa.Max {
		wins, mergeSigns = " > ", " & "
	}
	if !t.IsFloat() {
		return f.helper(op.String(), t, "$T $name($T x, $T y) { return ($S)x"+wins+"($S)y ? x : y; }")
	}
	return f.helper(op.String(), t, `$T $name($T x, $T y) {
  const $T tie = `+f.fromBits(t, f.toBits(t, "x")+mergeSigns+f.toBits(t, "y"))+`;
  return x == y ? tie : (x`+wins+`y) | (x != x) ? x : y;
}`)
}

// fromBits and toBits return expressions, which reinterpret a word of at least t's width.
func (f *file) fromBits(t ssa.Type, word string) string {
	if !t.IsFloat() {
		return word
	}
	return f.helper("as", t, "$T $name($U bits) { union { $U bits; $T x; } both; both.bits = bits; return both.x; }") + "(" + word + ")"
}

func (f *file) toBits(t ssa.Type, x string) string {
	if !t.IsFloat() {
		return x
	}
	return f.helper("bits", t, "$U $name($T x) { union { $U bits; $T x; } both; both.x = x; return both.bits; }") + "(" + x + ")"
}

// toInteger keeps from C the floats that are out of range, for which it defines nothing.
func (f *file) toInteger(to, from ssa.Type) string {
	converts := fmt.Sprintf("x >= -0x1p%df && x < 0x1p%[1]df", to.Bits()-1)
	if f.mayBeGCC { // version 12 takes a conversion there and back for trunc, which can give -0
		converts += " && " + f.floatFunction("fabs", from) + "(x) >= 1"
	}
	return f.helper(fmt.Sprint(to, "_from"), from, fmt.Sprintf("%s $name($T x) { return (%s)(%s ? x : 0); }", bitsName(to), signedName(to), converts))
}

// widenHalf and narrowHalf give the same bits as package dtype, but for a NaN's where the device converts.
func (f *file) widenHalf() string {
	if f.device.Halves {
		return f.helper("widen_half", ssa.F32, "f32 $name(u32 half_bits) {\n"+f.fromHalf+"\n}")
	}
	return f.helper("widen_half", ssa.F32, `f32 $name(u32 half_bits) {
  const u32 size = half_bits & 0x7fffu, moved = size << 13;
  const u32 subnormal = `+f.toBits(ssa.F32, "(f32)size * 0x1p-24f")+`;
  const u32 bits = size > 0x7c00u ? moved | 0x7fc00000u : size == 0x7c00u ? 0x7f800000u : size < 0x400u ? subnormal : moved + 0x38000000u;
  return `+f.fromBits(ssa.F32, "bits | (half_bits & 0x8000u) << 16")+`;
}`)
}

func (f *file) narrowBFloat() string {
	return f.helper("bfloat_from", ssa.F32, "u32 $name(f32 x) {\n"+f.toBFloat+"\n}")
}

func (f *file) narrowHalf() string {
	if f.device.Halves {
		return f.helper("half_from", ssa.F32, "u32 $name(f32 x) {\n"+f.toHalf+"\n}")
	}
	return f.helper("half_from", ssa.F32, `u32 $name(f32 x) {
  const u32 bits = `+f.toBits(ssa.F32, "x")+`, size = bits & 0x7fffffffu;
  const u32 subnormal = `+f.toBits(ssa.F32, f.fromBits(ssa.F32, "size")+" + 0.5f")+` - 0x3f000000u;
  const u32 normal = (size - 0x38000000u + 0xfffu + (size >> 13 & 1)) >> 13;
  const u32 nan = 0x7e00u | (size >> 13 & 0x3ffu);
  return (bits >> 16 & 0x8000u) | (size > 0x7f800000u ? nan : size >= 0x477ff000u ? 0x7c00u : size < 0x38800000u ? subnormal : normal);
}`)
}

// atomics has the name of each operation, and what it leaves in the element.
var atomics = [...]struct{ name, next string }{
	ssa.AtomicAdd:             {"add", "old + value"},
	ssa.AtomicMin:             {"min", "($S)old < ($S)value ? old : value"},
	ssa.AtomicMax:             {"max", "($S)old > ($S)value ? old : value"},
	ssa.AtomicExchange:        {"exchange", "value"},
	ssa.AtomicCompareExchange: {"compare_exchange", "old == expected ? value : old"},
}

// atomic takes a pointer to the element, and then the operands that follow the index.
func (f *file) atomic(v *ssa.Value) string {
	op, t, space := ssa.AtomicOp(v.Aux), v.Type, v.Array.Space
	width, next := t.Bits()/8, atomics[op].next
	switch {
	case t.IsFloat() && op == ssa.AtomicMin:
		next = f.extreme(ssa.Min, t) + "(old, value)"
	case t.IsFloat() && op == ssa.AtomicMax:
		next = f.extreme(ssa.Max, t) + "(old, value)"
	}
	word := fmt.Sprintf("(volatile %s$U *)element", f.spaces[space])
	isPlain := space == ssa.Private || space == ssa.Shared && f.serial || f.atomicAdd == nil // no other item can reach it
	if width == 8 && !isPlain && f.wideAtomicsHeader != "" {
		f.define("wide atomics", func() string { return f.wideAtomicsHeader })
	}

	var body string
	switch {
	case isPlain:
		body = "const $T old = *element;\n  *element = " + next + ";\n  return old;"
	case op == ssa.AtomicAdd && !t.IsFloat():
		body = "return " + fmt.Sprintf(f.atomicAdd[width], word, "value") + ";"
	case op == ssa.AtomicAdd && f.floatAtomicAdd != "":
		body = "return " + fmt.Sprintf(f.floatAtomicAdd, "element", "value") + ";"
	case op == ssa.AtomicExchange:
		body = "return " + fmt.Sprintf(f.atomicExchange[width], word, "value") + ";"
	case op == ssa.AtomicCompareExchange:
		body = "return " + fmt.Sprintf(f.compareExchange[width], word, "expected", "value") + ";"
	default:
		body = fmt.Sprintf(`for ($U guess = 0, seen;; guess = seen) {
    const $T old = %s, next = %s;
    seen = %s;
    if (seen == guess) return old;
  }`, f.fromBits(t, "guess"), next, fmt.Sprintf(f.compareExchange[width], word, "guess", f.toBits(t, "next")))
	}
	params := "$T value"
	if op == ssa.AtomicCompareExchange {
		params += ", $T expected"
	}
	name := [...]string{ssa.Global: "global", ssa.Shared: "shared", ssa.Private: "private"}[space] + "_atomic_" + atomics[op].name
	return f.helper(name, t, fmt.Sprintf("$T $name(%s$T *element, %s) {\n  %s\n}", f.spaces[space], params, body))
}
