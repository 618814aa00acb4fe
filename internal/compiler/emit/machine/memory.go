package machine

import "github.com/accel/accel/internal/compiler/ssa"

// LoadAddresses makes an input of each argument that is used as an array, and has load read it from an offset in the
// state. It comes before anything is reserved there.
func (s *Selector[I]) LoadAddresses(load func(a *ssa.Array, offset int) Reg) {
	s.Func.Body.Walk(func(v *ssa.Value) {
		if v.Array == nil || v.Array.Space != ssa.Global || s.addresses[v.Array.Arg] != None {
			return
		}
		s.addresses[v.Array.Arg] = load(v.Array, InputsOffset+8*len(s.Inputs))
		s.Inputs = append(s.Inputs, ssa.Source{Kind: ssa.ArgAddress, Arg: v.Array.Arg})
	})
	s.StateSize = InputsOffset + 8*len(s.Inputs)
}

// Address returns the register with that of a global array.
func (s *Selector[I]) Address(a *ssa.Array) Reg { return s.addresses[a.Arg] }

// Reserve returns the offset of that many bytes of the state, aligned to their size or to a cache line.
func (s *Selector[I]) Reserve(size int) int {
	alignment := min(size, 64)
	offset := (s.StateSize + alignment - 1) / alignment * alignment
	s.StateSize = offset + size
	return offset
}

// ClearStep is how many bytes of an array are zeroed at a time.
const ClearStep = 64

// RoomFor returns the bytes of the state that an array takes, which are a multiple of [ClearStep].
func RoomFor(a *ssa.Array) int {
	return (a.Len*a.Storage.Size() + ClearStep - 1) / ClearStep * ClearStep
}

// SplitIndex returns a scalar index as the sum of a value, which may be nil, and a constant of at most 2^20 either way.
func SplitIndex(index *ssa.Value) (variable *ssa.Value, constant int) {
	const reach = 1 << 20
	isNear := func(v *ssa.Value) bool { return v.IsConst() && v.Range.In(ssa.Range{Lo: -reach, Hi: reach}) }
	switch {
	case isNear(index):
		return nil, int(index.Int())
	case index.Op == ssa.Add && isNear(index.Args[1]):
		return index.Args[0], int(index.Args[1].Int())
	}
	return index, 0
}
