// Package c prints a kernel's IR as C, with a table for each dialect. What Go defines and C
// does not, such as overflow and long shifts, goes through small functions that it prints too.
package c

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/kernel"
)

// Entry is the name of the function to launch.
const Entry = "accel_main"

// The kinds of fault that printed code records.
const (
	IndexFault = iota + 1
	DivisionFault
	ShiftFault
)

// Operand is how an element argument is given.
type Operand struct {
	Value, Strided bool
	Storage        dtype.DType // of an array, if it is narrower than the parameter
}

// Layout is what a device kernel is specialised for. The zero value has every element argument
// contiguous and of its parameter's type.
type Layout struct {
	Rank     int // of the shape, if an argument is strided
	Operands [kernel.MaxArgs]Operand
}

// Source is a printed kernel.
type Source struct {
	Text     string
	Fallible bool // it has checks, and so takes somewhere to record a fault
}

// Print returns k in a dialect, for groups of that many items. Host C takes neither a layout nor
// a size, since its caller makes every operand contiguous.
func Print(k *kernel.Kernel, dialect kernel.Dialect, layout *Layout, items int) (Source, error) {
	d := dialects[dialect]
	if d == nil {
		return Source{}, fmt.Errorf("kernels cannot be printed as %s", dialect)
	}
	fn, err := ir.Decode(k.Body())
	if err != nil {
		return Source{}, err
	}
	p := &printer{dialect: d, defined: map[string]bool{}}
	entry := &entryPrinter{funcPrinter: p.newFunc(), kernel: k, fn: fn}
	if d.onHost {
		entry.host()
	} else {
		entry.device(layout, items)
	}
	header := d.header
	if p.defined["f64"] {
		if d.doubleHeader == "" {
			return Source{}, fmt.Errorf("%s computes in float64, which %s lacks", k, dialect)
		}
		header += d.doubleHeader
	}
	return Source{header + commonHeader + p.definitions.String() + entry.String(), p.fallible}, nil
}

// printer holds the definitions that a kernel has been found to need, callees first.
type printer struct {
	*dialect
	definitions  strings.Builder
	defined      map[string]bool
	fallible     bool
	needsOneTask bool // its atomics are plain updates
}

// define adds what text returns, the first time that name is needed, and returns name.
func (p *printer) define(name string, text func() string) string {
	if !p.defined[name] {
		p.defined[name] = true
		definition := text() // may define others, which must come first
		p.definitions.WriteString(definition + "\n")
	}
	return name
}

// typeName spells t by its kind and width, as in i32. The halves and Bool are held as unsigned integers.
func (p *printer) typeName(t ir.Scalar) string {
	kind := "u"
	switch {
	case t.IsFloat():
		kind = "f"
	case t.IsSigned():
		kind = "i"
	}
	name := kind + strconv.Itoa(8*t.Size())
	if cType, ok := narrowSignedTypes[name]; ok {
		return p.define(name, func() string { return fmt.Sprintf("typedef %s %s;", cType, name) })
	}
	p.defined[name] = true
	return name
}

// narrowSignedTypes are those that the dialects' headers leave out. Every dialect spells them alike.
var narrowSignedTypes = map[string]string{"i8": "signed char", "i16": "short"}

// unsigned names the type in which arithmetic on t wraps.
func unsigned(t ir.Scalar) string {
	if t.Size() == 8 {
		return "u64"
	}
	return "u32"
}

// identifier spells a Go name in ASCII, apart from every other.
func identifier(prefix, name string) string {
	var id strings.Builder
	id.WriteString(prefix)
	for _, r := range name {
		if r < 0x80 && r != 'X' {
			id.WriteRune(r)
		} else {
			fmt.Fprintf(&id, "X%xX", r)
		}
	}
	return id.String()
}
