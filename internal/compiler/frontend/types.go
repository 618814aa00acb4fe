package frontend

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

type typeKind uint8

const (
	scalarKind typeKind = iota
	structKind
	arrayKind
	sliceKind
	pointerKind
)

// goType is a type that a kernel may use, with its type parameters applied.
type goType struct {
	kind   typeKind
	scalar ir.Scalar
	fields []field
	elem   *goType // of an array, a slice or a pointer
	len    int     // of an array

	source types.Type // for finding its methods, or nil
	args   []*goType  // of a generic named type
	param  string     // the kernel's type parameter that it stands for
}

type field struct {
	*types.Var
	t *goType
}

var intType = scalarType(ir.Int)

func scalarType(s ir.Scalar) *goType { return &goType{scalar: s} }

func (t *goType) isReference() bool { return t.kind == sliceKind || t.kind == pointerKind }
func (t *goType) isAggregate() bool { return t.kind == structKind || t.kind == arrayKind }

// is reports whether t is the type of package kernel with that name.
func (t *goType) is(name string) bool { return t.source != nil && isNamed(t.source, kernelPath, name) }

// has reports whether t, or a type that it holds or refers to, matches.
func (t *goType) has(matches func(*goType) bool) bool {
	return matches(t) || t.elem != nil && t.elem.has(matches) || slices.ContainsFunc(t.fields, func(f field) bool { return f.t.has(matches) })
}

// key is the same for two types only if they are the same.
func (t *goType) key() string {
	var key strings.Builder
	fmt.Fprint(&key, t.kind, t.scalar, t.len, "(")
	if named, ok := t.source.(*types.Named); ok {
		fmt.Fprint(&key, named.Obj().Pkg().Path(), ".", named.Obj().Name())
	}
	for _, f := range t.fields {
		fmt.Fprint(&key, f.Name(), f.t.key())
	}
	for _, inner := range append(slices.Clip(t.args), t.elem) {
		if inner != nil {
			key.WriteString(inner.key())
		}
	}
	return key.String() + ")"
}

// suffix names a type argument within an instance's name.
func (t *goType) suffix() string {
	switch named, isNamed := t.source.(*types.Named); {
	case t.kind == scalarKind && t.scalar.IsElement():
		return t.scalar.DType().String()
	case t.kind == scalarKind:
		return t.scalar.GoName()
	case isNamed:
		return named.Obj().Name()
	}
	return "of"
}

// concreteScalar maps a type that is not a type parameter.
func concreteScalar(t types.Type) (ir.Scalar, bool) {
	switch {
	case isNamed(t, dtypePath, "Float16"):
		return ir.F16, true
	case isNamed(t, dtypePath, "BFloat16"):
		return ir.BF16, true
	}
	basic, ok := t.Underlying().(*types.Basic)
	if !ok {
		return 0, false
	}
	kind := types.Default(basic).(*types.Basic).Kind()
	if kind == types.Uint {
		return ir.U64, true
	}
	return ir.ScalarNamed(types.Typ[kind].Name()) // not byte or rune
}

func isNamed(t types.Type, pkgPath, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == pkgPath
}

func (f *funcLowerer) typeOf(x ast.Expr) *goType { return f.resolve(x, f.info.TypeOf(x)) }

func (f *funcLowerer) resolve(at positioned, t types.Type) *goType {
	return f.resolveWithin(at, t, nil)
}

// maxNesting is how deep a type may go.
const maxNesting = 16

// resolveWithin resolves a type that is part of the enclosing ones, of which the outermost is first.
func (f *funcLowerer) resolveWithin(at positioned, t types.Type, enclosing []types.Type) *goType {
	t = types.Unalias(t)
	if param, ok := t.(*types.TypeParam); ok {
		return f.typeArgs[param.Index()]
	}
	named, hasName := t.(*types.Named)
	if hasName && slices.ContainsFunc(enclosing, func(outer types.Type) bool { return types.Identical(outer, t) }) {
		f.refuse(at, "the type %s refers to itself; link elements by their indices instead", t)
	}
	if len(enclosing) > maxNesting {
		f.refuse(at, "the type %s is nested more than %d deep, which is the limit; flatten it", enclosing[0], maxNesting)
	}
	enclosing = append(enclosing, t)
	resolved := &goType{source: t}
	inner := func(t types.Type) *goType { return f.resolveWithin(at, t, enclosing) }
	if hasName {
		for arg := range named.TypeArgs().Types() {
			resolved.args = append(resolved.args, inner(arg))
		}
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		resolved.kind = structKind
		for v := range u.Fields() {
			if !isGroupSize(v) { // which is a constant
				resolved.fields = append(resolved.fields, field{v, inner(v.Type())})
			}
		}
	case *types.Array:
		resolved.kind, resolved.elem, resolved.len = arrayKind, inner(u.Elem()), int(u.Len())
	case *types.Slice:
		resolved.kind, resolved.elem = sliceKind, inner(u.Elem())
	case *types.Pointer:
		resolved.kind, resolved.elem = pointerKind, inner(u.Elem())
	default:
		if basic, ok := u.(*types.Basic); ok && basic.Info()&types.IsString != 0 {
			f.refuse(at, "a kernel has no string values; use []byte, to which a constant string can be converted")
		}
		var ok bool
		if resolved.scalar, ok = concreteScalar(t); !ok {
			f.refuse(at, "a kernel cannot use the type %s; it has bool, the integers and the floats, and structs, arrays, slices and pointers of them", t)
		}
	}
	return resolved
}

// isGroupSize reports whether an object is the field Size of a kernel.Group.
func isGroupSize(object types.Object) bool {
	v, ok := object.(*types.Var)
	return ok && v.IsField() && v.Name() == "Size" && v.Pkg().Path() == kernelPath
}
