package amd64

import (
	"slices"
)

// virtual is a virtual register. Instruction i reads at position 2i, and writes at 2i+1.
type virtual struct {
	class  class
	pinned bool // it lives for a few instructions that cannot take it from memory

	first, last int32   // the positions over which it is live; first is 0 until it is seen
	positions   []int32 // where it is named
	weight      float32 // how often that is

	mergedInto reg
	hint       reg // one that it is moved to or from
	home       reg // or none if it is spilled
	slot       int32
}

func (s *selector) virtual(r reg) *virtual { return &s.virtuals[r-firstVirtual] }

// removeDead drops the instructions whose results nothing reads. That lets selection offer a value in several forms.
func (s *selector) removeDead() {
	reads := make([]int32, int(firstVirtual)+len(s.virtuals))
	count := func(in *inst, by int32) {
		in.registers(func(r *reg, how access) {
			if how == read || in.op.hasEffect && how&read != 0 { // an update alone does not keep a register alive
				reads[*r] += by
			}
		})
	}
	for i := range s.insts {
		count(&s.insts[i], 1)
	}
	kept, nextIsDead := len(s.insts), false
	for i := len(s.insts) - 1; i >= 0; i-- {
		in := &s.insts[i]
		writes, needed := false, in.op.hasEffect || in.op.m&write != 0 && in.m.reg == none
		in.registers(func(r *reg, how access) {
			if how&write != 0 {
				writes = true
				needed = needed || !r.isVirtual() || reads[*r] > 0
			}
		})
		nextIsDead = in.tied && nextIsDead || writes && !needed
		if nextIsDead {
			count(in, -1)
			continue
		}
		kept--
		s.insts[kept] = *in
	}
	s.insts = s.insts[kept:]
}

// allocate gives each virtual register one of the machine's for its whole life, or else a slot in the state. Those
// that are used most often for their length choose first.
func (s *selector) allocate() {
	s.findLives()
	s.coalesce()
	s.assign()
	s.rewrite()
}

// findLives relies on the code being structured: a value that enters a loop is live to its end.
func (s *selector) findLives() {
	type loop struct{ begin, end int32 }
	var open []loop
	ends := s.loopEnds()
	for i := range s.insts {
		in, at := &s.insts[i], int32(2*i)
		switch in.op {
		case beginLoop:
			open = append(open, loop{at, ends[in.imm]})
		case endLoop:
			open = open[:len(open)-1]
		}
		in.registers(func(r *reg, how access) {
			if !r.isVirtual() {
				return
			}
			v, from, to := s.virtual(*r), at, at
			if how&write != 0 {
				to++
			}
			if how&read == 0 {
				from++
			}
			if v.first == 0 {
				v.first = from
			}
			v.last, v.positions = max(v.last, to), append(v.positions, to)
			if in.op != keep {
				v.weight += in.frequency
			}
			if entered := slices.IndexFunc(open, func(l loop) bool { return l.begin > v.first }); entered >= 0 {
				v.last = max(v.last, open[entered].end)
			}
		})
	}
}

// loopEnds returns the position where each ends, by its label.
func (s *selector) loopEnds() []int32 {
	ends := make([]int32, s.labels)
	for i := range s.insts {
		if in := &s.insts[i]; in.op == endLoop {
			ends[in.imm] = int32(2 * i)
		}
	}
	return ends
}

func (s *selector) resolve(r reg) reg {
	for r.isVirtual() && s.virtual(r).mergedInto != none {
		r = s.virtual(r).mergedInto
	}
	return r
}

// coalesce merges the two sides of a move, where the source dies there and the destination is not named while it lives.
func (s *selector) coalesce() {
	for i := range s.insts {
		in := &s.insts[i]
		if !in.isMove() || !in.r.isVirtual() || !in.m.reg.isVirtual() {
			continue
		}
		to, from := s.resolve(in.r), s.resolve(in.m.reg)
		dst, src, at := s.virtual(to), s.virtual(from), int32(2*i)
		if to == from || dst.pinned {
			continue
		}
		if src.last != at || slices.ContainsFunc(dst.positions, func(p int32) bool { return p >= src.first && p <= at }) {
			dst.hint, src.hint = from, to
			continue
		}
		src.mergedInto = to
		dst.first, dst.positions = min(dst.first, src.first), append(dst.positions, src.positions...)
		dst.weight += src.weight - 2*in.frequency
	}
}

var allocatable = [...][]reg{
	general: {rcx, rbx, rsi, rdi, r8, r9, r10, r11, r12, r13},
	vector:  consecutive(ymm0, 14),
	zmm:     slices.Concat(consecutive(ymm0+16, 16), consecutive(ymm0, 14)), // first those that a scalar cannot have
	opmask:  consecutive(k0+1, 6),
}

func consecutive(first reg, count int) []reg {
	registers := make([]reg, count)
	for i := range registers {
		registers[i] = first + reg(i)
	}
	return registers
}

// priority favours a register that is named often. Of two that are named as often it favours the shorter.
func (v *virtual) priority() float32 {
	if v.pinned {
		return 3e38
	}
	return v.weight * (1 + 16/float32(v.last-v.first+4))
}

func (s *selector) assign() {
	type candidate struct {
		*virtual
		priority float32
	}
	var order []candidate
	for i := range s.virtuals {
		if v := &s.virtuals[i]; v.first != 0 && v.mergedInto == none {
			order = append(order, candidate{v, v.priority()})
		}
	}
	slices.SortFunc(order, func(a, b candidate) int {
		if a.priority == b.priority {
			return int(a.first - b.first)
		}
		return int(bit(a.priority < b.priority))*2 - 1
	})

	var busy [firstVirtual]positionSet
	words := len(s.insts)/32 + 1
	all := make(positionSet, len(busy)*words)
	for r := range busy {
		busy[r] = all[r*words:][:words]
	}
	for _, v := range order {
		isFree := func(r reg) bool { return r != none && !busy[r].meets(v.first, v.last) }
		if v.hint != none && isFree(s.virtual(s.resolve(v.hint)).home) {
			v.home = s.virtual(s.resolve(v.hint)).home
		} else if i := slices.IndexFunc(allocatable[v.class], isFree); i >= 0 {
			v.home = allocatable[v.class][i]
		}
		if v.home == none {
			v.slot = int32(s.reserve(registerSizes[v.class]))
			continue
		}
		busy[v.home].add(v.first, v.last)
	}
}

// positionSet has a bit for each position.
type positionSet []uint64

// wordOf returns the bits of one word that lie from first to last.
func wordOf(word, first, last int32) uint64 {
	mask := ^uint64(0)
	if word == first/64 {
		mask <<= first % 64
	}
	if word == last/64 {
		mask &= ^uint64(0) >> (63 - last%64)
	}
	return mask
}

func (p positionSet) meets(first, last int32) bool {
	for word := first / 64; word <= last/64; word++ {
		if p[word]&wordOf(word, first, last) != 0 {
			return true
		}
	}
	return false
}

func (p positionSet) add(first, last int32) {
	for word := first / 64; word <= last/64; word++ {
		p[word] |= wordOf(word, first, last)
	}
}
