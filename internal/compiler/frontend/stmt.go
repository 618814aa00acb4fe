package frontend

import (
	"go/ast"
	"go/token"

	"github.com/accel/accel/internal/compiler/ir"
)

func (f *funcLowerer) stmts(list []ast.Stmt) {
	for _, s := range list {
		f.stmt(s)
	}
}

func (f *funcLowerer) stmt(s ast.Stmt) { f.labelled(s, "") }

func (f *funcLowerer) labelled(s ast.Stmt, label string) {
	switch s := s.(type) {
	case nil, *ast.EmptyStmt:
	case *ast.LabeledStmt:
		f.labelled(s.Stmt, s.Label.Name)
	case *ast.BlockStmt:
		f.finish(&ir.Block{Body: f.block(func() { f.stmts(s.List) })})
	case *ast.DeclStmt:
		f.declaration(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
			f.assign(f.destinations(s.Lhs), f.values(s.Rhs))
		} else {
			f.update(s.Lhs[0], s.Tok-token.ADD_ASSIGN+token.ADD, s.Rhs[0])
		}
	case *ast.IncDecStmt:
		f.update(s.X, map[token.Token]token.Token{token.INC: token.ADD, token.DEC: token.SUB}[s.Tok], nil)
	case *ast.ExprStmt:
		f.values([]ast.Expr{s.X})
	case *ast.IfStmt:
		f.ifStmt(s)
	case *ast.ForStmt:
		f.forStmt(s, label)
	case *ast.RangeStmt:
		f.rangeStmt(s, label)
	case *ast.SwitchStmt:
		f.switchStmt(s, label)
	case *ast.BranchStmt:
		f.branch(s)
	case *ast.ReturnStmt:
		f.returnStmt(s)
	default:
		f.refuse(s, "a kernel cannot use this statement; use assignments, if, for, switch and calls")
	}
	if n := len(f.pending); n > 0 { // nothing uses them, but they may fault
		last := f.pending[n-1]
		f.pending = f.pending[:n-1]
		f.emit(assignOne(nil, last))
	}
}

func (f *funcLowerer) declaration(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		switch {
		case !ok || decl.Tok == token.CONST: // constants are folded into their uses
		case len(spec.Values) == 0:
			for _, name := range spec.Names {
				variable := f.info.Defs[name]
				f.vars[variable] = f.declareVariable(name, variable)
			}
		default:
			names := make([]ast.Expr, len(spec.Names))
			for i, name := range spec.Names {
				names[i] = name
			}
			f.assign(f.destinations(names), f.values(spec.Values))
		}
	}
}

func (f *funcLowerer) ifStmt(s *ast.IfStmt) {
	f.stmt(s.Init)
	branch := &ir.If{Cond: f.expr(s.Cond)}
	branch.Then = f.block(func() { f.stmts(s.Body.List) })
	branch.Else = f.block(func() {
		if block, ok := s.Else.(*ast.BlockStmt); ok {
			f.stmts(block.List)
		} else {
			f.stmt(s.Else)
		}
	})
	f.finish(branch)
}

// condition returns one that is not sure to be evaluated, with the statements that must come before it.
func (f *funcLowerer) condition(lower func() *ir.Expr) (before []ir.Stmt, holds *ir.Expr) {
	before = f.block(func() { holds = lower() })
	return before, holds
}

func (f *funcLowerer) switchStmt(s *ast.SwitchStmt, label string) {
	f.stmt(s.Init)
	var tag *value
	if s.Tag != nil {
		tag = new(f.snapshot(s, f.value(s.Tag)))
	}
	b := f.enter(label, false)
	first := &ir.Switch{}
	var otherwise []ir.Stmt
	last := first
	for _, clause := range s.Body.List {
		clause := clause.(*ast.CaseClause)
		if clause.List == nil {
			otherwise = f.block(func() { f.stmts(clause.Body) })
			continue
		}
		before, holds := f.condition(func() *ir.Expr { return f.anyCase(tag, clause.List) })
		if before != nil { // the cases from here on are a switch of their own
			rest := &ir.Switch{}
			before = append(before, rest)
			last.Default = before
			last = rest
		}
		last.Cases = append(last.Cases, ir.Case{Cond: holds, Body: f.block(func() { f.stmts(clause.Body) })})
	}
	last.Default = otherwise
	f.out = append(f.out, b.flags...)
	f.leave(first)
}

// anyCase returns whether one of a clause's expressions holds, or equals the tag if that is not nil.
func (f *funcLowerer) anyCase(tag *value, list []ast.Expr) *ir.Expr {
	last := func() *ir.Expr {
		x := list[len(list)-1]
		if tag == nil {
			return f.expr(x)
		}
		return f.equal(x, *tag, f.value(x))
	}
	if len(list) == 1 {
		return last()
	}
	return f.logical(f.anyCase(tag, list[:len(list)-1]), "||", last)
}
