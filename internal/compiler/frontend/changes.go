package frontend

import (
	"go/ast"
	"go/token"
	"go/types"
)

// The functions of this file look through the syntax for what is done to a variable.

// eachTarget visits each expression that some code assigns to, or takes the address of.
func eachTarget(code ast.Node, withAddresses bool, visit func(ast.Expr)) {
	for n := range ast.Preorder(code) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				visit(target)
			}
		case *ast.IncDecStmt:
			visit(n.X)
		case *ast.RangeStmt:
			visit(n.Key)
			visit(n.Value)
		case *ast.UnaryExpr:
			if n.Op == token.AND && withAddresses {
				visit(n.X)
			}
		}
	}
}

// isReassigned reports whether a variable itself may get another value.
func isReassigned(info *types.Info, code ast.Node, variable types.Object) (found bool) {
	eachTarget(code, true, func(target ast.Expr) {
		name, _ := ast.Unparen(target).(*ast.Ident)
		found = found || info.Uses[name] == variable
	})
	return found
}

// mayChange reports whether a variable, or any part of it, may get another value.
func mayChange(info *types.Info, code ast.Node, variable types.Object) (found bool) {
	check := func(x ast.Expr) { found = found || rootOf(info, x) == variable }
	eachTarget(code, true, check)
	for n := range ast.Preorder(code) {
		switch n := n.(type) {
		case *ast.SliceExpr:
			check(n.X)
		case *ast.SelectorExpr:
			if _, isMethod := info.Uses[n.Sel].(*types.Func); isMethod {
				check(n.X)
			}
		}
	}
	return found
}

// rootOf returns the variable that x is or is part of, or nil.
func rootOf(info *types.Info, x ast.Expr) types.Object {
	switch x := ast.Unparen(x).(type) {
	case *ast.Ident:
		return info.Uses[x]
	case *ast.IndexExpr:
		return rootOf(info, x.X)
	case *ast.SelectorExpr:
		if info.Selections[x] == nil {
			return info.Uses[x.Sel]
		}
		return rootOf(info, x.X)
	}
	return nil
}
