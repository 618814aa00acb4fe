package frontend

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// aliases follows the slices and pointers to a table through a package's variables and calls, in whichever order the code
// runs. It loses those that pass through a field, an interface or a function value.
type aliases struct {
	*lowerer
	in      *source
	table   *types.Var
	holders map[types.Object]bool // variables that may hold such a slice or pointer, and functions that may return one
	uses    map[*types.Var]use    // of the parameters that have been given one
}

// use is what some code does with a table.
type use struct {
	change  ast.Node // the first assignment or call that changes it, or nil
	returns bool     // a slice or a pointer to it
}

// changeOf returns where a package changes a table, or nil.
func (l *lowerer) changeOf(table *types.Var, in *source) ast.Node {
	a := &aliases{lowerer: l, in: in, table: table, holders: map[types.Object]bool{}, uses: map[*types.Var]use{}}
	var decls []ast.Decl
	for _, file := range in.files {
		decls = append(decls, file.Decls...)
	}
	return a.follow(decls...).change
}

// follow goes through some declarations until it finds no more holders.
func (a *aliases) follow(decls ...ast.Decl) (found use) {
	for known := -1; known < len(a.holders) && found.change == nil; {
		known = len(a.holders)
		for _, decl := range decls {
			a.followIn(decl, &found)
		}
	}
	return found
}

func (a *aliases) followIn(decl ast.Decl, found *use) {
	noteChange := func(at ast.Node, changes bool) {
		if changes && found.change == nil {
			found.change = at
		}
	}
	eachTarget(decl, false, func(target ast.Expr) { noteChange(target, a.isWithin(target)) })
	for n := range ast.Preorder(decl) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for i, target := range n.Lhs {
				name, _ := ast.Unparen(target).(*ast.Ident)
				a.assign(name, i, n.Rhs)
			}
		case *ast.ValueSpec:
			for i, name := range n.Names {
				a.assign(name, i, n.Values)
			}
		case *ast.ReturnStmt:
			if fn, ok := decl.(*ast.FuncDecl); ok && slices.ContainsFunc(n.Results, a.refers) {
				found.returns = true
				a.holders[a.in.info.Defs[fn.Name]] = true
			}
		case *ast.CallExpr:
			noteChange(n, a.call(n).change != nil)
		}
	}
}

// assign gives a variable the ith of some values, which may be one call with several results.
func (a *aliases) assign(name *ast.Ident, i int, values []ast.Expr) {
	variable := a.in.info.ObjectOf(name)
	if variable != nil && len(values) > 0 && canRefer(variable.Type()) && a.refers(values[min(i, len(values)-1)]) {
		a.holders[variable] = true
	}
}

// canRefer reports whether a value of some type may be a slice or a pointer.
func canRefer(t types.Type) bool {
	if t == nil {
		return false
	}
	switch t.Underlying().(type) {
	case *types.Slice, *types.Pointer:
		return true
	}
	_, isParam := t.(*types.TypeParam)
	return isParam
}

// isWithin reports whether x is the table or a part of it.
func (a *aliases) isWithin(x ast.Expr) bool {
	switch x := ast.Unparen(x).(type) {
	case *ast.Ident:
		v, ok := a.in.info.Uses[x].(*types.Var)
		return ok && v.Kind() == types.PackageVar && v.Name() == a.table.Name() && v.Pkg().Path() == a.table.Pkg().Path()
	case *ast.SelectorExpr:
		return a.isWithin(x.Sel) || a.reaches(x.X)
	case *ast.IndexExpr:
		return a.reaches(x.X)
	case *ast.StarExpr:
		return a.refers(x.X)
	}
	return false
}

// refers reports whether x is a slice or a pointer to the table or a part of it.
func (a *aliases) refers(x ast.Expr) bool {
	switch x := ast.Unparen(x).(type) {
	case *ast.Ident:
		variable, ok := a.in.info.Uses[x].(*types.Var)
		return ok && (a.holders[variable] || a.isWithin(x) && canRefer(variable.Type()))
	case *ast.SelectorExpr:
		return a.refers(x.Sel)
	case *ast.SliceExpr:
		return a.reaches(x.X)
	case *ast.UnaryExpr:
		return x.Op == token.AND && a.isWithin(x.X)
	case *ast.CallExpr:
		return a.call(x).returns
	}
	return false
}

func (a *aliases) reaches(x ast.Expr) bool { return a.isWithin(x) || a.refers(x) }

// call returns what a call or a conversion does with the table.
func (a *aliases) call(x *ast.CallExpr) (found use) {
	info := a.in.info
	if info.Types[x.Fun].IsType() {
		return use{returns: canRefer(info.TypeOf(x)) && slices.ContainsFunc(x.Args, a.refers)}
	}
	switch callee := typeutil.Callee(info, x).(type) {
	case *types.Builtin:
		if name := callee.Name(); (name == "copy" || name == "clear") && len(x.Args) > 0 && a.refers(x.Args[0]) {
			found.change = x
		}
	case *types.Func:
		found.returns = a.holders[callee]
		for _, param := range a.lentParams(x, callee) {
			made := a.useOf(x, callee, param)
			found.returns = found.returns || made.returns
			if made.change != nil {
				found.change = x
			}
		}
	}
	return found
}

// lentParams returns the positions, in the order of [paramsOf], at which a call passes a slice or a pointer to the table.
func (a *aliases) lentParams(x *ast.CallExpr, callee *types.Func) (lent []int) {
	sig, args := callee.Signature(), x.Args
	if selector, ok := ast.Unparen(x.Fun).(*ast.SelectorExpr); ok {
		if selection := a.in.info.Selections[selector]; selection != nil && selection.Kind() == types.MethodVal {
			args = slices.Concat([]ast.Expr{selector.X}, args)
		}
	}
	params := paramsOf(sig)
	for i, arg := range args[:min(len(args), len(params))] {
		isPacked := sig.Variadic() && i == len(params)-1 && !x.Ellipsis.IsValid()
		isReceiver := params[i] == sig.Recv()
		if !isPacked && canRefer(params[i].Type()) && (a.refers(arg) || isReceiver && a.isWithin(arg)) {
			lent = append(lent, i)
		}
	}
	return lent
}

// useOf follows one parameter through its function.
func (a *aliases) useOf(at positioned, callee *types.Func, position int) use {
	in := a.sourceOf(at, callee.Pkg())
	decl := in.funcs[funcKey(callee)]
	if decl == nil {
		return use{}
	}
	param := paramsOf(in.info.Defs[decl.Name].(*types.Func).Signature())[position]
	if _, known := a.uses[param]; !known {
		a.uses[param] = use{} // for a call of itself
		inside := &aliases{lowerer: a.lowerer, in: in, table: a.table, holders: map[types.Object]bool{param: true}, uses: a.uses}
		a.uses[param] = inside.follow(decl)
	}
	return a.uses[param]
}
