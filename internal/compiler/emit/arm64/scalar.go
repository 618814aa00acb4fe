package arm64

import (
	"math/bits"

	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// integer computes a scalar integer or Bool. The machine's division is SSA's, for a divisor of 0 or -1 too.
func (s *selector) integer(v *ssa.Value) reg {
	x, y := v.Args[0], v.Args[len(v.Args)-1]
	isProduct := func(term *ssa.Value) bool {
		return term.Op == ssa.Mul && s.isSpent(term, v) && exponentOf(term.Args[1]) == 0
	}
	withProduct := func(op sized, product, other *ssa.Value) reg {
		return s.result(inst{op: op.of(v.Type), n: s.reg(product.Args[0], 0), m: s.reg(product.Args[1], 0), a: s.reg(other, 0)})
	}
	switch {
	case v.Op.IsComparison():
		return s.result(inst{op: unless, imm: int64(s.setFlags(v).is(false))})
	case v.Op == ssa.Not:
		return s.withImm(immediateOps[ssa.Xor][0], s.reg(x, 0), 1)
	case v.Op == ssa.Min || v.Op == ssa.Max:
		return s.extreme(v.Op, x, y)
	case v.Op == ssa.Rem || v.Op == ssa.RemUnsigned:
		dividend, divisor := s.reg(x, 0), s.reg(y, 0)
		quotient := s.binary(integerOps[v.Op-ssa.Rem+ssa.Div].of(v.Type), dividend, divisor)
		return s.result(inst{op: msub.of(v.Type), n: quotient, m: divisor, a: dividend})
	case v.Op == ssa.Mul && exponentOf(y) > 0:
		return s.withImm(immediateOps[ssa.ShiftLeft].of(v.Type), s.reg(x, 0), exponentOf(y))
	case v.Op == ssa.Add && isProduct(x):
		return withProduct(madd, x, y)
	case v.Op == ssa.Add && isProduct(y):
		return withProduct(madd, y, x)
	case v.Op == ssa.Sub && isProduct(y):
		return withProduct(msub, y, x)
	}
	return s.result(s.combining(v.Op, s.reg(x, 0), y))
}

// exponentOf returns that of an integer constant which is a power of two, and otherwise 0.
func exponentOf(v *ssa.Value) int64 {
	if !v.IsConst() || v.Int() <= 0 || bits.OnesCount64(v.Aux) != 1 {
		return 0
	}
	return int64(bits.TrailingZeros64(v.Aux))
}

// combining returns the instruction for an operation that has one, without its d.
func (s *selector) combining(op ssa.Op, x reg, y *ssa.Value) inst {
	withImm, subtraction := immediateOps[op].of(y.Type), immediateOps[ssa.Sub].of(y.Type)
	switch {
	case !machine.IsConstant(y) || withImm == nil:
	case withImm.takes(y.Int()):
		return inst{op: withImm, n: x, imm: y.Int()}
	case op == ssa.Add && subtraction.takes(-y.Int()):
		return inst{op: subtraction, n: x, imm: -y.Int()}
	}
	return inst{op: integerOps[op].of(y.Type), n: x, m: s.reg(y, 0)}
}

// choose returns the scalar x if the flags that test sets meet its condition, and otherwise y.
func (s *selector) choose(x, y *ssa.Value, test func() condition) reg {
	in := inst{op: csel.of(x.Type), n: s.reg(x, 0), m: s.reg(y, 0)}
	if x.Type.IsFloat() {
		in.op = fcsel.of(x.Type)
	}
	in.imm = int64(test())
	return s.result(in)
}

func (s *selector) extreme(op ssa.Op, x, y *ssa.Value) reg {
	return s.choose(x, y, func() condition {
		s.compareIntegers(x, y)
		if op == ssa.Min {
			return less
		}
		return greater
	})
}

func (s *selector) compareIntegers(x, y *ssa.Value) {
	in := inst{n: s.reg(x, 0), tied: true}
	switch isConstant := machine.IsConstant(y); {
	case isConstant && cmpImm.of(x.Type).takes(y.Int()):
		in.op, in.imm = cmpImm.of(x.Type), y.Int()
	case isConstant && cmnImm.of(x.Type).takes(-y.Int()):
		in.op, in.imm = cmnImm.of(x.Type), -y.Int()
	default:
		in.op, in.m = cmp.of(x.Type), s.reg(y, 0)
	}
	s.Emit(in)
}

// setFlags tests a scalar Bool, and returns the condition under which it is true. A comparison is made afresh, so that
// one which only decides a branch never needs a register.
func (s *selector) setFlags(v *ssa.Value) condition {
	switch {
	case v.Op == ssa.Not:
		return s.setFlags(v.Args[0]).is(false)
	case !v.Op.IsComparison():
		s.Emit(inst{op: cmpImm[0], n: s.reg(v, 0), tied: true})
		return notEqual
	case testsLanes(v, 1<<lanes-1):
		return s.testAll(v.Args[0].Args[0])
	}
	x, y := v.Args[0], v.Args[1]
	if !x.Type.IsFloat() {
		s.compareIntegers(x, y)
		return [...]condition{ssa.Equal: equal, ssa.Less: less, ssa.LessUnsigned: below}[v.Op]
	}
	s.Emit(inst{op: fcmp.of(x.Type), n: s.reg(x, 0), m: s.reg(y, 0), tied: true})
	return [...]condition{ssa.Equal: equal, ssa.Less: minus, ssa.LessEqual: belowOrEqual}[v.Op] // a NaN meets none
}

func (s *selector) convertScalar(v *ssa.Value) reg {
	from, x := v.Args[0].Type, s.reg(v.Args[0], 0)
	switch v.Op {
	case ssa.Truncate:
		return x
	case ssa.Extend:
		return s.unary(sxtw, x)
	case ssa.ExtendUnsigned:
		return s.unary(uxtw, x)
	case ssa.ToFloat:
		return s.unary(toFloat[v.Type.Bits()/64].of(from), x)
	case ssa.ToInteger:
		return s.unary(toInteger[from.Bits()/64].of(v.Type), x)
	case ssa.Resize:
		return s.unary(resizeTo.of(v.Type), x)
	case ssa.FromHalf:
		return s.unary(fromHalf, s.unary(fromGeneral[0], x))
	case ssa.ToHalf:
		return s.unary(toGeneral[0], s.unary(toHalf, x))
	}
	if v.Type.IsFloat() {
		return s.unary(fromGeneral.of(v.Type), x)
	}
	return s.unary(toGeneral.of(v.Type), x)
}
