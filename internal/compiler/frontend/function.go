package frontend

import (
	"go/ast"
	"go/types"
	"strconv"

	"github.com/accel/accel/internal/compiler/ir"
)

// funcLowerer holds the state of one function instance.
type funcLowerer struct {
	*lowerer
	fn       *ir.Func
	typeArgs []ir.Scalar
	vars     map[types.Object]*ir.Var
	taken    map[string]bool
	results  []*ir.Var // the named ones
	alone    ast.Expr  // the one expression of its statement, and so may write memory

	group        types.Object // the kernel.Group parameter
	groupSize    int
	shared       int // bytes
	inPhase      bool
	breakable    int // loops and switches entered since the phase began
	outsidePhase map[*ir.Var]bool
}

func (f *funcLowerer) lower(decl *ast.FuncDecl) {
	sig := f.signature(decl)
	if sig.Variadic() {
		f.refuse(decl, "%s is variadic; give it a fixed list of parameters", decl.Name)
	}
	for i := range sig.Params().Len() {
		param := sig.Params().At(i)
		if i == 0 && f.groupSize > 0 {
			f.group = param
			f.fn.Params = append(f.fn.Params, f.newVar("group", ir.Int), f.newVar("groups", ir.Int))
			continue
		}
		v := f.declare(decl, param)
		if v.Form == ir.Array {
			f.refuse(decl, "parameter %s is an array; pass a slice of it, as in a[:]", param.Name())
		}
		f.fn.Params = append(f.fn.Params, v)
	}
	for result := range sig.Results().Variables() {
		f.fn.Results = append(f.fn.Results, f.scalar(decl, result.Type()))
		if result.Name() != "" {
			v := f.declare(decl, result)
			f.results = append(f.results, v)
			f.fn.Body = append(f.fn.Body, &ir.Declare{Var: v})
		}
	}
	f.fn.Body = append(f.fn.Body, f.stmts(decl.Body.List)...)
}

func (f *funcLowerer) newVar(name string, t ir.Scalar) *ir.Var {
	if name == "" || name == "_" {
		name = "unused"
	}
	unique := name
	for n := 2; f.taken[unique]; n++ {
		unique = name + strconv.Itoa(n)
	}
	f.taken[unique] = true
	v := &ir.Var{Name: unique, Type: t}
	f.outsidePhase[v] = !f.inPhase
	return v
}

func (f *funcLowerer) declare(at ast.Node, object types.Object) *ir.Var {
	form, length, element := ir.Value, 0, object.Type()
	switch t := types.Unalias(element).(type) {
	case *types.Pointer:
		form, element = ir.Pointer, t.Elem()
	case *types.Slice:
		form, element = ir.Slice, t.Elem()
	case *types.Array:
		form = ir.Array
		length = int(t.Len())
		element = t.Elem()
	}
	v := f.newVar(object.Name(), f.scalar(at, element))
	v.Form, v.Len = form, length
	f.vars[object] = v
	return v
}
