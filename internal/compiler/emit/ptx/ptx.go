// Package ptx spells a lowered kernel as PTX, which NVIDIA's driver compiles by itself. Each value has a register of its
// own, and each access names its address space.
package ptx

import (
	"fmt"
	"strings"

	"github.com/accel/accel/internal/compiler/grid"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
)

// header is given a version and the oldest card's number. Those are as low as the instructions allow, which for most kernels
// suits every driver since CUDA 9.
const header = ".version %s\n.target sm_%d\n.address_size 64\n"

// ampere is the first card that converts to bfloat16.
const ampere = 80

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
	registers []string                // by ID
	addresses map[*ssa.Array]string   // the registers that hold where each starts
	held      map[*ssa.Array][]string // those of the elements of an array that needs no memory
	packs     map[*ssa.Value][]string // those of the elements of each LoadPack

	fault           [3]string // the registers for its kind, index and size
	onFault, onStop string    // labels
}

// Target is the number of a card, such as 90 for sm_90. An entry point is called as that of CUDA C is.
type Target struct{ Card int }

// Lowering implements [grid.Printer].
func (t Target) Lowering() lower.Target {
	return lower.Target{Grid: true, Subgroup: 32, BFloats: t.Card >= ampere}
}

// Print implements [grid.Printer].
func (Target) Print(program *grid.Program) (grid.Source, error) {
	fn, err := grid.Item(program, grid.CUDA)
	if err != nil {
		return grid.Source{}, err
	}
	p := &printer{
		oldestCard: 50, counts: map[string]int{}, fn: fn, signature: program.Signature(), isGroup: program.Kernel.GroupSize() > 0,
		registers: make([]string, fn.Values), addresses: map[*ssa.Array]string{}, held: map[*ssa.Array][]string{}, packs: map[*ssa.Value][]string{},
	}
	fallible := fn.Body.Has(ssa.Check)
	p.entry(fallible)

	var text strings.Builder
	version := "6.0"
	if p.oldestCard >= ampere {
		version = "7.0"
	}
	fmt.Fprintf(&text, header, version, p.oldestCard)
	fmt.Fprintf(&text, "%s.visible .entry %s(", p.tables.String(), grid.Entry)
	for _, n := range p.signature.Pointers {
		fmt.Fprintf(&text, ".param .u64 pointer%d, ", n)
	}
	if fallible {
		text.WriteString(".param .u64 faults, ")
	}
	fmt.Fprintf(&text, ".param .align 8 .b8 words[%d])\n.maxntid %d, 1, 1\n%s{\n", 8*p.signature.Words, program.Items, occupancy(program))
	fmt.Fprintf(&text, "\t.reg .pred %%p<%d>;\n\t.reg .b32 %%r<%d>;\n\t.reg .b64 %%d<%d>;\n", p.counts["%p"], p.counts["%r"], p.counts["%d"])
	fmt.Fprintf(&text, "%s%s}\n", p.declarations.String(), p.code.String())
	return grid.Source{Text: text.String(), Fallible: fallible}, nil
}

// occupancy returns the directive for a kernel whose items hold many numbers. Without it, the assembler would spill some to
// make room for more groups.
func occupancy(program *grid.Program) string {
	switch held := program.HeldBytes() / 4; {
	case held > 96:
		return ".minnctapersm 1\n"
	case held > 32:
		return ".minnctapersm 2\n"
	}
	return ""
}

func (p *printer) entry(fallible bool) {
	addressed := addressedArrays(p.fn)
	for _, array := range p.fn.Body.Arrays() {
		if addressed[array] {
			p.addresses[array] = p.start(array)
			continue
		}
		for range array.Len {
			p.held[array] = append(p.held[array], p.register(array.Storage.Type()))
		}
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

// addressedArrays returns those that must be in memory, which an item's own need not if all its indices are constants.
func addressedArrays(fn *ssa.Func) map[*ssa.Array]bool {
	addressed := map[*ssa.Array]bool{}
	fn.Body.Walk(func(v *ssa.Value) {
		switch {
		case v.Array == nil:
		case v.Array.Space != ssa.Private, v.Op == ssa.Atomic:
			addressed[v.Array] = true
		case v.Op != ssa.Clear && (!v.Args[0].IsConst() || v.Args[0].Aux >= uint64(v.Array.Len)):
			addressed[v.Array] = true
		}
	})
	return addressed
}

// start declares an array unless it is an argument, and returns its address in its own space.
func (p *printer) start(array *ssa.Array) string {
	if array.Table != nil {
		return p.op(ssa.I64, "mov.u64", p.table(array))
	}
	if array.Space == ssa.Global {
		pointer := p.pointer(fmt.Sprint("pointer", array.Arg))
		offset := p.word(ssa.I64, "u64", p.signature.WordOf[ssa.Source{Kind: ssa.ArgAddress, Arg: array.Arg}])
		return p.op(ssa.I64, "mad.lo.s64", offset, fmt.Sprint(array.Storage.Size()), pointer)
	}
	name := p.fresh("array")
	fmt.Fprintf(&p.declarations, "\t.%s .align %d .b8 %s[%d];\n", spaces[array.Space], ssa.PackBytes, name, array.Len*array.Storage.Size())
	return p.op(ssa.I64, "mov.u64", name)
}

// pointer reads a parameter that is one, as an address in global memory.
func (p *printer) pointer(name string) string {
	return p.op(ssa.I64, "cvta.to.global.u64", p.op(ssa.I64, "ld.param.u64", "["+name+"]"))
}

// word reads the low bytes of one of the words.
func (p *printer) word(t ssa.Type, stored string, index int) string {
	return p.op(t, "ld.param."+stored, fmt.Sprintf("[words+%d]", 8*index))
}

func (p *printer) special(t ssa.Type, name string) string {
	word := p.op(ssa.I32, "mov.u32", name)
	if t == ssa.I32 {
		return word
	}
	return p.op(t, "cvt.u64.u32", word)
}

func (p *printer) input(v *ssa.Value) string {
	source, t := p.fn.Inputs[v.Aux], v.Type
	switch {
	case source.Kind == ssa.Item:
		return p.special(t, "%tid.x")
	case source.Kind == ssa.Position:
		group := p.op(t, "mad.lo."+signed(t), p.special(t, "%ctaid.y"), p.special(t, "%nctaid.x"), p.special(t, "%ctaid.x"))
		if p.isGroup {
			return group
		}
		return p.op(t, "mad.lo."+signed(t), group, p.special(t, "%ntid.x"), p.special(t, "%tid.x"))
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
	records := p.pointer("faults")
	record := p.op(ssa.I64, "mad.lo.s64", p.op(ssa.I64, "shr.u64", place, "32"), "32", records)
	ticket := p.op(ssa.I32, "cvt.u32.u64", place)
	found := p.op(ssa.I32, "atom.global.exch.b32", "["+record+"]", ticket)
	p.jumpIf(p.op(ssa.Bool, "setp.eq.u32", found, ticket), end)
	for i, part := range p.fault {
		p.line("st.global.u64 [%s+%d], %s", record, 8*(i+1), part)
	}
	p.place(end)
}
