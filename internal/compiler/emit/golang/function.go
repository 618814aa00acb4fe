package golang

import (
	"fmt"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

func (p *goPrinter) function(fn *ir.Func) {
	var params, results []string
	for _, v := range fn.Params {
		params = append(params, goName(v)+" "+goVarType(v))
	}
	for _, t := range fn.Results {
		results = append(results, t.GoName())
	}
	p.line("func %s(%s) (%s) {", fn.Name, strings.Join(params, ", "), strings.Join(results, ", "))
	p.stmts(fn.Body)
	p.line("}\n")
}

func (p *goPrinter) stmts(list []ir.Stmt) {
	for _, s := range list {
		p.stmt(s)
	}
}

// block prints heading { body }.
func (p *goPrinter) block(heading string, body []ir.Stmt) {
	p.line("%s {", heading)
	p.stmts(body)
	p.line("}")
}

func (p *goPrinter) stmt(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Declare:
		if s.Var.Table != nil {
			return // the file declares it
		}
		p.line("var %s %s", goName(s.Var), goVarType(s.Var))
		if !s.Var.Read { // only its length may be used, which is folded
			p.line("_ = %s", goName(s.Var))
		}
	case *ir.Assign:
		p.line("%s", goAssign(s))
	case *ir.Block:
		p.block("", s.Body)
	case *ir.If:
		p.line("if %s {", goExpr(s.Cond))
		p.stmts(s.Then)
		if len(s.Else) > 0 {
			p.line("} else {")
			p.stmts(s.Else)
		}
		p.line("}")
	case *ir.For:
		var cond, post string
		if s.Cond != nil {
			cond = goExpr(s.Cond)
		}
		if s.Post != nil {
			post = goAssign(s.Post)
		}
		p.block(fmt.Sprintf("for ; %s; %s", cond, post), s.Body)
	case *ir.Phase:
		heading := "for"
		if s.Item != nil {
			heading += " " + goName(s.Item) + " :="
		}
		p.line("%s range %d {", heading, s.Size)
		if s.Item != nil && !s.Item.Read {
			p.line("_ = %s", goName(s.Item))
		}
		p.stmts(s.Body)
		p.line("}")
	case *ir.Switch:
		p.line("switch {")
		for _, c := range s.Cases {
			p.line("case %s:", goExpr(c.Cond))
			p.stmts(c.Body)
		}
		p.line("default:")
		p.stmts(s.Default)
		p.line("}")
	case *ir.Break:
		p.line("break")
	case *ir.Continue:
		p.line("continue")
	case *ir.Return:
		p.line("return %s", goExprs(s.Values))
	}
}

func goAssign(s *ir.Assign) string {
	if len(s.Targets) == 0 {
		return goExprs(s.Values)
	}
	return goExprs(s.Targets) + " = " + goExprs(s.Values)
}
