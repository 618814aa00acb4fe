package pickle

// A container is a list or dictionary that may still grow. Python fills one completely before it
// uses it or refers to it again, so either of those finishes it. What remains is never cyclic.
type container struct {
	items    []Value
	isDict   bool
	depth    int // of the deepest item
	position int // on the stack
	number   int // in the memo, or -1
}

// window is how far below the top of the stack a container can be and still grow, unless a mark
// follows it. Finishing those beyond keeps memory small where a pickler does not batch its items.
const window = 4 * MaxDepth

func (d *Decoder) begin(isDict bool) {
	if behind := len(d.stack) - window; behind >= d.floor {
		d.finishAt(behind)
	}
	if len(d.spare) == 0 {
		d.spare = append(d.spare, len(d.containers))
		d.containers = append(Grow(d.containers, 1), container{})
	}
	index := d.spare[len(d.spare)-1]
	d.spare = d.spare[:len(d.spare)-1]
	c := &d.containers[index]
	c.items = c.items[:0]
	c.isDict = isDict
	c.depth = 0
	c.position = len(d.stack)
	c.number = -1
	d.push(Ref(unfinished, index))
}

// finishAt folds the value at a position of the stack if it is unfinished, and returns it.
func (d *Decoder) finishAt(position int) Value {
	v := d.stack[position]
	if v.Kind() != unfinished {
		return v
	}
	c := &d.containers[v.Index()]
	folded := d.fold(c.items, c.isDict, c.depth)
	if c.number >= 0 && d.memo.get(c.number) == v {
		d.memo.put(c.number, folded)
	}
	if cap(c.items) > 1024 {
		c.items = nil
	}
	d.spare = append(d.spare, v.Index())
	d.stack[position] = folded
	return folded
}

func (d *Decoder) fold(items []Value, isDict bool, depth int) Value {
	if depth >= MaxDepth {
		failDeep()
	}
	if isDict {
		return d.folder.Dict(items) | Value(depth+1)<<kindBits
	}
	return d.folder.List(items) | Value(depth+1)<<kindBits
}

func failDeep() { fail("the pickle is nested deeper than the limit of %d levels", MaxDepth) }

// popFrom removes the stack's values from a position up. It returns them finished, valid until
// the next push, and the depth of the deepest.
func (d *Decoder) popFrom(position int, isDict bool) (items []Value, depth int) {
	if position < d.floor {
		d.corrupt("an instruction lacks its operands")
	}
	items = d.stack[position:]
	if isDict && len(items)%2 != 0 {
		d.corrupt("a key has no value")
	}
	for i, v := range items {
		if v.Kind() == unfinished {
			v = d.finishAt(position + i)
		}
		depth = max(depth, v.depth())
	}
	d.stack = d.stack[:position]
	return items, depth
}

// collect replaces the stack's values from a position up with one container of them.
func (d *Decoder) collect(position int, isDict bool) {
	d.begin(isDict)
	last := len(d.stack) - 1
	v := d.stack[last]
	d.stack = d.stack[:last]
	items, depth := d.popFrom(position, isDict)
	c := &d.containers[v.Index()]
	c.items = append(Grow(c.items, len(items)), items...)
	c.depth = depth
	c.position = position
	d.push(v)
}

// extend moves the stack's values from a position up into the container below them.
func (d *Decoder) extend(position int, isDict bool) {
	items, depth := d.popFrom(position, isDict)
	target := d.stack[d.top()]
	if target.Kind() >= FirstFolded {
		if depth >= MaxDepth {
			failDeep()
		}
		fail("at byte %d the pickle has an object that contains itself or is nested deeper than the limit of %d levels", d.offset(), MaxDepth)
	}
	if target.Kind() != unfinished || d.containers[target.Index()].isDict != isDict {
		d.corrupt("items are added to something that cannot hold them")
	}
	c := &d.containers[target.Index()]
	if len(c.items)+len(items) > MaxItems {
		failLong()
	}
	c.items = append(Grow(c.items, len(items)), items...)
	c.depth = max(c.depth, depth)
}

func failLong() { fail("the pickle has a list longer than the limit of %d items", MaxItems) }

func (d *Decoder) remember(number int) {
	position := d.top()
	if v := d.stack[position]; v.Kind() == unfinished {
		if c := &d.containers[v.Index()]; c.number < 0 {
			c.number = number
		} else {
			d.finishAt(position)
		}
	}
	d.memo.put(number, d.stack[position])
}

func (d *Decoder) recall(number int) {
	v := d.memo.get(number)
	switch v.Kind() {
	case absent:
		d.corrupt("a reference leads nowhere")
	case unfinished:
		v = d.finishAt(d.containers[v.Index()].position)
	}
	d.push(v)
}
