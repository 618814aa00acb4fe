package frontend

import (
	"go/ast"
	"go/types"

	"github.com/accel/accel/internal/compiler/ir"
)

// An array that is declared between the phases with a row for each item, and is only ever indexed by the item, is how a
// kernel keeps an item's values from phase to phase. A GPU keeps it in registers, so it takes none of the shared memory.

const (
	maxRow     = 1 << 10               // the bytes of such a row, which is all the registers that an item can have
	maxPerItem = maxRow * maxGroupSize // and of all such arrays of a group, which a CPU keeps on its stack
)

// declareVariable is declareZero for the variable of a var statement.
func (f *funcLowerer) declareVariable(name *ast.Ident, variable types.Object) place {
	t := f.resolve(name, variable.Type())
	if f.inPhase || t.kind != arrayKind || t.len != f.groupSize || t.elem.bytesUpToRow() > maxRow || !f.isIndexedByItem(variable) {
		return f.declareZero(name, name.Name, t)
	}
	f.checkHasZero(name, name.Name, t)
	row := f.newObject(name, name.Name, t.elem, 1, func(name string, scalar ir.Scalar, count int) *ir.Var {
		v := f.declareLeaf(name, scalar, count*t.len)
		v.PerItem = true
		return v
	})
	return place{object: &object{goType: t, parts: []*object{row}, depth: f.depth}}
}

// bytesUpToRow returns the size of the numbers in t. It is just above maxRow for any larger type, and for one that has more
// than numbers.
func (t *goType) bytesUpToRow() (bytes int) {
	const tooLarge = maxRow + 1
	switch t.kind {
	case scalarKind:
		return t.scalar.Size()
	case arrayKind:
		return min(min(t.len, tooLarge)*t.elem.bytesUpToRow(), tooLarge)
	case structKind:
		for _, field := range t.fields {
			bytes = min(bytes+field.t.bytesUpToRow(), tooLarge)
		}
		return bytes
	}
	return tooLarge
}

// isIndexedByItem reports whether the function uses an array, and only ever as array[item] in a phase.
func (f *funcLowerer) isIndexedByItem(array types.Object) bool {
	items := map[types.Object]bool{}
	uses, byItem := 0, 0
	for n := range ast.Preorder(f.body) {
		switch n := n.(type) {
		case *ast.RangeStmt:
			if key, ok := n.Key.(*ast.Ident); ok && f.isGroupSize(n.X) && f.info.Defs[key] != nil {
				items[f.info.Defs[key]] = !mayChange(f.info, n.Body, f.info.Defs[key])
			}
		case *ast.IndexExpr:
			name, _ := n.X.(*ast.Ident)
			index, _ := n.Index.(*ast.Ident)
			if f.info.Uses[name] == array && items[f.info.Uses[index]] {
				byItem++
			}
		case *ast.Ident:
			if f.info.Uses[n] == array {
				uses++
			}
		}
	}
	return uses > 0 && uses == byItem
}
