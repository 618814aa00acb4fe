package ir

import "strings"

// markShared is for a group kernel of version 1, which shares each array that it declares outside its phases.
func (fn *Func) markShared() {
	Walk(fn.Body, func(s Stmt) bool {
		if d, ok := s.(*Declare); ok && d.Var.Form == Array {
			d.Var.Shared = true
		}
		_, isPhase := s.(*Phase)
		return !isPhase
	})
}

// IsCollective reports whether e is GroupSum, GroupMin, GroupMax or GroupScan. Its operands are an array, the index of
// the first value, which is followed by enough, and the constant number of items.
func (e *Expr) IsCollective() bool { return e.Op == Intrinsic && strings.HasPrefix(e.Name, "Group") }

// The collectives may need room in a group's shared memory: a reduction for so many elements, and a scan for two
// arrays that each have so many more than the group has items.
const (
	ReductionRoom = 16
	ScanMargin    = 16
)

// SharedBytes returns the most that a group which runs fn needs for its arrays and its collectives. Each call of a
// helper has arrays of its own. Those that are a row for each item need none.
func (fn *Func) SharedBytes() int { return fn.sharedBytes(map[*Func]int{}) }

func (fn *Func) sharedBytes(known map[*Func]int) (bytes int) {
	if bytes, ok := known[fn]; ok {
		return bytes
	}
	Walk(fn.Body, func(s Stmt) bool {
		if d, ok := s.(*Declare); ok && d.Var.Shared && !d.Var.PerItem {
			bytes += d.Var.Len * d.Var.Type.Size()
		}
		Exprs(s, func(e *Expr) {
			switch {
			case e.Op == Call:
				bytes += e.Func.sharedBytes(known)
			case e.IsCollective() && e.Name == "GroupScan":
				bytes += 2 * (int(e.Args[2].Bits) + ScanMargin) * max(e.Type.Size(), 4)
			case e.IsCollective():
				bytes += ReductionRoom * max(e.Type.Size(), 4)
			}
		})
		return true
	})
	known[fn] = bytes
	return bytes
}
