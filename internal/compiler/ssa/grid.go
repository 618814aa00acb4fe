package ssa

// Barrier appends one, which orders the accesses to shared arrays, or with Global those to arguments too.
func (b *Builder) Barrier(reach Space) {
	b.Append(b.newValue(Barrier, Void, false, nil)).Aux = uint64(reach)
}

// Shuffle appends one.
func (b *Builder) Shuffle(x, lane *Value) *Value {
	return b.Append(b.newValue(Shuffle, I32, false, []*Value{x, lane}))
}

// StopIf appends a [Stop] under a condition.
func (b *Builder) StopIf(condition *Value) {
	b.If(condition, func() []*Value {
		b.Append(b.newValue(Stop, Void, false, nil))
		return nil
	}, nil)
}

// Try appends one, and returns whether a check in it failed.
func (b *Builder) Try(build func()) *Value {
	block := &Block{}
	b.within(block, build)
	v := b.newValue(Try, Bool, false, nil)
	v.Blocks = []*Block{block}
	return b.Append(v)
}

// Has reports whether the block, or one within it, has an operation of that kind.
func (b *Block) Has(op Op) (found bool) {
	b.Walk(func(v *Value) { found = found || v.Op == op })
	return found
}

// Arrays returns those that the block touches, in the order of their first use.
func (b *Block) Arrays() (arrays []*Array) {
	seen := map[*Array]bool{nil: true}
	b.Walk(func(v *Value) {
		if !seen[v.Array] {
			seen[v.Array] = true
			arrays = append(arrays, v.Array)
		}
	})
	return arrays
}
