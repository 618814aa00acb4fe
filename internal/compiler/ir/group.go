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

// GroupBytes is the most memory that a group needs.
type GroupBytes struct {
	Shared  int // for its collectives, and the arrays that its items share
	PerItem int // for those that are a row for each item
}

// GroupBytes returns that of a group which runs fn. Each call of a helper has arrays of its own.
func (fn *Func) GroupBytes() GroupBytes { return fn.groupBytes(map[*Func]GroupBytes{}) }

func (fn *Func) groupBytes(known map[*Func]GroupBytes) (bytes GroupBytes) {
	if bytes, ok := known[fn]; ok {
		return bytes
	}
	Walk(fn.Body, func(s Stmt) bool {
		switch d, ok := s.(*Declare); {
		case ok && d.Var.PerItem:
			bytes.PerItem += d.Var.Len * d.Var.Type.Size()
		case ok && d.Var.Shared:
			bytes.Shared += d.Var.Len * d.Var.Type.Size()
		}
		Exprs(s, func(e *Expr) {
			switch {
			case e.Op == Call:
				callee := e.Func.groupBytes(known)
				bytes.Shared += callee.Shared
				bytes.PerItem += callee.PerItem
			case e.IsCollective() && e.Name == "GroupScan":
				bytes.Shared += 2 * (int(e.Args[2].Bits) + ScanMargin) * max(e.Type.Size(), 4)
			case e.IsCollective():
				bytes.Shared += ReductionRoom * max(e.Type.Size(), 4)
			}
		})
		return true
	})
	known[fn] = bytes
	return bytes
}
