package frontend

import (
	"go/ast"
	"go/constant"
	"go/types"

	"github.com/accel/accel/internal/compiler/ir"
)

// place lowers an expression to where its value is. One that is not addressable gets a temporary.
func (f *funcLowerer) place(x ast.Expr) place {
	if f.globalOf(x) != nil || f.info.Types[x].Value != nil {
		return f.placeOf(x, f.value(x))
	}
	switch x := ast.Unparen(x).(type) {
	case *ast.Ident:
		p, ok := f.vars[f.info.Uses[x]]
		if !ok {
			f.refuseExpr(x)
		}
		return p
	case *ast.StarExpr:
		return pointee(f.value(x.X).ref)
	case *ast.SelectorExpr:
		selection := f.info.Selections[x]
		if selection == nil || selection.Kind() != types.FieldVal || f.isGroupSize(x) {
			f.refuseExpr(x)
		}
		return fieldOf(f.place(x.X), selection.Index())
	case *ast.IndexExpr:
		if text := f.info.Types[x.X].Value; text != nil {
			return f.element(x, f.stringTable(x, constant.StringVal(text)), f.expr(x.Index))
		}
		return f.element(x, f.elementsOf(x.X, f.value(x.X)), f.expr(x.Index))
	}
	return f.placeOf(x, f.value(x))
}

func (f *funcLowerer) placeOf(at positioned, v value) place {
	if v.isAggregate() {
		return v.place
	}
	p := f.declare(at, "value", v.goType)
	f.store(at, p, v)
	return p
}

func pointee(pointer reference) place {
	if pointer.isWhole {
		return place{object: pointer.target}
	}
	return place{object: pointer.target, index: pointer.offset}
}

// fieldOf follows a path of fields, through any pointers on the way.
func fieldOf(p place, path []int) place {
	for _, i := range path {
		p = indirect(p).part(i)
	}
	return p
}

// indirect returns what a pointer points to, and any other place as it is.
func indirect(p place) place {
	if p.kind == pointerKind {
		return pointee(load(p).ref)
	}
	return p
}

func (f *funcLowerer) addressOf(p place) value {
	offset := p.index
	if p.unchecked {
		offset = f.bound(p.site, p.index, lengthOf(p.v))
	}
	t := &goType{kind: pointerKind, elem: p.goType}
	return value{goType: t, ref: reference{target: p.object, offset: add(f.pin("offset", offset), nil), isWhole: !p.indexed}}
}

// elementsOf returns all those of a slice, an array, or a pointer to an array.
func (f *funcLowerer) elementsOf(at ast.Expr, v value) reference {
	switch v.kind {
	case arrayKind:
		return sliceOf(v.place)
	case pointerKind:
		return sliceOf(pointee(v.ref))
	case sliceKind:
		return v.ref
	}
	f.refuseExpr(at)
	return reference{}
}

// checkBound refuses the use of a slice's elements before it has been given any.
func (f *funcLowerer) checkBound(at ast.Expr, r reference) {
	if r.target == nil {
		f.refuse(at, "%s is used before any assignment has given it elements", types.ExprString(at))
	}
}

// bound returns an index of any integer type as an int, and faults unless it is below a length.
func (f *funcLowerer) bound(site string, index, length *ir.Expr) *ir.Expr {
	index = convert(ir.Int, index)
	if isConstant(index) && isConstant(length) && index.Bits < length.Bits {
		return index
	}
	e := intrinsic(ir.Int, "Bound", index, length)
	e.Site = site
	return e
}

func (f *funcLowerer) element(x *ast.IndexExpr, of reference, index *ir.Expr) place {
	f.checkBound(x.X, of)
	if of.isWhole {
		return place{object: of.target, index: index, unchecked: true, site: f.site(x)}
	}
	p := of.at(f.bound(f.site(x), index, of.len))
	if p.kind != scalarKind { // so that it is checked once, however many leaves are used
		return f.pinPlace(p)
	}
	return p
}

// slice lowers x[low:high:max].
func (f *funcLowerer) slice(x *ast.SliceExpr) value {
	t := f.typeOf(x)
	r := f.elementsOf(x.X, f.value(x.X))
	if x.Low == nil && x.High == nil {
		return value{goType: t, ref: r}
	}
	bounds := []*ir.Expr{integer(0), r.len, r.cap}
	for i, bound := range []ast.Expr{x.Low, x.High, x.Max} {
		if bound != nil {
			bounds[i] = f.pin("bound", convert(ir.Int, f.expr(bound)))
		}
	}
	low, high, capacity := bounds[0], bounds[1], bounds[2]
	if x.Max != nil {
		capacity = f.sliceCheck(x, ir.SliceEnd, capacity, r.cap)
	}
	if x.High != nil {
		high = f.sliceCheck(x, ir.SliceEnd, high, capacity)
	}
	length := f.sliceCheck(x, ir.SliceLen, low, high)
	return value{goType: t, ref: reference{target: r.target, offset: add(r.offset, low), len: length, cap: subtract(capacity, low)}}
}

// sliceCheck emits an [ir.SliceEnd] or an [ir.SliceLen], unless it is sure to pass.
func (f *funcLowerer) sliceCheck(at positioned, name string, bound, most *ir.Expr) *ir.Expr {
	switch passes := isConstant(bound) && isConstant(most) && bound.Bits <= most.Bits; {
	case passes && name == ir.SliceEnd:
		return bound
	case passes:
		return subtract(most, bound)
	}
	e := intrinsic(ir.Int, name, bound, most)
	e.Site = f.site(at)
	return f.pin("checked", e)
}

// arrayFrom converts a slice to an array.
func (f *funcLowerer) arrayFrom(call *ast.CallExpr, t *goType, from reference) value {
	f.checkBound(call.Args[0], from)
	from = f.pinReference(from)
	f.sliceCheck(call, ir.SliceEnd, integer(t.len), from.len)
	array := f.declare(call, "array", t)
	f.noteWrites(call, array.object)
	f.repeat(integer(t.len), func(i *ir.Expr) { f.copy(call, sliceOf(array).at(i), from.at(i)) })
	return value{goType: t, place: array, isFresh: true}
}
