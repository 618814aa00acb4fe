package ir

// IsCounted reports whether the loop steps a counter up by a constant, towards a limit that it cannot change. It then
// ends whatever its body computes.
func (s *For) IsCounted() bool {
	if s.Cond == nil || s.Post == nil || len(s.Post.Targets) != 1 || !s.Cond.isBinary("<") || s.Cond.Args[0].Op != Load {
		return false
	}
	counter, limit, next := s.Cond.Args[0].Var, s.Cond.Args[1], s.Post.Values[0]
	isCounter := func(e *Expr) bool { return e != nil && e.Op == Load && e.Var == counter }
	if !isCounter(s.Post.Targets[0]) || !next.isBinary("+") || !isCounter(next.Args[0]) {
		return false
	}
	written := map[*Var]bool{}
	Writes(s.Body, func(v *Var) { written[v] = true })
	isSteady := !written[counter]
	Each(func(e *Expr) {
		changes := e.Op == Load && (written[e.Var] || e.Var == counter)
		if changes || e.Op == Index || e.Op == Ref {
			isSteady = false
		}
	}, limit)
	step := next.Args[1]
	return isSteady && step.Op == Const && int64(step.Bits) > 0
}

func (e *Expr) isBinary(operator string) bool { return e.Op == Binary && e.Name == operator }
