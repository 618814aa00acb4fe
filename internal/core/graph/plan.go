package graph

import (
	"cmp"
	"slices"
)

const (
	alignment = 512

	// arenaLimit bounds an arena that no one temporary fills, since some drivers bound an allocation.
	arenaLimit = 256 << 20

	// batchSize is how many temporaries are placed together. The time for each grows with it.
	batchSize = 512
)

func align(size int) int { return (size + alignment - 1) &^ (alignment - 1) }

// Arena is one allocation that temporaries share.
type Arena struct {
	Size  int // the bytes that they reach
	Slots []Slot

	capacity int
	tenants  []tenant // in order of offset
}

// Slot is a temporary's place in an arena.
type Slot struct {
	*Temp
	Offset int

	lifetime
}

// lifetime has the last use in each stream that has any. The earliest use of all is firsts[0], and the others are the
// first uses of streams that are not ordered after it.
type lifetime struct{ firsts, lasts []Position }

// tenant is a range of an arena that is taken for a time.
type tenant struct {
	begin, end int
	lifetime
}

// endsBefore reports whether all uses of l come before all of other. It goes by the program's order and not
// by the list's, so that sharing memory never makes one stream wait for another.
func (l *lifetime) endsBefore(other *lifetime) bool {
	for _, last := range l.lasts {
		for _, first := range other.firsts {
			if !first.IsAfter(last) {
				return false
			}
		}
	}
	return true
}

// Plan places the temporaries that the nodes use and the program has not kept. It takes them in batches, in the
// order of their first uses. In a batch the largest goes first, and each at the lowest offset that is free for as
// long as it is needed. The first arenas are those whose sizes are given.
func Plan(nodes []Node, existing []int) []Arena {
	arenas := make([]Arena, len(existing))
	for i, size := range existing {
		arenas[i].capacity = size
	}
	for batch := range slices.Chunk(lifetimes(nodes), batchSize) {
		for i := range arenas {
			arenas[i].settle(batch[0].firsts[0].Seq)
		}
		slices.SortStableFunc(batch, func(a, b Slot) int { return cmp.Compare(b.Size, a.Size) })
		for _, slot := range batch {
			arenas = place(arenas, slot)
		}
	}
	return arenas
}

// Allocation returns how many bytes to allocate for a new arena of that size, in a pool that has arenas of the
// existing sizes. Once the pool has outgrown a few it leaves room to spare, or a run of ever larger graphs would have
// an arena each.
func Allocation(size int, existing []int) int {
	outgrown := 0
	for _, other := range existing {
		if other < size {
			outgrown += other
		}
	}
	return max(size, min(outgrown/2, 2*size, arenaLimit))
}

// place adds an arena if none has room.
func place(arenas []Arena, slot Slot) []Arena {
	for i := 0; ; i++ {
		if i == len(arenas) {
			arenas = append(arenas, Arena{capacity: max(slot.Size, arenaLimit)})
		}
		if arenas[i].admit(slot) {
			return arenas
		}
	}
}

func (a *Arena) admit(slot Slot) bool {
	for i := range a.tenants {
		other := &a.tenants[i]
		if other.begin >= slot.Offset+slot.Size {
			break
		}
		if other.end > slot.Offset && !slot.endsBefore(&other.lifetime) && !other.endsBefore(&slot.lifetime) {
			slot.Offset = other.end
		}
	}
	end := slot.Offset + slot.Size
	if end > a.capacity {
		return false
	}
	at, _ := slices.BinarySearchFunc(a.tenants, slot.Offset+1, func(t tenant, offset int) int { return cmp.Compare(t.begin, offset) })
	a.tenants = slices.Insert(a.tenants, at, tenant{slot.Offset, align(end), slot.lifetime})
	a.Slots = append(a.Slots, slot)
	a.Size = max(a.Size, end)
	return true
}

// lifetimes returns the slots in the order of their first uses.
func lifetimes(nodes []Node) (slots []Slot) {
	type user struct{ slot, stream int }
	slotOf, lastOf := map[*Temp]int{}, map[user]int{}
	for i := range nodes {
		at := nodes[i].Position
		for span := range nodes[i].spans {
			t, ok := span.Memory.(*Temp)
			if !ok || t.Kept {
				continue
			}
			if _, seen := slotOf[t]; !seen {
				slotOf[t] = len(slots)
				slots = append(slots, Slot{Temp: t})
			}
			s, by := &slots[slotOf[t]], user{slotOf[t], at.Stream}
			if last, seen := lastOf[by]; seen {
				s.lasts[last] = at
				continue
			}
			lastOf[by] = len(s.lasts)
			if len(s.firsts) == 0 || !at.IsAfter(s.firsts[0]) {
				s.firsts = append(s.firsts, at)
			}
			s.lasts = append(s.lasts, at)
		}
	}
	return slots
}
