package vector

import (
	"slices"

	"github.com/accel/accel/internal/base/fault"
	"github.com/accel/accel/internal/compiler/ssa"
)

// hoistChecks takes out of a For each check that every round makes, if that is the same in each round or is of an
// index that rises steadily. The loop has no other way out, so if the first or the last round would fail, it may as
// well fail before it starts.
func hoistChecks(fn *ssa.Func) *ssa.Func {
	const levels = 2 // a check leaves one loop each time
	for range levels {
		needed := false
		fn.Body.Walk(func(v *ssa.Value) { needed = needed || len(hoistable(v)) > 0 })
		if !needed {
			break
		}
		h := &hoister{Copier: ssa.NewCopier(fn, 0), hoisted: make([]bool, fn.Values)}
		h.Rewrite = h.rewrite
		h.Block(fn.Body)
		fn = h.Finish()
	}
	return fn
}

// guardedCheck is a check that each round makes if some conditions from outside the loop hold.
type guardedCheck struct {
	*ssa.Value
	guards []*ssa.Value
}

func hoistable(loop *ssa.Value) []guardedCheck {
	if loop.Op != ssa.For || !loop.Args[2].Is(1) {
		return nil
	}
	return checksOf(loop.Blocks[0], loop.Blocks[0], nil)
}

func checksOf(block, body *ssa.Block, guards []*ssa.Value) (checks []guardedCheck) {
	isInside := func(v *ssa.Value) bool { return !body.Outside(v) }
	for _, v := range block.Values {
		switch {
		case v.Op == ssa.If && body.Outside(v.Args[0]):
			checks = append(checks, checksOf(v.Blocks[0], body, append(slices.Clip(guards), v.Args[0]))...)
		case v.Op == ssa.Check && (!slices.ContainsFunc(v.Args, isInside) || isOfRisingIndex(v, body)):
			checks = append(checks, guardedCheck{v, guards})
		}
	}
	return checks
}

// testedIndex returns the index that a check holds below its size, which is not negative; or nil for any other check.
// It need not be the index that a fault reports.
func testedIndex(check *ssa.Value) *ssa.Value {
	condition, size := check.Args[0], check.Args[2]
	isBelow := condition.Op == ssa.LessUnsigned || condition.Op == ssa.Less
	kind := ssa.Fault(check.Aux).Kind()
	if kind != fault.Index && kind != fault.Slice || !isBelow || condition.Args[1] != size || size.Range.Lo < 0 {
		return nil
	}
	return condition.Args[0]
}

func isOfRisingIndex(check *ssa.Value, body *ssa.Block) bool {
	index, reported, size, counter := testedIndex(check), check.Args[1], check.Args[2], body.Params[0]
	if index == nil {
		return false
	}
	most, rises := steepest(index, body)
	const limit = 1 << 62 // the distance from the first index to the last must not overflow
	rounds := float64(counter.Range.Hi) - float64(counter.Range.Lo)
	isShort := most*rounds < limit || most == 1 && counter.Range.Lo >= 0
	return rises && isShort && body.Outside(size) && (reported == index || body.Outside(reported))
}

// steepest reports whether v rises by the same amount in each round of a loop, or stays, and bounds that amount.
func steepest(v *ssa.Value, body *ssa.Block) (most float64, rises bool) {
	switch {
	case body.Outside(v):
		return 0, true
	case v == body.Params[0]:
		return 1, v.Type == ssa.I64
	case v.Op != ssa.Add && v.Op != ssa.Sub && v.Op != ssa.Mul || !body.Outside(v.Args[1]):
		return 0, false
	}
	most, rises = steepest(v.Args[0], body)
	if v.Op == ssa.Mul {
		factor := v.Args[1].Range
		return most * float64(factor.Hi), rises && factor.Lo >= 0
	}
	return most, rises
}

type hoister struct {
	*ssa.Copier
	hoisted []bool // by ID
}

func (h *hoister) rewrite(from *ssa.Value) bool {
	for _, check := range hoistable(from) {
		bounds := h.GetAll(from.Args[:2])
		reached := h.Op(ssa.Less, bounds[0], bounds[1])
		for _, guard := range check.guards {
			reached = h.Op(ssa.And, reached, h.Get(guard))
		}
		h.If(reached, func() []*ssa.Value {
			h.checkEnds(check.Value, from.Blocks[0], bounds[0], bounds[1])
			return nil
		}, nil)
		h.hoisted[check.ID] = true
	}
	return h.hoisted[from.ID]
}

// checkEnds makes a check for the first round and for the last. It reports the first index that is out of range.
func (h *hoister) checkEnds(check *ssa.Value, body *ssa.Block, start, limit *ssa.Value) {
	if body.Outside(check.Args[0]) {
		h.Copy(check)
		return
	}
	index, reported, size := testedIndex(check), check.Args[1], h.Get(check.Args[2])
	first, stride := h.at(index, body, start)
	last, _ := h.at(index, body, h.Op(ssa.Sub, limit, h.Like(limit, 1)))
	code, lastFits := ssa.Fault(check.Aux), h.Op(ssa.LessUnsigned, last, size)
	if reported != index {
		h.Check(code, h.Op(ssa.LessUnsigned, first, size), h.Get(reported), size)
		h.Check(code, lastFits, h.Get(reported), size)
		return
	}
	h.Check(code, h.Op(ssa.LessUnsigned, first, size), first, size)
	if stride.Is(1) {
		h.Check(code, lastFits, size, size)
		return
	}
	h.If(h.Op(ssa.Not, lastFits), func() []*ssa.Value {
		h.MarkCold()
		h.Check(code, h.Bool(false), h.Op(ssa.Add, size, h.Op(ssa.Rem, h.Op(ssa.Sub, last, size), stride)), size)
		return nil
	}, nil)
}

// at returns what a rising value is in one round, and how much it rises by.
func (h *hoister) at(v *ssa.Value, body *ssa.Block, counter *ssa.Value) (value, stride *ssa.Value) {
	if v == body.Params[0] {
		return counter, h.Like(counter, 1)
	}
	value, stride = h.at(v.Args[0], body, counter)
	other := h.Get(v.Args[1])
	if v.Op == ssa.Mul {
		stride = h.Op(ssa.Mul, stride, other)
	}
	return h.Op(v.Op, value, other), stride
}
