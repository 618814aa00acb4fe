package frontend

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/kernel"
)

// lowerer turns the kernels of one package into IR.
type lowerer struct {
	pkg     *packages.Package
	output  Output
	info    *types.Info
	decls   map[types.Object]*ast.FuncDecl
	helpers map[string]*ir.Func // by instance; nil while one is being lowered
	out     *ir.Package
}

// refusal carries the first error out of the lowering as a panic.
type refusal struct{ error }

func (l *lowerer) refuse(at ast.Node, format string, args ...any) {
	panic(refusal{fmt.Errorf("%s: %s", l.pkg.Fset.Position(at.Pos()), fmt.Sprintf(format, args...))})
}

func lowerPackage(pkg *packages.Package, output Output) (out *ir.Package, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			out, err = nil, r.error
		default:
			panic(r)
		}
	}()
	l := &lowerer{
		pkg: pkg, output: output, info: pkg.TypesInfo, out: &ir.Package{Name: pkg.Name},
		decls: map[types.Object]*ast.FuncDecl{}, helpers: map[string]*ir.Func{},
	}
	var inOrder []*ast.FuncDecl
	for _, file := range pkg.Syntax {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				l.decls[l.info.Defs[fn.Name]] = fn
				inOrder = append(inOrder, fn)
			}
		}
	}
	for _, decl := range inOrder {
		if d := l.directiveOf(decl); d != nil {
			l.out.Families = append(l.out.Families, l.family(decl, d))
		}
	}
	return l.out, nil
}

// signature also refuses a function that does not compile.
func (l *lowerer) signature(decl *ast.FuncDecl) *types.Signature {
	for _, err := range l.pkg.TypeErrors {
		if decl.Pos() <= err.Pos && err.Pos < decl.End() {
			panic(refusal{err})
		}
	}
	if decl.Recv != nil || decl.Body == nil {
		l.refuse(decl, "%s must be a plain function with a body", decl.Name)
	}
	return l.info.Defs[decl.Name].Type().(*types.Signature)
}

func (l *lowerer) family(decl *ast.FuncDecl, d *directive) *ir.Family {
	typeParams := slices.Collect(l.signature(decl).TypeParams().TypeParams())
	family := &ir.Family{Name: decl.Name.Name, Generic: len(typeParams) > 0}
	for _, name := range l.output.Names(family.Name) {
		if l.pkg.Types.Scope().Lookup(name) != nil {
			l.refuse(decl, "the name %s is needed for this kernel; rename the other one", name)
		}
	}
	for _, param := range typeParams {
		name := param.Obj().Name()
		family.TypeParams = append(family.TypeParams, ir.TypeParam{Name: name, Allowed: l.allowedTypes(decl, param), Selects: !slices.Contains(d.wide, name)})
	}
	sig := l.signature(decl)
	for _, v := range slices.Concat(slices.Collect(sig.Results().Variables()), slices.Collect(sig.Params().Variables())) {
		family.ArgTypes = append(family.ArgTypes, typeParamOf(v.Type()))
	}
	for _, name := range d.wide {
		if slices.IndexFunc(typeParams, func(p *types.TypeParam) bool { return p.Obj().Name() == name }) < 1 {
			l.refuse(decl, "wide=%s must name a type parameter other than the first", name)
		}
	}

	var instantiate func(args []ir.Scalar, key []dtype.DType)
	instantiate = func(args []ir.Scalar, key []dtype.DType) {
		if len(args) == len(typeParams) {
			family.Instances = append(family.Instances, l.kernel(decl, d, args, key))
			return
		}
		param := family.TypeParams[len(args)]
		allowed := param.Allowed
		if !param.Selects {
			wide := key[0].Wide()
			if !slices.Contains(allowed, wide) {
				l.refuse(decl, "%s is computed in %s, which the constraint of %s does not allow", key[0], wide, param.Name)
			}
			instantiate(append(slices.Clip(args), ir.ScalarOf(wide)), key)
			return
		}
		for _, t := range allowed {
			instantiate(append(slices.Clip(args), ir.ScalarOf(t)), append(slices.Clip(key), t))
		}
	}
	instantiate(nil, nil)
	return family
}

// allowedTypes returns the element types that satisfy a type parameter.
func (l *lowerer) allowedTypes(at ast.Node, param *types.TypeParam) []dtype.DType {
	var allowed []dtype.DType
	var visit func(t types.Type)
	visit = func(t types.Type) {
		if s, ok := concreteScalar(t); ok {
			if s.IsElement() && types.Satisfies(t, param.Constraint().Underlying().(*types.Interface)) {
				allowed = append(allowed, s.DType())
			}
			return
		}
		switch t := t.Underlying().(type) {
		case *types.Interface:
			for embedded := range t.EmbeddedTypes() {
				visit(embedded)
			}
		case *types.Union:
			for term := range t.Terms() {
				visit(term.Type())
			}
		}
	}
	visit(param.Constraint())
	if len(allowed) == 0 {
		l.refuse(at, "the constraint of %s lists no element type; use kernel.Float, kernel.Number or dtype.Element", param)
	}
	slices.Sort(allowed)
	return slices.Compact(allowed)
}

func (l *lowerer) kernel(decl *ast.FuncDecl, d *directive, typeArgs []ir.Scalar, key []dtype.DType) *ir.Kernel {
	sig := l.signature(decl)
	k := &ir.Kernel{Types: key, GroupSize: d.groupSize, Uniform: map[*ir.Var]bool{}}
	first := func(name string) bool {
		return sig.Params().Len() > 0 && isNamed(sig.Params().At(0).Type(), kernelPath, name)
	}
	switch {
	case d.groupSize > 0 && (!first("Group") || sig.Results().Len() > 0):
		l.refuse(decl, "a group kernel takes a kernel.Group first and has no results")
	case d.groupSize > 0:
		k.Builtins = 2
	case first("Index"):
		k.Builtins = 1
	}
	k.Func = l.function(decl, typeArgs, d.groupSize)

	for _, result := range k.Func.Results {
		if !result.IsElement() {
			l.refuse(decl, "a kernel's results must be element types; use int64 or int32")
		}
	}
	unmatched := slices.Clone(d.uniform)
	for i, v := range k.Func.Params[k.Builtins:] {
		name := sig.Params().At(i + min(k.Builtins, 1)).Name()
		if v.Form == ir.Value && (d.groupSize > 0 || slices.Contains(d.uniform, name)) {
			k.Uniform[v] = true
			unmatched = slices.DeleteFunc(unmatched, func(s string) bool { return s == name })
		}
		switch {
		case v.Form == ir.Pointer && d.groupSize > 0:
			l.refuse(decl, "a group kernel has no current element for %s to point to; use a slice", name)
		case !v.Type.IsElement() && (v.Type != ir.Int || !k.Uniform[v]):
			l.refuse(decl, "%s must be of an element type, such as int64 or int32; only a uniform may be an int", name)
		}
	}
	if count := len(k.Func.Results) + len(k.Func.Params) - k.Builtins; count < 1 || count > kernel.MaxArgs {
		l.refuse(decl, "%s has %d results and parameters, and must have from 1 to %d; pack numbers into a slice", decl.Name, count, kernel.MaxArgs)
	}
	if len(unmatched) > 0 {
		l.refuse(decl, "uniform=%s names no value parameter of %s", unmatched[0], decl.Name)
	}
	return k
}

// function lowers one instance of a kernel or helper, once.
func (l *lowerer) function(decl *ast.FuncDecl, typeArgs []ir.Scalar, groupSize int) *ir.Func {
	name := "accel_" + decl.Name.Name
	for _, t := range typeArgs {
		name += "_" + scalarSuffix(t)
	}
	if fn, seen := l.helpers[name]; seen {
		if fn == nil {
			l.refuse(decl, "%s is recursive; write it as a loop", decl.Name)
		}
		return fn
	}
	l.helpers[name] = nil
	f := &funcLowerer{
		lowerer: l, fn: &ir.Func{Name: name}, typeArgs: typeArgs, groupSize: groupSize,
		vars: map[types.Object]*ir.Var{}, taken: map[string]bool{}, outsidePhase: map[*ir.Var]bool{},
	}
	f.lower(decl)
	l.helpers[name] = f.fn
	l.out.Funcs = append(l.out.Funcs, f.fn)
	return f.fn
}
