package arm64

import "github.com/accel/accel/internal/compiler/ssa"

// atomic takes an addition, an exchange or a compare-and-exchange of an integer, and returns the old element.
func (s *selector) atomic(v *ssa.Value) reg {
	forms := exclusiveAtomics
	if s.set.LSE {
		forms = lseAtomics
	}
	in := inst{op: forms[ssa.AtomicOp(v.Aux)].of(v.Type), n: s.pointer(s.elementOf(v, v.Args[0])), m: s.reg(v.Args[1], 0)}
	if len(v.Args) > 2 {
		in.a = s.reg(v.Args[2], 0)
	}
	return s.result(in)
}

// Each of these has the address in n, the value in m, and in a the one that is expected.
var (
	lseAtomics = map[ssa.AtomicOp]sized{
		ssa.AtomicAdd: fetchAndAdd, ssa.AtomicExchange: swap, ssa.AtomicCompareExchange: sequence(compareAndSwap),
	}
	exclusiveAtomics = map[ssa.AtomicOp]sized{
		ssa.AtomicAdd: sequence(addExclusively), ssa.AtomicExchange: sequence(exchangeExclusively),
		ssa.AtomicCompareExchange: sequence(compareAndExchangeExclusively),
	}
)

// sequence makes one instruction of several, which leave the old element in temp0. A spill between an exclusive load and
// its store could make that fail for ever.
func sequence(add func(a *assembler, t ssa.Type, in inst)) (forms sized) {
	for i, t := range [...]ssa.Type{ssa.I32, ssa.I64} {
		forms[i] = &opcode{d: write, gives: general, hasEffect: true, expand: func(a *assembler, in inst) {
			add(a, t, in)
			a.add(inst{op: moves[general], d: in.d, m: temp0})
		}}
	}
	return forms
}

func compareAndSwap(a *assembler, t ssa.Type, in inst) {
	a.add(inst{op: moves[general], d: temp0, m: in.a})
	a.add(inst{op: cas.of(t), d: in.m, n: in.n, m: temp0})
}

// exclusively loads the element into temp0, and stores the register that update returns, until no other thread has come
// between.
func exclusively(a *assembler, t ssa.Type, pointer reg, update func() reg) {
	again := a.newLabel()
	a.place(again)
	a.add(inst{op: loadExclusive.of(t), d: temp0, n: pointer})
	a.add(inst{op: saveExclusive.of(t), d: update(), n: pointer, m: temp1})
	a.add(inst{op: jumpIfNotZero[0], d: temp1, imm: int64(again)})
}

func addExclusively(a *assembler, t ssa.Type, in inst) {
	exclusively(a, t, in.n, func() reg {
		a.add(inst{op: integerOps[ssa.Add].of(t), d: temp0, n: temp0, m: in.m})
		return temp0
	})
	a.add(inst{op: integerOps[ssa.Sub].of(t), d: temp0, n: temp0, m: in.m})
}

func exchangeExclusively(a *assembler, t ssa.Type, in inst) {
	exclusively(a, t, in.n, func() reg { return in.m })
}

func compareAndExchangeExclusively(a *assembler, t ssa.Type, in inst) {
	differs := a.newLabel()
	exclusively(a, t, in.n, func() reg {
		a.add(inst{op: cmp.of(t), n: temp0, m: in.a})
		a.add(inst{op: jumpsOn[notEqual], imm: int64(differs)})
		return in.m
	})
	a.place(differs)
}
