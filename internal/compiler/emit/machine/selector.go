package machine

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// ISA is the part of a selector that knows a machine. Its methods add instructions with [Selector.Emit].
type ISA interface {
	// ClassOf returns that of a value's registers.
	ClassOf(v *ssa.Value) Class

	// Parts returns where a value's registers are noted: one, or for a vector of 64-bit elements that with the first
	// half of its lanes and then the other.
	Parts(v *ssa.Value) []Reg

	// Operation adds any but an If, a For, a Loop or a Check.
	Operation(v *ssa.Value)

	// Move sets a register to one part of a value, and Copy to another register.
	Move(to Reg, v *ssa.Value, part int)
	Copy(c Class, to, from Reg)

	// Advance adds a loop's step to its counter.
	Advance(counter Reg, step *ssa.Value)

	// Jump always jumps. JumpOn does if a scalar Bool is as wanted, and JumpOnLess if x < y is, of signed integers.
	Jump(to Label)
	JumpOn(condition *ssa.Value, wanted bool, to Label)
	JumpOnLess(x, y *ssa.Value, wanted bool, to Label)

	// Spend takes cycles from the budget, and jumps if that is then below zero. GiveWay leaves the code, so that it will
	// go on at a label.
	Spend(cycles int32, spent Label)
	GiveWay(back Label)

	// Fail puts the fault of a Check in the header, and ends the code.
	Fail(check *ssa.Value)
}

// Selector holds the instructions that have been chosen for a function, on virtual registers.
type Selector[I Instruction] struct {
	Func      *ssa.Func
	Uses      []int        // by value
	Inputs    []ssa.Source // the function's, and then the addresses of its arrays
	StateSize int          // so far

	isa      ISA
	banks    []Bank
	steps    []step[I]
	virtuals []virtual

	labels    int
	lastLabel int // how many steps there were when one was placed

	// Of the instructions being added.
	frequency float32
	cold      uint8
	coldest   uint8
	loop      *openLoop[I] // the innermost, or nil

	addresses map[int]Reg // of the arguments that are arrays
}

// NewSelector takes a machine's banks by class.
func NewSelector[I Instruction](fn *ssa.Func, isa ISA, banks []Bank) *Selector[I] {
	return &Selector[I]{
		Func: fn, Uses: fn.Uses(), Inputs: slices.Clone(fn.Inputs), isa: isa, banks: banks, frequency: 1,
		steps: make([]step[I], 0, fn.Values+128), addresses: map[int]Reg{},
	}
}

// Emit adds an instruction.
func (s *Selector[I]) Emit(in I) {
	s.steps = append(s.steps, step[I]{inst: in, Summary: in.Summary(), frequency: s.frequency, cold: s.cold})
}

func (s *Selector[I]) addMark(m mark, l Label) *step[I] {
	s.steps = append(s.steps, step[I]{Summary: Summary{HasEffect: true}, mark: m, label: l, frequency: s.frequency, cold: s.cold})
	return &s.steps[len(s.steps)-1]
}

// Position returns about how many instructions there are.
func (s *Selector[I]) Position() int { return len(s.steps) }

// IsStraightFrom reports whether all the code since a position runs whenever its end is reached.
func (s *Selector[I]) IsStraightFrom(position int) bool { return position > s.lastLabel }

// NewLabel returns one that is yet to be placed.
func (s *Selector[I]) NewLabel() Label {
	s.labels++
	return Label(s.labels - 1)
}

// Labels returns how many have been made. They are numbered from 0.
func (s *Selector[I]) Labels() int { return s.labels }

// Place puts a label before the next instruction.
func (s *Selector[I]) Place(l Label) {
	s.addMark(placeLabel, l)
	s.lastLabel = len(s.steps)
}

// OutOfLine adds code that seldom runs. It is entered at a label, and must end with a jump.
func (s *Selector[I]) OutOfLine(entry Label, add func()) {
	frequency := s.frequency
	s.frequency /= 1000
	s.cold++
	s.coldest = max(s.coldest, s.cold)
	s.Place(entry)
	add()
	s.cold--
	s.frequency = frequency
}

// NewReg returns a virtual register.
func (s *Selector[I]) NewReg(c Class) Reg {
	s.virtuals = append(s.virtuals, virtual{class: c})
	return firstVirtual + Reg(len(s.virtuals)-1)
}

// NewPinned returns one that is never spilled. It must live for only a few instructions.
func (s *Selector[I]) NewPinned(c Class) Reg {
	r := s.NewReg(c)
	s.virtual(r).pinned = true
	return r
}

// CopyOf returns a new register with one part of a value, for an instruction that overwrites its operand.
func (s *Selector[I]) CopyOf(v *ssa.Value, part int) Reg {
	r := s.NewReg(s.isa.ClassOf(v))
	s.isa.Move(r, v, part)
	return r
}

// Define sets each part of a value.
func (s *Selector[I]) Define(v *ssa.Value, compute func(part int) Reg) {
	parts := s.isa.Parts(v)
	for part := range parts {
		parts[part] = compute(part)
	}
}

// LayOut goes through the code in the order in which it is to lie: the usual path first, and what seldom runs after it.
func (s *Selector[I]) LayOut(place func(Label), add func(I)) {
	for level := range s.coldest + 1 {
		for i := range s.steps {
			switch step := &s.steps[i]; {
			case step.cold != level:
			case step.mark == placeLabel:
				place(step.label)
			case step.mark == unmarked:
				add(step.inst)
			}
		}
	}
}

// PartsOf returns how many registers a value takes.
func PartsOf(v *ssa.Value) int {
	if v.Vector {
		return v.Type.Bits() / 32
	}
	return 1
}

// IsConstant reports whether a value has the bits in its Aux, in every lane. One that is undefined may as well.
func IsConstant(v *ssa.Value) bool { return v.Op == ssa.Const || v.Op == ssa.Undef }
