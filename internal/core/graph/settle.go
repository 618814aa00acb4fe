package graph

import (
	"cmp"
	"math"
	"slices"
)

// maxSettled bounds the tenants that an arena keeps from one batch to the next.
const maxSettled = 256

var (
	sinceStart = []Position{{}}                 // is after nothing
	forever    = []Position{{Seq: math.MaxInt}} // nothing is after it
)

// settle leaves only what matters to temporaries that are first used from now on: the last tenant of each range.
// While those are too many it joins the neighbours that waste least, which are then free only when both are.
func (a *Arena) settle(now int) {
	a.tenants = lastTenants(a.tenants)
	wastes := make([]float64, max(len(a.tenants)-1, 0))
	for i := range wastes {
		wastes[i] = waste(&a.tenants[i], &a.tenants[i+1], now)
	}
	for len(a.tenants) > maxSettled {
		i := slices.Index(wastes, slices.Min(wastes))
		a.tenants[i].absorb(&a.tenants[i+1])
		a.tenants = slices.Delete(a.tenants, i+1, i+2)
		wastes = slices.Delete(wastes, i, i+1)
		for j := max(i-1, 0); j < min(i+1, len(wastes)); j++ {
			wastes[j] = waste(&a.tenants[j], &a.tenants[j+1], now)
		}
	}
}

// lastTenants returns disjoint ones in order of offset. Of two that overlap, the later follows all uses of the earlier.
func lastTenants(tenants []tenant) (last []tenant) {
	var cuts []int
	for _, t := range tenants {
		cuts = append(cuts, t.begin, t.end)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	slices.SortFunc(tenants, func(a, b tenant) int { return cmp.Compare(a.firsts[0].Seq, b.firsts[0].Seq) })
	holders := make([]*tenant, len(cuts))
	for i, t := range tenants {
		for at, _ := slices.BinarySearch(cuts, t.begin); cuts[at] < t.end; at++ {
			holders[at] = &tenants[i]
		}
	}
	for at, t := range holders {
		switch {
		case t == nil:
		case at > 0 && holders[at-1] == t:
			last[len(last)-1].end = cuts[at+1]
		default:
			last = append(last, tenant{cuts[at], cuts[at+1], lifetime{sinceStart, latest(t.lasts)}})
		}
	}
	return last
}

// latest returns the positions that no other is after, the last of the list first, or forever if those are many.
func latest(positions []Position) (kept []Position) {
	if len(positions) == 1 {
		return positions
	}
	for _, p := range slices.SortedFunc(slices.Values(positions), func(a, b Position) int { return cmp.Compare(b.Seq, a.Seq) }) {
		if !slices.ContainsFunc(kept, func(later Position) bool { return later.Seq == p.Seq || later.IsAfter(p) }) {
			kept = append(kept, p)
		}
		if len(kept) > fewStreams {
			return forever
		}
	}
	return kept
}

// waste estimates, in bytes times operations, the memory that joining two settled tenants would keep idle.
func waste(a, b *tenant, now int) float64 {
	if a.lasts[0].Seq > b.lasts[0].Seq {
		a, b = b, a
	}
	idle := float64(max(b.lasts[0].Seq, now) - max(a.lasts[0].Seq, now))
	if !b.lasts[0].IsAfter(a.lasts[0]) { // neither stream may get to use it again
		idle += float64(now)
	}
	return idle * float64(a.end-a.begin)
}

func (t *tenant) absorb(next *tenant) {
	t.end = next.end
	t.lasts = latest(slices.Concat(t.lasts, next.lasts))
}
