package ptx

import (
	"fmt"
	"strings"

	"github.com/accel/accel/internal/compiler/ssa"
)

var spaces = [...]string{ssa.Global: "global", ssa.Shared: "shared", ssa.Private: "local"}

// element returns the operand for the element that an access touches.
func (p *printer) element(v *ssa.Value) string {
	index, offset := v.Args[0], ssa.OffsetOf(v.Args[0])
	if offset > 0 {
		index = index.Args[0]
	}
	return p.elementAt(v.Array, index.Type, p.operand(index), offset)
}

func (p *printer) elementAt(array *ssa.Array, t ssa.Type, index string, offset int64) string {
	instruction, size := "mad.lo.s64", array.Storage.Size()
	if t == ssa.I32 {
		instruction = "mad.wide.s32"
	}
	return fmt.Sprintf("[%s+%d]", p.op(ssa.I64, instruction, index, fmt.Sprint(size), p.addresses[array]), offset*int64(size))
}

// loadFrom returns the start of an instruction. What nothing writes may go through the cache that is not coherent.
func loadFrom(array *ssa.Array) string {
	if array.Constant {
		return "ld.global.nc."
	}
	return "ld." + spaces[array.Space] + "."
}

func storeTo(array *ssa.Array) string { return "st." + spaces[array.Space] + "." }

// access writes a Load or a Store.
func (p *printer) access(v *ssa.Value) {
	t, held := v.Array.Storage.Type(), p.held[v.Array]
	switch {
	case held != nil && v.Op == ssa.Load:
		p.registers[v.ID] = p.op(t, "mov."+bits(t), held[v.Args[0].Aux])
	case held != nil:
		p.move(t, held[v.Args[0].Aux], p.operand(v.Args[1]))
	case v.Op == ssa.Load:
		p.registers[v.ID] = p.load(v.Array, p.element(v))
	default:
		p.store(v.Array, p.element(v), p.operand(v.Args[1]))
	}
}

// table declares one, and returns its name.
func (p *printer) table(array *ssa.Array) string {
	name, width := p.fresh("table"), array.Storage.Type().Bits()
	words := make([]string, len(array.Table))
	for i, word := range array.Table {
		words[i] = fmt.Sprintf("%#x", word<<(64-width)>>(64-width))
	}
	fmt.Fprintf(&p.tables, ".global .align 8 .b%d %s[%d] = {%s};\n", width, name, array.Len, strings.Join(words, ", "))
	return name
}

func (p *printer) load(array *ssa.Array, element string) string {
	instruction := loadFrom(array) + stored(array.Storage)
	if array.Storage == ssa.StoredBool {
		return p.isTrue(p.op(ssa.I32, instruction, element))
	}
	return p.op(array.Storage.Type(), instruction, element)
}

func (p *printer) store(array *ssa.Array, element, value string) {
	if array.Storage == ssa.StoredBool {
		value = p.choose(ssa.I32, value, "1", "0")
	}
	p.line("%s %s, %s", storeTo(array)+stored(array.Storage), element, value)
}

func (p *printer) clear(array *ssa.Array) {
	t := array.Storage.Type()
	if held := p.held[array]; held != nil {
		for _, register := range held {
			p.move(t, register, "0")
		}
		return
	}
	top := p.label()
	index := p.op(ssa.I64, "mov.b64", "0")
	p.place(top)
	p.store(array, p.elementAt(array, ssa.I64, index, 0), p.op(t, "mov."+bits(t), "0"))
	p.line("add.s64 %s, %[1]s, 1", index)
	p.jumpIf(p.op(ssa.Bool, "setp.lt.s64", index, fmt.Sprint(array.Len)), top)
}

func (p *printer) atomic(v *ssa.Value) string {
	t, args := v.Type, p.operands(v.Args)
	atom, element, value := "atom."+spaces[v.Array.Space], p.element(v), args[1]
	if v.Array.Space == ssa.Private { // which the instruction does not take
		old := p.load(v.Array, element)
		p.store(v.Array, element, p.updated(v, old, args[1:]))
		return old
	}
	if t.IsFloat() && ssa.AtomicOp(v.Aux) != ssa.AtomicAdd {
		return p.retry(v, element, value)
	}
	switch ssa.AtomicOp(v.Aux) {
	case ssa.AtomicAdd:
		if t == ssa.F64 {
			p.oldestCard = max(p.oldestCard, 60)
		}
		if t.IsFloat() {
			return p.op(t, atom+".add."+signed(t), element, value)
		}
		return p.op(t, atom+".add."+unsigned(t), element, value)
	case ssa.AtomicMin:
		return p.op(t, atom+".min."+signed(t), element, value)
	case ssa.AtomicMax:
		return p.op(t, atom+".max."+signed(t), element, value)
	case ssa.AtomicExchange:
		return p.op(t, atom+".exch."+bits(t), element, value)
	}
	return p.op(t, atom+".cas."+bits(t), element, args[2], value)
}

// retry makes an atomic that has no instruction by compare-and-exchange, until no other item comes between.
func (p *printer) retry(v *ssa.Value, element, value string) string {
	t, top := v.Type, p.label()
	guess := p.load(v.Array, element)
	p.place(top)
	seen := p.op(t, "atom."+spaces[v.Array.Space]+".cas."+bits(t), element, guess, p.updated(v, guess, []string{value}))
	isSame := p.op(ssa.Bool, "setp.eq."+unsigned(t), seen, guess)
	p.move(t, guess, seen)
	p.jumpUnless(isSame, top)
	return guess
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
		return p.extreme(ssa.Min, t, old, value)
	case ssa.AtomicMax:
		return p.extreme(ssa.Max, t, old, value)
	case ssa.AtomicExchange:
		return value
	}
	return p.choose(t, p.op(ssa.Bool, "setp.eq."+signed(t), old, operands[1]), value, old)
}
