package ptx

import (
	"fmt"
	"strings"

	"github.com/accel/accel/internal/compiler/ssa"
)

func (p *printer) fresh(prefix string) string {
	p.counts[prefix]++
	return fmt.Sprint(prefix, p.counts[prefix]-1)
}

func (p *printer) line(format string, args ...any) { fmt.Fprintf(&p.code, "\t"+format+";\n", args...) }

func (p *printer) label() string      { return p.fresh("L") }
func (p *printer) place(label string) { fmt.Fprintf(&p.code, "%s:\n", label) }
func (p *printer) jump(label string)  { p.line("bra %s", label) }

func (p *printer) jumpIf(predicate, label string)     { p.line("@%s bra %s", predicate, label) }
func (p *printer) jumpUnless(predicate, label string) { p.line("@!%s bra %s", predicate, label) }

func (p *printer) register(t ssa.Type) string {
	switch {
	case t == ssa.Bool:
		return p.fresh("%p")
	case t.Bits() == 64:
		return p.fresh("%d")
	}
	return p.fresh("%r")
}

// op returns the result, of type t, of an instruction.
func (p *printer) op(t ssa.Type, instruction string, operands ...string) string {
	result := p.register(t)
	p.line("%s %s, %s", instruction, result, strings.Join(operands, ", "))
	return result
}

func (p *printer) move(t ssa.Type, to, from string) { p.line("mov.%s %s, %s", bits(t), to, from) }

func (p *printer) isTrue(byte32 string) string { return p.op(ssa.Bool, "setp.ne.u32", byte32, "0") }

// operand returns a value's register. A constant gets one at each use, which the driver's assembler folds.
func (p *printer) operand(v *ssa.Value) string {
	if !v.IsConst() && v.Op != ssa.Undef {
		return p.registers[v.ID]
	}
	word := v.Aux
	if v.Type.Bits() == 32 {
		word = uint64(uint32(word))
	}
	return p.op(v.Type, "mov."+bits(v.Type), fmt.Sprintf("%#x", word))
}

func (p *printer) operands(values []*ssa.Value) []string {
	registers := make([]string, len(values))
	for i, v := range values {
		registers[i] = p.operand(v)
	}
	return registers
}

// bits names t for an instruction that does not look at a value.
func bits(t ssa.Type) string {
	if t == ssa.Bool {
		return "pred"
	}
	return fmt.Sprint("b", t.Bits())
}

// signed names a float, or an integer that is taken as signed.
func signed(t ssa.Type) string {
	if t.IsFloat() {
		return t.String()
	}
	return fmt.Sprint("s", t.Bits())
}

func unsigned(t ssa.Type) string { return fmt.Sprint("u", t.Bits()) }

// stored names an element as it lies in memory, so that a load extends it.
func stored(s ssa.Storage) string {
	if s == ssa.StoredI8 || s == ssa.StoredI16 {
		return fmt.Sprint("s", 8*s.Size())
	}
	return fmt.Sprint("u", 8*s.Size())
}
