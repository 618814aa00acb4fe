package frontend

import (
	"go/ast"
	"go/token"
	"math"
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
)

func (f *funcLowerer) stmts(list []ast.Stmt) []ir.Stmt {
	var out []ir.Stmt
	for _, s := range list {
		out = append(out, f.stmt(s)...)
	}
	return out
}

func (f *funcLowerer) stmt(s ast.Stmt) []ir.Stmt {
	switch s := s.(type) {
	case nil, *ast.EmptyStmt:
		return nil
	case *ast.BlockStmt:
		return []ir.Stmt{&ir.Block{Body: f.stmts(s.List)}}
	case *ast.DeclStmt:
		return f.declaration(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
			return f.assignment(s.Lhs, s.Rhs)
		}
		return f.update(s.Lhs[0], s.Tok-token.ADD_ASSIGN+token.ADD, f.expr(s.Rhs[0]))
	case *ast.IncDecStmt:
		operator := token.ADD
		if s.Tok == token.DEC {
			operator = token.SUB
		}
		return f.update(s.X, operator, integer(f.typeOf(s.X), 1))
	case *ast.ExprStmt:
		f.alone = ast.Unparen(s.X)
		call := f.expr(s.X)
		results := 1
		if call.Op == ir.Call {
			results = len(call.Func.Results)
		}
		return []ir.Stmt{&ir.Assign{Targets: make([]*ir.Expr, results), Values: []*ir.Expr{call}}}
	case *ast.IfStmt:
		return f.ifStmt(s)
	case *ast.ForStmt:
		return f.forStmt(s)
	case *ast.RangeStmt:
		return f.rangeStmt(s)
	case *ast.SwitchStmt:
		return f.switchStmt(s)
	case *ast.BranchStmt:
		return []ir.Stmt{f.branch(s)}
	case *ast.ReturnStmt:
		return []ir.Stmt{f.returnStmt(s)}
	}
	f.refuse(s, "a kernel cannot use this statement; use assignments, if, for, switch and calls")
	return nil
}

func (f *funcLowerer) declaration(decl *ast.GenDecl) []ir.Stmt {
	var out []ir.Stmt
	for _, spec := range decl.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		switch {
		case !ok || decl.Tok == token.CONST: // constants are folded into their uses
		case len(spec.Values) == 0:
			for _, name := range spec.Names {
				out = append(out, &ir.Declare{Var: f.local(name)})
			}
		default:
			names := make([]ast.Expr, len(spec.Names))
			for i, name := range spec.Names {
				names[i] = name
			}
			out = append(out, f.assignment(names, spec.Values)...)
		}
	}
	return out
}

func (f *funcLowerer) local(name *ast.Ident) *ir.Var {
	v := f.declare(name, f.info.Defs[name])
	if v.Form == ir.Slice || v.Form == ir.Pointer {
		f.refuse(name, "%s would alias an argument; index the argument with an offset instead", name)
	}
	if v.Form == ir.Array {
		f.checkArray(name, v)
	}
	return v
}

// maxShared is the memory that every device lets a group share.
const maxShared = 32 << 10

func (f *funcLowerer) checkArray(at ast.Node, v *ir.Var) {
	if v.Len < 1 || v.Len > maxShared/v.Type.Size() {
		f.refuse(at, "the array %s must have from 1 to %d elements; use a slice argument for more", v.Name, maxShared/v.Type.Size())
	}
	if f.groupSize > 0 && !f.inPhase {
		f.shared += v.Len * v.Type.Size()
		if f.shared > maxShared {
			f.refuse(at, "the group's arrays come to %d bytes; make them fit in %d", f.shared, maxShared)
		}
	}
}

func (f *funcLowerer) assignment(targets, values []ast.Expr) []ir.Stmt {
	if len(values) == 1 && !slices.ContainsFunc(targets, func(x ast.Expr) bool { _, isName := x.(*ast.Ident); return !isName }) {
		f.alone = ast.Unparen(values[0])
	}
	assign := &ir.Assign{Values: f.exprs(values)}
	var out []ir.Stmt
	for _, target := range targets {
		name, isName := target.(*ast.Ident)
		switch {
		case isName && name.Name == "_":
			assign.Targets = append(assign.Targets, nil)
		case isName && f.info.Defs[name] != nil:
			v := f.local(name)
			out = append(out, &ir.Declare{Var: v})
			assign.Targets = append(assign.Targets, valueOf(v))
		default:
			assign.Targets = append(assign.Targets, f.target(target))
		}
	}
	return append(out, assign)
}

// update lowers x op= value, which evaluates x twice.
func (f *funcLowerer) update(x ast.Expr, operator token.Token, value *ir.Expr) []ir.Stmt {
	target := f.target(x)
	current := f.expr(x)
	return []ir.Stmt{assignOne(target, f.binary(x, current.Type, operator, current, value))}
}

func (f *funcLowerer) target(x ast.Expr) *ir.Expr {
	place := f.place(x)
	if place.Var.Form != ir.Value {
		f.noteWrite(x, place.Var)
	} else if f.inPhase && f.outsidePhase[place.Var] {
		f.refuse(x, "every item would assign to %s; give each its own element of a shared array", place.Var.Name)
	}
	return place
}

func (f *funcLowerer) noteWrite(at ast.Node, v *ir.Var) {
	if f.groupSize > 0 && !f.inPhase {
		f.refuse(at, "a group writes to %s only inside a phase; put this in a loop over the group's Size", v.Name)
	}
	v.Written = true
}

func (f *funcLowerer) ifStmt(s *ast.IfStmt) []ir.Stmt {
	out := f.stmt(s.Init)
	branch := &ir.If{Cond: f.expr(s.Cond), Then: f.stmts(s.Body.List)}
	if block, ok := s.Else.(*ast.BlockStmt); ok {
		branch.Else = f.stmts(block.List)
	} else {
		branch.Else = f.stmt(s.Else)
	}
	return append(out, branch)
}

func (f *funcLowerer) breakableBody(list []ast.Stmt) []ir.Stmt {
	f.breakable++
	defer func() { f.breakable-- }()
	return f.stmts(list)
}

func (f *funcLowerer) forStmt(s *ast.ForStmt) []ir.Stmt {
	out := f.stmt(s.Init)
	loop := &ir.For{}
	if s.Cond != nil {
		loop.Cond = f.expr(s.Cond)
	}
	if post := f.stmt(s.Post); post != nil {
		loop.Post = post[0].(*ir.Assign)
	}
	loop.Body = f.breakableBody(s.Body.List)
	return append(out, loop)
}

func (f *funcLowerer) rangeStmt(s *ast.RangeStmt) []ir.Stmt {
	if s.Tok == token.ASSIGN || s.Value != nil {
		f.refuse(s, "write this loop as \"for i := range n\" and index with i")
	}
	key, _ := s.Key.(*ast.Ident)
	if key != nil && key.Name == "_" {
		key = nil
	}
	if f.groupField(s.X) == "Size" {
		return []ir.Stmt{f.phase(s, key)}
	}

	var count *ir.Expr
	if v := f.variable(s.X); v != nil && v.Form != ir.Value {
		count = length(v)
	} else {
		count = f.expr(s.X)
	}
	// The body may assign to the key or the bound without changing the rounds.
	counter := f.newVar("round", count.Type)
	limit := f.newVar("rounds", count.Type)
	counter.Read, limit.Read = true, true
	loop := &ir.For{
		Cond: f.binary(s, ir.Bool, token.LSS, valueOf(counter), valueOf(limit)),
		Post: assignOne(valueOf(counter), f.binary(s, count.Type, token.ADD, valueOf(counter), integer(count.Type, 1))),
	}
	if key != nil {
		v := f.local(key)
		loop.Body = []ir.Stmt{&ir.Declare{Var: v}, assignOne(valueOf(v), valueOf(counter))}
	}
	loop.Body = append(loop.Body, f.breakableBody(s.Body.List)...)
	return []ir.Stmt{&ir.Declare{Var: limit}, assignOne(valueOf(limit), count), &ir.Declare{Var: counter}, loop}
}

func (f *funcLowerer) phase(s *ast.RangeStmt, key *ast.Ident) ir.Stmt {
	if f.inPhase {
		f.refuse(s, "phases cannot nest; for an ordinary loop, range over a constant")
	}
	outer := f.breakable
	f.inPhase, f.breakable = true, 0
	defer func() { f.inPhase, f.breakable = false, outer }()
	phase := &ir.Phase{Size: f.groupSize}
	if key != nil {
		phase.Item = f.local(key)
	}
	phase.Body = f.stmts(s.Body.List)
	if f.groupSize > 1 {
		f.checkSharedWrites(s)
	}
	return phase
}

func (f *funcLowerer) switchStmt(s *ast.SwitchStmt) []ir.Stmt {
	out := f.stmt(s.Init)
	var tag *ir.Var
	if s.Tag != nil {
		value := f.expr(s.Tag)
		tag = f.newVar("tag", value.Type)
		out = append(out, &ir.Declare{Var: tag}, assignOne(valueOf(tag), value))
	}
	choice := &ir.Switch{}
	for _, clause := range s.Body.List {
		clause := clause.(*ast.CaseClause)
		var cond *ir.Expr
		for _, x := range clause.List {
			test := f.expr(x)
			if tag != nil {
				tag.Read = true
				test = f.binary(x, ir.Bool, token.EQL, valueOf(tag), test)
			}
			if cond != nil {
				test = f.binary(x, ir.Bool, token.LOR, cond, test)
			}
			cond = test
		}
		body := f.breakableBody(clause.Body)
		if cond == nil {
			choice.Default = body
		} else {
			choice.Cases = append(choice.Cases, ir.Case{Cond: cond, Body: body})
		}
	}
	return append(out, choice)
}

func (f *funcLowerer) branch(s *ast.BranchStmt) ir.Stmt {
	switch {
	case s.Label != nil || s.Tok == token.FALLTHROUGH:
		f.refuse(s, "a kernel has no labels or fallthrough; use a flag or a helper function")
	case s.Tok == token.CONTINUE:
		return &ir.Continue{}
	case f.inPhase && f.breakable == 0:
		f.refuse(s, "one item cannot end a phase for the others; use continue")
	}
	return &ir.Break{}
}

func (f *funcLowerer) returnStmt(s *ast.ReturnStmt) ir.Stmt {
	if f.inPhase {
		f.refuse(s, "one item cannot return for the whole group; use continue")
	}
	if len(s.Results) == 1 {
		f.alone = ast.Unparen(s.Results[0])
	}
	values := f.exprs(s.Results)
	if len(values) == 0 {
		for _, v := range f.results {
			values = append(values, valueOf(v))
		}
	}
	return &ir.Return{Values: values}
}

func valueOf(v *ir.Var) *ir.Expr { return &ir.Expr{Op: ir.Load, Type: v.Type, Var: v} }

func assignOne(target, value *ir.Expr) *ir.Assign {
	return &ir.Assign{Targets: []*ir.Expr{target}, Values: []*ir.Expr{value}}
}

func integer(t ir.Scalar, value int) *ir.Expr {
	if t.IsFloat() {
		return &ir.Expr{Op: ir.Const, Type: t, Bits: math.Float64bits(float64(value))}
	}
	return &ir.Expr{Op: ir.Const, Type: t, Bits: uint64(value)}
}

func length(v *ir.Var) *ir.Expr {
	if v.Form == ir.Array {
		return integer(ir.Int, v.Len)
	}
	return &ir.Expr{Op: ir.Len, Type: ir.Int, Var: v}
}
