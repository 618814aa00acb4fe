package fuse

import (
	"fmt"
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/kernel"
)

func load(v *ir.Var) *ir.Expr { return &ir.Expr{Op: ir.Load, Type: v.Type, Var: v} }

func call(fn *ir.Func, args []*ir.Expr) *ir.Expr {
	e := &ir.Expr{Op: ir.Call, Func: fn, Args: args}
	if len(fn.Results) > 0 {
		e.Type = fn.Results[0]
	}
	return e
}

// prefixed returns a copy of a kernel's function. It and its callees have a prefix on their names, since two
// packages may each have a helper of one name.
func prefixed(k *kernel.Kernel, prefix string) *ir.Func {
	fn, _ := ir.Of(k) // a damaged one has no signature, and is not fused
	renamed := map[*ir.Func]bool{}
	var rename func(*ir.Func)
	rename = func(fn *ir.Func) {
		if fn == nil || renamed[fn] {
			return
		}
		fn.Name, renamed[fn] = prefix+fn.Name, true
		ir.Walk(fn.Body, func(s ir.Stmt) bool {
			ir.Exprs(s, func(e *ir.Expr) { rename(e.Func) })
			return true
		})
	}
	rename(fn)
	return fn
}

// Func implements [ir.Recipe].
func (c *Chain) Func() *ir.Func { return c.function(false) }

// function returns the chain as IR. It takes the element's index and then the parameters; or, to finish a
// product, takes just those and returns the first.
func (c *Chain) function(finishes bool) *ir.Func {
	fn, index := &ir.Func{Name: "accel_fused"}, &ir.Var{Name: "index", Type: ir.Int, Read: true}
	var vars []*ir.Var
	for i := range len(c.Params) + len(c.Locals) {
		v := &ir.Var{Name: fmt.Sprint("v", i), Type: ir.ScalarOf(c.typeOf(i)), Read: true}
		switch {
		case i >= len(c.Params):
			v.Written, fn.Body = true, append(fn.Body, &ir.Declare{Var: v})
		case c.Params[i].Role == kernel.Slice:
			v.Form = ir.Slice
		case finishes:
			v.Written = i == 0
		case c.Params[i].Role == kernel.Element:
			v.Form, v.Written = ir.Pointer, c.Params[i].Write
		}
		vars = append(vars, v)
	}

	callees := map[*kernel.Kernel]*ir.Func{}
	for i, stage := range c.Stages {
		if callees[stage.Kernel] == nil {
			callees[stage.Kernel] = prefixed(stage.Kernel, fmt.Sprintf("s%d_", i))
		}
		fn.Body = append(fn.Body, stage.statement(callees[stage.Kernel], index, vars))
	}
	fn.Params = vars[:len(c.Params)]
	if finishes {
		fn.Results, fn.Body = []ir.Scalar{vars[0].Type}, append(fn.Body, &ir.Return{Values: []*ir.Expr{load(vars[0])}})
	} else {
		fn.Params = append([]*ir.Var{index}, fn.Params...)
	}
	return fn
}

func (s Stage) statement(callee *ir.Func, index *ir.Var, vars []*ir.Var) ir.Stmt {
	var targets, args []*ir.Expr
	if signatureOf(s.Kernel).takesIndex {
		args = append(args, load(index))
	}
	for i, number := range s.Args {
		value := load(vars[number])
		if i < len(callee.Results) {
			targets = append(targets, value)
			continue
		}
		switch param := callee.Params[len(args)]; {
		case param.Form != ir.Value:
			value.Op = ir.Ref
		case param.Type != value.Type: // int, which is passed as int64
			value = &ir.Expr{Op: ir.Convert, Type: param.Type, Args: []*ir.Expr{value}}
		}
		args = append(args, value)
	}
	return &ir.Assign{Targets: targets, Values: []*ir.Expr{call(callee, args)}}
}

func paramNamed(fn *ir.Func, name string) *ir.Var {
	return fn.Params[slices.IndexFunc(fn.Params, func(v *ir.Var) bool { return v.Name == name })]
}

// Func implements [ir.Recipe]. It is the product's own, with each store of a result passed through the chain.
func (p *Product) Func() *ir.Func {
	fn := prefixed(p.MatMul, "product_")
	p.finishStores(fn, paramNamed(fn, "c"), paramNamed(fn, "n"), p.Finish.function(true))
	return fn
}

// finishStores gives fn the chain's operands as its last parameters, and passes each store to result through finish. So it does
// for each helper that is handed the result, which also gets the number of columns.
func (p *Product) finishStores(fn *ir.Func, result, columns *ir.Var, finish *ir.Func) {
	var operands []*ir.Var
	for i, reach := range p.Reaches {
		v := &ir.Var{Name: fmt.Sprint("operand", i), Type: finish.Params[1+i].Type, Read: true}
		if reach != Value {
			v.Form = ir.Slice
		}
		operands = append(operands, v)
	}
	fn.Params = append(fn.Params, operands...)

	ir.Walk(fn.Body, func(s ir.Stmt) bool {
		ir.Exprs(s, func(e *ir.Expr) {
			handed := slices.IndexFunc(e.Args, func(arg *ir.Expr) bool { return arg.Op == ir.Ref && arg.Var == result })
			if e.Func == nil || handed < 0 {
				return
			}
			if helper := e.Func; len(helper.Params) == len(e.Args) { // no other call has changed it
				helperColumns := &ir.Var{Name: "accel_columns", Type: columns.Type, Read: true}
				helper.Params = append(helper.Params, helperColumns)
				p.finishStores(helper, helper.Params[handed], helperColumns, finish)
			}
			e.Args = append(e.Args, load(columns))
			for _, v := range operands {
				e.Args = append(e.Args, argument(v))
			}
		})
		if store, ok := s.(*ir.Assign); ok && len(store.Targets) == 1 && store.Targets[0] != nil && store.Targets[0].Var == result {
			store.Values[0] = call(finish, p.finishArgs(store, operands, columns))
		}
		return true
	})
}

// argument returns a parameter as it is passed on to a helper.
func argument(v *ir.Var) *ir.Expr {
	e := load(v)
	if v.Form != ir.Value {
		e.Op = ir.Ref
	}
	return e
}

// finishArgs returns the value of a store, and then the element of each operand that goes with it.
func (p *Product) finishArgs(store *ir.Assign, operands []*ir.Var, columns *ir.Var) []*ir.Expr {
	at, args := store.Targets[0].Args[0], []*ir.Expr{store.Values[0]}
	for i, v := range operands {
		arg := &ir.Expr{Op: ir.Index, Type: v.Type, Var: v, Args: []*ir.Expr{at}}
		switch p.Reaches[i] {
		case Value:
			arg = load(v)
		case Single:
			arg.Args[0] = &ir.Expr{Op: ir.Const, Type: ir.Int}
		case Row:
			arg.Args[0] = &ir.Expr{Op: ir.Binary, Name: "%", Type: ir.Int, Args: []*ir.Expr{at, load(columns)}}
		}
		args = append(args, arg)
	}
	return args
}
