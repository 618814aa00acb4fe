package ir

import "strings"

// Walk calls visit for each statement of a body, outer ones first. Where that returns
// false it leaves out the statements within.
func Walk(body []Stmt, visit func(Stmt) bool) {
	for _, s := range body {
		if !visit(s) {
			continue
		}
		switch s := s.(type) {
		case *Block:
			Walk(s.Body, visit)
		case *If:
			Walk(s.Then, visit)
			Walk(s.Else, visit)
		case *For:
			if s.Post != nil {
				visit(s.Post)
			}
			Walk(s.Body, visit)
		case *Phase:
			Walk(s.Body, visit)
		case *Switch:
			for _, c := range s.Cases {
				Walk(c.Body, visit)
			}
			Walk(s.Default, visit)
		}
	}
}

// Exprs calls visit for each expression of a statement itself, and for all within those.
func Exprs(s Stmt, visit func(*Expr)) {
	switch s := s.(type) {
	case *Assign:
		Each(visit, s.Targets...)
		Each(visit, s.Values...)
	case *If:
		Each(visit, s.Cond)
	case *For:
		Each(visit, s.Cond)
	case *Switch:
		for _, c := range s.Cases {
			Each(visit, c.Cond)
		}
	case *Return:
		Each(visit, s.Values...)
	}
}

// Each calls visit for each expression that is not nil, and for all within them.
func Each(visit func(*Expr), list ...*Expr) {
	for _, e := range list {
		if e != nil {
			visit(e)
			Each(visit, e.Args...)
		}
	}
}

// Effects calls visit for each variable whose memory evaluating e itself may write.
func (e *Expr) Effects(visit func(*Var)) {
	for i, arg := range e.Args {
		if arg.Op == Ref && e.writesOperand(i) {
			visit(arg.Var)
		}
	}
}

func (e *Expr) writesOperand(i int) bool {
	if e.Op == Call {
		return e.Func.Params[i].Written
	}
	return !e.IsCollective() || e.Name == "GroupScan"
}

// Writes calls visit for each variable that a body may assign to or write through.
func Writes(body []Stmt, visit func(*Var)) {
	Walk(body, func(s Stmt) bool {
		if assign, ok := s.(*Assign); ok {
			for _, target := range assign.Targets {
				if target != nil {
					visit(target.Var)
				}
			}
		}
		Exprs(s, func(e *Expr) { e.Effects(visit) })
		return true
	})
}

// EachExpr calls visit for each expression of a function, and of each one that it reaches.
func (fn *Func) EachExpr(visit func(*Expr)) {
	seen := map[*Func]bool{nil: true}
	var enter func(*Func)
	enter = func(fn *Func) {
		if seen[fn] {
			return
		}
		seen[fn] = true
		Walk(fn.Body, func(s Stmt) bool {
			Exprs(s, func(e *Expr) {
				visit(e)
				enter(e.Func)
			})
			return true
		})
	}
	enter(fn)
}

// IsAtomic reports whether e is one of the atomics of package kernel. Its operands are an array, an index and values.
func (e *Expr) IsAtomic() bool { return e.Op == Intrinsic && strings.HasPrefix(e.Name, "Atomic") }

// AtomicTypes returns the type of each atomic operation in a function and in those that it calls.
func (fn *Func) AtomicTypes() (types []Scalar) {
	fn.EachExpr(func(e *Expr) {
		if e.IsAtomic() {
			types = append(types, e.Type)
		}
	})
	return types
}
