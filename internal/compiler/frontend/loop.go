package frontend

import (
	"go/ast"
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
)

func (f *funcLowerer) forStmt(s *ast.ForStmt, label string) {
	f.stmt(s.Init)
	loop := &ir.For{}
	var head []ir.Stmt
	if s.Cond != nil {
		head, loop.Cond = f.condition(func() *ir.Expr { return f.expr(s.Cond) })
	}
	b := f.enter(label, true)
	body := f.block(func() { f.stmts(s.Body.List) })
	post := f.block(func() { f.stmt(s.Post) })

	var isSimple bool
	if len(post) == 1 {
		loop.Post, isSimple = post[0].(*ir.Assign)
	}
	if post != nil && !isSimple { // it then starts each round but the first
		started := ir.ValueOf(f.declareLeaf("started", ir.Bool, 0))
		loop.Post = assignOne(started, ir.Constant(ir.Bool, 1))
		head = slices.Insert(head, 0, ir.Stmt(&ir.If{Cond: started, Then: post}))
	}
	if head != nil && loop.Cond != nil {
		head = append(head, &ir.If{Cond: not(loop.Cond), Then: []ir.Stmt{&ir.Break{}}})
		loop.Cond = nil
	}
	loop.Body = slices.Concat(b.flags, head, body)
	f.leave(loop)
}

func (f *funcLowerer) rangeStmt(s *ast.RangeStmt, label string) {
	if f.isGroupSize(s.X) {
		f.phase(s, label)
		return
	}
	if f.typeOf(s.X).kind == scalarKind {
		f.rangeLoop(s, label, f.pin("rounds", f.expr(s.X)), reference{})
		return
	}
	over := f.value(s.X)
	elements := f.pinReference(f.elementsOf(s.X, over))
	loop := f.block(func() { f.rangeLoop(s, label, elements.len, elements) })
	if over.kind == arrayKind && s.Value != nil && writesTo(loop, over.place.object) { // Go ranges over a copy
		elements = sliceOf(f.snapshot(s, over).place)
		loop = f.block(func() { f.rangeLoop(s, label, elements.len, elements) })
	}
	f.finish(&ir.Block{Body: loop})
}

func writesTo(body []ir.Stmt, o *object) (found bool) {
	leaves := o.leaves()
	ir.Writes(body, func(v *ir.Var) {
		found = found || slices.ContainsFunc(leaves, func(l leaf) bool { return l.Var == v })
	})
	return found
}

// rangeLoop takes a count and elements that are pinned. The body may assign to the key without changing the rounds.
func (f *funcLowerer) rangeLoop(s *ast.RangeStmt, label string, count *ir.Expr, elements reference) {
	loop, counter := f.countedLoop(count)
	b := f.enter(label, true)
	body := f.block(func() {
		switch {
		case s.Value != nil:
			f.checkBound(s.X, elements)
			f.assign(f.destinations([]ast.Expr{s.Key, s.Value}), []value{scalarValue(counter), load(elements.at(counter))})
		case s.Key != nil:
			f.assign(f.destinations([]ast.Expr{s.Key}), []value{scalarValue(counter)})
		}
		f.stmts(s.Body.List)
	})
	loop.Body = slices.Concat(b.flags, body)
	f.leave(loop)
}

func (f *funcLowerer) isGroupSize(x ast.Expr) bool {
	selector, ok := ast.Unparen(x).(*ast.SelectorExpr)
	return ok && isGroupSize(f.info.Uses[selector.Sel])
}

// notePhase is called for a phase, a collective, or a call of a function that holds either.
func (f *funcLowerer) notePhase(at positioned) {
	if f.inPhase {
		f.refuse(at, "phases cannot nest, and a collective goes between them; for an ordinary loop, range over a constant")
	}
	f.holdsPhases = true
}

func (f *funcLowerer) phase(s *ast.RangeStmt, label string) {
	f.notePhase(s)
	f.inPhase = true
	phase := &ir.Phase{Size: f.groupSize}
	b := f.enter(label, true)
	b.isPhase = true
	body := f.block(func() {
		if s.Key != nil {
			switch key := f.destinations([]ast.Expr{s.Key})[0]; {
			case key.defined != nil:
				phase.Item = f.newVar(key.defined.Name, ir.Int, ir.Value)
				f.vars[f.info.Defs[key.defined]] = place{object: &object{goType: intType, v: phase.Item, depth: f.depth}}
			case key.place.object != nil:
				f.refuse(s, "each item needs its own number; write this phase with :=")
			}
		}
		f.stmts(s.Body.List)
	})
	phase.Body = slices.Concat(b.flags, body)
	f.inPhase = false
	if f.groupSize > 1 {
		f.checkSharedWrites(s)
	}
	f.leave(phase)
}
