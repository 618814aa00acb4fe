package ir

// outsidePhases visits the statements that every item of a group runs alike.
func (fn *Func) outsidePhases(visit func(Stmt)) {
	Walk(fn.Body, func(s Stmt) bool {
		_, isPhase := s.(*Phase)
		visit(s)
		return !isPhase
	})
}

// SharedArrays returns those that a group kernel declares outside its phases.
func (fn *Func) SharedArrays() (arrays []*Var) {
	fn.outsidePhases(func(s Stmt) {
		if d, ok := s.(*Declare); ok && d.Var.Form == Array {
			arrays = append(arrays, d.Var)
		}
	})
	return arrays
}

// SharedBytes returns the size of all of those.
func (fn *Func) SharedBytes() (bytes int) {
	for _, v := range fn.SharedArrays() {
		bytes += v.Len * v.Type.Size()
	}
	return bytes
}

// Overtakes reports whether a phase of fn writes memory that a slower item may still be reading outside the
// phases. It then needs a barrier before it too.
func (p *Phase) Overtakes(fn *Func) (overtakes bool) {
	written := map[*Var]bool{}
	Writes(p.Body, func(v *Var) { written[v] = v.Form != Value })
	fn.outsidePhases(func(s Stmt) {
		Exprs(s, func(e *Expr) { overtakes = overtakes || written[e.Var] && e.Op != Len })
	})
	return overtakes
}
