package frontend

import (
	"go/ast"
	"go/token"

	"github.com/accel/accel/internal/compiler/ir"
)

// maxShared is the memory that every device lets a group share.
const maxShared = 32 << 10

// writes has a place where a variable from outside the phases is written in one, and a place where it is written between
// them. The items share an array of the first kind, and each keeps its own copy of one of the second. None can be both.
type writes struct{ inPhase, between positioned }

func (f *funcLowerer) noteWrites(at positioned, o *object) {
	for _, l := range o.leaves() {
		f.noteWrite(at, l.Var, f.inPhase)
	}
}

func (f *funcLowerer) noteWrite(at positioned, v *ir.Var, inPhase bool) {
	w := f.writes[v]
	switch {
	case v.Table != nil:
		f.refuse(at, "%s is a constant table; copy it to a local to change it", v.Name)
	case w == nil: // it is an item's own
		return
	case inPhase && (v.Form == ir.Value || v.Form == ir.Pointer):
		f.refuse(at, "every item would assign to %s; give each its own element of a shared array", v.Name)
	case inPhase:
		w.inPhase = at
	case w.between == nil:
		w.between = at
	}
	if w.inPhase != nil && w.between != nil {
		f.refuseWriteBetweenPhases(w.between, v)
	}
}

func (f *funcLowerer) refuseWriteBetweenPhases(at positioned, v *ir.Var) {
	f.refuse(at, "a group writes to %s only inside a phase, which is a loop of exactly the form: for item := range g.Size", v.Name)
}

// markAccesses sets what a finished function does to each of its variables.
func (f *funcLowerer) markAccesses() {
	for v, w := range f.writes {
		v.Shared = f.holdsPhases && v.Form == ir.Array && v.Table == nil && w.between == nil
	}
	ir.Writes(f.fn.Body, func(v *ir.Var) { v.Written = v.Form != ir.Value })
	ir.Walk(f.fn.Body, func(s ir.Stmt) bool {
		assign, isAssign := s.(*ir.Assign)
		if !isAssign {
			ir.Exprs(s, markReads)
			return true
		}
		ir.Each(markReads, assign.Values...)
		for _, target := range assign.Targets {
			if target != nil {
				ir.Each(markReads, target.Args...)
			}
		}
		return true
	})
}

func markReads(e *ir.Expr) {
	if e.Op == ir.Load || e.Op == ir.Index || e.Op == ir.Element {
		e.Var.Read = true
	}
	for i, arg := range e.Args {
		if arg.Op == ir.Ref && (e.Op == ir.Intrinsic || e.Func.Params[i].Read) {
			arg.Var.Read = true
		}
	}
}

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
