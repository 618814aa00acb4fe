package machine

// openLoop is one whose round is being added.
type openLoop[I Instruction] struct {
	// Of the code around it.
	frequency float32
	cold      uint8

	before    []step[I] // what is to run once, before the first round
	constants map[I]Reg // by the instruction that sets None to one
}

// Constant returns a register that must only be read, for a machine whose instructions take no constants from memory.
// Load gives the instruction that sets it, which reads no virtual register and changes no flag.
//
// In a loop that instruction runs before the first round. If no register is left for it, it is repeated wherever the
// constant is read: see [Selector.Spill].
func (s *Selector[I]) Constant(c Class, load func(to Reg) I) Reg {
	loop := s.loop
	if loop == nil || s.cold > loop.cold {
		r := s.NewReg(c)
		s.Emit(load(r))
		return r
	}
	key := load(None)
	if r, ok := loop.constants[key]; ok {
		return r
	}
	if loop.constants == nil {
		loop.constants = map[I]Reg{}
	}
	r := s.NewReg(c)
	in := load(r)
	s.virtual(r).isConstant = true
	loop.constants[key] = r
	loop.before = append(loop.before, step[I]{inst: in, Summary: in.Summary(), frequency: loop.frequency, cold: loop.cold})
	return r
}
