package grid

import (
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// Entry is the name of the function to launch.
const Entry = "accel_main"

// FaultWord is the word that has the index of the launch's fault record above its ticket.
const FaultWord = 1

// Signature is how an entry point takes its arguments, which driver.Source documents and plugins rely on.
type Signature struct {
	Pointers []int // the arguments that are arrays; a fallible kernel's records come after them
	Words    int

	// WordOf has the word of each fact. That of an array's address is its offset from the pointer, in elements.
	WordOf map[ssa.Source]int
}

// Program is a lowered kernel, ready to be printed.
type Program struct {
	Kernel   *kernel.Kernel
	Layout   *lower.Layout
	Func     *ssa.Func
	Items    int // in each group
	Divisors int // whose reciprocals follow the other words
}

// HeldBytes returns the size of an item's own arrays that are declared outside every phase, branch and loop.
func (program *Program) HeldBytes() (bytes int) {
	values := program.Func.Body.Values
	if len(values) == 0 || values[len(values)-1].Op != ssa.For {
		return 0
	}
	for _, v := range values[len(values)-1].Blocks[0].Values {
		if v.Op == ssa.Clear && v.Array.Space == ssa.Private {
			bytes += v.Array.Len * v.Array.Storage.Size()
		}
	}
	return bytes
}

// Source is a printed [Program].
type Source struct {
	Text     string
	Fallible bool // it has checks, and so takes somewhere to record a fault
}

// Printer spells programs for one kind of device.
type Printer interface {
	// Lowering returns the target for which they must have been lowered.
	Lowering() lower.Target

	Print(*Program) (Source, error)
}

// Signature returns that of the program's entry point.
func (program *Program) Signature() *Signature {
	k, layout := program.Kernel, program.Layout
	s := &Signature{Words: FaultWord + 1, WordOf: map[ssa.Source]int{{Kind: ssa.Count}: 0}}
	for d := 1; d < int(layout.Rank); d++ {
		s.add(ssa.Source{Kind: ssa.Dim, Dim: d})
	}
	for n, p := range k.Params() {
		form := layout.Operands[n].Form
		if p.Role == kernel.Uniform || form == lower.Value {
			s.add(ssa.Source{Kind: ssa.ArgValue, Arg: n})
			continue
		}
		s.Pointers = append(s.Pointers, n)
		s.add(ssa.Source{Kind: ssa.ArgAddress, Arg: n})
		if p.Role == kernel.Slice {
			s.add(ssa.Source{Kind: ssa.ArgLen, Arg: n})
		} else if form != lower.Contiguous {
			for d := range int(layout.Rank) {
				s.add(ssa.Source{Kind: ssa.ArgStride, Arg: n, Dim: d})
			}
		}
	}
	for n := range program.Divisors {
		s.add(ssa.Source{Kind: ssa.Reciprocal, Arg: n})
	}
	return s
}

func (s *Signature) add(source ssa.Source) {
	s.WordOf[source] = s.Words
	s.Words++
}
