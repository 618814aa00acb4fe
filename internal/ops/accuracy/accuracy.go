// Package accuracy says which results a conforming device may give for one element of a kernel.
//
// It interprets the kernel's IR on intervals. Each step is taken in higher precision and then widened by that
// step's bound in ulps, so a kernel needs no reference or tolerance of its own, and where its formula cancels or
// overflows the interval grows as the error can.
package accuracy

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/kernel"
)

// Evaluator interprets one elementwise kernel that takes no slice.
type Evaluator struct {
	// FlushesSubnormals is for a device that may take a subnormal float32 for zero. An element that meets one
	// then has no answer.
	FlushesSubnormals bool

	fn *ir.Func
}

// NewEvaluator fails if the kernel's generated file is damaged.
func NewEvaluator(k *kernel.Kernel) (*Evaluator, error) {
	fn, err := ir.Of(k)
	return &Evaluator{fn: fn}, err
}

// noAnswer is the panic that abandons an element.
type noAnswer struct{}

// Element takes the arguments of the element at an index, in the order of the kernel's Params, and returns what
// each may be afterwards. There is no answer if the element faults, or if a comparison within it could go either way.
func (e *Evaluator) Element(index int, args []Value) (after []Value, answered bool) {
	defer func() {
		if r := recover(); r != nil && r != (noAnswer{}) {
			panic(r)
		}
	}()
	after = slices.Clone(args)
	var params [][]Value
	if len(e.fn.Results)+len(e.fn.Params) > len(args) {
		params = append(params, []Value{Integer(int64(index))})
	}
	for i := len(e.fn.Results); i < len(args); i++ {
		params = append(params, after[i:i+1])
	}
	for i, p := range e.fn.Params {
		params[i][0].t = p.Type
		if p.Form == ir.Value {
			params[i] = slices.Clone(params[i]) // the kernel may assign to it
		}
	}
	copy(after, call(e.fn, params, e.FlushesSubnormals))
	return after, true
}

// frame is one call of a function. A variable is a slice of its elements, which a helper may share.
type frame struct {
	vars    map[*ir.Var][]Value
	results []Value
	flushes bool
}

func call(fn *ir.Func, args [][]Value, flushes bool) []Value {
	f := frame{vars: map[*ir.Var][]Value{}, results: make([]Value, len(fn.Results)), flushes: flushes}
	for i, p := range fn.Params {
		f.vars[p] = args[i]
	}
	f.block(fn.Body)
	return f.results
}

func (f frame) callHelper(e *ir.Expr) []Value {
	args := make([][]Value, len(e.Args))
	for i, arg := range e.Args {
		if arg.Op == ir.Ref {
			args[i] = f.vars[arg.Var]
		} else {
			args[i] = []Value{f.expr(arg)}
		}
	}
	return call(e.Func, args, f.flushes)
}

// values evaluates a list of expressions, which may be one call with any number of results.
func (f frame) values(list []*ir.Expr) []Value {
	if len(list) == 1 && list[0].Op == ir.Call {
		return f.callHelper(list[0])
	}
	values := make([]Value, len(list))
	for i, e := range list {
		values[i] = f.expr(e)
	}
	return values
}

// exit is how a statement ended.
type exit uint8

const (
	onward exit = iota
	broke
	continued
	returned
)

func (f frame) block(body []ir.Stmt) exit {
	for _, s := range body {
		if how := f.stmt(s); how != onward {
			return how
		}
	}
	return onward
}

func (f frame) stmt(s ir.Stmt) exit {
	switch s := s.(type) {
	case *ir.Declare:
		f.vars[s.Var] = slices.Repeat([]Value{zero(s.Var.Type)}, max(s.Var.Len, 1))
	case *ir.Assign:
		f.assign(s)
	case *ir.Block:
		return f.block(s.Body)
	case *ir.If:
		if f.expr(s.Cond).isTrue() {
			return f.block(s.Then)
		}
		return f.block(s.Else)
	case *ir.For:
		return f.loop(s)
	case *ir.Switch:
		if how := f.block(f.chosenCase(s)); how != broke {
			return how
		}
	case *ir.Break:
		return broke
	case *ir.Continue:
		return continued
	case *ir.Return:
		copy(f.results, f.values(s.Values))
		return returned
	}
	return onward
}

func (f frame) assign(s *ir.Assign) {
	places := make([]*Value, len(s.Targets))
	for i, target := range s.Targets {
		if target != nil {
			places[i] = f.place(target)
		}
	}
	for i, value := range f.values(s.Values) {
		if places[i] != nil {
			*places[i] = value
		}
	}
}

// maxRounds ends a loop whose count is an argument that was drawn at random.
const maxRounds = 1000

func (f frame) loop(s *ir.For) exit {
	for range maxRounds {
		if s.Cond != nil && !f.expr(s.Cond).isTrue() {
			return onward
		}
		switch f.block(s.Body) {
		case broke:
			return onward
		case returned:
			return returned
		}
		if s.Post != nil {
			f.assign(s.Post)
		}
	}
	panic(noAnswer{})
}

func (f frame) chosenCase(s *ir.Switch) []ir.Stmt {
	for _, c := range s.Cases {
		if f.expr(c.Cond).isTrue() {
			return c.Body
		}
	}
	return s.Default
}
