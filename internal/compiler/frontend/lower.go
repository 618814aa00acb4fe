package frontend

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/ir"
)

// lowerer turns the kernels of one package into IR.
type lowerer struct {
	dir     string
	output  Output
	fset    *token.FileSet
	own     *source
	sources map[string]*source // the others, by path

	instances map[string]*instance
	unchanged map[*types.Var]bool // the tables that have been found to be constant
	funcNames names
	callers   []caller // the calls that are being lowered, outermost first
	out       *ir.Package
}

func newLowerer(dir string, output Output) *lowerer {
	return &lowerer{
		dir: dir, output: output, fset: token.NewFileSet(), sources: map[string]*source{},
		instances: map[string]*instance{}, unchanged: map[*types.Var]bool{}, funcNames: names{},
	}
}

// names hands out identifiers that differ.
type names map[string]bool

func (taken names) unique(name string) string {
	unique := name
	for n := 2; taken[unique]; n++ {
		unique = name + strconv.Itoa(n)
	}
	taken[unique] = true
	return unique
}

type positioned interface{ Pos() token.Pos }

// refusal carries a kernel's first error out of the lowering as a panic.
type refusal struct{ error }

// refuse also says where the kernels' own package calls the code at fault, if that is in another.
func (l *lowerer) refuse(at positioned, format string, args ...any) {
	text := fmt.Sprintf("%s: %s", l.fset.Position(at.Pos()), fmt.Sprintf(format, args...))
	if i := slices.IndexFunc(l.callers, func(c caller) bool { return c.callee != l.own }); i >= 0 {
		text += fmt.Sprintf("\n\tit is reached from %s", l.fset.Position(l.callers[i].Pos()))
	}
	panic(refusal{errors.New(text)})
}

// maxRefusals is the most that are reported at once.
const maxRefusals = 10

// lowerPackage goes on to the next kernel after a refusal. One in a helper that kernels share is reported once.
func (l *lowerer) lowerPackage() (*ir.Package, error) {
	l.out = &ir.Package{Name: l.own.pkg.Name(), Imports: map[string]string{}}
	var refusals []error
	for _, decl := range l.own.funcDecls() {
		err := l.lowerKernel(decl)
		if err != nil && !slices.ContainsFunc(refusals, func(earlier error) bool { return earlier.Error() == err.Error() }) {
			refusals = append(refusals, err)
		}
		if len(refusals) == maxRefusals {
			break
		}
	}
	if refusals != nil {
		return nil, errors.Join(refusals...)
	}
	return l.out, nil
}

// lowerKernel adds a function to the package if it is marked as a kernel, or returns its first refusal.
func (l *lowerer) lowerKernel(decl *ast.FuncDecl) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			l.callers, err = nil, r.error
		default:
			panic(r)
		}
	}()
	if d := l.directiveOf(decl); d != nil {
		l.out.Families = append(l.out.Families, l.family(decl, d))
	}
	return nil
}

// signature also refuses a function that does not compile.
func (l *lowerer) signature(in *source, decl *ast.FuncDecl) *types.Signature {
	l.checkImports(in, decl)
	for _, err := range in.typeErrors {
		if decl.Pos() <= err.Pos && err.Pos < decl.End() {
			panic(refusal{err})
		}
	}
	if decl.Body == nil {
		l.refuse(decl, "%s has no body in Go", decl.Name)
	}
	sig := in.info.Defs[decl.Name].Type().(*types.Signature)
	if sig.Variadic() {
		l.refuse(decl, "%s is variadic; give it a fixed list of parameters", decl.Name)
	}
	return sig
}

func (l *lowerer) family(decl *ast.FuncDecl, d *directive) *ir.Family {
	if decl.Recv != nil {
		l.refuse(decl, "%s is a method; a kernel is a plain function, which may call methods", decl.Name)
	}
	typeParams := slices.Collect(l.signature(l.own, decl).TypeParams().TypeParams())
	family := &ir.Family{Name: decl.Name.Name, Generic: len(typeParams) > 0}
	for _, name := range l.output.Names(family.Name) {
		if l.own.pkg.Scope().Lookup(name) != nil {
			l.refuse(decl, "the name %s is needed for this kernel; rename the other one", name)
		}
	}
	for _, param := range typeParams {
		name := param.Obj().Name()
		family.TypeParams = append(family.TypeParams, ir.TypeParam{Name: name, Allowed: l.allowedTypes(decl, param), Selects: !slices.Contains(d.wide, name)})
	}
	for _, name := range d.wide {
		if slices.IndexFunc(typeParams, func(p *types.TypeParam) bool { return p.Obj().Name() == name }) < 1 {
			l.refuse(decl, "wide=%s must name a type parameter other than the first", name)
		}
	}

	var instantiate func(args []*goType, key []dtype.DType)
	instantiate = func(args []*goType, key []dtype.DType) {
		if len(args) == len(typeParams) {
			k, launchArgs := l.kernel(decl, d, args)
			k.Types = key
			family.Instances, family.Args = append(family.Instances, k), launchArgs
			return
		}
		param := family.TypeParams[len(args)]
		with := func(t dtype.DType) []*goType {
			return append(slices.Clip(args), &goType{scalar: ir.ScalarOf(t), param: param.Name})
		}
		if !param.Selects {
			wide := key[0].Wide()
			if !slices.Contains(param.Allowed, wide) {
				l.refuse(decl, "%s is computed in %s, which the constraint of %s does not allow", key[0], wide, param.Name)
			}
			instantiate(with(wide), key)
			return
		}
		for _, t := range param.Allowed {
			instantiate(with(t), append(slices.Clip(key), t))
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
		l.refuse(at, "the constraint of %s lists no element type; use kernel.Float, kernel.AnyNumber or dtype.AnyElement", param)
	}
	slices.Sort(allowed)
	return slices.Compact(allowed)
}
