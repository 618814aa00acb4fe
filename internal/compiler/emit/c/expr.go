package c

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/compiler/ssa"
)

// level is how loosely an expression binds. It is coarser than C's precedence, so that no reader need know all of that.
type level int

const (
	primary level = iota
	unary
	multiplicative
	additive
	comparison
	loose
)

// expr is an expression that has no effect.
type expr struct {
	text  string
	level level
}

func (e expr) String() string { return e.text }

// within returns the text, in parentheses if it binds more loosely than a level.
func (e expr) within(l level) string {
	if e.level > l {
		return "(" + e.text + ")"
	}
	return e.text
}

func cast(to string, x expr) expr { return expr{"(" + to + ")" + x.within(unary), unary} }

func call(name, args string) expr { return expr{name + "(" + args + ")", primary} }

// infix groups from the left at the two levels of arithmetic.
func infix(x expr, operator string, y expr, l level) expr {
	left, right := l-1, l-1
	switch {
	case l <= additive:
		left = l
	case l == loose && operator != "&&" && operator != "||":
		left, right = unary, unary
	}
	return expr{x.within(left) + " " + operator + " " + y.within(right), l}
}

// expr returns a value, with exactly its type.
func (f *function) expr(v *ssa.Value) expr {
	switch {
	case v.IsConst() || v.Op == ssa.Undef:
		return f.constant(v.Type, v.Aux)
	case v.Op == ssa.Input:
		return expr{f.inputName(f.fn.Inputs[v.Aux]), primary}
	case f.inline[v.ID]:
		return f.operation(v)
	}
	return expr{f.names[v.ID], primary}
}

// converted returns a value for a place where C converts it to its type, so that a small integer needs no suffix.
func (f *function) converted(v *ssa.Value) expr {
	if v.IsConst() && v.Type.IsInteger() && v.Aux <= math.MaxUint16 {
		return expr{strconv.FormatInt(v.Int(), 10), primary}
	}
	return f.expr(v)
}

func (f *function) plain(v *ssa.Value) string { return f.converted(v).text }

func (f *function) list(values []*ssa.Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = f.plain(v)
	}
	return strings.Join(texts, ", ")
}

// signed returns an integer as the signed type of its width.
func (f *function) signed(v *ssa.Value) expr {
	if v.IsConst() && v.Int() > math.MinInt32 && v.Int() <= math.MaxInt32 {
		return expr{strconv.FormatInt(v.Int(), 10), unary}
	}
	return cast(signedName(v.Type), f.expr(v))
}

func isNatural(v *ssa.Value) bool { return v.Range.Lo >= 0 }

// pair spells an operator whose operands have one type.
func (f *function) pair(x *ssa.Value, operator string, y *ssa.Value, l level) expr {
	if y.IsConst() {
		return infix(f.expr(x), operator, f.converted(y), l)
	}
	return infix(f.converted(x), operator, f.expr(y), l)
}

// signedPair is pair for an operator that takes integers as signed.
func (f *function) signedPair(x *ssa.Value, operator string, y *ssa.Value, l level) expr {
	if x.Type.IsFloat() || isNatural(x) && isNatural(y) {
		return f.pair(x, operator, y, l)
	}
	return infix(f.signed(x), operator, f.signed(y), l)
}

func (f *file) constant(t ssa.Type, bits uint64) expr {
	switch t {
	case ssa.Bool:
		return expr{strconv.FormatUint(bits, 10), primary}
	case ssa.F32:
		return f.floatConstant(t, float64(math.Float32frombits(uint32(bits))), bits)
	case ssa.F64:
		return f.floatConstant(t, math.Float64frombits(bits), bits)
	}
	suffix := f.wideSuffix
	if t == ssa.I32 {
		bits, suffix = uint64(uint32(bits)), "u"
	}
	if bits <= math.MaxUint16 {
		return expr{fmt.Sprintf("%d%s", bits, suffix), primary}
	}
	return expr{fmt.Sprintf("%#x%s", bits, suffix), primary}
}

// floatConstant is decimal where that is short, and leaves a compiler nothing to round twice.
func (f *file) floatConstant(t ssa.Type, x float64, bits uint64) expr {
	name := f.typeName(t)
	text := strconv.FormatFloat(x, 'f', -1, 64)
	switch {
	case math.IsNaN(x):
		return expr{f.fromBits(t, fmt.Sprintf("%#xu", bits)), primary}
	case math.IsInf(x, 1):
		return cast(name, expr{text: "INFINITY"})
	case math.IsInf(x, -1):
		return cast(name, expr{text: "-INFINITY"})
	case len(text) > 10:
		text = strconv.FormatFloat(x, 'x', -1, 64)
	case !strings.Contains(text, "."):
		text += ".0"
	}
	if t == ssa.F32 {
		text += "f"
	}
	return expr{text, unary}
}

// operation spells one that has no effect.
func (f *function) operation(v *ssa.Value) expr {
	x, y := v.Args[0], v.Args[len(v.Args)-1]
	switch op := v.Op; {
	case op == ssa.Add && y.IsConst() && y.Type.IsInteger() && y.Int() < 0 && y.Int() > math.MinInt32:
		return infix(f.expr(x), "-", expr{text: strconv.FormatInt(-y.Int(), 10)}, additive)
	case op == ssa.Add || op == ssa.Sub:
		return f.pair(x, operators[op], y, additive)
	case op == ssa.Mul || op == ssa.Div && v.Type.IsFloat():
		return f.pair(x, operators[op], y, multiplicative)
	case op.IsDivision():
		return f.division(v)
	case op == ssa.Min || op == ssa.Max:
		return call(f.extreme(op, v.Type), f.list(v.Args))
	case (op == ssa.And || op == ssa.Or) && v.Type == ssa.Bool:
		return infix(f.expr(x), operators[op]+operators[op], f.expr(y), loose)
	case op == ssa.And || op == ssa.Or || op == ssa.Xor:
		return f.pair(x, operators[op], y, loose)
	case op >= ssa.ShiftLeft && op <= ssa.ShiftRightSigned:
		return f.shift(v)
	case op.IsComparison():
		return f.compare(v, operators[op])
	case op == ssa.Not:
		return f.not(x)
	case op == ssa.Select:
		return expr{fmt.Sprintf("%s ? %s : %s", f.expr(x).within(comparison), f.expr(v.Args[1]).within(additive), f.expr(y).within(additive)), loose}
	case op == ssa.Neg:
		return expr{"-" + f.expr(x).within(primary), unary}
	case op == ssa.Call:
		return call(f.callee(f.fn.Callees[v.Aux]), f.list(v.Args))
	case floatFunctions[op] != "":
		return call(f.floatFunction(floatFunctions[op], v.Type), f.list(v.Args))
	}
	return f.conversion(v)
}

var (
	operators = map[ssa.Op]string{
		ssa.Add: "+", ssa.Sub: "-", ssa.Mul: "*", ssa.Div: "/", ssa.DivUnsigned: "/", ssa.Rem: "%", ssa.RemUnsigned: "%",
		ssa.And: "&", ssa.Or: "|", ssa.Xor: "^", ssa.ShiftLeft: "<<", ssa.ShiftRight: ">>", ssa.ShiftRightSigned: ">>",
		ssa.Equal: "==", ssa.Less: "<", ssa.LessEqual: "<=", ssa.LessUnsigned: "<",
	}

	// Each of these is exact or correctly rounded, but for an OpenCL device's square root of a float32.
	floatFunctions = map[ssa.Op]string{
		ssa.Abs: "fabs", ssa.Sqrt: "sqrt", ssa.Floor: "floor", ssa.Ceil: "ceil", ssa.Round: "rint", ssa.FMA: "fma",
	}
)

func (f *file) floatFunction(name string, t ssa.Type) string {
	if t == ssa.F32 {
		return name + f.floatSuffix
	}
	return name
}

func (f *function) compare(v *ssa.Value, operator string) expr {
	if v.Op == ssa.Less {
		return f.signedPair(v.Args[0], operator, v.Args[1], comparison)
	}
	return f.pair(v.Args[0], operator, v.Args[1], comparison)
}

// not returns the opposite of a condition.
func (f *function) not(v *ssa.Value) expr {
	switch {
	case !f.inline[v.ID]:
	case v.Op == ssa.Not:
		return f.expr(v.Args[0])
	case v.Op == ssa.Equal:
		return f.compare(v, "!=")
	case v.Op.IsComparison() && v.Args[0].Type.IsInteger():
		return f.compare(v, ">=")
	}
	return expr{"!" + f.expr(v).within(primary), unary}
}

// division uses C's own where no divisor can trap. It may be computed ahead of the check of its divisor.
func (f *function) division(v *ssa.Value) expr {
	x, y := v.Args[0], v.Args[1]
	isSigned := (v.Op == ssa.Div || v.Op == ssa.Rem) && (!isNatural(x) || !isNatural(y))
	switch {
	case y.Range.Lo <= 0:
		return call(f.totalDivision(operators[v.Op], isSigned, v.Type), f.list(v.Args))
	case isSigned:
		return cast(bitsName(v.Type), f.signedPair(x, operators[v.Op], y, multiplicative))
	}
	return f.pair(x, operators[v.Op], y, multiplicative)
}

// shift masks a count that may be too long, for which C defines nothing.
func (f *function) shift(v *ssa.Value) expr {
	x, y := v.Args[0], v.Args[1]
	longest := int64(v.Type.Bits() - 1)
	count := f.converted(y)
	if !y.Range.In(ssa.Range{Hi: longest}) {
		count = infix(count, "&", expr{text: strconv.FormatInt(longest, 10)}, loose)
	}
	if v.Op == ssa.ShiftRightSigned && !isNatural(x) {
		return cast(bitsName(v.Type), infix(cast(signedName(v.Type), f.expr(x)), ">>", count, loose))
	}
	return infix(f.expr(x), operators[v.Op], count, loose)
}

func (f *function) conversion(v *ssa.Value) expr {
	x, to := v.Args[0], f.typeName(v.Type)
	switch op := v.Op; {
	case op == ssa.ToFloat, op == ssa.Extend && !isNatural(x):
		return cast(to, f.signed(x))
	case op == ssa.ToInteger:
		return call(f.toInteger(v.Type, x.Type), f.plain(x))
	case op == ssa.Bitcast && v.Type.IsFloat():
		return expr{f.fromBits(v.Type, f.plain(x)), primary}
	case op == ssa.Bitcast:
		return expr{f.toBits(x.Type, f.plain(x)), primary}
	case op == ssa.FromHalf:
		return call(f.widenHalf(), f.plain(x))
	case op == ssa.ToHalf:
		return call(f.narrowHalf(), f.plain(x))
	case op == ssa.ToBFloat:
		return call(f.narrowBFloat(), f.plain(x))
	case op == ssa.Unpack && v.Type == ssa.I32:
		return cast(to, expr{text: f.member(f.names[x.ID], v.Aux)})
	case op == ssa.Unpack:
		return expr{text: f.member(f.names[x.ID], v.Aux)}
	}
	return cast(to, f.expr(x))
}
