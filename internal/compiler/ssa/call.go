package ssa

import "slices"

// Return is [Builder.Finish] for a callee: a function without effects, whose inputs are its arguments in order and whose
// body yields its result.
func (b *Builder) Return(result *Value) *Func {
	b.fn.Body.Yields = []*Value{result}
	return b.Finish()
}

// Call returns what a callee gives.
func (b *Builder) Call(callee *Func, args ...*Value) *Value {
	number := slices.Index(b.fn.Callees, callee)
	if number < 0 {
		number = len(b.fn.Callees)
		b.fn.Callees = append(b.fn.Callees, callee)
	}
	return b.intern(Call, callee.Body.Yields[0].Type, false, uint64(number), args...)
}
