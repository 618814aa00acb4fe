package lower

import (
	"fmt"
	"sync"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/internal/ops/maths"
)

// mathsFunction is one of package maths in its two forms. Each is made when it is first needed, and never changed.
type mathsFunction struct {
	source func() *ir.Func
	callee func() *ssa.Func
}

// library has those by name.
var library = map[string]mathsFunction{}

func init() {
	for _, family := range maths.AllKernels {
		k := family[0]
		source := sync.OnceValue(func() *ir.Func {
			fn, err := ir.Decode(k.Body())
			if err != nil {
				panic(err)
			}
			return fn
		})
		library[k.Name()] = mathsFunction{source, sync.OnceValue(func() *ssa.Func { return callee(k.Name(), source()) })}
	}
}

// maths inlines or calls a function of the library, such as Exp32.
func (l *lowerer) maths(name string, args []*ssa.Value) *ssa.Value {
	function, ok := library[name]
	switch {
	case !ok || len(args) != len(function.source().Params):
		panic(fmt.Errorf("it calls the unknown function %s", name))
	case l.target.CallsMaths:
		return l.Call(function.callee(), args...)
	}
	return l.apply(function.source(), args)
}

// apply inlines a function of values that has one result.
func (l *lowerer) apply(fn *ir.Func, args []*ssa.Value) *ssa.Value {
	f, inScope := newFrame(), len(l.slots)
	f.branchesAreRare = true
	for i, param := range fn.Params {
		f.slots[param] = l.newSlot(args[i])
	}
	result := l.inline(fn, f)[0]
	l.slots = l.slots[:inScope]
	return result
}

// callee lowers such a function by itself.
func callee(name string, fn *ir.Func) *ssa.Func {
	l := &lowerer{Builder: ssa.NewBuilder(name, 0)}
	args := make([]*ssa.Value, len(fn.Params))
	for i, param := range fn.Params {
		args[i] = l.Input(ssa.Source{Kind: ssa.ArgValue, Arg: i}, typeOf(param.Type), ssa.Int64Range)
	}
	return l.Return(l.apply(fn, args))
}
