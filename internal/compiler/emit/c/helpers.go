package c

import (
	"fmt"
	"math"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

// The methods of this file define a C function if it is not yet defined, and return its name.

// helper takes a definition in which $name is the function, $T the type, $U the type that T wraps
// in, and $bits its width.
func (p *printer) helper(operation string, t ir.Scalar, definition string) string {
	cName := "accel__" + operation + "_" + p.typeName(t)
	return p.define(cName, func() string {
		words := strings.NewReplacer("$name", cName, "$T", p.typeName(t), "$U", unsigned(t), "$bits", fmt.Sprint(8*t.Size()))
		return p.inline + " " + words.Replace(definition)
	})
}

// fail records a fault if it is the first, has the item leave its loops, and gives 0.
func (p *printer) fail() string {
	p.fallible = true
	return p.helper("fail", ir.Int, `i32 $name(accel_fault *f, i64 kind, i64 index, i64 size) {
  if (!f->kind) { f->kind = kind; f->index = index; f->size = size; }
  f->stop = 1;
  return 0;
}`)
}

func (p *printer) check() string {
	return p.helper("check", ir.Int, fmt.Sprintf("i32 $name(accel_fault *f, i64 i, i64 n) { return (u64)i < (u64)n ? 1 : %s(f, %d, i, n); }", p.fail(), IndexFault))
}

func (p *printer) load(t ir.Scalar, in space) string {
	return p.helper(fmt.Sprint("load", in), t, "$T $name(accel_fault *f, "+p.spaces[in]+"const $T *x, i64 n, i64 i) { return "+p.check()+"(f, i, n) ? x[i] : 0; }")
}

func (p *printer) divide(t ir.Scalar, operator string) string {
	operation, byMinusOne := "quotient", "($T)-($U)a"
	if operator == "%" {
		operation, byMinusOne = "remainder", "0"
	}
	result := "a " + operator + " b"
	if t.IsSigned() { // C traps on the most negative number over -1
		result = "b == -1 ? " + byMinusOne + " : " + result
	}
	return p.helper(operation, t,
		fmt.Sprintf("$T $name(accel_fault *f, $T a, $T b) { return b == 0 ? %s(f, %d, 0, 0) : %s; }", p.fail(), DivisionFault, result))
}

func (p *printer) shiftCount() string {
	return p.helper("count", ir.Int, fmt.Sprintf("u64 $name(accel_fault *f, i64 n) { return n < 0 ? %s(f, %d, n, 0) : n; }", p.fail(), ShiftFault))
}

func (p *printer) shift(t ir.Scalar, operator string) string {
	switch {
	case operator == "<<":
		return p.helper("left", t, "$T $name($T x, u64 n) { return n < $bits ? ($T)(($U)x << n) : 0; }")
	case t.IsSigned():
		return p.helper("right", t, "$T $name($T x, u64 n) { return x >> (n < $bits ? n : $bits - 1); }")
	}
	return p.helper("right", t, "$T $name($T x, u64 n) { return n < $bits ? x >> n : 0; }")
}

// extreme follows Go: a NaN wins, and -0 is below +0.
func (p *printer) extreme(t ir.Scalar, which string) string {
	wins, mergeSigns := "a < b", " | "
	if which == "max" {
		wins, mergeSigns = "a > b", " & "
	}
	if !t.IsFloat() {
		return p.helper(which, t, "$T $name($T a, $T b) { return "+wins+" ? a : b; }")
	}
	tie := p.fromBits(t, p.toBits(t, "a")+mergeSigns+p.toBits(t, "b"))
	return p.helper(which, t, "$T $name($T a, $T b) { return a == b ? "+tie+" : (("+wins+") | (a != a)) ? a : b; }")
}

// fromBits and toBits return expressions, which reinterpret a word that has at least t's width.
func (p *printer) fromBits(t ir.Scalar, word string) string {
	if !t.IsFloat() {
		return "(" + p.typeName(t) + ")" + word
	}
	return p.helper("from_bits", t, "$T $name($U bits) { union { $U bits; $T x; } both; both.bits = bits; return both.x; }") + "(" + word + ")"
}

func (p *printer) toBits(t ir.Scalar, x string) string {
	if !t.IsFloat() {
		return x
	}
	return p.helper("to_bits", t, "$U $name($T x) { union { $U bits; $T x; } both; both.x = x; return both.bits; }") + "(" + x + ")"
}

func (p *printer) saturate(to, from ir.Scalar) string {
	lowest, highest := to.Range()
	limit := func(x float64) string { return p.constant(&ir.Expr{Type: from, Bits: math.Float64bits(x)}) }
	value := func(bits uint64) string { return p.constant(&ir.Expr{Type: to, Bits: bits}) }
	return p.helper("saturate_"+p.typeName(from), to, fmt.Sprintf("$T $name(%s x) { return x >= %s ? %s : x > %s ? ($T)x : x == x ? %s : 0; }",
		p.typeName(from), limit(float64(highest)+1), value(highest), limit(float64(lowest)), value(uint64(lowest))))
}

// widen and narrow give the same bits as package dtype, with no need of a half type.
func (p *printer) widen(from ir.Scalar) string {
	if from == ir.BF16 {
		return p.helper("from_bf16", ir.F32, "f32 $name(u16 h) { return "+p.fromBits(ir.F32, "(u32)h << 16")+"; }")
	}
	return p.helper("from_f16", ir.F32, `f32 $name(u16 h) {
  const u32 size = h & 0x7fffu, moved = size << 13;
  const u32 bits = size > 0x7c00u ? moved | 0x7fc00000u : size == 0x7c00u ? 0x7f800000u : size < 0x400u ? `+p.toBits(ir.F32, "(f32)size * 0x1p-24f")+` : moved + 0x38000000u;
  return `+p.fromBits(ir.F32, "bits | (h & 0x8000u) << 16")+`;
}`)
}

func (p *printer) narrow(to ir.Scalar) string {
	bits := "const u32 bits = " + p.toBits(ir.F32, "x") + ", size = bits & 0x7fffffffu;"
	if to == ir.BF16 {
		return p.helper("to_bf16", ir.F32, `u16 $name(f32 x) {
  `+bits+`
  return size > 0x7f800000u ? bits >> 16 | 0x40u : (bits + 0x7fffu + (bits >> 16 & 1)) >> 16;
}`)
	}
	return p.helper("to_f16", ir.F32, `u16 $name(f32 x) {
  `+bits+`
  const u32 subnormal = `+p.toBits(ir.F32, p.fromBits(ir.F32, "size")+" + 0.5f")+` - 0x3f000000u;
  const u32 normal = (size - 0x38000000u + 0xfffu + (size >> 13 & 1)) >> 13;
  return (bits >> 16 & 0x8000u) | (size > 0x7f800000u ? 0x7e00u | (size >> 13 & 0x3ffu) : size >= 0x477ff000u ? 0x7c00u : size < 0x38800000u ? subnormal : normal);
}`)
}

func (p *printer) atomic(operation string, t ir.Scalar, in space) string {
	width := t.Size()
	word, sum := "$T", "($T)(($U)old + ($U)value)"
	if t.IsFloat() {
		word, sum = "$U", "old + value"
	}
	if width == 8 {
		p.define("wide atomics", func() string { return p.wideAtomicsHeader })
	}
	params := "$T value"
	if operation == "CompareExchange" {
		params = "$T expected, $T value"
	}
	changed := map[string]string{
		"Add": sum, "Min": "old < value ? old : value",
		"Max": "old > value ? old : value", "Exchange": "value", "CompareExchange": "old == expected ? value : old",
	}[operation]

	body := "volatile " + p.spaces[in] + word + " *word = (volatile " + p.spaces[in] + word + " *)(x + i);\n  "
	switch {
	case in == private && !p.serial || p.atomicAdd == nil: // no other item can reach it
		p.needsOneTask = p.needsOneTask || in == global
		body = "const $T old = x[i]; x[i] = " + changed + "; return old;"
	case operation == "Add" && !t.IsFloat():
		body += "return " + fmt.Sprintf(p.atomicAdd[width], "word", "value") + ";"
	case operation == "Add" && p.floatAtomicAdd != "":
		body += "return " + fmt.Sprintf(p.floatAtomicAdd, "word", "value") + ";"
	case operation == "Exchange":
		body += "return " + fmt.Sprintf(p.atomicExchange[width], "word", "value") + ";"
	case operation == "CompareExchange":
		body += "return " + fmt.Sprintf(p.compareExchange[width], "word", "expected", "value") + ";"
	default:
		body += fmt.Sprintf(`for (%s guess = 0, seen;; guess = seen) {
    const $T old = %s, next = %s;
    if ((seen = %s) == guess) return old;
  }`, word, p.fromBits(t, "guess"), changed, fmt.Sprintf(p.compareExchange[width], "word", "guess", p.toBits(t, "next")))
	}
	return p.helper(fmt.Sprint("atomic", operation, in), t,
		fmt.Sprintf("$T $name(accel_fault *f, %s$T *x, i64 n, i64 i, %s) {\n  if (!%s(f, i, n)) return 0;\n  %s\n}", p.spaces[in], params, p.check(), body))
}
