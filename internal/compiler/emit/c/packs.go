package c

import (
	"fmt"
	"strings"

	"github.com/accel/accel/internal/compiler/ssa"
)

// packType returns the type of the elements that a LoadPack or a StorePack moves.
func (f *file) packType(v *ssa.Value) string {
	storage := v.Array.Storage
	if f.vectors != nil {
		f.typeName(storage.Type())
		return fmt.Sprint(f.vectors[storage], v.Aux)
	}
	name := fmt.Sprintf("accel_%sx%d", storage, v.Aux)
	return f.define(name, func() string {
		return fmt.Sprintf("typedef struct __attribute__((aligned(%d))) { %s e[%d]; } %s;", int(v.Aux)*storage.Size(), f.elementName(storage), v.Aux, name)
	})
}

// packed returns those elements in memory.
func (f *function) packed(v *ssa.Value, qualifier string) string {
	return fmt.Sprintf("*(%s%s%s *)&%s", qualifier, f.spaces[v.Array.Space], f.packType(v), f.element(v))
}

// member returns one of the elements of a pack that is in a variable.
func (f *file) member(pack string, element uint64) string {
	if f.vectors != nil {
		return fmt.Sprintf("%s.s%x", pack, element)
	}
	return fmt.Sprintf("%s.e[%d]", pack, element)
}

func (f *function) loadPack(v *ssa.Value) {
	f.names[v.ID] = f.declareAs("const ", f.packType(v), f.packed(v, "const "))
}

func (f *function) storePack(v *ssa.Value) {
	name := f.newName("v")
	f.reserve(f.packType(v) + " " + name)
	var statements []string
	for i, element := range v.Args[1:] {
		statements = append(statements, fmt.Sprintf("%s = %s;", f.member(name, uint64(i)), f.plain(element)))
	}
	f.line("%s", strings.Join(statements, " "))
	f.line("%s = %s;", f.packed(v, ""), name)
}
