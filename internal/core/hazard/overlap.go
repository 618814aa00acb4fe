package hazard

import (
	"cmp"
	"slices"
)

// Conflicts reports whether the two touch a byte that one of them writes.
func (a *Access) Conflicts(other *Access) bool {
	return a.Memory == other.Memory && (a.Mode|other.Mode)&Write != 0 && a.overlaps(other.Range)
}

// FindConflict returns the indices of two accesses that conflict and have different owners, if there are any. None
// may be empty, and an owner should have few. It needs room for an index of each access.
func FindConflict(accesses []Access, ownerOf func(index int) int, room []int) (first, second int, found bool) {
	order := room[:len(accesses)]
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := &accesses[i], &accesses[j]
		return cmp.Or(cmp.Compare(lockOrder(*a), lockOrder(*b)), cmp.Compare(a.Begin, b.Begin))
	})
	// The writes that reach an access overlap each other, so they have one owner, and the one that ends last stands
	// for all. Reads are not compared until a write comes.
	write, reads := -1, order[:0]
	for _, i := range order {
		a := &accesses[i]
		isReached := write >= 0 && accesses[write].Conflicts(a)
		if isReached && ownerOf(write) != ownerOf(i) {
			return write, i, true
		}
		if a.Mode&Write == 0 {
			reads = append(reads, i)
			continue
		}
		if !isReached || a.End > accesses[write].End {
			write = i
		}
		reads = slices.DeleteFunc(reads, func(read int) bool {
			return accesses[read].Memory != a.Memory || accesses[read].End <= a.Begin
		})
		for _, read := range reads {
			if ownerOf(read) != ownerOf(i) {
				return read, i, true
			}
		}
	}
	return 0, 0, false
}
