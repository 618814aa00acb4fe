package ssa

import "slices"

// Sink moves each operation without effects into the branch that alone uses it. It moves one into a loop only if
// the branch is cold.
func (fn *Func) Sink() {
	s := sinker{parent: map[*Block]*Block{}, users: make([]*Block, fn.Values), arrivals: map[*Block][]*Value{}}
	s.block(fn.Body)
	for block, values := range s.arrivals {
		slices.Reverse(values)
		block.Values = append(values, block.Values...)
	}
}

type sinker struct {
	parent   map[*Block]*Block
	users    []*Block            // by ID, the innermost block that has all the uses seen so far
	arrivals map[*Block][]*Value // last first
}

// block goes backwards, so that it has seen every use of a value when it comes to that.
func (s *sinker) block(block *Block) {
	s.use(block, block.Yields)
	for _, v := range slices.Backward(block.Values) {
		outer := block
		for _, inner := range v.Blocks {
			s.parent[inner] = outer
			if v.Op == Loop {
				outer = inner
			}
		}
		for _, inner := range slices.Backward(v.Blocks) {
			s.block(inner)
		}
		if v.Op.IsPure() {
			v.Block = s.destination(block, s.users[v.ID])
		}
		if v.Block != block {
			s.arrivals[v.Block] = append(s.arrivals[v.Block], v)
		}
		s.use(v.Block, v.Args)
	}
	block.Values = slices.DeleteFunc(block.Values, func(v *Value) bool { return v.Block != block })
}

// destination returns the best block from home down to users.
func (s *sinker) destination(home, users *Block) *Block {
	best := users
	for block := users; block != home; block = s.parent[block] {
		if block.Cold {
			return best
		}
		if block.repeats {
			best = s.parent[block]
		}
	}
	return best
}

func (s *sinker) use(block *Block, values []*Value) {
	for _, v := range values {
		common, other := block, s.users[v.ID]
		for other != nil && common != other {
			if common.depth >= other.depth {
				common = s.parent[common]
			} else {
				other = s.parent[other]
			}
		}
		s.users[v.ID] = common
	}
}
