package golang

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/accel/accel/internal/compiler/ir"
)

// launcherName is exported if the kernel is.
func launcherName(kernel string) string {
	if token.IsExported(kernel) {
		return "Launch" + kernel
	}
	first, size := utf8.DecodeRuneInString(kernel)
	return "launch" + string(unicode.ToUpper(first)) + kernel[size:]
}

// launcher prints the typed function that launches a family's kernels.
func (p *goPrinter) launcher(family *ir.Family) {
	k := family.Instances[0]
	var typeParams, selectors, taken []string
	for _, param := range family.TypeParams {
		allowed := make([]string, len(param.Allowed))
		for i, t := range param.Allowed {
			allowed[i] = ir.ScalarOf(t).GoName()
		}
		if param.Selects {
			selectors = append(selectors, "dtype.Of["+param.Name+"]()")
		}
		if param.Selects || slices.Contains(family.ArgTypes, param.Name) {
			typeParams = append(typeParams, param.Name+" "+strings.Join(allowed, " | "))
			taken = append(taken, param.Name)
		}
	}
	instance, generics := family.Name+"Kernel", ""
	if family.Generic {
		instance += ".For(" + strings.Join(selectors, ", ") + ")"
		generics = "[" + strings.Join(typeParams, ", ") + "]"
	}

	// The kernel's own names come first, and the others make way.
	for _, v := range k.Func.Params[k.Builtins:] {
		taken = append(taken, goName(v))
	}
	fresh := func(name string) string {
		for slices.Contains(taken, name) {
			name += "_"
		}
		taken = append(taken, name)
		return name
	}
	on := fresh("on")
	extent := fresh("shape")
	params := []string{on + " accel.Launcher", extent + " []int"}
	args := []string{on, instance, extent}
	over := "each element of a shape"
	if k.GroupSize > 0 {
		extent = fresh("groups")
		params[1], args[2], over = extent+" int", "[]int{"+extent+"}", "a number of groups"
	}
	add := func(name, typeParam string, t ir.Scalar, uniform bool) {
		goType := cmp.Or(typeParam, t.GoName())
		if uniform {
			params = append(params, name+" "+goType)
			args = append(args, "accel.Value("+name+")")
		} else {
			params = append(params, fmt.Sprintf("%s accel.Typed[%s]", name, goType))
			args = append(args, name+".Arg")
		}
	}
	for i, t := range k.Func.Results {
		add(fresh(resultName(k, i)), family.ArgTypes[i], t, false)
	}
	own := k.Func.Params[k.Builtins:]
	for i, v := range own {
		add(goName(v), family.ArgTypes[len(family.ArgTypes)-len(own)+i], v.Type, k.Uniform[v])
	}

	p.line("// %s queues [%s] for %s, on a stream or in a scope.", launcherName(family.Name), family.Name, over)
	p.line("func %s%s(%s) error {", launcherName(family.Name), generics, strings.Join(params, ", "))
	p.line("return accel.LaunchV1(%s)\n}\n", strings.Join(args, ", "))
}

// markUsed keeps linters from calling an unexported kernel unused, since only its lowered form is called.
func (p *goPrinter) markUsed(family *ir.Family) {
	if token.IsExported(family.Name) {
		return
	}
	var types []string
	for _, param := range family.TypeParams {
		types = append(types, ir.ScalarOf(param.Allowed[0]).GoName())
	}
	if len(types) == 0 {
		p.line("var _ = %s\n", family.Name)
	} else {
		p.line("var _ = %s[%s]\n", family.Name, strings.Join(types, ", "))
	}
}

func resultName(k *ir.Kernel, i int) string {
	if len(k.Func.Results) == 1 {
		return "result"
	}
	return "result" + strconv.Itoa(i)
}
