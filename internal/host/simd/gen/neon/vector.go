package main

import (
	"fmt"
	"log"
	"slices"
)

// This file has the vector instructions. Go's assembler lacks most of them, so each is written as a word, with Arm's
// spelling in a comment. Destinations come first, as they do there.

// vec is a vector register.
type vec int

const (
	vectorBytes = 16
	cacheLine   = 64
)

// word emits an instruction with registers in the usual three fields.
func word[D, N, M ~int](code uint32, d D, n N, m M, format string, args ...any) {
	emit("WORD $0x%08x // %s", code|uint32(d)|uint32(n)<<5|uint32(m)<<16, fmt.Sprintf(format, args...))
}

// address is a register plus either an offset or another register.
type address struct {
	base, index gpr
	offset      int
	isIndexed   bool
}

func (r gpr) at(offset int) address  { return address{base: r, offset: offset} }
func (r gpr) plus(index gpr) address { return address{base: r, index: index, isIndexed: true} }

// access emits a load, store or prefetch of so many bytes. The code is that of its form with an offset.
func access(code uint32, target int, a address, bytes int, spelling string) {
	if a.isIndexed {
		word(code&^0x01000000|0x00206800, target, a.base, a.index, "%s, [x%d, x%d]", spelling, a.base, a.index)
		return
	}
	if a.offset < 0 || a.offset%bytes != 0 || a.offset/bytes >= 1<<12 {
		log.Fatalf("%s: %s cannot have the offset %d", current.name, spelling, a.offset)
	}
	word(code|uint32(a.offset/bytes)<<10, target, a.base, 0, "%s, [x%d, #%d]", spelling, a.base, a.offset)
}

// transfer moves the first 2, 4, 6, 8, 12 or 16 bytes of a vector, and touches no memory beyond them.
func transfer(direction string, directionBit uint32, v vec, a address, bytes int) {
	if bytes%3 != 0 {
		code := map[int]uint32{2: 0x7d000000, 4: 0xbd000000, 8: 0xfd000000, 16: 0x3d800000}[bytes]
		access(code|directionBit, int(v), a, bytes, fmt.Sprintf("%sr %s%d", direction, element(bytes).letter(), v))
		return
	}
	third := bytes / 3
	transfer(direction, directionBit, v, a, 2*third)
	scope(func() {
		last := define("ADD $%d, %s", a.offset+2*third, a.base)
		code := map[int]uint32{2: 0x0d005000, 4: 0x4d008000}[third]
		word(code|directionBit, v, last, 0, "%s1 {v%d.%s}[2], [x%d]", direction, v, element(third).letter(), last)
	})
}

// loadFirst makes the rest of the vector zero.
func loadFirst(v vec, a address, bytes int)  { transfer("ld", 1<<22, v, a, bytes) }
func storeFirst(v vec, a address, bytes int) { transfer("st", 0, v, a, bytes) }
func load(v vec, a address)                  { loadFirst(v, a, vectorBytes) }
func store(v vec, a address)                 { storeFirst(v, a, vectorBytes) }

// loadUnaligned takes any offset below 256.
func loadUnaligned(v vec, from gpr, offset int) {
	word(0x3cc00000|uint32(offset)<<12, v, from, 0, "ldur q%d, [x%d, #%d]", v, from, offset)
}

// A prefetch never faults, so it may reach beyond an operand.
func prefetch(a address)        { access(0xf9800000, 0, a, 8, "prfm pldl1keep") }
func prefetchToL2(a address)    { access(0xf9800000, 2, a, 8, "prfm pldl2keep") }
func prefetchToStore(a address) { access(0xf9800000, 16, a, 8, "prfm pstl1keep") }

// element is the size of a lane, in bytes. Its methods work on whole vectors of such lanes.
type element int

func (e element) lanes() int     { return vectorBytes / int(e) }
func (e element) letter() string { return string("bhsdq"[log2(int(e))]) }

func (e element) name(v vec) string { return fmt.Sprintf("v%d.%d%s", v, e.lanes(), e.letter()) }

func (e element) binary(mnemonic string, code uint32, d, n, m vec) {
	word(code, d, n, m, "%s %s, %s, %s", mnemonic, e.name(d), e.name(n), e.name(m))
}

// The fields that give the size of a lane.
func (e element) floatSize() uint32   { return uint32(e/8) << 22 }
func (e element) integerSize() uint32 { return uint32(log2(int(e))) << 22 }

func (e element) fadd(d, n, m vec)  { e.binary("fadd", 0x4e20d400|e.floatSize(), d, n, m) }
func (e element) fsub(d, n, m vec)  { e.binary("fsub", 0x4ea0d400|e.floatSize(), d, n, m) }
func (e element) fmul(d, n, m vec)  { e.binary("fmul", 0x6e20dc00|e.floatSize(), d, n, m) }
func (e element) fmla(d, n, m vec)  { e.binary("fmla", 0x4e20cc00|e.floatSize(), d, n, m) }
func (e element) fmax(d, n, m vec)  { e.binary("fmax", 0x4e20f400|e.floatSize(), d, n, m) }
func (e element) faddp(d, n, m vec) { e.binary("faddp", 0x6e20d400|e.floatSize(), d, n, m) }
func (e element) fmaxp(d, n, m vec) { e.binary("fmaxp", 0x6e20f400|e.floatSize(), d, n, m) }
func (e element) fcmeq(d, n, m vec) { e.binary("fcmeq", 0x4e20e400|e.floatSize(), d, n, m) }
func (e element) fcmge(d, n, m vec) { e.binary("fcmge", 0x6e20e400|e.floatSize(), d, n, m) }

func (e element) add(d, n, m vec)  { e.binary("add", 0x4e208400|e.integerSize(), d, n, m) }
func (e element) cmeq(d, n, m vec) { e.binary("cmeq", 0x6e208c00|e.integerSize(), d, n, m) }
func (e element) zip1(d, n, m vec) { e.binary("zip1", 0x4e003800|e.integerSize(), d, n, m) }
func (e element) zip2(d, n, m vec) { e.binary("zip2", 0x4e007800|e.integerSize(), d, n, m) }

func (e element) fdiv(d, n, m vec)  { e.binary("fdiv", 0x6e20fc00|e.floatSize(), d, n, m) }
func (e element) addp(d, n, m vec)  { e.binary("addp", 0x4e20bc00|e.integerSize(), d, n, m) }
func (e element) cmtst(d, n, m vec) { e.binary("cmtst", 0x4e208c00|e.integerSize(), d, n, m) }
func (e element) ushl(d, n, m vec)  { e.binary("ushl", 0x6e204400|e.integerSize(), d, n, m) }
func (e element) uzp1(d, n, m vec)  { e.binary("uzp1", 0x4e001800|e.integerSize(), d, n, m) }

func tbl(d, n, m vec) { word(0x4e000000, d, n, m, "tbl v%d.16b, {v%d.16b}, v%d.16b", d, n, m) }

// These work on four lanes of 32 bits.
func fabs(d, n vec)   { word(0x4ea0f800, d, n, 0, "fabs v%d.4s, v%d.4s", d, n) }
func scvtf(d, n vec)  { word(0x4e21d800, d, n, 0, "scvtf v%d.4s, v%d.4s", d, n) }
func fcvtns(d, n vec) { word(0x4e21a800, d, n, 0, "fcvtns v%d.4s, v%d.4s", d, n) }

// sxtl widens the signed elements of one half of n.
func (e element) sxtl(d, n vec, half int) {
	source := fmt.Sprintf("v%d.%d%s", n, e.lanes()/(2-half), e.letter())
	word(0x0f00a400|uint32(half)<<30, d, n, 8*e, "sxtl%s %s, %s", []string{"", "2"}[half], (2 * e).name(d), source)
}

// sdot adds to each 32-bit lane the products of its signed bytes. It is not in ARMv8.0.
func sdot(d, n, m vec) { word(0x4e809400, d, n, m, "sdot v%d.4s, v%d.16b, v%d.16b", d, n, m) }

// sdotLane takes the same four bytes of m for every lane.
func sdotLane(d, n vec, m lane) {
	code := 0x4f80e000 | uint32(m.index>>1)<<11 | uint32(m.index&1)<<21
	word(code, d, n, m.vec, "sdot v%d.4s, v%d.16b, v%d.4b[%d]", d, n, m.vec, m.index)
}

func and(d, n, m vec) { element(1).binary("and", 0x4e201c00, d, n, m) }
func bic(d, n, m vec) { element(1).binary("bic", 0x4e601c00, d, n, m) } // n &^ m
func orr(d, n, m vec) { element(1).binary("orr", 0x4ea01c00, d, n, m) }
func bit(d, n, m vec) { element(1).binary("bit", 0x6ea01c00, d, n, m) } // d takes n's bits where m's are set

func zero(d vec) { word(0x6f00e400, d, 0, 0, "movi v%d.2d, #0", d) }

// lane is one element of a vector.
type lane struct {
	vec
	index int
}

// fmlaLane adds to d the product of n and one element.
func (e element) fmlaLane(d, n vec, m lane) { e.byLane("fmla", 0x4f801000, d, n, m) }
func (e element) fmulLane(d, n vec, m lane) { e.byLane("fmul", 0x4f809000, d, n, m) }

func (e element) byLane(mnemonic string, code uint32, d, n vec, m lane) {
	words := uint32(m.index * int(e) / 4)
	code |= e.floatSize() | words>>1<<11 | words&1<<21
	word(code, d, n, m.vec, "%s %s, %s, v%d.%s[%d]", mnemonic, e.name(d), e.name(n), m.vec, e.letter(), m.index)
}

// broadcast copies the first element to the others.
func (e element) broadcast(v vec) { e.dup(v, lane{v, 0}) }

func (e element) dup(d vec, n lane) {
	word(0x4e000400, d, n.vec, int(e)*(2*n.index+1), "dup %s, v%d.%s[%d]", e.name(d), n.vec, e.letter(), n.index)
}

func (e element) shl(d, n vec, by int) {
	word(0x4f005400, d, n, 8*int(e)+by, "shl %s, %s, #%d", e.name(d), e.name(n), by)
}

func (e element) ushr(d, n vec, by int) {
	word(0x6f000400, d, n, 16*int(e)-by, "ushr %s, %s, #%d", e.name(d), e.name(n), by)
}

// These convert in place between four lanes of 16 bits and four of 32.
func widenF16(v vec)    { word(0x0e217800, v, v, 0, "fcvtl v%d.4s, v%[1]d.4h", v) }
func widenBF16(v vec)   { word(0x2e613800, v, v, 0, "shll v%d.4s, v%[1]d.4h, #16", v) }
func narrowF16(v vec)   { word(0x0e216800, v, v, 0, "fcvtn v%d.4h, v%[1]d.4s", v) }
func upperHalves(v vec) { word(0x0f108400, v, v, 0, "shrn v%d.4h, v%[1]d.4s, #16", v) }

// pooled has the constants of all the functions.
var pooled [][2]uint64

// pool is a register that points to them.
type pool gpr

func newPool() pool { return pool(define("MOVD $constants<>(SB)")) }

// load gives each element of a vector those bits.
func (p pool) load(v vec, e element, bits uint64) {
	if e == 4 {
		bits |= bits << 32
	}
	p.loadHalves(v, [2]uint64{bits, bits})
}

func (p pool) loadHalves(v vec, halves [2]uint64) {
	if !slices.Contains(pooled, halves) {
		pooled = append(pooled, halves)
	}
	load(v, gpr(p).at(vectorBytes*slices.Index(pooled, halves)))
}

// loadBytes gives each byte its own value.
func (p pool) loadBytes(v vec, value func(i int) int) {
	var halves [2]uint64
	for i := range vectorBytes {
		halves[i/8] |= uint64(byte(value(i))) << (i % 8 * 8)
	}
	p.loadHalves(v, halves)
}

func constantPool() {
	assembly.WriteString("\n")
	for i := range 2 * len(pooled) {
		fmt.Fprintf(&assembly, "DATA constants<>+%d(SB)/8, $0x%016x\n", 8*i, pooled[i/2][i%2])
	}
	fmt.Fprintf(&assembly, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", vectorBytes*len(pooled))
}
