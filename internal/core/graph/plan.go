package graph

import (
	"cmp"
	"slices"
)

const (
	alignment = 512

	// arenaLimit bounds an arena that no one temporary fills, since some drivers bound an allocation.
	arenaLimit = 256 << 20
)

func align(size int) int { return (size + alignment - 1) &^ (alignment - 1) }

// Arena is one allocation that temporaries share.
type Arena struct {
	Size  int // the bytes that they reach
	Slots []Slot

	capacity int
}

// Slot is a temporary's place in an arena.
type Slot struct {
	*Temp
	Offset int

	firsts, lasts []Position // of its uses, in each stream that has any
}

// endsBefore reports whether all uses of s come before all of other. It goes by the program's order and not
// by the list's, so that sharing memory never makes one stream wait for another.
func (s *Slot) endsBefore(other *Slot) bool {
	for _, last := range s.lasts {
		for _, first := range other.firsts {
			if !first.IsAfter(last) {
				return false
			}
		}
	}
	return true
}

// Plan places the temporaries that the nodes use and the program has not kept, largest first, each at the
// lowest offset that is free for as long as it is needed. The first arenas are those whose sizes are given.
func Plan(nodes []Node, existing []int) []Arena {
	arenas := make([]Arena, len(existing))
	for i, size := range existing {
		arenas[i].capacity = size
	}
	slots := lifetimes(nodes)
	slices.SortStableFunc(slots, func(a, b Slot) int { return cmp.Compare(b.Size, a.Size) })
	for _, slot := range slots {
		for i := 0; ; i++ {
			if i == len(arenas) {
				arenas = append(arenas, Arena{capacity: max(slot.Size, arenaLimit)})
			}
			if arenas[i].admit(slot) {
				break
			}
		}
	}
	return arenas
}

// admit keeps the slots in order of offset.
func (a *Arena) admit(slot Slot) bool {
	for i := range a.Slots {
		other := &a.Slots[i]
		if other.Offset >= slot.Offset+slot.Size {
			break
		}
		if !slot.endsBefore(other) && !other.endsBefore(&slot) {
			slot.Offset = max(slot.Offset, align(other.Offset+other.Size))
		}
	}
	if slot.Offset+slot.Size > a.capacity {
		return false
	}
	at, _ := slices.BinarySearchFunc(a.Slots, slot.Offset, func(s Slot, offset int) int { return cmp.Compare(s.Offset, offset) })
	a.Slots, a.Size = slices.Insert(a.Slots, at, slot), max(a.Size, slot.Offset+slot.Size)
	return true
}

func lifetimes(nodes []Node) (slots []Slot) {
	indexOf := map[*Temp]int{}
	for i := range nodes {
		at := nodes[i].Position
		for span := range nodes[i].spans {
			t, ok := span.Memory.(*Temp)
			if !ok || t.Kept {
				continue
			}
			if _, seen := indexOf[t]; !seen {
				indexOf[t], slots = len(slots), append(slots, Slot{Temp: t})
			}
			s := &slots[indexOf[t]]
			if stream := slices.IndexFunc(s.lasts, func(p Position) bool { return p.Stream == at.Stream }); stream >= 0 {
				s.lasts[stream] = at
			} else {
				s.firsts, s.lasts = append(s.firsts, at), append(s.lasts, at)
			}
		}
	}
	return slots
}
