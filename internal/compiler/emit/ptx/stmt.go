package ptx

import (
	"fmt"

	"github.com/accel/accel/internal/compiler/ir"
)

// variable is a register, or else an array in memory.
type variable struct {
	value

	address, length value
	element         ir.Scalar
	isLocal         bool
}

func (p *printer) addressOf(array variable, index value) value {
	return p.add(array.address, p.mul(index, p.integer(ir.Int, array.element.Size())))
}

// frame is one call of a function.
type frame struct {
	*printer
	fn      *ir.Func
	vars    map[*ir.Var]variable
	results []value

	isGroupWide              bool // every item of the group is running this alike
	end, onBreak, onContinue string
}

// call writes out a function's body. A pointer is the register that holds its element.
func (p *printer) call(fn *ir.Func, args []variable, isGroupWide bool) []value {
	f := frame{printer: p, fn: fn, vars: map[*ir.Var]variable{}, isGroupWide: isGroupWide, end: p.label()}
	for i, param := range fn.Params {
		f.vars[param] = args[i]
		if param.Form == ir.Value {
			f.vars[param] = variable{value: as(param.Type, p.bitwise("mov", args[i].value))}
		}
	}
	for _, t := range fn.Results {
		f.results = append(f.results, p.register(t))
	}
	f.stmts(fn.Body)
	p.place(f.end)
	return f.results
}

func (f frame) stmts(list []ir.Stmt) {
	for _, s := range list {
		f.stmt(s)
	}
}

func (f frame) stmt(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Declare:
		f.declare(s.Var)
	case *ir.Assign:
		f.assign(s)
	case *ir.Block:
		f.stmts(s.Body)
	case *ir.If:
		f.firstOf([]ir.Case{{Cond: s.Cond, Body: s.Then}}, s.Else, f.label())
	case *ir.Switch:
		f.onBreak = f.label()
		f.firstOf(s.Cases, s.Default, f.onBreak)
	case *ir.For:
		f.loop(s)
	case *ir.Phase:
		f.phase(s)
	case *ir.Break:
		f.jump(f.onBreak)
	case *ir.Continue:
		f.jump(f.onContinue)
	case *ir.Return:
		for i, result := range f.values(s.Values) {
			f.move(f.results[i], result)
		}
		f.jump(f.end)
	}
}

func (f frame) firstOf(cases []ir.Case, otherwise []ir.Stmt, end string) {
	for _, c := range cases {
		next := f.label()
		f.jumpUnless(f.isTrue(f.expr(c.Cond)), next)
		f.stmts(c.Body)
		f.jump(end)
		f.place(next)
	}
	f.stmts(otherwise)
	f.place(end)
}

func (f frame) loop(s *ir.For) {
	top := f.label()
	f.onBreak = f.label()
	f.onContinue = f.label()
	f.place(top)
	if s.Cond != nil {
		f.jumpUnless(f.isTrue(f.expr(s.Cond)), f.onBreak)
	}
	if !s.IsCounted() { // the zeros that faults give could keep it going for ever
		f.jumpUnless(f.compare(f.stop, "eq", f.integer(ir.I32, 0)), f.onBreak)
	}
	f.stmts(s.Body)
	f.place(f.onContinue)
	if s.Post != nil {
		f.assign(s.Post)
	}
	f.jump(top)
	f.place(f.onBreak)
}

func (f frame) barrier() { f.line("bar.sync 0") }

func (f frame) phase(s *ir.Phase) {
	if s.Overtakes(f.fn) {
		f.barrier()
	}
	if s.Item != nil {
		f.vars[s.Item] = variable{value: f.bitwise("mov", f.item)}
	}
	f.isGroupWide, f.onContinue = false, f.label()
	// Outside the phases all items must go the same way, so there only a fault that all have had stops a loop.
	stopped := f.bitwise("mov", f.stop)
	f.stmts(s.Body)
	f.place(f.onContinue)
	f.move(f.stop, stopped)
	f.barrier()
}

func (f frame) declare(v *ir.Var) {
	if v.Form == ir.Value {
		f.vars[v] = variable{value: f.bits(v.Type, 0)}
		return
	}
	name := f.fresh("array")
	space := "local"
	if f.isGroupWide {
		space = "shared"
	}
	fmt.Fprintf(&f.arrays, ".%s .align 8 .b8 %s[%d];\n", space, name, max(v.Len, 1)*v.Type.Size())
	array := variable{address: f.op(ir.U64, "cvta."+space+".u64", value{name: name}), length: f.integer(ir.Int, v.Len), element: v.Type, isLocal: !f.isGroupWide}
	f.vars[v] = array

	index := f.integer(ir.Int, 0)
	step := 1
	top := f.label()
	end := f.label()
	if f.isGroupWide { // some item may still be reading the last round's
		f.barrier()
		defer f.barrier()
		f.move(index, f.item)
		step = f.groupSize
	}
	f.place(top)
	f.jumpUnless(f.compare(index, "lt", array.length), end)
	f.line("st.%s [%s], %s", storedType(v.Type), f.addressOf(array, index), f.bits(v.Type, 0))
	f.move(index, f.add(index, f.integer(ir.Int, step)))
	f.jump(top)
	f.place(end)
}

// values evaluates expressions, or one call that has any number of results.
func (f frame) values(list []*ir.Expr) (values []value) {
	if len(list) == 1 && list[0].Op == ir.Call {
		return f.callHelper(list[0])
	}
	for _, e := range list {
		values = append(values, f.expr(e))
	}
	return values
}

// assign evaluates every index and value before it stores any, as Go does.
func (f frame) assign(s *ir.Assign) {
	indices := make([]value, len(s.Targets))
	for i, target := range s.Targets {
		if target != nil && target.Op == ir.Index {
			indices[i] = f.convert(ir.Int, f.expr(target.Args[0]))
		}
	}
	values := f.values(s.Values)
	for i, target := range s.Targets {
		switch {
		case target == nil:
		case target.Op == ir.Load:
			f.move(f.vars[target.Var].value, values[i])
		default:
			array := f.vars[target.Var]
			f.line("@%s st.%s [%s], %s", f.inRange(indices[i], array.length), storedType(array.element), f.addressOf(array, indices[i]), values[i])
		}
	}
}
