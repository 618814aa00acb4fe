package arm64

import (
	"math/bits"

	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// address is so many bytes from a base.
type address struct {
	base   reg
	offset int

	// Unless index is none, the base is also start + index*size, which some transfers work out by themselves.
	start, index reg
	size         int
}

func inState(offset int) address { return address{base: state, offset: offset} }

func (a address) plus(bytes int) address {
	a.offset += bytes
	return a
}

// start returns a register with the address of an array's first element.
func (s *selector) start(a *ssa.Array) reg {
	if a.Space == ssa.Global {
		return s.Address(a)
	}
	if _, ok := s.arrays[a]; !ok {
		s.arrays[a] = s.arraysSize
		s.arraysSize += machine.RoomFor(a)
	}
	return s.constant(inst{op: arrayAddress, imm: int64(s.arrays[a])})
}

// indexed returns the address of an element of a size, which is a power of two.
func (s *selector) indexed(start, index reg, size int) address {
	base := s.result(inst{op: addShifted, n: start, m: index, imm: int64(bits.TrailingZeros(uint(size)))})
	return address{base: base, start: start, index: index, size: size}
}

// element is one whose address a block has worked out. Its neighbours are reached from there.
type element struct {
	block *ssa.Block
	array *ssa.Array
	index *ssa.Value
}

// elementOf returns the address at a scalar index in the array of an access.
func (s *selector) elementOf(v, index *ssa.Value) address {
	size := v.Array.Storage.Size()
	variable, constant := machine.SplitIndex(index)
	if variable == nil {
		return address{base: s.start(v.Array), offset: constant * size}
	}
	key := element{v.Block, v.Array, variable}
	at, ok := s.elements[key]
	if !ok {
		at = s.indexed(s.start(v.Array), s.reg(variable, 0), size)
		s.elements[key] = at
	}
	return at.plus(constant * size)
}

// pointer returns a register with an address.
func (s *selector) pointer(at address) reg {
	switch offset := int64(at.offset); {
	case offset == 0:
		return at.base
	case addImm.takes(offset):
		return s.withImm(addImm, at.base, offset)
	default:
		return s.binary(integerOps[ssa.Add][1], at.base, s.constant(s.integerOf(offset)))
	}
}

// transfer loads or stores a register.
func (s *selector) transfer(t *transfer, r reg, at address) {
	switch op := t.at(at.offset); {
	case at.index != none && at.offset == 0 && at.size == t.size:
		s.Emit(inst{op: t.indexed, d: r, n: at.start, m: at.index})
	case op != nil:
		s.Emit(inst{op: op, d: r, n: at.base, imm: int64(at.offset)})
	default:
		s.Emit(inst{op: t.scaled, d: r, n: s.pointer(at)})
	}
}

func (s *selector) load(t *transfer, at address) reg {
	r := s.NewReg(t.scaled.gives)
	s.transfer(t, r, at)
	return r
}

func (s *selector) access(v *ssa.Value) {
	switch {
	case v.Op == ssa.Clear:
		s.clear(v.Array)
	case v.Op == ssa.Atomic:
		s.places[v.ID].parts[0] = s.atomic(v)
	case v.Op == ssa.Gather:
		s.gather(v)
	case v.Op == ssa.GatherQuads:
		row := s.pointer(s.elementOf(v, v.Args[1]))
		s.places[v.ID].parts[0] = s.load(loadWhole[vector], s.indexed(row, s.laneAsLong(v.Args[0], int(v.Aux)), 4))
	case v.Op == ssa.Load && v.Mask() != nil:
		s.loadMasked(v)
	case v.Op == ssa.Load && v.Vector:
		at := s.elementOf(v, v.Args[0])
		s.Define(v, func(part int) reg { return s.loadVector(v, at.plus(part*vectorSize)) })
	case v.Op == ssa.Load:
		s.loadScalar(v)
	case v.Mask() != nil:
		s.storeMasked(v)
	case v.Vector:
		s.storeVector(v)
	default:
		s.transfer(saves[v.Array.Storage], s.reg(v.Args[1], 0), s.elementOf(v, v.Args[0]))
	}
}

func (s *selector) loadScalar(v *ssa.Value) {
	place, at := &s.places[v.ID], s.elementOf(v, v.Args[0])
	place.parts[0] = s.load(loads[v.Array.Storage], at)
	if v.Array.Storage.Size() >= 4 && s.Uses[v.ID] == 1 {
		place.broadcast = s.unary(loadSplat.of(v.Type), s.pointer(at))
	}
}

// loadVector returns one part.
func (s *selector) loadVector(v *ssa.Value, at address) reg {
	storage := v.Array.Storage
	stored := s.load(loadBytes[min(lanes*storage.Size(), vectorSize)], at)
	switch storage {
	case ssa.StoredBool, ssa.StoredU8:
		return s.asLoaded(storage, s.binary(lookUpBytes, stored, s.words([...]uint32{0xFFFFFF00, 0xFFFFFF01, 0xFFFFFF02, 0xFFFFFF03})))
	case ssa.StoredI8:
		return s.unary(signExtendShorts, s.unary(signExtendBytes, stored))
	case ssa.StoredU16:
		s.places[v.ID].shorts = stored
		return s.unary(zeroExtendShorts, stored)
	case ssa.StoredI16:
		s.places[v.ID].shorts = stored
		return s.unary(signExtendShorts, stored)
	}
	return stored
}

// asLoaded takes elements that have been widened to lanes, and makes a mask of those that are Bool.
func (s *selector) asLoaded(storage ssa.Storage, elements reg) reg {
	if storage == ssa.StoredBool {
		return s.binary(anyInCommon, elements, elements)
	}
	return elements
}

func (s *selector) storeVector(v *ssa.Value) {
	at, x := s.elementOf(v, v.Args[0]), v.Args[1]
	switch v.Array.Storage.Size() {
	case 1:
		elements := s.reg(x, 0)
		if x.Type == ssa.Bool {
			elements = s.unary(negateLanes[0], elements)
		}
		const lowBytes = 0x0C080400
		s.transfer(saveBytes[lanes], s.binary(lookUpBytes, elements, s.constant(s.repeated(ssa.I32, lowBytes))), at)
	case 2:
		s.transfer(saveBytes[2*lanes], s.shorts(x), at)
	default:
		for part := range machine.PartsOf(x) {
			s.transfer(saveWhole[vector], s.reg(x, part), at.plus(part*vectorSize))
		}
	}
}

func (s *selector) clear(a *ssa.Array) {
	const longestUnrolled = 4 * machine.ClearStep
	start, size, zero := s.start(a), machine.RoomFor(a), s.constant(inst{op: zeros})
	zeroFrom := func(pointer reg, bytes int) {
		for offset := 0; offset < bytes; offset += 2 * vectorSize {
			s.Emit(inst{op: savePair, d: zero, a: zero, n: pointer, imm: int64(offset)})
		}
	}
	if size <= longestUnrolled {
		zeroFrom(start, size)
		return
	}
	// No register starts its life within this loop, so allocation need not know of it.
	top, pointer, left := s.NewLabel(), s.NewReg(general), s.result(s.integerOf(int64(size)))
	s.Copy(general, pointer, start)
	s.Place(top)
	zeroFrom(pointer, machine.ClearStep)
	s.Emit(inst{op: addImm, d: pointer, n: pointer, imm: machine.ClearStep})
	s.Emit(inst{op: subsImm, d: left, n: left, imm: machine.ClearStep})
	s.jumpIf(greater, top)
}
