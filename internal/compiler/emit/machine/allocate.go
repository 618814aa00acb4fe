package machine

import (
	"cmp"
	"slices"
)

// virtual is a virtual register. Instruction i reads at position 2i, and writes at 2i+1.
type virtual struct {
	class      Class
	pinned     bool // it lives for a few instructions that cannot take it from memory
	isConstant bool // it can be set again instead of being stored

	first, last int32   // the positions over which it is live; first is 0 until it is seen
	positions   []int32 // where it is named
	weight      float32 // how often that is

	mergedInto Reg
	hint       Reg // one that it is moved to or from
	home       Reg // or None if it is spilled
	slot       int32
}

func (s *Selector[I]) virtual(r Reg) *virtual { return &s.virtuals[r-firstVirtual] }

// Allocate gives each virtual register one of the machine's for its whole life, or else spills it. Those that are used
// most often for their length choose first. No instruction may be added afterwards.
func (s *Selector[I]) Allocate() {
	s.removeDead()
	s.findLives()
	s.coalesce()
	s.assign()
}

// Home returns the machine's register that one has been given. For one that is spilled it returns a virtual register,
// which is the same for all that share a slot.
func (s *Selector[I]) Home(r Reg) Reg {
	r = s.resolve(r)
	if r.IsVirtual() && s.virtual(r).home != None {
		return s.virtual(r).home
	}
	return r
}

// Spill is where a virtual register is that has none of the machine's.
type Spill struct {
	Class      Class
	Offset     int  // in the state
	IsConstant bool // it has no offset, and the instruction that set it must be repeated
}

// Spill takes a virtual register that Home has returned.
func (s *Selector[I]) Spill(r Reg) Spill {
	v := s.virtual(r)
	return Spill{v.class, int(v.slot), v.isConstant}
}

// removeDead drops the instructions whose results nothing reads. That lets selection offer a value in several forms.
func (s *Selector[I]) removeDead() {
	reads := make([]int32, int(firstVirtual)+len(s.virtuals))
	count := func(in *Summary, by int32) {
		in.registers(func(r Reg, how Access) {
			if how == Read || in.HasEffect && how&Read != 0 { // an update alone does not keep a register alive
				reads[r] += by
			}
		})
	}
	for i := range s.steps {
		count(&s.steps[i].Summary, 1)
	}
	kept, nextIsDead := len(s.steps), false
	for i := len(s.steps) - 1; i >= 0; i-- {
		in := &s.steps[i]
		writes, needed := false, in.HasEffect
		in.registers(func(r Reg, how Access) {
			if how&Write != 0 {
				writes = true
				needed = needed || !r.IsVirtual() || reads[r] > 0
			}
		})
		nextIsDead = in.Tied && nextIsDead || writes && !needed
		if nextIsDead {
			count(&in.Summary, -1)
			continue
		}
		kept--
		s.steps[kept] = *in
	}
	s.steps = s.steps[kept:]
}

// findLives relies on the code being structured: a value that enters a loop is live to its end.
func (s *Selector[I]) findLives() {
	type loop struct{ begin, end int32 }
	var open []loop
	ends := s.loopEnds()
	for i := range s.steps {
		in, at := &s.steps[i], int32(2*i)
		switch in.mark {
		case beginLoop:
			open = append(open, loop{at, ends[in.label]})
		case endLoop:
			open = open[:len(open)-1]
		}
		in.registers(func(r Reg, how Access) {
			if !r.IsVirtual() {
				return
			}
			v, from, to := s.virtual(r), at, at
			if how&Write != 0 {
				to++
			}
			if how&Read == 0 {
				from++
			}
			if v.first == 0 {
				v.first = from
			}
			v.last, v.positions = max(v.last, to), append(v.positions, to)
			if in.mark != keep {
				v.weight += in.frequency
			}
			if entered := slices.IndexFunc(open, func(l loop) bool { return l.begin > v.first }); entered >= 0 {
				v.last = max(v.last, open[entered].end)
			}
		})
	}
}

// loopEnds returns the position where each ends, by its label.
func (s *Selector[I]) loopEnds() []int32 {
	ends := make([]int32, s.labels)
	for i := range s.steps {
		if in := &s.steps[i]; in.mark == endLoop {
			ends[in.label] = int32(2 * i)
		}
	}
	return ends
}

func (s *Selector[I]) resolve(r Reg) Reg {
	for r.IsVirtual() && s.virtual(r).mergedInto != None {
		r = s.virtual(r).mergedInto
	}
	return r
}

// coalesce merges the two sides of a move, where the source dies there and the destination is not named while it lives.
func (s *Selector[I]) coalesce() {
	for i := range s.steps {
		in := &s.steps[i]
		if !in.IsMove || !in.regs[0].IsVirtual() || !in.regs[1].IsVirtual() {
			continue
		}
		to, from := s.resolve(in.regs[1]), s.resolve(in.regs[0])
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

// priority favours a register that is named often. Of two that are named as often it favours the shorter.
func (v *virtual) priority() float32 {
	switch {
	case v.pinned:
		return 3e38
	case v.isConstant: // it is never stored, and neighbours that read it share a load
		return v.weight / 8
	}
	return v.weight * (1 + 16/float32(v.last-v.first+4))
}

func (s *Selector[I]) assign() {
	type candidate struct {
		*virtual
		priority float32
	}
	var order []candidate
	for i := range s.virtuals {
		if v := &s.virtuals[i]; v.first != 0 && v.mergedInto == None {
			order = append(order, candidate{v, v.priority()})
		}
	}
	slices.SortFunc(order, func(a, b candidate) int {
		if a.priority == b.priority {
			return int(a.first - b.first)
		}
		return cmp.Compare(b.priority, a.priority)
	})

	var busy [firstVirtual]positionSet
	words := len(s.steps)/32 + 1
	all := make(positionSet, len(busy)*words)
	for r := range busy {
		busy[r] = all[r*words:][:words]
	}
	for _, v := range order {
		isFree := func(r Reg) bool { return r != None && !busy[r].meets(v.first, v.last) }
		if v.hint != None && isFree(s.virtual(s.resolve(v.hint)).home) {
			v.home = s.virtual(s.resolve(v.hint)).home
		} else if i := slices.IndexFunc(s.banks[v.class].Allocatable, isFree); i >= 0 {
			v.home = s.banks[v.class].Allocatable[i]
		}
		switch {
		case v.home != None:
			busy[v.home].add(v.first, v.last)
		case !v.isConstant:
			v.slot = int32(s.Reserve(s.banks[v.class].Size))
		}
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
