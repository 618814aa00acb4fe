package gen

import (
	"bytes"
	"fmt"
	"go/format"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

// goPrinter writes the generated file: a definition and a CPU loop for each
// kernel instance, and a monomorphic copy of each function.
type goPrinter struct{ bytes.Buffer }

func (p *goPrinter) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func printGo(pkg *ir.Package, options Options) ([]byte, error) {
	var body goPrinter
	for _, family := range pkg.Families {
		if body.family(family); !options.NoLaunchers {
			body.launcher(family)
			body.mention(family)
		}
	}
	if options.NoLaunchers {
		body.catalogue(pkg.Families)
	}
	for _, fn := range pkg.Funcs {
		body.function(fn)
	}

	var file goPrinter
	file.line("%s\npackage %s\n\nimport (", header, pkg.Name)
	if !options.NoLaunchers {
		file.line("%q", accelPath)
	}
	if bytes.Contains(body.Bytes(), []byte("dtype.")) {
		file.line("%q", dtypePath)
	}
	file.line("%q\n)\n\n%s", kernelPath, body.Bytes())
	source, err := format.Source(file.Bytes())
	if err != nil {
		return nil, fmt.Errorf("accel gen printed invalid Go; please report it: %w", err)
	}
	return source, nil
}

func (p *goPrinter) catalogue(families []*ir.Family) {
	p.line("// AllKernels holds every kernel of this package.\nvar AllKernels = []kernel.Family{")
	for _, family := range families {
		if family.Generic {
			p.line("%sKernel,", family.Name)
		} else {
			p.line("{%sKernel},", family.Name)
		}
	}
	p.line("}\n")
}

func (p *goPrinter) family(family *ir.Family) {
	p.line("// %sKernel is [%[1]s], ready to launch.", family.Name)
	if !family.Generic {
		fmt.Fprintf(p, "var %sKernel = ", family.Name)
		p.definition(family.Name, family.Instances[0])
		p.line("\n")
		return
	}
	p.line("var %sKernel = kernel.Family{", family.Name)
	for _, k := range family.Instances {
		p.definition(family.Name, k)
		p.line(",")
	}
	p.line("}\n")
}

// definition prints the call that defines k. In its loop, argument n is a<n>.
func (p *goPrinter) definition(name string, k *ir.Kernel) {
	description := []string{fmt.Sprint(name, " ", k.GroupSize)}
	for _, t := range k.Types {
		description[0] += " " + t.String()
	}
	var setup, targets, args []string
	// bind unpacks the next argument and returns its name in the loop.
	bind := func(name string, t ir.Scalar, role, access string) string {
		n := len(setup)
		description = append(description, strings.Join([]string{name, t.DType().String(), role, access}, " "))
		getter := map[string]string{
			"uniform": "UniformAt[%s](f, %d)", "slice": "SliceAt[%s](f, %d)", "element": "SliceAt[%s](f, %d)[:n]",
		}[role]
		setup = append(setup, fmt.Sprintf("a%d := kernel."+getter, n, goTypes[t], n))
		return "a" + strconv.Itoa(n)
	}

	for i, t := range k.Func.Results {
		targets = append(targets, bind(resultName(k, i), t, "element", "w")+"[i]")
	}
	args = append(args, []string{"f.Begin+i", "f.Count"}[:k.Builtins]...)
	for _, v := range k.Func.Params[k.Builtins:] {
		switch {
		case k.Uniform[v]:
			args = append(args, bind(v.Name, v.Type, "uniform", "-"))
		case v.Form == ir.Value:
			args = append(args, bind(v.Name, v.Type, "element", "r")+"[i]")
		case v.Form == ir.Pointer:
			// Reading too keeps the element when the kernel skips its store.
			args = append(args, "&"+bind(v.Name, v.Type, "element", access(true, v.Written))+"[i]")
		default:
			args = append(args, bind(v.Name, v.Type, "slice", access(v.Read, v.Written)))
		}
	}

	statement := fmt.Sprintf("%s(%s)", k.Func.Name, strings.Join(args, ", "))
	if len(targets) > 0 {
		statement = strings.Join(targets, ", ") + " = " + statement
	}
	counter := "i := range n"
	if !strings.Contains(statement, "[i]") && k.Builtins == 0 {
		counter = "range n"
	}
	fmt.Fprintf(p, "kernel.DefineV1(%q, func(f *kernel.Frame) {\nn := f.End - f.Begin\n%s\nfor %s {\n%s\n}\n})",
		strings.Join(description, ";")+"\n"+ir.Encode(k), strings.Join(setup, "\n"), counter, statement)
}

func access(read, written bool) string {
	switch {
	case read && written:
		return "rw"
	case written:
		return "w"
	case read:
		return "r"
	}
	return "-"
}

func (p *goPrinter) function(fn *ir.Func) {
	var params, results []string
	for _, v := range fn.Params {
		params = append(params, goName(v)+" "+goVarType(v))
	}
	for _, t := range fn.Results {
		results = append(results, goTypes[t])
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
		p.block(fmt.Sprintf("%s range %d", heading, s.Size), s.Body)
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
