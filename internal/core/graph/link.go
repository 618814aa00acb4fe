package graph

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/accel/accel/driver"
)

// Link sets what each node must follow: the one before it in its stream, and enough of other streams' that it comes
// after all that it conflicts with.
func Link(nodes []Node) {
	forked := slices.ContainsFunc(nodes, func(n Node) bool { return n.Stream != nodes[0].Stream })
	var history history
	last := map[int]int{}        // by stream
	followed := map[[2]int]int{} // by stream and other stream, one past the last node that is followed
	for i := range nodes {
		n := &nodes[i]
		if previous, ok := last[n.Stream]; ok {
			n.After = append(n.After, previous)
		}
		last[n.Stream] = i
		if !forked {
			continue
		}
		for _, earlier := range history.add(n) {
			if pair := [2]int{n.Stream, earlier.stream}; earlier.node >= followed[pair] {
				n.After = append(n.After, earlier.node)
				followed[pair] = earlier.node + 1
			}
		}
	}
}

// RaceFinder checks the nodes of a capture as they are recorded. The zero value is ready.
type RaceFinder struct{ history history }

// Find returns one of the nodes that next conflicts with and is not ordered after, or nil. Between calls nodes may
// only grow, and by next first.
func (f *RaceFinder) Find(nodes []Node, next *Node) *Node {
	if f.history.count > len(nodes) {
		f.history = history{} // the last one was refused
	}
	for f.history.count < len(nodes) {
		f.history.add(&nodes[f.history.count])
	}
	isUnordered := func(u use) bool { return !next.IsAfter(nodes[u.node].Position) }
	if !slices.ContainsFunc(f.history.add(next), isUnordered) {
		return nil
	}
	for i := range nodes {
		if earlier := &nodes[i]; !next.IsAfter(earlier.Position) && Conflicts(earlier, next) {
			return earlier
		}
	}
	return nil
}

// history knows which nodes have touched which bytes, in a segment tree for each memory.
type history struct {
	trees map[driver.Memory]*tree
	count int // of nodes

	adding use
	found  []use
}

type use struct{ node, stream int }

// tree covers a number of bytes that is a power of two.
type tree struct {
	root *cell
	size int
}

// cell is an aligned run of bytes, and the nodes that have touched all of it, or some of it.
type cell struct {
	all, some uses
	halves    [2]*cell
}

type uses struct{ reads, writes useList }

// useList has the latest use by each stream, though a long one may have earlier uses too.
type useList []use

// fewStreams is the longest list that is gone through more than once. A node that follows a longer one stands for it
// from then on, which may add a needless wait.
const fewStreams = 32

func (l *useList) add(u use) {
	recent := (*l)[max(len(*l)-fewStreams, 0):]
	if i := slices.IndexFunc(recent, func(other use) bool { return other.stream == u.stream }); i >= 0 {
		recent[i] = u
	} else {
		*l = append(*l, u)
	}
}

func (u *uses) add(by use, writes bool) {
	if writes {
		u.writes.add(by)
	} else {
		u.reads.add(by)
	}
}

// add records the next node. It returns nodes of other streams, the latest first, such that whatever follows them
// follows all that the node conflicts with. The list lasts until the next call.
func (h *history) add(n *Node) []use {
	h.adding = use{h.count, n.Stream}
	h.found = h.found[:0]
	h.count++
	for span, writes := range n.spans {
		if span.Size > 0 {
			t := h.treeOf(span)
			h.touch(t.root, t.size, span.Offset, span.Offset+span.Size, writes)
		}
	}
	slices.SortFunc(h.found, func(a, b use) int { return cmp.Compare(b.node, a.node) })
	return h.found
}

// treeOf returns one that reaches the end of the span.
func (h *history) treeOf(span *driver.Span) *tree {
	if h.trees == nil {
		h.trees = map[driver.Memory]*tree{}
	}
	t := h.trees[span.Memory]
	if t == nil {
		t = &tree{root: &cell{}, size: 1 << bits.Len(uint(span.Offset+span.Size-1))}
		h.trees[span.Memory] = t
	}
	for ; t.size < span.Offset+span.Size; t.size *= 2 {
		within := uses{slices.Clone(t.root.some.reads), slices.Clone(t.root.some.writes)}
		t.root = &cell{some: within, halves: [2]*cell{t.root}}
	}
	return t
}

// touch takes a range that meets the cell, counted from the cell's start.
func (h *history) touch(c *cell, size, begin, end int, writes bool) {
	if begin <= 0 && size <= end {
		h.follow(&c.some, writes)
		if writes { // it stands for all that came before
			*c = cell{}
		}
		c.all.add(h.adding, writes)
		c.some.add(h.adding, writes)
		return
	}
	h.follow(&c.all, writes)
	c.some.add(h.adding, writes)
	half := size / 2
	for i, start := range [2]int{0, half} {
		if end <= start || start+half <= begin {
			continue
		}
		if c.halves[i] == nil {
			c.halves[i] = &cell{}
		}
		h.touch(c.halves[i], half, begin-start, end-start, writes)
	}
}

func (h *history) follow(earlier *uses, writes bool) {
	h.followList(&earlier.writes)
	if writes {
		h.followList(&earlier.reads)
	}
}

func (h *history) followList(l *useList) {
	for _, u := range *l {
		if u.stream != h.adding.stream {
			h.found = append(h.found, u)
		}
	}
	if len(*l) > fewStreams {
		*l = useList{h.adding}
	}
}
