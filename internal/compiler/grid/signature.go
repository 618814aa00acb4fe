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

// SignatureOf returns that of a kernel for a layout.
func SignatureOf(k *kernel.Kernel, layout *lower.Layout) *Signature {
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
	return s
}

func (s *Signature) add(source ssa.Source) {
	s.WordOf[source] = s.Words
	s.Words++
}
