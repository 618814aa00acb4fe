package frontend

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

func (f *funcLowerer) call(x *ast.CallExpr) []value {
	if f.info.Types[x.Fun].IsType() {
		return []value{f.conversion(x)}
	}
	name := calleeName(x.Fun)
	switch callee := f.info.Uses[name].(type) {
	case *types.Builtin:
		return f.builtin(x, callee.Name())
	case *types.Func:
		if selector, ok := ast.Unparen(x.Fun).(*ast.SelectorExpr); ok && f.info.Selections[selector] != nil {
			return f.methodCall(x, selector)
		}
		f.checkCallable(x, callee)
		var typeArgs []*goType
		for t := range f.info.Instances[name].TypeArgs.Types() {
			typeArgs = append(typeArgs, f.resolve(x, t))
		}
		return f.callFunc(x, callee, typeArgs, f.values(x.Args))
	}
	f.refuseCall(x)
	return nil
}

func (f *funcLowerer) refuseCall(x *ast.CallExpr) {
	f.refuse(x, "a kernel cannot call %s; it has package kernel, most of math and math/bits, and functions and methods that are written in its subset", types.ExprString(x.Fun))
}

// calleeName strips the package and the type arguments, or returns nil.
func calleeName(fun ast.Expr) *ast.Ident {
	switch fun := ast.Unparen(fun).(type) {
	case *ast.Ident:
		return fun
	case *ast.SelectorExpr:
		return fun.Sel
	case *ast.IndexExpr:
		return calleeName(fun.X)
	case *ast.IndexListExpr:
		return calleeName(fun.X)
	}
	return nil
}

// standardPackages are those of Go's own whose functions a kernel may call.
var standardPackages = []string{"math", "math/bits", "encoding/binary", "cmp"}

// checkCallable refuses the rest of the standard library, before anything is said of its arguments.
func (f *funcLowerer) checkCallable(x *ast.CallExpr, callee *types.Func) {
	pkg := callee.Pkg()
	if pkg == nil {
		f.refuseCall(x)
	}
	if path := pkg.Path(); path != kernelPath && path != dtypePath && pkg != f.in.pkg && !slices.Contains(standardPackages, path) && f.sourceOf(x, pkg).isBuiltIn {
		f.refuseStandard(x, path)
	}
}

func (f *funcLowerer) refuseStandard(x *ast.CallExpr, path string) {
	advice := "of the standard library it has only " + strings.Join(standardPackages, ", ")
	if strings.HasPrefix(path, "math/rand") {
		advice = "for random numbers, give it a parameter of type kernel.Random"
	}
	f.refuse(x, "a kernel cannot call %s; %s", types.ExprString(x.Fun), advice)
}

// methodCall finds the method from the receiver's own type, which may be a type argument.
func (f *funcLowerer) methodCall(x *ast.CallExpr, selector *ast.SelectorExpr) []value {
	selection, t := f.info.Selections[selector], f.typeOf(selector.X)
	named := t
	if t.kind == pointerKind {
		named = t.elem
	}
	if selection.Kind() != types.MethodVal || named.source == nil {
		f.refuseCall(x)
	}
	found, path, _ := types.LookupFieldOrMethod(named.source, true, selection.Obj().Pkg(), selector.Sel.Name)
	method, fields := found.(*types.Func), path[:len(path)-1]
	f.checkCallable(x, method)
	for _, i := range fields {
		named = named.fields[i].t
		if named.kind == pointerKind {
			named = named.elem
		}
	}

	var receiver value
	switch _, takesPointer := types.Unalias(method.Signature().Recv().Type()).(*types.Pointer); {
	case takesPointer:
		receiver = f.addressOf(indirect(fieldOf(f.place(selector.X), fields)))
	case named == t:
		receiver = f.value(selector.X)
	default:
		receiver = load(indirect(fieldOf(f.place(selector.X), fields)))
	}
	return f.callFunc(x, method, named.args, append([]value{receiver}, f.values(x.Args)...))
}

// callFunc takes a method's receiver as its first argument.
func (f *funcLowerer) callFunc(x *ast.CallExpr, callee *types.Func, typeArgs []*goType, args []value) []value {
	if e := f.knownCall(x, callee, args); e != nil {
		return []value{scalarValue(e)}
	}
	in := f.sourceOf(x, callee.Pkg())
	decl := in.funcs[funcKey(callee)]
	if decl == nil {
		f.refuseCall(x)
	}
	results, _ := f.invoke(x, in, decl, typeArgs, args)
	return results
}

func (f *funcLowerer) builtin(x *ast.CallExpr, name string) []value {
	if name == "panic" {
		f.refuse(x, "a kernel cannot panic; to fault on a bad index use kernel.Bound, and otherwise write a flag for the host to read")
	}
	if !slices.Contains([]string{"len", "cap", "min", "max", "copy", "clear"}, name) {
		f.refuse(x, "a kernel cannot use %s; the built-in functions it has are len, cap, min, max, copy and clear", types.ExprString(x))
	}
	if text := f.info.Types[x.Args[len(x.Args)-1]].Value; name == "copy" && text != nil {
		to := f.pinReference(f.value(x.Args[0]).ref)
		return []value{scalarValue(f.copySlice(x, to, f.stringTable(x, constant.StringVal(text))))}
	}
	args := f.values(x.Args)
	var result *ir.Expr
	switch name {
	case "len":
		result = f.elementsOf(x.Args[0], args[0]).len
	case "cap":
		result = f.elementsOf(x.Args[0], args[0]).cap
	case "copy":
		result = f.copySlice(x, f.pinReference(args[0].ref), f.pinReference(args[1].ref))
	case "clear":
		f.clearSlice(x, f.pinReference(args[0].ref))
		return nil
	default:
		f.refuseHalf(x, args[0].scalar)
		result = f.noteCall(intrinsic(args[0].scalar, name, exprsOf(args)...))
	}
	return []value{scalarValue(result)}
}

func exprsOf(values []value) (exprs []*ir.Expr) {
	for _, v := range values {
		exprs = append(exprs, v.expr)
	}
	return exprs
}

// copySlice goes backwards where going forwards would overwrite what it has yet to read.
func (f *funcLowerer) copySlice(x *ast.CallExpr, to, from reference) *ir.Expr {
	f.checkBound(x.Args[0], to)
	f.checkBound(x.Args[len(x.Args)-1], from)
	f.noteWrites(x, to.target)
	count := f.pin("count", intrinsic(ir.Int, "min", to.len, from.len))
	f.repeat(count, func(i *ir.Expr) {
		if to.target == from.target {
			backwards := subtract(subtract(count, integer(1)), i)
			i = f.pin("index", intrinsic(ir.Int, "Select", binary(ir.Bool, to.offset, ">", from.offset), backwards, i))
		}
		f.copy(x, to.at(i), from.at(i))
	})
	return count
}

func (f *funcLowerer) clearSlice(x *ast.CallExpr, slice reference) {
	f.checkBound(x.Args[0], slice)
	f.noteWrites(x, slice.target)
	zero := f.declareZero(x, "zero", slice.target.goType)
	f.repeat(slice.len, func(i *ir.Expr) { f.copy(x, slice.at(i), zero) })
}
