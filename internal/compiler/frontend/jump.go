package frontend

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
)

// The IR's break and continue reach only the innermost statement. One that goes further sets a flag, and breaks out of
// each statement on its way.

// breakable is a loop, a phase or a switch that is being lowered.
type breakable struct {
	label           string
	isLoop, isPhase bool

	flags   []ir.Stmt // the declarations of those of the jumps to it, which must start each round
	passing []jump    // those that break out of it on their way
}

type jump struct {
	token  token.Token
	target *breakable
	flag   *ir.Var
}

func (f *funcLowerer) enter(label string, isLoop bool) *breakable {
	b := &breakable{label: label, isLoop: isLoop}
	f.breakables = append(f.breakables, b)
	return b
}

// leave emits the innermost breakable statement, and then takes further the jumps that have left it.
func (f *funcLowerer) leave(s ir.Stmt) {
	b := f.breakables[len(f.breakables)-1]
	f.breakables = f.breakables[:len(f.breakables)-1]
	f.finish(s)
	for _, j := range b.passing {
		f.finish(&ir.If{Cond: ir.ValueOf(j.flag), Then: []ir.Stmt{f.nextStep(j)}})
	}
}

func (f *funcLowerer) branch(s *ast.BranchStmt) {
	if s.Tok != token.BREAK && s.Tok != token.CONTINUE {
		f.refuse(s, "a kernel has no %s; use a labelled break or continue, or a helper function", s.Tok)
	}
	j := jump{token: s.Tok}
	for _, b := range slices.Backward(f.breakables) {
		isTarget := s.Label == nil && (b.isLoop || s.Tok == token.BREAK) || s.Label != nil && b.label == s.Label.Name
		if b.isPhase && (!isTarget || s.Tok == token.BREAK) {
			f.refuse(s, "one item cannot end a phase for the others; use continue")
		}
		if isTarget {
			j.target = b
			break
		}
	}
	if !f.reaches(j) {
		j.flag = f.newVar("leaving", ir.Bool, ir.Value)
		j.target.flags = append(j.target.flags, &ir.Declare{Var: j.flag})
		f.finish(assignOne(ir.ValueOf(j.flag), ir.Constant(ir.Bool, 1)))
	}
	f.finish(f.nextStep(j))
}

// reaches reports whether a plain break or continue would get to a jump's target.
func (f *funcLowerer) reaches(j jump) bool {
	between := f.breakables[slices.Index(f.breakables, j.target)+1:]
	return !slices.ContainsFunc(between, func(b *breakable) bool { return b.isLoop || j.token == token.BREAK })
}

func (f *funcLowerer) nextStep(j jump) ir.Stmt {
	switch {
	case !f.reaches(j):
		innermost := f.breakables[len(f.breakables)-1]
		innermost.passing = append(innermost.passing, j)
	case j.token == token.CONTINUE:
		return &ir.Continue{}
	}
	return &ir.Break{}
}
