package frontend

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/kernel"
)

// entry builds the function that a launch calls, which has a parameter for each number or array. It puts the kernel's
// arguments together from those, calls it, and takes its results apart.
type entry struct {
	*funcLowerer
	decl   *ast.FuncDecl
	kernel *ir.Kernel
	args   []ir.LaunchArg
	shape  []*ir.Var // the parameters that describe it, which go last

	isNeeded bool // the kernel's own function does not take just those parameters
}

func (l *lowerer) kernel(decl *ast.FuncDecl, d *directive, typeArgs []*goType) (*ir.Kernel, []ir.LaunchArg) {
	e := &entry{funcLowerer: l.newFunc(l.own, typeArgs), decl: decl, kernel: &ir.Kernel{GroupSize: d.groupSize, Uniform: map[*ir.Var]bool{}}}
	e.groupSize = d.groupSize
	var callee *instance
	body := e.block(func() {
		var results []value
		results, callee = e.invoke(decl, l.own, decl, typeArgs, e.parameters(d))
		e.finish(&ir.Return{Values: e.returned(results)})
	})
	for _, v := range callee.fn.Params {
		if w := callee.writes[v]; d.groupSize > 0 && w.between != nil && slices.ContainsFunc(callee.mirrors, func(m *object) bool { return m.v == v }) {
			e.refuseWriteBetweenPhases(w.between, v)
		}
	}
	if count := len(e.fn.Results) + len(e.fn.Params) - e.kernel.Builtins; count < 1 || count > kernel.MaxArgs {
		l.refuse(decl, "%s has %d numbers and arrays in its results and parameters, and must have from 1 to %d; pack numbers into a slice", decl.Name, count, kernel.MaxArgs)
	}

	if e.isNeeded {
		e.complete(decl, body)
		e.kernel.Func = e.fn
		return e.kernel, e.args
	}
	e.kernel.Func = callee.fn
	for i, v := range e.fn.Params {
		e.kernel.Uniform[callee.fn.Params[i]] = e.kernel.Uniform[v]
	}
	return e.kernel, e.args
}

func (e *entry) parameters(d *directive) (values []value) {
	sig := e.signature(e.own, e.decl)
	params := paramsOf(sig)
	for _, name := range d.uniform {
		if !slices.ContainsFunc(params, func(v *types.Var) bool { return v.Name() == name && !e.resolve(e.decl, v.Type()).isReference() }) {
			e.refuse(e.decl, "uniform=%s names no value parameter of %s", name, e.decl.Name)
		}
	}
	if d.groupSize > 0 && (len(params) == 0 || !isNamed(params[0].Type(), kernelPath, "Group") || sig.Results().Len() > 0) {
		e.refuse(e.decl, "a group kernel takes a kernel.Group first and has no results")
	}
	for i, param := range params {
		t := e.resolve(e.decl, param.Type())
		uniform := d.groupSize > 0 || slices.Contains(d.uniform, param.Name())
		switch {
		case i == 0 && d.groupSize > 0:
			values = append(values, e.structOf(t, e.builtin("group"), e.builtin("groups")))
		case i == 0 && t.is("Index"):
			values = append(values, value{goType: t, expr: e.builtin("index")})
		case i == 0 && (t.is("Index2") || t.is("Index3")):
			values = append(values, e.position(t))
		default:
			values = append(values, e.parameter(cmp.Or(param.Name(), "_"), t, uniform))
		}
	}
	e.fn.Params = append(e.fn.Params, e.shape...)
	return values
}

func (e *entry) builtin(name string) *ir.Expr {
	e.kernel.Builtins++
	return ir.ValueOf(e.newParam("accel_"+name, ir.Int, ir.Value))
}

// structOf returns a struct whose fields are scalars.
func (e *entry) structOf(t *goType, fields ...*ir.Expr) value {
	p := e.declare(e.decl, "accel_argument", t)
	for i, field := range fields {
		e.store(e.decl, p.part(i), scalarValue(field))
	}
	return load(p)
}

// position returns a kernel.Index2 or a kernel.Index3.
func (e *entry) position(t *goType) value {
	rank := len(t.fields) / 2
	e.isNeeded, e.kernel.Rank = true, rank
	var shape []*ir.Expr
	for i := range 2*rank - 1 {
		v := e.newVar(fmt.Sprint("accel_shape", i), ir.Int, ir.Value)
		e.kernel.Uniform[v] = true
		e.shape, shape = append(e.shape, v), append(shape, ir.ValueOf(v))
	}
	index, coordinates := e.builtin("index"), make([]*ir.Expr, rank)
	for d := rank - 1; d > 0; d-- {
		dimension, reciprocal := shape[d], shape[rank+d-1]
		coordinates[d] = intrinsic(ir.Int, ir.ColumnOf, index, dimension, reciprocal)
		index = e.pin("row", intrinsic(ir.Int, ir.RowOf, index, dimension, reciprocal))
	}
	coordinates[0] = index
	return e.structOf(t, append(coordinates, shape[:rank]...)...)
}

// parameter adds one of the kernel's to the launch: as it is if it is uniform numbers, and otherwise part by part.
func (e *entry) parameter(name string, t *goType, uniform bool) value {
	isData := !t.has(func(t *goType) bool { return t.isReference() || t.is("Random") })
	switch {
	case t.has(func(t *goType) bool { return t.is("Group") || t.is("Index2") || t.is("Index3") }), t.is("Index") && !uniform:
		e.refuse(e.decl, "a launch cannot supply %s; only a kernel's first parameter is its group or its index", name)
	case t.is("Random"):
		e.isNeeded = true
		e.args = append(e.args, ir.LaunchArg{Name: name, Kind: ir.RandomArg})
		return e.structOf(t, e.uniform(name, ir.I64))
	case uniform && isData:
		e.args = append(e.args, ir.LaunchArg{Name: name, Kind: ir.UniformArg, Type: e.spell(t)})
		return e.uniformPart(name, "", t)
	case t.kind == scalarKind:
		return value{goType: t, expr: ir.ValueOf(e.array(name, t, ir.Value))}
	case t.kind == sliceKind && t.elem.kind == scalarKind:
		elements := &object{goType: t.elem, v: e.array(name, t.elem, ir.Slice), indexed: true}
		return load(place{object: &object{goType: t, target: elements}})
	case t.kind == sliceKind:
		e.refuse(e.decl, "the slice %s must be of numbers; pass a slice for each field, or one that has them by turns", name)
	case t.kind == pointerKind && e.groupSize > 0:
		e.refuse(e.decl, "a group kernel has no current element for %s to point to; use a slice", name)
	case t.kind == pointerKind:
		return load(place{object: &object{goType: t, target: e.updated(name, t.elem)}})
	}
	return e.assemble(name, t, func(name, _ string, t *goType) value { return e.parameter(name, t, uniform) })
}

// assemble returns a struct or an array, with what part gives for each field or element.
func (e *entry) assemble(name string, t *goType, part func(name, path string, t *goType) value) value {
	e.isNeeded = true
	p := e.declare(e.decl, "accel_argument", t)
	for i, field := range t.fields {
		if field.Name() != "_" {
			e.store(e.decl, p.part(i), part(name+"_"+field.Name(), "."+field.Name(), field.t))
		}
	}
	for i := range min(t.len, kernel.MaxArgs+1) {
		e.store(e.decl, sliceOf(p).at(integer(i)), part(fmt.Sprint(name, "_", i), fmt.Sprint("[", i, "]"), t.elem))
	}
	v := load(p)
	v.isFresh = true
	return v
}

// uniformPart adds the numbers in some part of the latest argument.
func (e *entry) uniformPart(name, path string, t *goType) value {
	for _, field := range t.fields {
		e.checkVisible(field.Var)
	}
	if t.isAggregate() {
		return e.assemble(name, t, func(name, step string, t *goType) value { return e.uniformPart(name, path+step, t) })
	}
	arg := &e.args[len(e.args)-1]
	arg.Parts = append(arg.Parts, ir.ArgPart{Path: path, Type: e.spell(t)})
	return value{goType: t, expr: e.uniform(name, t.scalar)}
}

func (e *entry) uniform(name string, t ir.Scalar) *ir.Expr {
	v := e.newParam(name, t, ir.Value)
	e.kernel.Uniform[v] = true
	return ir.ValueOf(v)
}

// array adds an argument that is one, of scalars.
func (e *entry) array(name string, element *goType, form ir.Form) *ir.Var {
	if !element.scalar.IsElement() {
		e.refuse(e.decl, "%s must be of an element type, such as int64 or int32; only a uniform may be an int", name)
	}
	e.args = append(e.args, ir.LaunchArg{Name: name, Type: e.spell(element)})
	return e.newParam(name, element.scalar, form)
}

// updated returns what a pointer to the current element points to.
func (e *entry) updated(name string, t *goType) *object {
	o := &object{goType: t}
	switch t.kind {
	case scalarKind:
		o.v = e.array(name, t, ir.Pointer)
	case structKind:
		e.isNeeded = true
		for _, field := range t.fields {
			o.parts = append(o.parts, e.updated(name+"_"+field.Name(), field.t))
		}
	default:
		e.refuse(e.decl, "%s must point to a number, or to a struct of them", name)
	}
	return o
}

// returned puts an array for each number in the results ahead of the other arguments.
func (e *entry) returned(results []value) (all []*ir.Expr) {
	var args []ir.LaunchArg
	for i, v := range results {
		name := "result"
		if len(results) > 1 {
			name = fmt.Sprint(name, i)
		}
		e.isNeeded = e.isNeeded || v.kind != scalarKind
		t := e.resolve(e.decl, e.signature(e.own, e.decl).Results().At(i).Type())
		suffixes, scalars := e.scalarsOf(e.decl, v)
		for j, element := range scalarTypesOf(t) {
			if !element.scalar.IsElement() {
				e.refuse(e.decl, "a kernel's results must be element types; use int64 or int32")
			}
			args = append(args, ir.LaunchArg{Name: name + suffixes[j], Type: e.spell(element)})
			e.fn.Results = append(e.fn.Results, element.scalar)
		}
		all = append(all, scalars...)
	}
	e.args = append(args, e.args...)
	return all
}

// scalarTypesOf is in the order of [funcLowerer.scalarsOf].
func scalarTypesOf(t *goType) (all []*goType) {
	switch t.kind {
	case scalarKind:
		return []*goType{t}
	case arrayKind:
		return slices.Repeat(scalarTypesOf(t.elem), t.len)
	}
	for _, field := range t.fields {
		all = append(all, scalarTypesOf(field.t)...)
	}
	return all
}

// spell returns a type as the generated file has it.
func (e *entry) spell(t *goType) string {
	if t.kind == scalarKind {
		return cmp.Or(t.param, t.scalar.GoName())
	}
	if named, ok := t.source.(*types.Named); ok {
		e.checkVisible(named.Obj())
	}
	return types.TypeString(t.source, func(pkg *types.Package) string {
		imports := e.lowerer.out.Imports
		switch path := pkg.Path(); {
		case pkg == e.own.pkg:
			return ""
		case path == kernelPath || path == dtypePath:
			return pkg.Name()
		case imports[path] == "":
			imports[path] = e.funcNames.unique("accel_" + pkg.Name())
		}
		return imports[pkg.Path()]
	})
}

func (e *entry) checkVisible(object types.Object) {
	if !object.Exported() && object.Pkg() != e.own.pkg && object.Name() != "_" {
		e.refuse(e.decl, "a launch cannot pass %s, which package %s does not export", object.Name(), object.Pkg().Name())
	}
}
