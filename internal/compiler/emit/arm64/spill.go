package arm64

// rewriter encodes instructions with the machine's registers in place of the virtual ones. One that is spilled passes
// through a scratch register, and is not loaded again while that still has it. This changes no flag.
type rewriter struct {
	selector  *selector
	assembler *assembler

	held [len(scratch)][3]holding // by class, for each scratch register
	now  int                      // counts instructions
}

type holding struct {
	spilled  reg
	lastUsed int
}

func (r *rewriter) place(l label) {
	r.assembler.place(l)
	clear(r.held[:])
}

func (r *rewriter) add(in inst) {
	r.now++
	in.registers(func(v *reg, _ access) { *v = r.selector.Home(*v) })
	written := none
	if in.d.IsVirtual() && in.op.d&write != 0 {
		written = in.d
	}
	switch {
	case in.isMove() && in.d == in.m, written != none && r.selector.Spill(written).IsConstant:
		return
	case in.isMove() && in.m.IsVirtual() && written == none:
		r.load(in.d, in.m)
		return
	}

	in.registers(func(v *reg, how access) { // those that are at hand must not make way for the others
		if v.IsVirtual() && how&read != 0 {
			r.find(*v)
		}
	})
	in.registers(func(v *reg, how access) {
		if v.IsVirtual() && how&read != 0 {
			*v = r.fetch(*v)
		}
	})
	if written == none {
		r.assembler.add(in)
		return
	}
	if in.isMove() {
		r.forget(written)
		r.save(in.m, written)
		return
	}
	if in.d.IsVirtual() {
		r.forget(written)
		in.d = r.take(written)
	}
	r.assembler.add(in)
	r.save(in.d, written)
}

// find returns the scratch register that has a spilled one, or none.
func (r *rewriter) find(spilled reg) reg {
	c := r.selector.Spill(spilled).Class
	for i := range r.held[c] {
		if h := &r.held[c][i]; h.spilled == spilled {
			h.lastUsed = r.now
			return scratch[c][i]
		}
	}
	return none
}

// fetch is find, and loads the register if it must.
func (r *rewriter) fetch(spilled reg) reg {
	through := r.find(spilled)
	if through == none {
		through = r.take(spilled)
		r.load(through, spilled)
	}
	return through
}

// take gives a spilled register the scratch one that has gone unused the longest.
func (r *rewriter) take(spilled reg) reg {
	c, oldest := r.selector.Spill(spilled).Class, 0
	for i, h := range r.held[c] {
		if h.lastUsed < r.held[c][oldest].lastUsed {
			oldest = i
		}
	}
	r.held[c][oldest] = holding{spilled, r.now}
	return scratch[c][oldest]
}

// forget is for a spilled register that gets a new value.
func (r *rewriter) forget(spilled reg) {
	held := &r.held[r.selector.Spill(spilled).Class]
	for i := range held {
		if held[i].spilled == spilled {
			held[i] = holding{}
		}
	}
}

func (r *rewriter) load(to, spilled reg) {
	spill := r.selector.Spill(spilled)
	if !spill.IsConstant {
		r.assembler.inState(loadWhole[spill.Class], to, spill.Offset)
		return
	}
	in := r.selector.constants[spilled]
	in.d = to
	r.assembler.add(in)
}

func (r *rewriter) save(from, spilled reg) {
	spill := r.selector.Spill(spilled)
	r.assembler.inState(saveWhole[spill.Class], from, spill.Offset)
}
