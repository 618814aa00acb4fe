package golang

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/accel/accel/internal/base/fault"
	"github.com/accel/accel/internal/compiler/ir"
)

// This file prints what the functions of a generated file have in common.

// tableName is the same for tables that hold the same.
func tableName(v *ir.Var) string {
	digest := sha256.Sum256(fmt.Append(nil, v.Type, v.Table))
	return fmt.Sprintf("accel_table_%x", digest[:8])
}

func (p *goPrinter) tables(funcs []*ir.Func) {
	printed := map[string]bool{}
	for _, fn := range funcs {
		ir.Walk(fn.Body, func(s ir.Stmt) bool {
			if d, ok := s.(*ir.Declare); ok && d.Var.Table != nil && !printed[tableName(d.Var)] {
				printed[tableName(d.Var)] = true
				p.table(d.Var)
			}
			return true
		})
	}
}

func (p *goPrinter) table(v *ir.Var) {
	elements := make([]string, len(v.Table))
	for i, bits := range v.Table {
		elements[i] = goConstant(&ir.Expr{Type: v.Type, Bits: bits})
	}
	p.line("var %s = %s{%s}\n", tableName(v), goVarType(v), strings.Join(elements, ", "))
}

// The functions by which the Go loop faults as compiled code does, with a site. Go's compiler inlines them.
const (
	checkIndex    = "accel_0index"
	checkSliceEnd = "accel_0sliceEnd"
	checkSliceLen = "accel_0sliceLen"
	checkDivisor  = "accel_0divisor"
	checkShift    = "accel_0shift"
)

// checks prints those that are used.
func (p *goPrinter) checks() {
	for _, c := range []struct {
		name, signature, fails string
		kind                   fault.Kind
		reported, result       string
	}{
		{checkIndex, "(i, size int, site string) int", "uint(i) >= uint(size)", fault.Index, "i, size", "i"},
		{checkSliceEnd, "(end, most int, site string) int", "uint(end) > uint(most)", fault.Slice, "end, most+1", "end"},
		{checkSliceLen, "(low, high int, site string) int", "uint(low) > uint(high)", fault.Slice, "low, high+1", "high - low"},
		{checkDivisor, "[T kernel.AnyInteger | int](y T, site string) T", "y == 0", fault.Division, "0, 0", "y"},
		{checkShift, "[T kernel.AnyInteger | int](count T, site string) T", "count < 0", fault.Shift, "int(count), 0", "count"},
	} {
		if p.mentions(c.name + `\(`) {
			p.line("func %s%s {\nif %s {\npanic(kernel.FaultV2(%d, %s, site))\n}\nreturn %s\n}\n", c.name, c.signature, c.fails, c.kind, c.reported, c.result)
		}
	}
}
