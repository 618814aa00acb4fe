package alloc

// tree orders idle blocks by size and then address. It is a treap whose nodes are
// the blocks themselves, so it allocates nothing.
type tree struct{ root *Block }

func (b *Block) before(other *Block) bool {
	return b.size < other.size || b.size == other.size && b.address < other.address
}

// toward returns the link below parent that leads to where b belongs, for a change there.
func toward(parent, b *Block) **Block {
	parent.lowest = nil
	if b.before(parent) {
		return &parent.left
	}
	return &parent.right
}

func (t *tree) insert(b *Block) {
	link := &t.root
	for *link != nil && (*link).priority > b.priority {
		link = toward(*link, b)
	}
	// Split what hangs here into the blocks before b and those after.
	rest, lesser, greater := *link, &b.left, &b.right
	*link = b
	b.lowest = nil
	for rest != nil {
		rest.lowest = nil
		if rest.before(b) {
			*lesser = rest
			lesser, rest = &rest.right, rest.right
		} else {
			*greater = rest
			greater, rest = &rest.left, rest.left
		}
	}
	*lesser, *greater = nil, nil
}

func (t *tree) remove(b *Block) {
	link := &t.root
	for *link != b {
		link = toward(*link, b)
	}
	lesser, greater := b.left, b.right
	for lesser != nil && greater != nil {
		if lesser.priority > greater.priority {
			*link, lesser.lowest = lesser, nil
			link, lesser = &lesser.right, lesser.right
		} else {
			*link, greater.lowest = greater, nil
			link, greater = &greater.left, greater.left
		}
	}
	*link = lesser
	if lesser == nil {
		*link = greater
	}
}

// bestFit returns the first block of at least size bytes, or nil.
func (t *tree) bestFit(size int) (best *Block) {
	for b := t.root; b != nil; {
		if b.size >= size {
			best, b = b, b.left
		} else {
			b = b.right
		}
	}
	return best
}

// lowestFit returns the block of at least size bytes with the lowest address, or nil.
func (t *tree) lowestFit(size int) (best *Block) {
	for b := t.root; b != nil; {
		if b.size >= size {
			best = lower(best, lower(b, lowestUnder(b.right)))
			b = b.left
		} else {
			b = b.right
		}
	}
	return best
}

// lowestUnder remembers its answers until the tree changes below them.
func lowestUnder(b *Block) *Block {
	if b == nil {
		return nil
	}
	if b.lowest == nil {
		b.lowest = lower(b, lower(lowestUnder(b.left), lowestUnder(b.right)))
	}
	return b.lowest
}

func lower(a, b *Block) *Block {
	if a == nil || b != nil && b.address < a.address {
		return b
	}
	return a
}

// after returns the block that follows one in the tree, or nil.
func (t *tree) after(block *Block) (next *Block) {
	for b := t.root; b != nil; {
		if block.before(b) {
			next, b = b, b.left
		} else {
			b = b.right
		}
	}
	return next
}

// all yields the blocks in order. The tree must not change meanwhile.
func (t *tree) all(yield func(*Block) bool) { walk(t.root, yield) }

func walk(b *Block, yield func(*Block) bool) bool {
	for ; b != nil; b = b.right {
		if !walk(b.left, yield) || !yield(b) {
			return false
		}
	}
	return true
}
