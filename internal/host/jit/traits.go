package jit

import (
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// argSet has a bit for each argument.
type argSet uint32

// traits are what a kernel shows before any layout is known.
type traits struct {
	decisive argSet
	isQuick  bool
}

func traitsOf(k *kernel.Kernel) traits {
	fn, err := lower.Kernel(k, &lower.Layout{})
	if err != nil {
		return traits{}
	}
	return traits{decisiveArgs(fn), k.GroupSize() == 0 && isQuick(fn)}
}

func isQuick(fn *ssa.Func) bool {
	const mostOperations = 256
	quick, operations := true, 0
	fn.Body.Walk(func(v *ssa.Value) {
		trips, known := int64(0), v.Op == ssa.For
		if known {
			trips, known = ssa.CounterOf(v).Trips()
		}
		isLong := v.Op == ssa.Loop || v.Op == ssa.For && ssa.ForKind(v.Aux) == ssa.Sequence && (!known || trips > 4)
		quick = quick && !isLong && v.Op != ssa.Check
		operations++
	})
	return quick && operations <= mostOperations
}

// decisiveArgs returns those whose value or length changes what code is best: it goes into a divisor or the limit of
// a loop, or is a flag or a mode.
func decisiveArgs(fn *ssa.Func) (found argSet) {
	visited := make([]bool, fn.Values)
	var visit func(*ssa.Value)
	visit = func(v *ssa.Value) {
		if visited[v.ID] || !v.Op.IsPure() {
			return
		}
		visited[v.ID] = true
		if v.Op == ssa.Input && (fn.Inputs[v.Aux].Kind == ssa.ArgValue || fn.Inputs[v.Aux].Kind == ssa.ArgLen) {
			found |= 1 << fn.Inputs[v.Aux].Arg
		}
		for _, arg := range v.Args {
			visit(arg)
		}
	}
	fn.Body.Walk(func(v *ssa.Value) {
		switch {
		case v.Op.IsDivision() && v.Type.IsInteger(), v.Op == ssa.For:
			visit(v.Args[1])
		case v.Op == ssa.Equal && v.Args[0].Op == ssa.Input && v.Args[1].IsConst():
			visit(v.Args[0])
		case v.Op == ssa.Input && v.Type == ssa.Bool:
			visit(v)
		}
	})
	return found
}
