package amd64

import "github.com/accel/accel/internal/compiler/ssa"

func (s zmmSelector) access(v *ssa.Value) {
	switch v.Op {
	case ssa.Gather:
		s.gather(v)
	case ssa.Load:
		s.load(v, s.element(v.Array, v.Args[0]))
	default:
		s.store(v, s.element(v.Array, v.Args[0]))
	}
}

// maskOf returns that of an access for one part of its elements, or none.
func (s zmmSelector) maskOf(access *ssa.Value, part int) reg {
	mask := access.Mask()
	if mask == nil {
		return none
	}
	return s.maskFor(mask, access.Array.Storage.Type(), part)
}

func (s zmmSelector) load(v *ssa.Value, m operand) {
	s.fetchAhead(v, m)
	at, storage := &s.places[v.ID], v.Array.Storage
	stored := func(op *opcode, part int) reg {
		return s.under(s.maskOf(v, part), inst{op: op, m: m.plus(s.set.vectorSize() * part)})
	}
	switch op := zmmLoads[storage.Size()]; {
	case storage.Size() >= 4:
		s.define(v, func(part int) reg { return stored(op, part) })
		return
	case storage == ssa.StoredBool:
		bytes := stored(op, 0)
		at.parts[0] = s.apply(vptestmb, bytes, direct(bytes))
		return
	case storage.Size() == 2:
		at.packed = stored(op, 0)
	default:
		at.bytes = stored(op, 0)
	}
	at.parts[0] = stored(zmmWidenings[storage], 0)
}

func (s zmmSelector) store(v *ssa.Value, m operand) {
	s.fetchAhead(v, m)
	x := v.Args[1]
	for part := range partsOf(x) {
		elements := s.asStored(x, v.Array.Storage, part)
		s.storeRegister(v, inst{op: zmmStores[v.Array.Storage.Size()], r: elements, k: s.maskOf(v, part), m: m.plus(s.set.vectorSize() * part)})
	}
}

// asStored returns one part of a vector as memory is to hold it.
func (s zmmSelector) asStored(x *ssa.Value, storage ssa.Storage, part int) reg {
	switch {
	case storage.Size() >= 4:
		return s.reg(x, part)
	case storage.Size() == 2:
		return s.packed(x)
	case storage == ssa.StoredBool:
		return s.under(s.reg(x, 0), inst{op: zmmLoads[1], m: s.repeatedByte(1)})
	}
	if low := s.lowBytes(x, 0); low != none {
		return low
	}
	return s.extract(zmm, vpmovdb, s.reg(x, 0), 0)
}

// gather takes all sixteen lanes at once only if indices and elements are both of 32 bits.
func (s zmmSelector) gather(v *ssa.Value) {
	indices := v.Args[0]
	op := zmmGathers[indices.Type.Bits()/64].of(v.Type)
	some := func(part int, index operand) reg {
		mask := s.ones()
		if v.Mask() != nil {
			mask = direct(s.maskFor(v.Mask(), max(widthOf(v), widthOf(indices)), part))
		}
		m := s.start(v.Array)
		m.index, m.scale = s.pin(zmm, index), uint8(v.Array.Storage.Size())
		s.emit(inst{op: moveMask, r: k7, m: mask}) // the instruction clears it
		s.emit(inst{op: vpxor, r: ymm14, v: ymm14, m: direct(ymm14)})
		s.emit(inst{op: op, r: ymm14, k: k7, m: m})
		return s.apply(moveZMM, none, direct(ymm14))
	}
	s.define(v, func(part int) reg {
		switch {
		case partsOf(indices) == partsOf(v):
			return some(part, s.operand(indices, part))
		case partsOf(v) == 2:
			return some(part, s.half(indices, part))
		}
		return s.joinHalves(some(0, s.operand(indices, 0)), some(1, s.operand(indices, 1)))
	})
}

// widthOf returns the integer type that is as wide as a value's.
func widthOf(v *ssa.Value) ssa.Type {
	if v.Type.Bits() == 64 {
		return ssa.I64
	}
	return ssa.I32
}
