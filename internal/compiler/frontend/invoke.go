package frontend

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

// caller is a call whose function is being lowered.
type caller struct {
	positioned
	callee *source
	key    string // of the function and its type arguments
}

// passing takes a call's arguments apart. For each it builds an object for the callee, with parameters for leaves.
type passing struct {
	at             positioned
	caller, callee *funcLowerer
	args           []*ir.Expr
	key            strings.Builder // all that the callee's code depends on

	lent   []*object // the caller's, of which the callee has mirrors
	arrays []arrayArg
}

// arrayArg is an array that is passed by value. It is lent as it is, unless the callee could tell the difference.
type arrayArg struct {
	value
	refs []*ir.Expr // one for each leaf
}

func (p *passing) byValue(name string, v value) *object {
	o := &object{goType: v.goType, depth: 1}
	if v.is("Group") {
		p.callee.groupSize = p.caller.groupSize
	}
	switch v.kind {
	case scalarKind:
		o.v = p.callee.newParam(name, v.scalar, ir.Value)
		p.args = append(p.args, v.expr)
	case structKind:
		from := p.caller.pinPlace(v.place)
		for i, field := range v.fields {
			o.parts = append(o.parts, p.byValue(name+"_"+field.Name(), load(from.part(i))))
		}
	case arrayKind:
		if v.place.indexed {
			v = p.caller.snapshot(p.at, v)
		}
		array := arrayArg{value: v}
		o = p.mirror(name, v.place.object, &array)
		p.arrays = append(p.arrays, array)
	default:
		o.target = p.lend(name, v.ref.target)
		for i, suffix := range referenceParts(v.goType) {
			o.parts = append(o.parts, p.byValue(name+suffix, scalarValue(v.ref.numbers()[i])))
		}
	}
	return o
}

// lend returns the callee's mirror of the caller's memory, which may be nil.
func (p *passing) lend(name string, o *object) *object {
	i := slices.Index(p.lent, o)
	fmt.Fprint(&p.key, "&", i, o == nil)
	switch {
	case o == nil:
		return nil
	case i >= 0:
		return p.callee.mirrors[i]
	}
	return p.mirror(name, o, nil)
}

// mirror builds a new one. It is of memory that is lent, or else of an array that is passed by value.
func (p *passing) mirror(name string, o *object, array *arrayArg) *object {
	m := &object{goType: o.goType, indexed: o.indexed, depth: 1}
	fmt.Fprint(&p.key, "(", o.indexed, len(o.parts))
	if array == nil {
		m.depth = 0
		p.lent, p.callee.mirrors = append(p.lent, o), append(p.callee.mirrors, m)
	}
	if o.is("Group") {
		p.callee.groupSize = p.caller.groupSize
	}
	if o.v != nil {
		form, ref := ir.Pointer, refTo(o.v)
		if o.indexed {
			form = ir.Slice
		}
		m.v, p.args = p.callee.newParam(name, o.scalar, form), append(p.args, ref)
		if array != nil {
			array.refs = append(array.refs, ref)
		}
	}
	for i, part := range o.parts {
		partName := name
		if o.kind == structKind {
			partName += "_" + o.fields[i].Name()
		}
		if array == nil {
			m.parts = append(m.parts, p.lend(partName, part))
		} else {
			m.parts = append(m.parts, p.mirror(partName, part, array))
		}
	}
	if o.isReference() {
		m.target = p.lend(name, o.target)
	}
	return m
}

// invoke calls a function that is written in Go, which it lowers if no earlier call was like this one.
func (f *funcLowerer) invoke(at positioned, in *source, decl *ast.FuncDecl, typeArgs []*goType, args []value) ([]value, *instance) {
	p := &passing{at: at, caller: f, callee: f.newFunc(in, typeArgs)}
	p.callee.callerSite = f.siteOf(at)
	fmt.Fprint(&p.key, decl.Pos())
	for _, t := range typeArgs {
		p.key.WriteString(t.key())
	}
	if slices.ContainsFunc(f.callers, func(c caller) bool { return c.key == p.key.String() }) {
		f.refuse(at, "%s is recursive; write it as a loop", decl.Name)
	}
	f.callers = append(f.callers, caller{at, in, p.key.String()})
	callee := p.instantiate(decl, f.signature(in, decl), args)
	f.callers = f.callers[:len(f.callers)-1]

	f.borrowsSite = f.borrowsSite || callee.borrowsSite && f.in.isBuiltIn
	if callee.holdsPhases {
		f.notePhase(at)
	}
	return p.call(callee), callee
}

func (p *passing) instantiate(decl *ast.FuncDecl, sig *types.Signature, args []value) *instance {
	var params []*object
	for i, param := range paramsOf(sig) {
		params = append(params, p.param(param.Name(), args[i]))
	}
	instances, key := p.caller.instances, fmt.Sprint(p.key.String(), " ", p.callee.groupSize)
	for _, known := range []*instance{instances[key], instances[key+p.callee.callerSite]} {
		if known != nil {
			return known
		}
	}
	p.callee.lower(decl, sig, params)
	if p.callee.borrowsSite {
		key += p.callee.callerSite
	}
	instances[key] = p.callee.instance
	return p.callee.instance
}

// param is byValue for a whole argument. Only such a slice or pointer can do without parts: those in a struct are copied
// with it.
func (p *passing) param(name string, v value) *object {
	if !v.isReference() || !v.ref.isWhole {
		return p.byValue(name, v)
	}
	p.key.WriteString("whole")
	return &object{goType: v.goType, target: p.lend(name, v.ref.target), depth: 1}
}

// call emits the call, unless it can be an expression, and returns its results.
func (p *passing) call(callee *instance) []value {
	f, call := p.caller, &ir.Expr{Op: ir.Call, Func: callee.fn, Args: p.args}
	if len(callee.fn.Results) > 0 {
		call.Type = callee.fn.Results[0]
	}
	writes := slices.ContainsFunc(callee.fn.Params[:len(p.args)], func(v *ir.Var) bool { return v.Written })
	if len(callee.results) == 1 && callee.results[0].out == nil && !writes && !callee.holdsPhases {
		return []value{{goType: callee.results[0].goType, expr: f.noteCall(call)}}
	}
	for i := 0; writes && i < len(p.arrays); i++ {
		for j, l := range f.snapshot(p.at, p.arrays[i].value).place.leaves() {
			p.arrays[i].refs[j].Var = l.Var
		}
	}

	assign := &ir.Assign{Values: []*ir.Expr{call}}
	var results []place
	for _, r := range callee.results {
		results = append(results, f.declare(p.at, "result", r.goType))
		for _, l := range results[len(results)-1].leaves() {
			if l.Form == ir.Value {
				assign.Targets = append(assign.Targets, ir.ValueOf(l.Var))
			} else {
				call.Args = append(call.Args, refTo(l.Var))
			}
		}
	}
	p.noteWrites(callee, call.Args)
	f.emit(assign)
	return p.receive(callee, results)
}

func (p *passing) noteWrites(callee *instance, args []*ir.Expr) {
	for i, param := range callee.fn.Params {
		if args[i].Op != ir.Ref {
			continue
		}
		if w := callee.writes[param]; w.inPhase != nil || w.between != nil {
			p.caller.noteWrite(p.at, args[i].Var, w.inPhase != nil || p.caller.inPhase)
		}
	}
}

// receive binds the slices and pointers that the callee has returned or has assigned to, and returns its results.
func (p *passing) receive(callee *instance, results []place) (values []value) {
	var bind func(own, theirs *object)
	bind = func(own, theirs *object) {
		if theirs.target != nil {
			p.caller.bind(p.at, own, p.lent[slices.Index(callee.mirrors, theirs.target)])
		}
		for i := 0; theirs.isAggregate() && i < len(theirs.parts); i++ {
			bind(own.parts[i], theirs.parts[i])
		}
	}
	for i, mirror := range callee.mirrors {
		bind(p.lent[i], mirror)
	}
	for i, r := range results {
		if out := callee.results[i].out; out != nil {
			bind(r.object, out)
		}
		v := load(r)
		v.isFresh = v.isAggregate()
		values = append(values, v)
	}
	return values
}
