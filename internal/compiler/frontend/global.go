package frontend

import (
	"go/ast"
	"go/types"
	"slices"
)

// globalOf returns the variable of a package that x names, or nil.
func (f *funcLowerer) globalOf(x ast.Expr) *types.Var {
	name, _ := ast.Unparen(x).(*ast.Ident)
	if selector, ok := ast.Unparen(x).(*ast.SelectorExpr); ok {
		name = selector.Sel
	}
	if v, ok := f.info.Uses[name].(*types.Var); ok && v.Kind() == types.PackageVar {
		return v
	}
	return nil
}

// global lowers a variable of a package, which must be a table: constants that nothing assigns to.
func (f *funcLowerer) global(x ast.Expr, variable *types.Var) value {
	t := f.typeOf(x)
	table, known := f.vars[variable]
	switch {
	case known:
	case !t.has(func(t *goType) bool { return t.kind != structKind }): // it holds nothing, like binary.NativeEndian
		table = f.declare(x, variable.Name(), t)
	default:
		table = f.globalTable(x, variable, t)
		f.vars[variable] = table
	}
	if t.kind == sliceKind {
		return value{goType: t, ref: sliceOf(table)}
	}
	return load(table)
}

func (f *funcLowerer) globalTable(x ast.Expr, variable *types.Var, t *goType) place {
	in := f.sourceOf(x, variable.Pkg())
	literal, _ := ast.Unparen(in.initialValue(variable.Name())).(*ast.CompositeLit)
	if literal == nil || !isConstantData(in.info, literal) || backing(in.info, literal, t).has((*goType).isReference) {
		f.refuse(x, "a kernel cannot use %s; a package's variable must be a table, which is an array, a slice or a struct written as a literal of constants. Pass anything else as an argument", types.ExprString(x))
	}
	f.checkUnchanged(variable, in)
	return f.table(x, variable.Name(), in.info, literal, backing(in.info, literal, t))
}

// checkUnchanged refuses a table that its own package changes, or the kernels' does.
func (l *lowerer) checkUnchanged(table *types.Var, in *source) {
	if l.unchanged[table] {
		return
	}
	for _, user := range slices.Compact([]*source{in, l.own}) {
		if change := l.changeOf(table, user); change != nil {
			l.refuse(change, "this changes %s, which a kernel uses as a constant table; pass it to the kernel as a slice", table.Name())
		}
	}
	l.unchanged[table] = true
}

// initialValue returns what a variable of the package is declared with, or nil.
func (s *source) initialValue(name string) ast.Expr {
	variable := s.pkg.Scope().Lookup(name)
	if i := slices.IndexFunc(s.info.InitOrder, func(init *types.Initializer) bool { return len(init.Lhs) == 1 && init.Lhs[0] == variable }); i >= 0 {
		return s.info.InitOrder[i].Rhs
	}
	return nil
}
