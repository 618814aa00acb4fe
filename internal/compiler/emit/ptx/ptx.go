// Package ptx spells a lowered kernel as PTX, which NVIDIA's driver compiles by itself. Each value has a register of its
// own, and all addresses are generic.
package ptx

import (
	"fmt"
	"strings"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/grid"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// header asks for little enough that every driver since CUDA 9 takes it. It is given the oldest card's number.
const header = ".version 6.0\n.target sm_%d\n.address_size 64\n"

// printer writes one entry point.
type printer struct {
	code         strings.Builder
	declarations strings.Builder
	tables       strings.Builder
	oldestCard   int
	counts       map[string]int // of the names that have each prefix

	fn        *ssa.Func
	signature *grid.Signature
	isGroup   bool
	registers []string              // by ID
	addresses map[*ssa.Array]string // the registers that hold where each starts

	fault           [3]string // the registers for its kind, index and size
	onFault, onStop string    // labels
}

// Generate is [driver.Generate] for PTX, whose entry point is called as that of CUDA C is.
func Generate(k *kernel.Kernel, layout driver.Layout, items int) (driver.Source, error) {
	assumed := layoutOf(k, &layout)
	fn, err := lower.Target{Grid: true, Shuffles: true}.Lower(k, assumed)
	if err != nil {
		return driver.Source{}, err
	}
	fn, err = grid.Item(k, fn, grid.CUDA)
	if err != nil {
		return driver.Source{}, err
	}
	if k.GroupSize() > 0 {
		items = k.GroupSize()
	}
	p := &printer{
		oldestCard: 50, counts: map[string]int{}, fn: fn, signature: grid.SignatureOf(k, assumed), isGroup: k.GroupSize() > 0,
		registers: make([]string, fn.Values), addresses: map[*ssa.Array]string{},
	}
	fallible := fn.Body.Has(ssa.Check)
	p.entry(fallible)

	var text strings.Builder
	fmt.Fprintf(&text, header, p.oldestCard)
	fmt.Fprintf(&text, "%s.visible .entry %s(", p.tables.String(), grid.Entry)
	for _, n := range p.signature.Pointers {
		fmt.Fprintf(&text, ".param .u64 pointer%d, ", n)
	}
	if fallible {
		text.WriteString(".param .u64 faults, ")
	}
	fmt.Fprintf(&text, ".param .align 8 .b8 words[%d])\n.maxntid %d, 1, 1\n{\n", 8*p.signature.Words, items)
	fmt.Fprintf(&text, "\t.reg .pred %%p<%d>;\n\t.reg .b32 %%r<%d>;\n\t.reg .b64 %%d<%d>;\n", p.counts["%p"], p.counts["%r"], p.counts["%d"])
	fmt.Fprintf(&text, "%s%s}\n", p.declarations.String(), p.code.String())
	return driver.Source{Text: text.String(), Entry: grid.Entry, Items: items, Fallible: fallible}, nil
}

func layoutOf(k *kernel.Kernel, from *driver.Layout) *lower.Layout {
	layout := &lower.Layout{Rank: uint8(from.Rank())}
	for n := range k.Params() {
		isValue, isStrided, storage := from.Operand(n)
		operand := &layout.Operands[n]
		operand.Storage = storage
		if isValue {
			operand.Form = lower.Value
		} else if isStrided {
			operand.Form = lower.Strided
		}
	}
	return layout
}

func (p *printer) entry(fallible bool) {
	for _, array := range p.fn.Body.Arrays() {
		p.addresses[array] = p.start(array)
	}
	p.onStop = p.label()
	p.onFault = p.onStop
	if fallible {
		for i := range p.fault {
			p.fault[i] = p.op(ssa.I64, "mov.b64", "0")
		}
	}
	p.block(p.fn.Body)
	p.place(p.onStop)
	if fallible {
		p.report()
	}
	p.line("ret")
}

// start declares an array unless it is an argument, and returns its address.
func (p *printer) start(array *ssa.Array) string {
	if array.Table != nil {
		return p.op(ssa.I64, "cvta.global.u64", p.table(array))
	}
	if array.Space == ssa.Global {
		pointer := p.op(ssa.I64, "ld.param.u64", fmt.Sprintf("[pointer%d]", array.Arg))
		offset := p.word(ssa.I64, "u64", p.signature.WordOf[ssa.Source{Kind: ssa.ArgAddress, Arg: array.Arg}])
		return p.op(ssa.I64, "mad.lo.s64", offset, fmt.Sprint(array.Storage.Size()), pointer)
	}
	name, space := p.fresh("array"), "local"
	if array.Space == ssa.Shared {
		space = "shared"
	}
	fmt.Fprintf(&p.declarations, "\t.%s .align 8 .b8 %s[%d];\n", space, name, array.Len*array.Storage.Size())
	return p.op(ssa.I64, "cvta."+space+".u64", name)
}

// word reads the low bytes of one of the words.
func (p *printer) word(t ssa.Type, stored string, index int) string {
	return p.op(t, "ld.param."+stored, fmt.Sprintf("[words+%d]", 8*index))
}

func (p *printer) special(name string) string {
	return p.op(ssa.I64, "cvt.u64.u32", p.op(ssa.I32, "mov.u32", name))
}

func (p *printer) input(v *ssa.Value) string {
	source := p.fn.Inputs[v.Aux]
	switch {
	case source.Kind == ssa.Item:
		return p.special("%tid.x")
	case source.Kind == ssa.Position:
		group := p.op(ssa.I64, "mad.lo.s64", p.special("%ctaid.y"), p.special("%nctaid.x"), p.special("%ctaid.x"))
		if p.isGroup {
			return group
		}
		return p.op(ssa.I64, "mad.lo.s64", group, p.special("%ntid.x"), p.special("%tid.x"))
	case v.Type == ssa.Bool:
		return p.isTrue(p.word(ssa.I32, "u8", p.signature.WordOf[source]))
	}
	return p.word(v.Type, unsigned(v.Type), p.signature.WordOf[source])
}

// report has the first item to find another launch's ticket in the record fill it in.
func (p *printer) report() {
	end := p.label()
	p.jumpIf(p.op(ssa.Bool, "setp.eq.s64", p.fault[0], "0"), end)
	place := p.word(ssa.I64, "u64", grid.FaultWord)
	records := p.op(ssa.I64, "ld.param.u64", "[faults]")
	record := p.op(ssa.I64, "mad.lo.s64", p.op(ssa.I64, "shr.u64", place, "32"), "32", records)
	ticket := p.op(ssa.I32, "cvt.u32.u64", place)
	found := p.op(ssa.I32, "atom.exch.b32", "["+record+"]", ticket)
	p.jumpIf(p.op(ssa.Bool, "setp.eq.u32", found, ticket), end)
	for i, part := range p.fault {
		p.line("st.u64 [%s+%d], %s", record, 8*(i+1), part)
	}
	p.place(end)
}
