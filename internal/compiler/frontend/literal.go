package frontend

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
)

// entryOfLiteral is a field or an element that a composite literal gives.
type entryOfLiteral struct {
	position int
	value    ast.Expr
}

func entriesOf(info *types.Info, x *ast.CompositeLit, t *goType) (entries []entryOfLiteral) {
	position := 0
	for _, element := range x.Elts {
		if keyed, ok := element.(*ast.KeyValueExpr); ok {
			element = keyed.Value
			if t.kind == structKind {
				position = slices.IndexFunc(t.fields, func(f field) bool { return f.Name() == keyed.Key.(*ast.Ident).Name })
			} else {
				index, _ := constant.Int64Val(constant.ToInt(info.Types[keyed.Key].Value))
				position = int(index)
			}
		}
		entries = append(entries, entryOfLiteral{position, element})
		position++
	}
	return entries
}

// backing returns the type of what a literal fills in: for a slice, an array that is just long enough.
func backing(info *types.Info, x *ast.CompositeLit, t *goType) *goType {
	if t.kind != sliceKind {
		return t
	}
	array := &goType{kind: arrayKind, elem: t.elem}
	for _, e := range entriesOf(info, x, t) {
		array.len = max(array.len, e.position+1)
	}
	return array
}

// member returns a field or an element.
func (p place) member(i int) place {
	if p.kind == structKind {
		return p.part(i)
	}
	return sliceOf(p).at(integer(i))
}

// isConstantData reports whether x is a constant, or a literal of a struct or an array that has nothing else.
func isConstantData(info *types.Info, x ast.Expr) bool {
	literal, ok := ast.Unparen(x).(*ast.CompositeLit)
	if !ok {
		return info.Types[x].Value != nil
	}
	return !slices.ContainsFunc(literal.Elts, func(element ast.Expr) bool {
		if keyed, ok := element.(*ast.KeyValueExpr); ok {
			element = keyed.Value
		}
		return !isConstantData(info, element)
	})
}

func (f *funcLowerer) literal(x *ast.CompositeLit) value {
	t := f.typeOf(x)
	if t.kind == pointerKind || t.is("Group") {
		f.refuseExpr(x)
	}
	if t.kind == arrayKind && len(x.Elts) > 0 && isConstantData(f.info, x) && !t.has((*goType).isReference) {
		return load(f.table(x, "table", f.info, x, t))
	}
	p := f.declare(x, "literal", backing(f.info, x, t))
	entries := entriesOf(f.info, x, t)
	for i := range max(len(p.fields), min(p.len, len(entries)+1)) {
		if !slices.ContainsFunc(entries, func(e entryOfLiteral) bool { return e.position == i }) {
			f.checkHasZero(x, "each part of this literal", p.member(i).goType)
		}
	}
	for _, e := range entries {
		f.store(e.value, p.member(e.position), f.value(e.value))
	}
	if t.kind == sliceKind {
		return value{goType: t, ref: sliceOf(p)}
	}
	return value{goType: t, place: p, isFresh: true}
}

// newTable returns one that is all zeros. One of a struct is like an array with one element.
func (f *funcLowerer) newTable(at positioned, name string, t *goType) place {
	count := 0
	if t.kind == structKind {
		count = 1
	}
	depth := f.depth
	f.depth = 1 // it is declared at the start of the function
	defer func() { f.depth = depth }()
	return place{object: f.newObject(at, name, t, count, func(name string, t ir.Scalar, count int) *ir.Var {
		v := f.newVar(name, t, ir.Array)
		v.Len, v.Table = count, make([]uint64, count)
		f.tables = append(f.tables, &ir.Declare{Var: v})
		return v
	}), index: integer(0)}
}

// table returns one that holds some constant data.
func (f *funcLowerer) table(at ast.Node, name string, info *types.Info, data ast.Expr, t *goType) place {
	var fill func(p place, x ast.Expr)
	fill = func(p place, x ast.Expr) {
		if p.kind == scalarKind {
			p.v.Table[p.index.Bits] = f.constant(at, p.scalar, info.Types[x].Value).Bits
			return
		}
		for _, e := range entriesOf(info, ast.Unparen(x).(*ast.CompositeLit), p.goType) {
			fill(p.member(e.position), e.value)
		}
	}
	table := f.newTable(at, name, t)
	fill(table, data)
	return table
}

func (f *funcLowerer) stringTable(at positioned, text string) reference {
	table := f.newTable(at, "text", &goType{kind: arrayKind, elem: scalarType(ir.U8), len: len(text)})
	for i := range len(text) {
		table.parts[0].v.Table[i] = uint64(text[i])
	}
	return sliceOf(table)
}
