package golang

import (
	"fmt"
	"go/types"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

func goVarType(v *ir.Var) string {
	prefix := map[ir.Form]string{ir.Pointer: "*", ir.Slice: "[]", ir.Array: fmt.Sprintf("[%d]", v.Len)}
	return prefix[v.Form] + v.Type.GoName()
}

// goName keeps a variable from hiding a name that printed code relies on.
func goName(v *ir.Var) string {
	if v.Table != nil {
		return tableName(v)
	}
	return harmless(v.Name)
}

func harmless(name string) string {
	isPackage := name == "kernel" || name == "dtype" || name == "accel" || name == "math"
	if isPackage || strings.HasPrefix(name, "accel_") || types.Universe.Lookup(name) != nil {
		return "accel__" + name
	}
	return name
}

func goExprs(list []*ir.Expr) string {
	printed := make([]string, len(list))
	for i, e := range list {
		printed[i] = goExpr(e)
	}
	return strings.Join(printed, ", ")
}

func goExpr(e *ir.Expr) string {
	if e == nil {
		return "_"
	}
	switch e.Op {
	case ir.Const:
		return goConstant(e)
	case ir.Load:
		if e.Var.Form == ir.Pointer {
			return "(*" + goName(e.Var) + ")"
		}
		return goName(e.Var)
	case ir.Ref:
		return goRef(e.Var)
	case ir.Index, ir.Element:
		return fmt.Sprintf("%s[%s]", goName(e.Var), goIndex(e, e.Var, e.Args[0]))
	case ir.Len:
		return "len(" + goName(e.Var) + ")"
	case ir.Unary:
		return fmt.Sprintf("(%s%s)", e.Name, goVariable(e.Args[0]))
	case ir.Binary:
		return goBinary(e)
	case ir.Convert:
		return goConvert(e.Type, e.Args[0].Type, goVariable(e.Args[0]))
	case ir.Intrinsic:
		return goIntrinsic(e)
	default:
		return fmt.Sprintf("%s(%s)", e.Func.Name, goExprs(e.Args))
	}
}

func goRef(v *ir.Var) string {
	switch v.Form {
	case ir.Value:
		return "&" + goName(v)
	case ir.Array:
		return goName(v) + "[:]"
	}
	return goName(v)
}

// goIndex prints the index that e has into an array. Go would refuse a constant one that is out of range.
func goIndex(e *ir.Expr, array *ir.Var, index *ir.Expr) string {
	switch isKnown := isConstant(index) && (array.Form == ir.Array || int64(index.Bits) < 0); {
	case isKnown && index.Bits < uint64(array.Len):
	case e.Site != "":
		return fmt.Sprintf("%s(int(%s), len(%s), %q)", checkIndex, goExpr(index), goName(array), e.Site)
	case isKnown:
		return goVariable(index)
	}
	return goExpr(index)
}

func goConstant(e *ir.Expr) string {
	literal := strconv.FormatUint(e.Bits, 10)
	switch {
	case e.Type == ir.Bool:
		return strconv.FormatBool(e.Bits != 0)
	case e.Type == ir.Int:
		return strconv.Itoa(int(e.Bits))
	case e.Type.IsSigned():
		literal = strconv.Itoa(int(e.Bits))
	case e.Type.IsFloat():
		literal = strconv.FormatFloat(math.Float64frombits(e.Bits), 'g', -1, 8*e.Type.Size())
	}
	return e.Type.GoName() + "(" + literal + ")"
}

func isConstant(e *ir.Expr) bool { return e.Op == ir.Const }

// goVariable prints e so that Go does not take it for a constant. T(0)-1 wraps
// in generic code, but would not compile once T is spelt uint8.
func goVariable(e *ir.Expr) string {
	if isConstant(e) {
		return fmt.Sprintf("[1]%s{%s}[0]", e.Type.GoName(), goExpr(e))
	}
	return goExpr(e)
}

func goBinary(e *ir.Expr) string {
	x, y := e.Args[0], e.Args[1]
	left := goExpr(x)
	right := goExpr(y)
	isShift := e.Name == "<<" || e.Name == ">>"
	if isConstant(x) && (isConstant(y) || isShift) {
		left = goVariable(x)
	}
	if isConstant(y) && ((e.Name == "/" || e.Name == "%") && y.Bits == 0 || isShift && y.Bits >= uint64(8*e.Type.Size())) {
		right = goVariable(y)
	}
	switch {
	case e.Site != "" && isShift:
		right = fmt.Sprintf("%s(%s, %q)", checkShift, right, e.Site)
	case e.Site != "":
		right = fmt.Sprintf("%s(%s, %q)", checkDivisor, right, e.Site)
	}
	printed := fmt.Sprintf("(%s %s %s)", left, e.Name, right)
	if e.Type.IsFloat() && (e.Name == "*" || e.Name == "/") {
		return e.Type.GoName() + printed // the conversion keeps Go from fusing it with an addition
	}
	return printed
}

func goConvert(to, from ir.Scalar, x string) string {
	switch {
	case to == from:
		return x
	case from.IsHalf():
		return goConvert(to, ir.F32, x+".Float32()")
	case to == ir.F16:
		return "dtype.ToFloat16(" + goConvert(ir.F32, from, x) + ")"
	case to == ir.BF16:
		return "dtype.ToBFloat16(" + goConvert(ir.F32, from, x) + ")"
	case to == ir.Bool:
		return "(" + x + " != 0)"
	case from == ir.Bool:
		return fmt.Sprintf("kernel.Select[%s](%s, 1, 0)", to.GoName(), x)
	case from.IsFloat() && !to.IsFloat():
		return fmt.Sprintf("kernel.Saturate[%s](%s)", to.GoName(), x)
	}
	return to.GoName() + "(" + x + ")"
}

func goIntrinsic(e *ir.Expr) string {
	switch e.Name {
	case "min", "max":
		if !slices.ContainsFunc(e.Args, func(a *ir.Expr) bool { return !isConstant(a) }) {
			return fmt.Sprintf("%s(%s, %s)", e.Name, goVariable(e.Args[0]), goExprs(e.Args[1:]))
		}
		return fmt.Sprintf("%s(%s)", e.Name, goExprs(e.Args))
	case "Inf":
		return fmt.Sprintf("kernel.Inf[%s]()", e.Type.GoName())
	case "Bound":
		return fmt.Sprintf("%s(%s, %q)", checkIndex, goExprs(e.Args), e.Site)
	case ir.SliceEnd:
		return fmt.Sprintf("%s(%s, %q)", checkSliceEnd, goExprs(e.Args), e.Site)
	case ir.SliceLen:
		return fmt.Sprintf("%s(%s, %q)", checkSliceLen, goExprs(e.Args), e.Site)
	case ir.SameBits:
		return e.Type.GoName() + "(" + goVariable(e.Args[0]) + ")"
	case ir.RowOf:
		return fmt.Sprintf("(%s / %s)", goExpr(e.Args[0]), goExpr(e.Args[1]))
	case ir.ColumnOf:
		return fmt.Sprintf("(%s %% %s)", goExpr(e.Args[0]), goExpr(e.Args[1]))
	}
	switch {
	case e.IsAtomic():
		return fmt.Sprintf("kernel.%s(%s, %s, %s)", e.Name, goExpr(e.Args[0]), goIndex(e, e.Args[0].Var, e.Args[1]), goExprs(e.Args[2:]))
	case e.IsCollective():
		return fmt.Sprintf("kernel.%s(kernel.Group{Size: %s}, %s[%s:])", e.Name, goExpr(e.Args[2]), goName(e.Args[0].Var), goVariable(e.Args[1]))
	case strings.HasPrefix(e.Name, "math."):
		var args []string
		for _, arg := range e.Args {
			args = append(args, goConvert(ir.F64, arg.Type, goExpr(arg)))
		}
		return goConvert(e.Type, ir.F64, e.Name+"("+strings.Join(args, ", ")+")")
	}
	return fmt.Sprintf("kernel.%s(%s)", e.Name, goExprs(e.Args))
}
