package ptx

import (
	"fmt"

	"github.com/accel/accel/internal/compiler/ssa"
)

// element returns the operand for an element of an array.
func (p *printer) element(array *ssa.Array, index string) string {
	return "[" + p.op(ssa.I64, "mad.lo.s64", index, fmt.Sprint(array.Storage.Size()), p.addresses[array]) + "]"
}

func (p *printer) load(array *ssa.Array, element string) string {
	instruction := "ld." + stored(array.Storage)
	if array.Storage == ssa.StoredBool {
		return p.isTrue(p.op(ssa.I32, instruction, element))
	}
	return p.op(array.Storage.Type(), instruction, element)
}

func (p *printer) store(array *ssa.Array, element, value string) {
	if array.Storage == ssa.StoredBool {
		value = p.choose(ssa.I32, value, "1", "0")
	}
	p.line("st.%s %s, %s", stored(array.Storage), element, value)
}

func (p *printer) clear(array *ssa.Array) {
	t, top := array.Storage.Type(), p.label()
	index := p.op(ssa.I64, "mov.b64", "0")
	p.place(top)
	p.store(array, p.element(array, index), p.op(t, "mov."+bits(t), "0"))
	p.line("add.s64 %s, %[1]s, 1", index)
	p.jumpIf(p.op(ssa.Bool, "setp.lt.s64", index, fmt.Sprint(array.Len)), top)
}

func (p *printer) atomic(v *ssa.Value) string {
	t, args := v.Type, p.operands(v.Args)
	element, value := p.element(v.Array, args[0]), args[1]
	if v.Array.Space == ssa.Private { // which the instruction does not take
		old := p.load(v.Array, element)
		p.store(v.Array, element, p.updated(v, old, args[1:]))
		return old
	}
	switch ssa.AtomicOp(v.Aux) {
	case ssa.AtomicAdd:
		if t.IsFloat() {
			return p.op(t, "atom.add."+signed(t), element, value)
		}
		return p.op(t, "atom.add."+unsigned(t), element, value)
	case ssa.AtomicMin:
		return p.op(t, "atom.min."+signed(t), element, value)
	case ssa.AtomicMax:
		return p.op(t, "atom.max."+signed(t), element, value)
	case ssa.AtomicExchange:
		return p.op(t, "atom.exch."+bits(t), element, value)
	}
	return p.op(t, "atom.cas."+bits(t), element, args[2], value)
}

// updated returns what an atomic leaves in an element.
func (p *printer) updated(v *ssa.Value, old string, operands []string) string {
	t, value := v.Type, operands[0]
	switch ssa.AtomicOp(v.Aux) {
	case ssa.AtomicAdd:
		if t.IsFloat() {
			return p.op(t, "add.rn."+signed(t), old, value)
		}
		return p.op(t, "add."+signed(t), old, value)
	case ssa.AtomicMin:
		return p.op(t, "min."+signed(t), old, value)
	case ssa.AtomicMax:
		return p.op(t, "max."+signed(t), old, value)
	case ssa.AtomicExchange:
		return value
	}
	return p.choose(t, p.op(ssa.Bool, "setp.eq."+signed(t), old, operands[1]), value, old)
}
