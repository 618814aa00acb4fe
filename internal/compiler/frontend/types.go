package frontend

import (
	"go/ast"
	"go/types"

	"github.com/accel/accel/internal/compiler/ir"
)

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
	return ir.ScalarNamed(types.Typ[kind].Name()) // not byte or rune
}

func (f *funcLowerer) scalar(at ast.Node, t types.Type) ir.Scalar {
	if param, ok := types.Unalias(t).(*types.TypeParam); ok {
		return f.typeArgs[param.Index()]
	}
	s, ok := concreteScalar(t)
	if !ok {
		f.refuse(at, "a kernel cannot use the type %s here; use bool, int, int32, int64, uint8, uint32, uint64, float32 or float64", t)
	}
	return s
}

func isNamed(t types.Type, pkgPath, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == pkgPath
}

// scalarSuffix names a type argument within an instance's name.
func scalarSuffix(s ir.Scalar) string {
	if !s.IsElement() {
		return s.GoName()
	}
	return s.DType().String()
}

// typeParamOf names the type parameter that t is, points to or is a slice of, or returns "".
func typeParamOf(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return t.Obj().Name()
	case *types.Pointer:
		return typeParamOf(t.Elem())
	case *types.Slice:
		return typeParamOf(t.Elem())
	}
	return ""
}
