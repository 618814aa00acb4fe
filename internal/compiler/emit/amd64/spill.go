package amd64

// The registers through which spilled ones pass, and the moves that take them there and back, by class.
var (
	scratch    = [...][2]reg{general: {rax, rdx}, vector: {ymm14, ymm15}, zmm: {ymm14, ymm15}, opmask: {k7, k0}}
	loadWhole  = [...]*opcode{general: moveGeneral, vector: moveVector, zmm: moveZMM, opmask: moveMask}
	storeWhole = [...]*opcode{general: storeGeneral[1], vector: storeVector, zmm: storeZMM, opmask: storeMask}
)

// rewrite encodes an instruction with the machine's registers in place of the virtual ones. One that is spilled is used
// where it lies if the instruction can take memory there, and otherwise passes through a scratch register. That changes
// no flag.
func (s *selector) rewrite(a *assembler, in inst) {
	spilled := false
	in.registers(func(r *reg, _ access) {
		*r = s.Home(*r)
		spilled = spilled || r.IsVirtual()
	})
	switch {
	case in.isMove() && in.r == in.m.reg:
	case spilled:
		s.rewriteSpilled(a, in)
	default:
		a.inst(&in)
	}
}

func (s *selector) slotOf(r reg) operand { return inState(s.Spill(r).Offset) }

func (s *selector) rewriteSpilled(a *assembler, in inst) {
	emit := func(op *opcode, r reg, m operand) { a.inst(&inst{op: op, r: r, m: m}) }
	if in.isMove() && in.r.IsVirtual() && !in.m.reg.IsVirtual() {
		emit(storeWhole[s.Spill(in.r).Class], in.m.reg, s.slotOf(in.r))
		return
	}
	if in.m.reg.IsVirtual() && !in.op.needsReg {
		in.m = s.slotOf(in.m.reg)
	}
	var taken [len(scratch)]int
	if in.m.base.IsVirtual() && in.m.index.IsVirtual() { // so that a scratch register is left for r
		emit(moveGeneral, rax, s.slotOf(in.m.base))
		emit(moveGeneral, rdx, s.slotOf(in.m.index))
		emit(lea[1], rax, operand{base: rax, index: rdx, scale: in.m.scale})
		in.m = operand{base: rax, disp: in.m.disp}
		taken[general] = 1
	}
	var written, through reg
	in.registers(func(r *reg, how access) {
		if !r.IsVirtual() {
			return
		}
		class, spilled := s.Spill(*r).Class, *r
		*r = scratch[class][0] // what is only written may replace what is read
		if how&read != 0 {
			*r = scratch[class][taken[class]]
			taken[class]++
			emit(loadWhole[class], *r, s.slotOf(spilled))
		}
		if how&write != 0 {
			written, through = spilled, *r
		}
	})
	a.inst(&in)
	if written != none {
		emit(storeWhole[s.Spill(written).Class], through, s.slotOf(written))
	}
}
