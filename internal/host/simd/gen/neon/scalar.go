package main

import (
	"fmt"
	"go/token"
	"go/types"
	"log"
	"math/bits"
	"slices"
)

// This file has functions, general registers and control flow, which are written in the syntax of Go's assembler.

// gpr is a general register.
type gpr int

func (r gpr) String() string { return fmt.Sprintf("R%d", int(r)) }

// R18 belongs to the system on macOS and Windows. R27 is the assembler's, R28 has the goroutine, and R29 and R30 have
// the frame and the return address.
const (
	platformRegister gpr = 18
	lastRegister     gpr = 26
)

// current is the function that is being emitted.
var current struct {
	name    string
	offsets map[string]int64 // of the parameters
	free    gpr              // the first register that is not in use
	labels  int
}

func emit(format string, args ...any) { fmt.Fprintf(&assembly, "\t"+format+"\n", args...) }

// function emits a leaf with no frame and no results, and returns its name.
func function(name, signature string, body func()) string {
	parsed, err := types.Eval(token.NewFileSet(), nil, token.NoPos, signature)
	if err != nil {
		log.Fatal(err)
	}
	params := slices.Collect(parsed.Type.(*types.Signature).Params().Variables())
	sizes := types.SizesFor("gc", "arm64")
	current.name, current.offsets, current.free, current.labels = "neon"+name, map[string]int64{}, 0, 0
	var size int64
	for i, offset := range sizes.Offsetsof(params) {
		current.offsets[params[i].Name()] = offset
		size = offset + sizes.Sizeof(params[i].Type())
	}

	declaration := "func " + current.name + signature[len("func"):]
	fmt.Fprintf(&stubs, "\n//go:noescape\n%s\n", declaration)
	fmt.Fprintf(&assembly, "\n// %s\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", declaration, current.name, size)
	body()
	emit("RET")
	return current.name
}

// newRegister returns one that is held to the end of the enclosing [scope], loop or branch.
func newRegister() gpr {
	if current.free == platformRegister {
		current.free++
	}
	if current.free > lastRegister {
		log.Fatalf("%s needs too many registers", current.name)
	}
	current.free++
	return current.free - 1
}

// scope frees the registers that body takes.
func scope(body func()) {
	free := current.free
	body()
	current.free = free
}

// define emits an instruction whose last operand is a new register.
func define(format string, args ...any) gpr {
	r := newRegister()
	emit(format+", %s", append(args, r)...)
	return r
}

func paramAt(name string) string { return fmt.Sprintf("%s+%d(FP)", name, current.offsets[name]) }

func param(name string) gpr     { return define("MOVD %s", paramAt(name)) }
func boolParam(name string) gpr { return define("MOVBU %s", paramAt(name)) }
func base(slice string) gpr     { return define("MOVD %s_base+%d(FP)", slice, current.offsets[slice]) }
func length(slice string) gpr   { return define("MOVD %s_len+%d(FP)", slice, current.offsets[slice]+8) }

func integer(n int) gpr          { return define("MOVD $%d", n) }
func copyOf(r gpr) gpr           { return define("MOVD %s", r) }
func sumOf(x, y gpr) gpr         { return define("ADD %s, %s", y, x) }
func times(r gpr, power int) gpr { return define("LSL $%d, %s", log2(power), r) }

func advance(r gpr, bytes int) { emit("ADD $%d, %s", bytes, r) }
func advanceBy(r, stride gpr)  { emit("ADD %s, %s", stride, r) }

// advanceRows adds a stride so many times, which is a power of two.
func advanceRows(r, stride gpr, rows int) { emit("ADD %s<<%d, %s", stride, log2(rows), r) }

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

// rowsFrom returns a register for each row. The first is the one that it is given.
func rowsFrom(first, stride gpr, rows int) []gpr {
	all := []gpr{first}
	for row := 1; row < rows; row++ {
		all = append(all, sumOf(all[row-1], stride))
	}
	return all
}

// eachRow goes down rows with one register.
func eachRow(first, stride gpr, rows int, do func(row int, start gpr)) {
	scope(func() {
		start := copyOf(first)
		for row := range rows {
			if row > 0 {
				advanceBy(start, stride)
			}
			do(row, start)
		}
	})
}

func newLabel(kind string) string {
	current.labels++
	return fmt.Sprint(kind, current.labels)
}

func mark(label string) { fmt.Fprintf(&assembly, "%s:\n", label) }

// countDown runs body for each whole step in n, and leaves the remainder there.
func countDown(n gpr, step int, body func()) {
	loop, done := newLabel("loop"), newLabel("done")
	emit("SUBS $%d, %s", step, n)
	emit("BLT %s", done)
	mark(loop)
	scope(body)
	emit("SUBS $%d, %s", step, n)
	emit("BGE %s", loop)
	mark(done)
	advance(n, step)
}

// repeat runs body for each step in n, of which there is at least one. The last may be short.
func repeat(n gpr, step int, body func()) {
	loop := newLabel("loop")
	mark(loop)
	scope(body)
	emit("SUBS $%d, %s", step, n)
	emit("BGT %s", loop)
}

func ifEqual(r gpr, n int, body func()) {
	skip := newLabel("skip")
	emit("CMP $%d, %s", n, r)
	emit("BNE %s", skip)
	scope(body)
	mark(skip)
}

// ifSet runs body unless the parameter that read loads is nil or false.
func ifSet(read func(string) gpr, name string, body func(value gpr)) {
	skip := newLabel("skip")
	scope(func() {
		value := read(name)
		emit("CBZ %s, %s", value, skip)
		body(value)
	})
	mark(skip)
}
