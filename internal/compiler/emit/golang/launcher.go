package golang

import (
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
		if param.Selects || slices.ContainsFunc(family.Args, func(a ir.LaunchArg) bool { return namesType(a.Type, param.Name) }) {
			typeParams = append(typeParams, param.Name+" "+strings.Join(allowed, " | "))
			taken = append(taken, param.Name)
		}
	}
	instance, generics := family.Name+"Kernel", ""
	if family.Generic {
		instance += ".For(" + strings.Join(selectors, ", ") + ")"
		generics = "[" + strings.Join(typeParams, ", ") + "]"
	}

	fresh := func(name string) string {
		for name == "_" || slices.Contains(taken, name) {
			name += "_"
		}
		taken = append(taken, name)
		return name
	}
	// The kernel's own names come first, and the others make way.
	names := make([]string, len(family.Args))
	for i, arg := range slices.Backward(family.Args) {
		names[i] = fresh(harmless(arg.Name))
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
	for i, arg := range family.Args {
		goType, values := launchArg(names[i], arg)
		params, args = append(params, names[i]+" "+goType), append(args, values...)
	}

	p.line("// %s queues [%s] for %s, on a stream or in a scope.", launcherName(family.Name), family.Name, over)
	p.line("func %s%s(%s) error {", launcherName(family.Name), generics, strings.Join(params, ", "))
	p.line("return accel.LaunchV1(%s)\n}\n", strings.Join(args, ", "))
}

// launchArg returns the type of a launcher's parameter, and the arguments that it gives the launch.
func launchArg(name string, arg ir.LaunchArg) (goType string, values []string) {
	switch arg.Kind {
	case ir.ArrayArg:
		return "accel.Typed[" + arg.Type + "]", []string{name + ".Arg"}
	case ir.RandomArg:
		return "*accel.Generator", []string{"accel.Random(" + name + ")"}
	}
	for _, part := range arg.Parts {
		if part.Path == "" {
			return arg.Type, []string{"accel.Value(" + name + ")"}
		}
		values = append(values, fmt.Sprintf("accel.Value(%s(%s%s))", part.Type, name, part.Path))
	}
	return arg.Type, values
}

// namesType reports whether the source of a type has a name in it.
func namesType(source, name string) bool {
	return slices.Contains(strings.FieldsFunc(source, func(r rune) bool { return strings.ContainsRune("[]{},; ", r) }), name)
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
