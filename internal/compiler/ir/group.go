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
