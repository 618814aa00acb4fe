package frontend

import (
	"go/ast"
	"go/token"
)

// checkSharedWrites refuses a write that every item of a phase is certain to make to one element. That works as plain
// Go, and races on a device. Writes under a condition, and indices that depend on the item, are taken on trust.
func (f *funcLowerer) checkSharedWrites(phase *ast.RangeStmt) {
	isItemsOwn := func(n ast.Node) bool {
		name, ok := n.(*ast.Ident)
		return ok && f.info.Uses[name] != nil && phase.Pos() <= f.info.Uses[name].Pos() && f.info.Uses[name].Pos() < phase.End()
	}
	for _, s := range phase.Body.List {
		var targets []ast.Expr
		switch s := s.(type) {
		case *ast.AssignStmt:
			targets = s.Lhs
		case *ast.IncDecStmt:
			targets = []ast.Expr{s.X}
		}
		for _, target := range targets {
			if _, ok := ast.Unparen(target).(*ast.IndexExpr); ok && !contains(target, isItemsOwn) {
				f.refuse(target, "every item would write this one element; use an atomic, or let one item do it")
			}
		}
		if contains(s, isContinue) {
			return
		}
	}
}

func isContinue(n ast.Node) bool {
	branch, ok := n.(*ast.BranchStmt)
	return ok && branch.Tok == token.CONTINUE
}

func contains(root ast.Node, matches func(ast.Node) bool) bool {
	for n := range ast.Preorder(root) {
		if matches(n) {
			return true
		}
	}
	return false
}
