package arm64

import "github.com/accel/accel/internal/compiler/ssa"

// This file has the accesses that NEON lacks, which go a lane at a time.

func (s *selector) gather(v *ssa.Value) {
	start := s.start(v.Array)
	s.Define(v, func(part int) reg {
		return s.loadLanes(v, part, func(lane int) address {
			return s.indexed(start, s.laneAsLong(v.Args[0], lane), v.Array.Scale())
		})
	})
}

// loadLanes returns one part of a vector whose every lane has an address of its own.
func (s *selector) loadLanes(v *ssa.Value, part int, at func(lane int) address) reg {
	storage := v.Array.Storage
	if storage.Size() < 4 {
		all := s.unary(fromGeneral[0], s.load(loads[storage], at(0)))
		for lane := 1; lane < lanes; lane++ {
			s.Emit(inst{op: insertGeneral, d: all, n: s.load(loads[storage], at(lane)), imm: int64(lane)})
		}
		return s.asLoaded(storage, all)
	}
	count := vectorSize / storage.Size()
	all := s.load(loadBytes[storage.Size()], at(part*count))
	for lane := 1; lane < count; lane++ {
		s.Emit(inst{op: loadLane.of(v.Type), d: all, n: s.pointer(at(part*count + lane)), imm: int64(lane)})
	}
	return all
}

// maskedLanes returns a function that gives the address of each lane of an access from first. For one that the mask
// leaves out that is the sink's, so that no branch depends on the mask.
func (s *selector) maskedLanes(v *ssa.Value, first address) func(lane int) address {
	active, sink := s.laneBits(v.Mask()), s.start(s.sink)
	return func(lane int) address {
		own := s.pointer(first.plus(lane * v.Array.Storage.Size()))
		s.Emit(inst{op: testImm, n: active, imm: 1 << lane, tied: true})
		return address{base: s.result(inst{op: csel[1], n: own, m: sink, imm: int64(notEqual)})}
	}
}

// loadMasked takes elements of 4 or 8 bytes. It loads the whole vector if the mask has every lane.
func (s *selector) loadMasked(v *ssa.Value) {
	first, some, end := s.elementOf(v, v.Args[0]), s.NewLabel(), s.NewLabel()
	s.jumpIf(s.testAll(v.Mask()).is(false), some)
	s.Define(v, func(part int) reg { return s.loadVector(v, first.plus(part*vectorSize)) })
	s.OutOfLine(some, func() {
		at := s.maskedLanes(v, first)
		for part, r := range s.Parts(v) {
			s.Copy(vector, r, s.loadLanes(v, part, at))
		}
		s.Jump(end)
	})
	s.Place(end)
}

// storeMasked takes elements of 4 or 8 bytes.
func (s *selector) storeMasked(v *ssa.Value) {
	x, at := v.Args[1], s.maskedLanes(v, s.elementOf(v, v.Args[0]))
	for lane := range lanes {
		part, within := partWith(x, lane)
		s.Emit(inst{op: saveLane.of(x.Type), d: s.reg(x, part), n: at(lane).base, imm: within})
	}
}
