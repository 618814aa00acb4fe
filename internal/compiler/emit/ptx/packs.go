package ptx

import (
	"fmt"
	"strings"

	"github.com/accel/accel/internal/compiler/ssa"
)

// words is how a pack is moved: as so many registers, each with one element or with several narrow ones.
type words struct {
	registers []string
	each      int    // elements in one
	width     int    // the bits of an element
	kind      string // ends the instruction
}

func wordsOf(v *ssa.Value) words {
	size, count := v.Array.Storage.Size(), int(v.Aux)
	each := min(max(4/size, 1), count)
	w := words{registers: make([]string, count/each), each: each, width: 8 * size, kind: fmt.Sprint("u", 8*size*each)}
	if len(w.registers) > 1 {
		w.kind = fmt.Sprintf("v%d.%s", len(w.registers), w.kind)
	}
	return w
}

func (w words) operand() string {
	if len(w.registers) == 1 {
		return w.registers[0]
	}
	return "{" + strings.Join(w.registers, ",") + "}"
}

// field returns the place and the length of the bits of an element in its register.
func (w words) field(element int) (place, length string) {
	return fmt.Sprint(element % w.each * w.width), fmt.Sprint(w.width)
}

func (p *printer) loadPack(v *ssa.Value) {
	w, storage := wordsOf(v), v.Array.Storage
	for i := range w.registers {
		w.registers[i] = p.register(storage.Type())
	}
	p.line("%s %s, %s", loadFrom(v.Array)+w.kind, w.operand(), p.element(v))
	for i := range int(v.Aux) {
		element := w.registers[i/w.each]
		if w.each > 1 {
			place, length := w.field(i)
			element = p.op(ssa.I32, "bfe."+stored(storage)[:1]+"32", element, place, length)
		}
		p.packs[v] = append(p.packs[v], element)
	}
}

func (p *printer) storePack(v *ssa.Value) {
	w := wordsOf(v)
	for i, element := range p.operands(v.Args[1:]) {
		if i%w.each > 0 {
			place, length := w.field(i)
			element = p.op(ssa.I32, "bfi.b32", element, w.registers[i/w.each], place, length)
		}
		w.registers[i/w.each] = element
	}
	p.line("%s %s, %s", storeTo(v.Array)+w.kind, p.element(v), w.operand())
}
