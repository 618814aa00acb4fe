package frontend

import "github.com/accel/accel/internal/compiler/ir"

// An expression of the IR has no effect. So a call that writes memory, or that builds a struct, becomes a statement ahead
// of the one that it is in. Go makes calls from left to right, and the calls before it must then go ahead of it too. Until
// then they are pending.

// noteCall returns a call that is pending.
func (f *funcLowerer) noteCall(e *ir.Expr) *ir.Expr {
	f.pending = append(f.pending, e)
	return e
}

// emit appends a statement. It first makes each pending call, and leaves its result in its place.
func (f *funcLowerer) emit(s ir.Stmt) {
	for _, call := range f.pending {
		result := ir.ValueOf(f.declareLeaf("called", call.Type, 0))
		f.out = append(f.out, assignOne(result, new(*call)))
		*call = *result
	}
	f.finish(s)
}

// finish appends a statement that has all the pending calls in it.
func (f *funcLowerer) finish(s ir.Stmt) {
	f.pending = nil
	f.out = append(f.out, s)
}

// block returns what lower emits, as a block of its own.
func (f *funcLowerer) block(lower func()) []ir.Stmt {
	out, pending := f.out, f.pending
	f.out, f.pending = nil, nil
	f.depth++
	lower()
	f.depth--
	body := f.out
	f.out, f.pending = out, pending
	return body
}

// pin evaluates an expression now, and returns what gives that value later. It takes nil for nil.
func (f *funcLowerer) pin(name string, e *ir.Expr) *ir.Expr {
	if e == nil || isConstant(e) || e.Op == ir.Len || e.Op == ir.Load && f.pinned[e.Var] {
		return e
	}
	v := f.declareLeaf(name, e.Type, 0)
	f.pinned[v] = true
	f.emit(assignOne(ir.ValueOf(v), e))
	return ir.ValueOf(v)
}

func (f *funcLowerer) pinPlace(p place) place {
	p.index = f.pin("index", p.index)
	return p
}

func (f *funcLowerer) pinReference(r reference) reference {
	r.offset, r.len, r.cap = f.pin("offset", r.offset), f.pin("length", r.len), f.pin("capacity", r.cap)
	return r
}

// countedLoop returns one that has no body yet, and its counter. Nothing in its body may change count.
func (f *funcLowerer) countedLoop(count *ir.Expr) (*ir.For, *ir.Expr) {
	counter := ir.ValueOf(f.declareLeaf("round", count.Type, 0))
	next := binary(count.Type, counter, "+", ir.Constant(count.Type, 1))
	return &ir.For{Cond: binary(ir.Bool, counter, "<", count), Post: assignOne(counter, next)}, counter
}

// repeat emits what round does for each int below a count that is pinned.
func (f *funcLowerer) repeat(count *ir.Expr, round func(*ir.Expr)) {
	const mostUnrolled = 4
	if isConstant(count) && count.Bits <= mostUnrolled {
		for i := range int(count.Bits) {
			round(integer(i))
		}
		return
	}
	loop, counter := f.countedLoop(count)
	loop.Body = f.block(func() { round(counter) })
	f.emit(loop)
}
