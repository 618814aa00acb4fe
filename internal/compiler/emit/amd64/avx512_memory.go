package amd64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

func (s zmmSelector) access(v *ssa.Value) {
	m := s.element(v.Array, v.Args[0])
	if v.Op == ssa.Load {
		s.load(v, m)
		return
	}
	s.store(v, m)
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
	op := zmmLoads[storage.Size()]
	switch {
	case storage.Size() >= 4:
		s.Define(v, func(part int) reg { return stored(op, part) })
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
	for part := range machine.PartsOf(x) {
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
