package lower

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
)

// stmts lowers a list. What follows a statement that may leave it runs only if that has not.
func (l *lowerer) stmts(list []ir.Stmt) {
	for i, s := range list {
		l.stmt(s)
		if left := l.anyOf(l.frame.flags); !left.Is(0) {
			l.unless(l.frame.flags, func() { l.stmts(list[i+1:]) })
			return
		}
	}
}

func (l *lowerer) anyOf(flags []slot) *ssa.Value {
	set := l.Bool(false)
	for _, flag := range flags {
		set = l.Op(ssa.Or, set, l.slots[flag])
	}
	return set
}

// unless lowers what runs only if none of the flags is set.
func (l *lowerer) unless(flags []slot, lower func()) {
	l.branch(l.Op(ssa.Not, l.anyOf(flags)), func() {
		l.clear(flags)
		lower()
	}, func() {})
}

func (l *lowerer) clear(flags []slot) {
	for _, flag := range flags {
		l.slots[flag] = l.Bool(false)
	}
}

// branch lowers two alternatives, and merges what they leave in the variables.
func (l *lowerer) branch(condition *ssa.Value, then, otherwise func()) {
	before := l.slots
	from := func(lower func()) func() []*ssa.Value {
		return func() []*ssa.Value {
			l.slots = slices.Clone(before)
			lower()
			return l.slots[:len(before)]
		}
	}
	l.slots = l.If(condition, from(then), from(otherwise))
}

func (l *lowerer) pushFlag() slot {
	flag := l.newSlot(l.Bool(false))
	l.frame.flags = append(slices.Clip(l.frame.flags), flag)
	return flag
}

// enter starts a loop, a switch or a phase, and returns the function that ends it.
func (l *lowerer) enter() (leave func()) {
	outer, inScope := *l.frame, len(l.slots)
	return func() { *l.frame, l.slots = outer, l.slots[:inScope] }
}

func (l *lowerer) stmt(s ir.Stmt) {
	f := l.frame
	switch s := s.(type) {
	case *ir.Declare:
		l.declare(s.Var)
	case *ir.Assign:
		l.assign(s)
	case *ir.Block:
		l.stmts(s.Body)
	case *ir.If:
		l.branch(l.expr(s.Cond), func() {
			if f.branchesAreRare {
				l.MarkCold()
			}
			l.stmts(s.Then)
		}, func() { l.stmts(s.Else) })
	case *ir.Switch:
		defer l.enter()()
		f.broke = l.pushFlag()
		l.cases(s.Cases, s.Default)
	case *ir.For:
		l.loop(s)
	case *ir.Phase:
		l.phase(s)
	case *ir.Break:
		l.slots[f.broke] = l.Bool(true)
	case *ir.Continue:
		l.slots[f.continued] = l.Bool(true)
	case *ir.Return:
		l.setSlots(f.results, l.values(s.Values))
		l.slots[f.flags[0]] = l.Bool(true)
	}
}

func (l *lowerer) cases(cases []ir.Case, otherwise []ir.Stmt) {
	if len(cases) == 0 {
		l.stmts(otherwise)
		return
	}
	l.branch(l.expr(cases[0].Cond), func() { l.stmts(cases[0].Body) }, func() { l.cases(cases[1:], otherwise) })
}

func (l *lowerer) declare(v *ir.Var) {
	if v.Form != ir.Array {
		l.frame.slots[v] = l.newSlot(l.Const(typeOf(v.Type), false, 0))
		return
	}
	length := l.Int(ssa.I64, int64(v.Len))
	if v.Table != nil {
		l.frame.arrays[v] = array{l.table(v), length}
		return
	}
	memory := &ssa.Array{Name: v.Name, Storage: storageOf(v.Type), Space: ssa.Private, Len: v.Len, Small: true}
	if v.Shared {
		memory.Space = ssa.Shared
		memory.PerItem = v.PerItem
	}
	l.Access(ssa.Clear, memory, false)
	l.frame.arrays[v] = array{memory, length}
}

// assign evaluates every index and value before it stores any, as Go does.
func (l *lowerer) assign(s *ir.Assign) {
	indices := make([]*ssa.Value, len(s.Targets))
	for i, target := range s.Targets {
		if target != nil && target.Op != ir.Load {
			indices[i] = l.index(target.Args[0])
		}
	}
	values := l.values(s.Values)
	for i, target := range s.Targets {
		switch {
		case target == nil:
		case target.Op == ir.Load:
			l.slots[l.frame.slots[target.Var]] = values[i]
		default:
			l.Store(l.reach(target, indices[i]), indices[i], values[i])
		}
	}
}

func (l *lowerer) phase(s *ir.Phase) {
	defer l.enter()()
	items := ssa.Counter{Start: l.Int(ssa.I64, 0), Limit: l.Int(ssa.I64, int64(s.Size)), Step: l.Int(ssa.I64, 1)}
	l.For(ssa.Phase, items, nil, func(item *ssa.Value, _ []*ssa.Value) []*ssa.Value {
		l.frame.continued = l.pushFlag()
		if s.Item != nil {
			l.frame.slots[s.Item] = l.newSlot(item)
		}
		l.stmts(s.Body)
		return nil
	})
}
