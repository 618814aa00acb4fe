package c

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

// funcPrinter writes one function. Each takes f, where its checks record the first fault. A slice
// is a pointer and a length.
type funcPrinter struct {
	*printer
	strings.Builder
	fn      *ir.Func
	spaceOf map[*ir.Var]space
	below   map[*ir.Var]int // variables that are known to lie from 0 up to a number
	names   int

	items       int // in the group, if this is a group kernel on a device
	loops       int
	continueVia string // a label, or "" for the statement
}

func (p *printer) newFunc() *funcPrinter {
	return &funcPrinter{printer: p, spaceOf: map[*ir.Var]space{}, below: map[*ir.Var]int{}}
}

func (f *funcPrinter) line(format string, args ...any) { fmt.Fprintf(f, format+"\n", args...) }

func (f *funcPrinter) fresh(prefix string) string {
	f.names++
	return fmt.Sprint(prefix, f.names)
}

func name(v *ir.Var) string { return identifier("v_", v.Name) }

func length(v *ir.Var) string {
	if v.Form == ir.Array {
		return fmt.Sprint(v.Len)
	}
	return identifier("n_", v.Name)
}

// function defines fn for parameters in those spaces, and returns its name.
func (p *printer) function(fn *ir.Func, spaces []space, groupSize int) string {
	cName := identifier("", fn.Name) + "_in"
	for i, v := range fn.Params {
		if v.Form == ir.Slice {
			cName += fmt.Sprint(spaces[i])
		}
	}
	return p.define(cName, func() string {
		f, params := p.newFunc(), []string{"accel_fault *f"}
		f.fn = fn
		for i, v := range fn.Params {
			f.spaceOf[v] = spaces[i]
			params = append(params, f.parameter(v))
		}
		if groupSize > 0 && !p.serial {
			f.items = groupSize
			for _, v := range fn.SharedArrays() {
				f.spaceOf[v] = shared
				params = append(params, f.parameter(v))
			}
		}
		f.line("%s %s %s(%s) {", p.inline, p.resultType(fn.Results), cName, strings.Join(params, ", "))
		f.stmts(fn.Body)
		return f.String() + "}"
	})
}

func (f *funcPrinter) parameter(v *ir.Var) string {
	t := f.spaces[f.spaceOf[v]] + f.typeName(v.Type)
	switch v.Form {
	case ir.Value:
		return t + " " + name(v)
	case ir.Slice:
		return fmt.Sprintf("%s *%s, i64 %s", t, name(v), length(v))
	}
	return t + " *" + name(v)
}

func (p *printer) resultType(results []ir.Scalar) string {
	switch len(results) {
	case 0:
		return "void"
	case 1:
		return p.typeName(results[0])
	}
	cName, fields := "accel_tuple", ""
	for i, t := range results {
		cName += "_" + p.typeName(t)
		fields = fmt.Sprintf("%s %s r%d;", fields, p.typeName(t), i)
	}
	return p.define(cName, func() string { return fmt.Sprintf("typedef struct {%s } %s;", fields, cName) })
}

func (f *funcPrinter) stmts(list []ir.Stmt) {
	for _, s := range list {
		f.stmt(s)
	}
}

func (f *funcPrinter) block(heading string, body []ir.Stmt) {
	f.line("%s{", heading)
	f.stmts(body)
	f.line("}")
}

func (f *funcPrinter) stmt(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Declare:
		f.declare(s.Var)
	case *ir.Assign:
		f.assign(s)
	case *ir.Block:
		f.block("", s.Body)
	case *ir.If:
		f.block("if ("+f.expr(s.Cond)+") ", s.Then)
		if len(s.Else) > 0 {
			f.block("else ", s.Else)
		}
	case *ir.For:
		f.loop(s)
	case *ir.Phase:
		f.phase(s)
	case *ir.Switch:
		f.line("switch (0) { default:") // only for break to leave
		for _, c := range s.Cases {
			f.block("if ("+f.expr(c.Cond)+") ", c.Body)
			f.line("else")
		}
		f.block("", s.Default)
		f.line("}")
	case *ir.Break:
		f.line("break;")
	case *ir.Continue:
		if f.continueVia == "" {
			f.line("continue;")
		} else {
			f.line("goto %s;", f.continueVia)
		}
	case *ir.Return:
		if len(s.Values) > 1 {
			f.line("{ const %s results = {%s}; return results; }", f.resultType(f.fn.Results), f.exprs(s.Values))
		} else {
			f.line("return %s;", f.exprs(s.Values))
		}
	}
}

func (f *funcPrinter) declare(v *ir.Var) {
	switch {
	case v.Form == ir.Value:
		f.line("%s %s = 0;", f.typeName(v.Type), name(v))
	case f.spaceOf[v] != shared:
		f.line("%s %s[%d] = {0};", f.typeName(v.Type), name(v), v.Len)
	default:
		if f.loops > 0 { // some item may still be reading the last round's
			f.line("%s", f.barrier)
		}
		f.line("for (int z = %s; z < %d; z += %d) %s[z] = 0;\n%s", f.item, v.Len, f.items, name(v), f.barrier)
	}
}

// assign evaluates every index and value before it stores any, as Go does.
func (f *funcPrinter) assign(s *ir.Assign) {
	switch {
	case len(s.Targets) == 0:
		f.line("%s;", f.expr(s.Values[0]))
		return
	case len(s.Targets) == 1 && s.Targets[0] != nil && s.Targets[0].Op == ir.Load:
		f.line("%s = %s;", f.expr(s.Targets[0]), f.expr(s.Values[0]))
		return
	}
	f.line("{")
	hold := func(cType string, e *ir.Expr) string {
		temporary := f.fresh("t")
		f.line("const %s %s = %s;", cType, temporary, f.expr(e))
		return temporary
	}
	indices, values := make([]string, len(s.Targets)), make([]string, len(s.Targets))
	for i, target := range s.Targets {
		if target != nil && target.Op == ir.Index {
			indices[i] = hold("i64", target.Args[0])
		}
	}
	if len(s.Values) < len(s.Targets) {
		tuple := hold(f.resultType(s.Values[0].Func.Results), s.Values[0])
		for i := range values {
			values[i] = fmt.Sprint(tuple, ".r", i)
		}
	} else {
		for i, value := range s.Values {
			values[i] = hold(f.typeName(value.Type), value)
		}
	}
	for i, target := range s.Targets {
		switch {
		case target == nil:
		case target.Op == ir.Load:
			f.line("%s = %s;", f.expr(target), values[i])
		case f.isInRange(target):
			f.line("%s[%s] = %s;", name(target.Var), indices[i], values[i])
		default:
			f.line("if (%s(f, %s, %s)) %s[%[2]s] = %[5]s;", f.check(), indices[i], length(target.Var), name(target.Var), values[i])
		}
	}
	f.line("}")
}

func (f *funcPrinter) loop(s *ir.For) {
	outer := f.continueVia
	f.loops++
	defer func() { f.continueVia, f.loops = outer, f.loops-1 }()
	var conditions []string
	if s.Cond != nil {
		conditions = append(conditions, "("+f.expr(s.Cond)+")")
	}
	if !s.IsCounted() { // the zeros that faults give could keep it going for ever
		conditions = append(conditions, "!f->stop")
	}
	cond := strings.Join(conditions, " && ")
	f.continueVia = ""
	switch post := s.Post; {
	case post == nil:
		f.block("for (; "+cond+";) ", s.Body)
	case len(post.Targets) == 1 && post.Targets[0] != nil && post.Targets[0].Op == ir.Load:
		f.block(fmt.Sprintf("for (; %s; %s = %s) ", cond, f.expr(post.Targets[0]), f.expr(post.Values[0])), s.Body)
	default:
		f.continueVia = f.fresh("next")
		f.block("for (; "+cond+";) { ", s.Body)
		f.line("%s:;", f.continueVia)
		f.assign(post)
		f.line("}")
	}
}

func (f *funcPrinter) phase(s *ir.Phase) {
	outer := f.continueVia
	f.continueVia = ""
	defer func() { f.continueVia = outer }()

	var written []*ir.Var
	ir.Writes(s.Body, func(v *ir.Var) { written = append(written, v) })
	declareItem := func(from string) string {
		if s.Item == nil {
			return ""
		}
		if !slices.Contains(written, s.Item) {
			f.below[s.Item] = s.Size
		}
		return fmt.Sprintf("i64 %s = %s; ", name(s.Item), from)
	}
	if f.serial {
		f.block(fmt.Sprintf("for (i64 item = 0; item < %d; item++) { %s", s.Size, declareItem("item")), s.Body)
		f.line("}")
		return
	}

	touchesGlobal := false
	ir.Walk(s.Body, func(s ir.Stmt) bool {
		ir.Exprs(s, func(e *ir.Expr) {
			touchesGlobal = touchesGlobal || e.Var != nil && e.Var.Form == ir.Slice && e.Var.Written
		})
		return true
	})
	barrier := f.barrier
	if touchesGlobal {
		barrier = f.barrierAndFence
	}
	if s.Overtakes(f.fn) {
		f.line("%s", barrier)
	}
	// Outside the phases all items must go the same way, so there only a fault that all have had stops a loop.
	stopped := f.fresh("stopped")
	f.line("{ const i32 %s = f->stop;", stopped)
	f.block("do { "+declareItem(f.item), s.Body)
	f.line("} while (0);\nf->stop = %s; }\n%s", stopped, barrier)
}
