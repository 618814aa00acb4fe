package amd64

// The registers through which spilled ones pass, and the moves that take them there and back, by class.
var (
	scratch    = [...][2]reg{general: {rax, rdx}, vector: {ymm14, ymm15}, zmm: {ymm14, ymm15}, opmask: {k7, k0}}
	loadWhole  = [...]*opcode{general: moveGeneral, vector: moveVector, zmm: moveZMM, opmask: moveMask}
	storeWhole = [...]*opcode{general: storeGeneral[1], vector: storeVector, zmm: storeZMM, opmask: storeMask}
)

// rewrite replaces the virtual registers with the machine's. One that is spilled is used where it lies if the
// instruction can take memory there, and otherwise passes through a scratch register. That changes no flag.
func (s *selector) rewrite() {
	insts := s.insts
	s.insts = make([]inst, 0, len(insts)+len(insts)/4)
	for _, in := range insts {
		spilled := false
		in.registers(func(r *reg, _ access) {
			*r = s.resolve(*r)
			if r.isVirtual() && s.virtual(*r).home != none {
				*r = s.virtual(*r).home
			}
			spilled = spilled || r.isVirtual()
		})
		switch {
		case in.op == keep, in.isMove() && in.r == in.m.reg:
		case spilled:
			s.rewriteSpilled(in)
		default:
			s.insts = append(s.insts, in)
		}
	}
}

func (s *selector) slotOf(r reg) operand { return inState(int(s.virtual(r).slot)) }

func (s *selector) rewriteSpilled(in inst) {
	emit := func(op *opcode, r reg, m operand) { s.insts = append(s.insts, inst{op: op, r: r, m: m, cold: in.cold}) }
	if in.isMove() && in.r.isVirtual() && !in.m.reg.isVirtual() {
		emit(storeWhole[s.virtual(in.r).class], in.m.reg, s.slotOf(in.r))
		return
	}
	if in.m.reg.isVirtual() && !in.op.needsReg {
		in.m = s.slotOf(in.m.reg)
	}
	var taken [len(scratch)]int
	if in.m.base.isVirtual() && in.m.index.isVirtual() { // so that a scratch register is left for r
		emit(moveGeneral, rax, s.slotOf(in.m.base))
		emit(moveGeneral, rdx, s.slotOf(in.m.index))
		emit(lea[1], rax, operand{base: rax, index: rdx, scale: in.m.scale})
		in.m = operand{base: rax, disp: in.m.disp}
		taken[general] = 1
	}
	var written, through reg
	in.registers(func(r *reg, how access) {
		if !r.isVirtual() {
			return
		}
		class, spilled := s.virtual(*r).class, *r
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
	s.insts = append(s.insts, in)
	if written != none {
		emit(storeWhole[s.virtual(written).class], through, s.slotOf(written))
	}
}
