package amd64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

func (s *selector) loadAddress(a *ssa.Array, offset int) reg {
	if a.Traffic == ssa.Swept {
		s.sweptArrays++
	}
	return s.toGeneral(moveGeneral, inState(offset))
}

// start returns the first element of an array.
func (s *selector) start(a *ssa.Array) operand {
	if a.Space == ssa.Global {
		return operand{base: s.Address(a)}
	}
	if _, ok := s.arrays[a]; !ok {
		s.arrays[a] = inState(s.Reserve(machine.RoomFor(a)))
	}
	return s.arrays[a]
}

// element returns one at a scalar index.
func (s *selector) element(a *ssa.Array, index *ssa.Value) operand {
	variable, constant := machine.SplitIndex(index)
	m := s.start(a).plus(a.Storage.Size() * constant)
	if variable != nil {
		m.index, m.scale = s.reg(variable, 0), uint8(a.Storage.Size())
	}
	return m
}

func (s *selector) access(v *ssa.Value) {
	switch {
	case v.Op == ssa.Clear:
		s.clear(v.Array)
	case v.Op == ssa.Atomic:
		s.places[v.ID].parts[0] = s.atomic(v)
	case v.Op == ssa.Load && v.Vector:
		s.loadVector(v, s.element(v.Array, v.Args[0]))
	case v.Op == ssa.Load:
		s.loadScalar(v, s.element(v.Array, v.Args[0]))
	case v.Vector:
		s.storeVector(v, s.element(v.Array, v.Args[0]))
	default:
		s.Emit(inst{op: scalarStores[v.Array.Storage], m: s.element(v.Array, v.Args[0]), r: s.reg(v.Args[1], 0)})
	}
}

// The instructions for each kind of storage.
var (
	scalarLoads = [...]*opcode{
		ssa.StoredBool: movzx8, ssa.StoredU8: movzx8, ssa.StoredI8: movsx8, ssa.StoredU16: movzx16, ssa.StoredI16: movsx16,
		ssa.StoredI32: move32, ssa.StoredI64: moveGeneral, ssa.StoredF32: loadFloat[0], ssa.StoredF64: loadFloat[1],
	}
	scalarStores = [...]*opcode{
		ssa.StoredBool: store8, ssa.StoredU8: store8, ssa.StoredI8: store8, ssa.StoredU16: store16, ssa.StoredI16: store16,
		ssa.StoredI32: storeGeneral[0], ssa.StoredI64: storeGeneral[1], ssa.StoredF32: storeFloat[0], ssa.StoredF64: storeFloat[1],
	}
	narrowLoads = [...]*opcode{
		ssa.StoredBool: vpmovzxbd, ssa.StoredU8: vpmovzxbd, ssa.StoredI8: vpmovsxbd, ssa.StoredU16: vpmovzxwd, ssa.StoredI16: vpmovsxwd,
	}
)

func (s *selector) loadScalar(v *ssa.Value, m operand) {
	at := &s.places[v.ID]
	at.parts[0] = s.NewReg(s.ClassOf(v))
	s.Emit(inst{op: scalarLoads[v.Array.Storage], r: at.parts[0], m: m})
	if v.Array.Storage.Size() >= 4 && s.Uses[v.ID] == 1 {
		at.broadcast = s.apply([...]sized{AVX2: vpbroadcast, AVX512: zmmBroadcast}[s.set].of(v.Type), none, m)
	}
}

func (s *selector) loadVector(v *ssa.Value, m operand) {
	s.fetchAhead(v, m)
	storage := v.Array.Storage
	if storage.Size() == 2 {
		s.places[v.ID].packed = s.apply(load128, none, m)
	}
	if storage == ssa.StoredU8 || storage == ssa.StoredI8 {
		s.places[v.ID].bytes = s.apply(loadFloat[1], none, m)
	}
	s.Define(v, func(part int) reg {
		switch {
		case storage == ssa.StoredBool:
			return s.apply(vpcmpgt[0], s.apply(narrowLoads[storage], none, m), s.repeated(ssa.I32, 0))
		case storage.Size() < 4:
			return s.apply(narrowLoads[storage], none, m)
		case len(v.Args) > 1:
			return s.apply(maskedLoad.of(v.Type), s.maskFor(v.Args[1], v.Type, part), m.plus(s.set.vectorSize()*part))
		}
		return s.apply(moveVector, none, m.plus(s.set.vectorSize()*part))
	})
}

func (s *selector) storeVector(v *ssa.Value, m operand) {
	x := v.Args[1]
	if v.Array.Storage == ssa.StoredU8 || v.Array.Storage == ssa.StoredI8 {
		if low := s.lowBytes(x, 0); low != none {
			s.Emit(inst{op: store64, r: low, m: m})
			return
		}
	}
	bytes := func(words reg, pack *opcode) { s.Emit(inst{op: store64, r: s.apply(pack, words, direct(words)), m: m}) }
	switch v.Array.Storage {
	case ssa.StoredU16:
		s.storeRegister(v, inst{op: store128, r: s.packed(x, vpackusdw), m: m})
	case ssa.StoredI16:
		s.storeRegister(v, inst{op: store128, r: s.packed(x, vpackssdw), m: m})
	case ssa.StoredU8:
		bytes(s.packed(x, vpackusdw), vpackuswb)
	case ssa.StoredI8:
		bytes(s.packed(x, vpackssdw), vpacksswb)
	case ssa.StoredBool:
		bytes(s.apply(vpand, s.packed(x, vpackssdw), s.repeated(ssa.I32, 0x0001_0001)), vpackuswb)
	default:
		for part := range machine.PartsOf(x) {
			in := inst{op: storeVector, r: s.reg(x, part), m: m.plus(s.set.vectorSize() * part)}
			if len(v.Args) > 2 {
				in.op, in.v = maskedStore.of(x.Type), s.maskFor(v.Args[2], x.Type, part)
			}
			s.storeRegister(v, in)
		}
	}
}

func (s *selector) atomic(v *ssa.Value) reg {
	m, value := s.element(v.Array, v.Args[0]), v.Args[1]
	if ssa.AtomicOp(v.Aux) != ssa.AtomicCompareExchange {
		op := xadd
		if ssa.AtomicOp(v.Aux) == ssa.AtomicExchange {
			op = xchg
		}
		r := s.CopyOf(value, 0)
		s.Emit(inst{op: op.of(v.Type), r: r, m: m})
		return r
	}
	// The instruction takes rax, so no operand may need a scratch register.
	address := s.pin(general, direct(s.toGeneral(lea[1], m)))
	replacement := s.pin(general, s.operand(value, 0))
	s.Move(rax, v.Args[2], 0)
	s.Emit(inst{op: cmpxchg.of(v.Type), r: replacement, m: operand{base: address}})
	return s.toGeneral(moveGeneral, direct(rax))
}

func (s *selector) clear(a *ssa.Array) {
	const longestUnrolled = 4 * machine.ClearStep
	m, size := s.start(a), machine.RoomFor(a)
	s.Emit(inst{op: vpxor, r: ymm14, v: ymm14, m: direct(ymm14)})
	zero := func(bytes int) {
		for offset := 0; offset < bytes; offset += s.set.vectorSize() {
			s.Emit(inst{op: storeWhole[s.set.vectorClass()], r: ymm14, m: m.plus(offset)})
		}
	}
	if size <= longestUnrolled {
		zero(size)
		return
	}
	top := s.NewLabel()
	m.index, m.scale = rax, 1
	s.Emit(inst{op: moveImm, m: direct(rax), imm: int64(size - machine.ClearStep)})
	s.Place(top)
	zero(machine.ClearStep)
	s.Emit(inst{op: integerOps[ssa.Sub].constant[1], m: direct(rax), imm: machine.ClearStep})
	s.jumpOn(notLess, top)
}
