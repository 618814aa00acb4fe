package frontend

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
)

// store emits the assignment of a value to a place.
func (f *funcLowerer) store(at positioned, to place, v value) {
	f.noteWrites(at, to.object)
	switch {
	case to.kind == scalarKind:
		f.emit(assignOne(to.expr(), v.expr))
	case to.isAggregate():
		f.copy(at, f.pinPlace(to), f.pinPlace(v.place))
	case to.parts == nil && !v.ref.isWhole:
		f.refuse(at, "this slice can be changed only by assigning to its variable")
	default:
		f.bind(at, to.object, v.ref.target)
		assign := &ir.Assign{Values: v.ref.numbers()}
		for i := range to.parts {
			assign.Targets = append(assign.Targets, to.part(i).expr())
		}
		if to.parts != nil {
			f.emit(assign)
		}
	}
}

// copy takes places of one type that are pinned. They are the same or lie apart.
func (f *funcLowerer) copy(at positioned, to, from place) {
	f.bindAll(at, to.object, from.object)
	sources := from.leaves()
	for i, l := range to.leaves() {
		f.repeat(integer(l.count), func(within *ir.Expr) {
			f.emit(assignOne(l.element(to.index, within), sources[i].element(from.index, within)))
		})
	}
}

// bind says what memory a slice or a pointer refers to. It has the same all its life, so only its offset is a variable.
func (f *funcLowerer) bind(at positioned, holder, target *object) {
	switch {
	case target == nil || target == holder.target:
	case holder.target != nil:
		f.refuse(at, "a slice or a pointer keeps to the one array or variable that it is first given; to take turns between two arrays, make them the rows of one")
	case target.depth > holder.depth:
		f.refuse(at, "this slice or pointer would outlive what it refers to; declare that further out, or copy it")
	default:
		holder.target = target
	}
}

func (f *funcLowerer) bindAll(at positioned, to, from *object) {
	if to.isReference() {
		f.bind(at, to, from.target)
		return
	}
	for i, part := range to.parts {
		f.bindAll(at, part, from.parts[i])
	}
}

// snapshot returns a value that later assignments do not change.
func (f *funcLowerer) snapshot(at positioned, v value) value {
	switch {
	case v.kind == scalarKind:
		v.expr = f.pin("value", v.expr)
	case v.isReference():
		v.ref = f.pinReference(v.ref)
	case !v.isFresh:
		copied := f.declare(at, "copied", v.goType)
		f.store(at, copied, v)
		v.place, v.isFresh = copied, true
	}
	return v
}

// define gives a new variable its first value.
func (f *funcLowerer) define(name *ast.Ident, v value) {
	variable := f.info.Defs[name]
	switch {
	case v.isFresh:
		for _, l := range v.place.leaves() {
			l.Name = f.names.unique(name.Name)
		}
		f.vars[variable] = v.place
	case v.isAggregate() && v.place.isTable() && !mayChange(f.info, f.body, variable):
		f.vars[variable] = f.pinPlace(v.place)
	case v.isReference() && v.ref.isWhole && (v.kind == pointerKind || !isReassigned(f.info, f.body, variable)):
		f.vars[variable] = place{object: &object{goType: v.goType, target: v.ref.target, depth: f.depth}}
	default:
		f.vars[variable] = f.declare(name, name.Name, v.goType)
		f.store(name, f.vars[variable], v)
	}
}

// destination is the left side of an assignment: a place, a name that it declares, or neither for a blank.
type destination struct {
	ast.Expr
	place   place
	defined *ast.Ident
}

func (f *funcLowerer) destinations(targets []ast.Expr) []destination {
	all := make([]destination, len(targets))
	for i, target := range targets {
		all[i].Expr = target
		switch name, isName := ast.Unparen(target).(*ast.Ident); {
		case isName && name.Name == "_":
		case isName && f.info.Defs[name] != nil:
			all[i].defined = name
		default:
			all[i].place = f.place(target)
		}
	}
	return all
}

// assign gives values to destinations, all at once.
func (f *funcLowerer) assign(to []destination, values []value) {
	if !slices.ContainsFunc(values, func(v value) bool { return v.kind != scalarKind }) {
		f.assignScalars(to, values)
		return
	}
	for i := 0; len(to) > 1 && i < len(to); i++ {
		to[i].place, values[i] = f.pinPlace(to[i].place), f.snapshot(to[i], values[i])
	}
	for i, d := range to {
		switch {
		case d.defined != nil:
			f.define(d.defined, values[i])
		case d.place.object != nil:
			f.store(d, d.place, values[i])
		}
	}
}

func (f *funcLowerer) assignScalars(to []destination, values []value) {
	assign := &ir.Assign{Targets: make([]*ir.Expr, len(to))}
	for i, d := range to {
		if d.defined != nil {
			d.place = f.declare(d, d.defined.Name, values[i].goType)
			f.vars[f.info.Defs[d.defined]] = d.place
		}
		if d.place.object != nil {
			f.noteWrites(d, d.place.object)
			assign.Targets[i] = d.place.expr()
		}
		assign.Values = append(assign.Values, values[i].expr)
	}
	if len(values) > 0 {
		f.finish(assign)
	}
}

// update lowers x op= y, or with a nil y the form that adds or subtracts 1.
func (f *funcLowerer) update(x ast.Expr, operator token.Token, y ast.Expr) {
	target := f.place(x)
	operand := ir.Constant(target.scalar, 1)
	if y != nil {
		operand = f.expr(y)
	}
	f.noteWrites(x, target.object)
	f.finish(assignOne(target.expr(), f.binary(x, target.scalar, operator, target.expr(), operand)))
}
