package frontend

import (
	"fmt"
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
)

// object is where values of a Go type are kept, as a tree whose leaves are variables of the IR.
//
// An array has one object for all of its elements, in which each leaf is an array. So an array of structs is a struct of
// arrays, and an array of arrays is one long one. An index says which element is meant.
type object struct {
	*goType
	v *ir.Var // of a scalar

	// parts are a struct's fields; an array's one for its elements; a slice's offset, length and capacity; or a
	// pointer's offset. A slice that is sure to be all of an array of scalars has none, and nor need a pointer to
	// something outside any array.
	parts []*object

	target  *object // what a slice's elements are, or what a pointer points to; nil until it is first assigned
	indexed bool    // it is within an array
	depth   int     // of the block that declares it, or 0 if the caller has it
}

// newObject builds one within arrays that have count elements in all, or 0. It has newLeaf make its variables.
func (f *funcLowerer) newObject(at positioned, name string, t *goType, count int, newLeaf func(name string, t ir.Scalar, count int) *ir.Var) *object {
	o := &object{goType: t, indexed: count > 0, depth: f.depth}
	addPart := func(suffix string, t *goType, count int) {
		o.parts = append(o.parts, f.newObject(at, name+suffix, t, count, newLeaf))
	}
	switch t.kind {
	case scalarKind:
		if most := maxShared / t.scalar.Size(); count > most {
			f.refuse(at, "the array %s may have at most %d elements; use a slice argument for more", name, most)
		}
		o.v = newLeaf(name, t.scalar, count)
	case structKind:
		for _, field := range t.fields {
			addPart("_"+field.Name(), field.t, count)
		}
	case arrayKind:
		if t.len < 1 {
			f.refuse(at, "the array %s has no elements", name)
		}
		addPart("", t.elem, min(max(count, 1), maxShared+1)*min(t.len, maxShared+1))
	default:
		for _, suffix := range referenceParts(t) {
			addPart(suffix, intType, count)
		}
	}
	return o
}

func referenceParts(t *goType) []string {
	if t.kind == pointerKind {
		return []string{"_offset"}
	}
	return []string{"_offset", "_len", "_cap"}
}

// declare returns the place of a new local, which is zero.
func (f *funcLowerer) declare(at positioned, name string, t *goType) place {
	return place{object: f.newObject(at, name, t, 0, f.declareLeaf)}
}

// declareZero is declare for a local that may be used before it is assigned to.
func (f *funcLowerer) declareZero(at positioned, name string, t *goType) place {
	f.checkHasZero(at, name, t)
	return f.declare(at, name, t)
}

func (f *funcLowerer) checkHasZero(at positioned, name string, t *goType) {
	if t.has(func(t *goType) bool { return t.kind == pointerKind || t.is("Group") }) {
		f.refuse(at, "%s needs a value from the start, since a kernel has no nil pointer and no kernel.Group but its own", name)
	}
}

func (f *funcLowerer) declareLeaf(name string, t ir.Scalar, count int) *ir.Var {
	v := f.newVar(name, t, ir.Value)
	if count > 0 {
		v.Form, v.Len = ir.Array, count
	}
	f.out = append(f.out, &ir.Declare{Var: v})
	return v
}

// leaf is a variable of an object, with how many of its elements make up one value of the object's type.
type leaf struct {
	*ir.Var
	count int
}

func (o *object) leaves() (leaves []leaf) {
	if o.v != nil {
		return []leaf{{o.v, 1}}
	}
	for _, part := range o.parts {
		leaves = append(leaves, part.leaves()...)
	}
	for i := 0; o.kind == arrayKind && i < len(leaves); i++ {
		leaves[i].count *= o.len
	}
	return leaves
}

func (o *object) isTable() bool {
	return slices.ContainsFunc(o.leaves(), func(l leaf) bool { return l.Table != nil })
}

// element returns one of those that make up the value at an index. Either number may be nil for 0.
func (l leaf) element(index, within *ir.Expr) *ir.Expr {
	if l.Form == ir.Value || l.Form == ir.Pointer {
		return ir.ValueOf(l.Var)
	}
	return &ir.Expr{Op: ir.Element, Type: l.Type, Var: l.Var, Args: []*ir.Expr{add(times(index, l.count), within)}}
}

// place is one value of an object.
type place struct {
	*object
	index *ir.Expr // if the object is indexed

	// An element of a whole array of scalars is checked as it is used, as an [ir.Index].
	unchecked bool
	site      string
}

func (p place) part(i int) place { return place{object: p.parts[i], index: p.index} }

// expr returns a scalar's place as the IR has it.
func (p place) expr() *ir.Expr {
	if p.unchecked {
		return &ir.Expr{Op: ir.Index, Type: p.scalar, Var: p.v, Args: []*ir.Expr{p.index}, Site: p.site}
	}
	return leaf{p.v, 1}.element(p.index, nil)
}

// reference is a slice or a pointer.
type reference struct {
	target           *object
	offset, len, cap *ir.Expr // a pointer has only the first
	isWhole          bool     // its object needs no parts
}

func (r reference) numbers() []*ir.Expr {
	if r.len == nil {
		return []*ir.Expr{r.offset}
	}
	return []*ir.Expr{r.offset, r.len, r.cap}
}

// at returns an element of a slice that is known to have it.
func (r reference) at(index *ir.Expr) place {
	return place{object: r.target, index: add(r.offset, index)}
}

// sliceOf returns all of an array.
func sliceOf(array place) reference {
	length := integer(array.len)
	isWhole := !array.indexed && array.elem.kind == scalarKind
	return reference{array.parts[0], times(array.index, array.len), length, length, isWhole}
}

// value is what an expression comes to. Its type says which field it has.
type value struct {
	*goType
	expr  *ir.Expr
	place place
	ref   reference

	isFresh bool // nothing else has its place
}

func scalarValue(e *ir.Expr) value { return value{goType: scalarType(e.Type), expr: e} }

// load does not copy a struct or an array.
func load(p place) value {
	v := value{goType: p.goType}
	switch {
	case p.kind == scalarKind:
		v.expr = p.expr()
	case p.isAggregate():
		v.place = p
	case p.parts == nil && p.kind == sliceKind:
		length := lengthOf(p.target.v)
		v.ref = reference{p.target, integer(0), length, length, true}
	case p.parts == nil:
		v.ref = reference{target: p.target, offset: integer(0), isWhole: true}
	case p.kind == sliceKind:
		v.ref = reference{target: p.target, offset: p.part(0).expr(), len: p.part(1).expr(), cap: p.part(2).expr()}
	default:
		v.ref = reference{target: p.target, offset: p.part(0).expr(), isWhole: p.target != nil && !p.target.indexed}
	}
	return v
}

// scalarsOf returns each number in a value that has no slice or pointer, with what its name ends in.
func (f *funcLowerer) scalarsOf(at positioned, v value) (suffixes []string, scalars []*ir.Expr) {
	const most = 64
	collect := func(suffix string, part place) {
		more, exprs := f.scalarsOf(at, load(part))
		for _, inner := range more {
			suffixes = append(suffixes, suffix+inner)
		}
		scalars = append(scalars, exprs...)
	}
	switch v.kind {
	case scalarKind:
		return []string{""}, []*ir.Expr{v.expr}
	case structKind:
		for i, field := range v.fields {
			collect("_"+field.Name(), v.place.part(i))
		}
	case arrayKind:
		for i := 0; i < v.len && len(scalars) <= most; i++ {
			collect(fmt.Sprint("_", i), sliceOf(v.place).at(integer(i)))
		}
	default:
		f.refuse(at, "a slice or a pointer cannot be compared, or be a kernel's result")
	}
	if len(scalars) > most {
		f.refuse(at, "this value has over %d numbers; take them in a loop", most)
	}
	return suffixes, scalars
}
