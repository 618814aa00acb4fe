// Package ptx prints a kernel's IR as PTX, which NVIDIA's driver compiles by itself. Helpers are written out where
// they are called, and all addresses are generic.
package ptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/emit/c"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/kernel"
)

// header asks for little enough that every driver since CUDA 9 takes it.
const header = ".version 6.0\n.target sm_50\n.address_size 64\n"

// printer writes one entry point.
type printer struct {
	builder
	groupSize int
	item      value
	words     int      // that have been read
	pointers  []string // the parameters before the words

	fault    [3]value // the kind, index and size of the first
	stop     value    // not 0 once the item must leave its loops
	fallible bool
}

// Generate is [driver.Generate] for PTX, whose entry point is called as that of CUDA C is.
func Generate(k *kernel.Kernel, layout driver.Layout, items int) (driver.Source, error) {
	fn, err := ir.Decode(k.Body())
	if err != nil {
		return driver.Source{}, err
	}
	if k.GroupSize() > 0 {
		items = k.GroupSize()
	}
	p := &printer{builder: builder{counts: map[string]int{}}, groupSize: k.GroupSize()}
	p.entry(k, fn, &layout)

	var text strings.Builder
	fmt.Fprintf(&text, "%s%s.visible .entry %s(", header, p.globals.String(), c.Entry)
	for _, name := range p.pointers {
		fmt.Fprintf(&text, ".param .u64 %s, ", name)
	}
	fmt.Fprintf(&text, ".param .align 8 .b8 words[%d])\n.maxntid %d, 1, 1\n{\n", 8*p.words, items)
	fmt.Fprintf(&text, ".reg .pred %%p<%d>;\n.reg .b32 %%r<%d>;\n.reg .b64 %%d<%d>;\n", p.counts["%p"], p.counts["%r"], p.counts["%d"])
	fmt.Fprintf(&text, "%s%s}\n", p.arrays.String(), p.code.String())
	return driver.Source{Text: text.String(), Entry: c.Entry, Items: items, Fallible: p.fallible}, nil
}

// word reads the next of the words.
func (p *printer) word(t ir.Scalar) value {
	p.words++
	return p.op(t, "ld.param."+storedType(t), value{name: fmt.Sprintf("[words+%d]", 8*(p.words-1))})
}

func (p *printer) pointer() value {
	p.pointers = append(p.pointers, p.fresh("pointer"))
	return p.op(ir.U64, "ld.param.u64", value{name: "[" + p.pointers[len(p.pointers)-1] + "]"})
}

func (p *printer) special(name string) value {
	return p.convert(ir.Int, p.op(ir.U32, "mov.u32", value{name: name}))
}

func (p *printer) entry(k *kernel.Kernel, fn *ir.Func, layout *driver.Layout) {
	count := p.word(ir.Int)
	faultPlace := p.word(ir.U64)
	end := p.label()
	for i := range p.fault {
		p.fault[i] = p.integer(ir.I64, 0)
	}
	p.stop = p.integer(ir.I32, 0)
	p.item = p.special("%tid.x")
	index := p.add(p.mul(p.special("%ctaid.y"), p.special("%nctaid.x")), p.special("%ctaid.x"))
	if p.groupSize == 0 {
		index = p.add(p.mul(index, p.special("%ntid.x")), p.item)
	}
	p.jumpUnless(p.compare(index, "lt", count), end)

	params := k.Params()
	position := p.position(index, layout.Rank())
	args, elements := make([]variable, len(params)), make([]variable, len(params))
	for n := range params {
		args[n], elements[n] = p.argument(&params[n], n, layout, index, position, n >= len(fn.Results))
	}
	builtins := []variable{{value: index}, {value: count}}[:len(fn.Params)+len(fn.Results)-len(params)]
	results := p.call(fn, slices.Concat(builtins, args[len(fn.Results):]), p.groupSize > 0)
	for n, param := range params {
		if n < len(results) {
			args[n].value = results[n]
		}
		if param.Role == kernel.Element && param.Write {
			p.line("st.%s [%s], %s", storedType(elements[n].element), elements[n].address, p.convert(elements[n].element, args[n].value))
		}
	}
	if p.fallible {
		p.report(faultPlace, end)
	}
	p.place(end)
	p.line("ret")
}

// position returns where an element is along each dimension.
func (p *printer) position(index value, rank int) []value {
	sizes, position := make([]value, rank), make([]value, rank)
	for d := 1; d < rank; d++ {
		sizes[d] = p.word(ir.Int)
	}
	for d := rank - 1; d > 0; d-- {
		position[d] = p.typed("rem", index, sizes[d])
		index = p.div(index, sizes[d])
	}
	if rank > 0 {
		position[0] = index
	}
	return position
}

// argument returns what the kernel's function is given, and where in memory that is if it is an element.
func (p *printer) argument(param *kernel.Param, n int, layout *driver.Layout, index value, position []value, isInput bool) (arg, element variable) {
	t := ir.ScalarOf(param.DType)
	isValue, isStrided, storage := layout.Operand(n)
	if param.Role == kernel.Uniform || isValue {
		return variable{value: p.word(t)}, variable{}
	}
	array := variable{address: p.pointer(), element: t}
	if storage != 0 {
		array.element = ir.ScalarOf(storage)
	}
	array.address = p.addressOf(array, p.word(ir.Int))
	if param.Role == kernel.Slice {
		array.length = p.word(ir.Int)
		return array, variable{}
	}
	if isStrided {
		index = p.integer(ir.Int, 0)
		for _, at := range position {
			index = p.add(index, p.mul(at, p.word(ir.Int)))
		}
	}
	array.address = p.addressOf(array, index)
	if isInput {
		arg.value = p.register(array.element)
		p.line("ld.%s %s, [%s]", storedType(array.element), arg.value, array.address)
		arg.value = p.convert(t, arg.value)
	}
	return arg, array
}

// report has the first item to find another launch's ticket in the record fill it in.
func (p *printer) report(place value, end string) {
	p.jumpUnless(p.isTrue(p.fault[0]), end)
	record := p.add(p.pointer(), p.shiftLeft(p.shiftRight(place, p.count(32)), p.count(5)))
	ticket := p.convert(ir.U32, place)
	p.jumpUnless(p.compare(p.op(ir.U32, "atom.exch.b32", at(record), ticket), "ne", ticket), end)
	for i, part := range p.fault {
		p.line("st.u64 [%s+%d], %s", record, 8*(i+1), part)
	}
}

func at(address value) value { return value{name: "[" + address.name + "]"} }

// require records a fault unless ok holds or there has been one, and returns ok.
func (p *printer) require(ok predicate, kind int, index, size value) predicate {
	p.fallible = true
	sound := p.label()
	p.line("@%s bra %s", ok, sound)
	p.move(p.stop, p.integer(ir.I32, 1))
	p.jumpUnless(p.compare(p.fault[0], "eq", p.integer(ir.I64, 0)), sound)
	for i, part := range []value{p.integer(ir.I64, kind), index, size} {
		p.move(p.fault[i], part)
	}
	p.place(sound)
	return ok
}

func (p *printer) inRange(index, size value) predicate {
	return p.require(p.compare(as(ir.U64, index), "lt", size), c.IndexFault, index, size)
}
