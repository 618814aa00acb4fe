// Package fit makes a lowered kernel fit the launches that it meets.
//
// Much that a kernel must allow for never happens in a given launch: no index leaves its array, none needs 64 bits, and
// neighbouring elements lie at an aligned address. With the launch's sizes in hand that can be proved on the host. What has
// been proved is a [Fit], and many launches share one, so a kernel is compiled only for a few.
package fit

import (
	"slices"

	"github.com/accel/accel/internal/compiler/grid"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// Kernel is one that has been lowered for a layout. It is immutable.
type Kernel struct {
	source *kernel.Kernel
	layout lower.Layout
	fn     *ssa.Func

	owners  map[*ssa.Value]*ssa.Value // the If, For or Loop of each parameter and result
	checks  map[*ssa.Value]int        // their numbers
	packs   map[*ssa.Value]*pack      // of each access that is in one
	matters map[*ssa.Value]bool       // it is or holds a check, or a pack whose alignment depends on the launch
	steers  map[*ssa.Value]bool       // a proof may look at it
	narrow  *narrowing
	inputs  []*ssa.Value // all that a proof depends on
}

// Fit is what code may assume of a launch. It is comparable, and the zero value assumes nothing.
type Fit struct {
	Passed  string // a bit for each check, which is set if no item can fail it
	Narrow  bool   // indices fit 32 bits
	Aligned bool   // so are the packs of the arguments' elements
}

func (f Fit) passes(check int) bool { return f.Passed != "" && f.Passed[check/8]>>(check%8)&1 != 0 }

// Launch is all that a proof knows of one.
type Launch struct {
	// Values has a word for each of [Kernel.Inputs]. That of an address needs to be right only in its last four bits.
	Values []uint64

	Small bool // every array has fewer than 2^31 elements
}

// New lowers k. If it is to stay wide, only its divisions are narrowed.
func New(k *kernel.Kernel, layout *lower.Layout, target lower.Target, staysWide bool) (*Kernel, error) {
	target.Fitted = true
	fn, err := target.Lower(k, layout)
	if err != nil {
		return nil, err
	}
	if target.Grid {
		fn = grid.Prepare(fn, k.GroupSize())
	}
	f := analyse(fn, target.Grid, staysWide)
	f.source, f.layout = k, *layout
	return f, nil
}

func analyse(fn *ssa.Func, packs, staysWide bool) *Kernel {
	k := &Kernel{fn: fn, owners: map[*ssa.Value]*ssa.Value{}, checks: map[*ssa.Value]int{}, packs: map[*ssa.Value]*pack{}, matters: map[*ssa.Value]bool{}}
	fn.Body.Walk(k.note)
	if packs {
		k.findPacks(fn.Body)
	}
	k.narrow = planNarrowing(k, staysWide)
	k.findInputs()
	return k
}

func (k *Kernel) note(v *ssa.Value) {
	if v.Op == ssa.Check {
		k.checks[v] = len(k.checks)
	}
	for _, result := range v.Results {
		k.owners[result] = v
	}
	for _, block := range v.Blocks {
		for _, param := range block.Params {
			k.owners[param] = v
		}
	}
}

// Inputs returns the facts about a launch that a proof reads.
func (k *Kernel) Inputs() []ssa.Source {
	var sources []ssa.Source
	for _, v := range k.inputs {
		sources = append(sources, k.fn.Inputs[v.Aux])
	}
	for _, array := range k.packedArguments() {
		sources = append(sources, ssa.Source{Kind: ssa.ArgAddress, Arg: array.Arg})
	}
	return sources
}

// findInputs leaves out those that are only data, so that a new seed or factor needs no new proof.
func (k *Kernel) findInputs() {
	k.steers = map[*ssa.Value]bool{}
	var visit func(values ...*ssa.Value)
	visit = func(values ...*ssa.Value) {
		for _, v := range values {
			if k.steers[v] || v.Type.IsFloat() || !v.Op.IsPure() {
				continue
			}
			k.steers[v] = true
			if v.Op == ssa.Input && k.fn.Inputs[v.Aux].Kind != ssa.Item {
				k.inputs = append(k.inputs, v)
			}
			visit(k.sourcesOf(v)...)
		}
	}
	k.markMatters(k.fn.Body)
	k.fn.Body.Walk(func(v *ssa.Value) {
		switch {
		case !k.matters[v]:
		case v.Op == ssa.For:
			visit(v.Blocks[0].Params[0])
		case v.Op == ssa.Loop:
			visit(v.Blocks[0].Yields[0])
		default:
			visit(v.Args[0])
		}
	})
	visit(k.narrow.fitting...)
}

// sourcesOf returns the values from which one without effects is worked out.
func (k *Kernel) sourcesOf(v *ssa.Value) []*ssa.Value {
	owner := k.owners[v]
	switch {
	case owner == nil:
		return v.Args
	case owner.Op == ssa.If:
		at := slices.Index(owner.Results, v)
		return []*ssa.Value{owner.Args[0], owner.Blocks[0].Yields[at], owner.Blocks[1].Yields[at]}
	case k.isCounter(v):
		return owner.Args[:3]
	}
	initial, params, next := owner.Carried()
	if at := slices.Index(params, v); at >= 0 && owner.Op == ssa.Loop {
		return []*ssa.Value{initial[at], next[at]}
	}
	return nil
}

func (k *Kernel) isCounter(v *ssa.Value) bool {
	owner := k.owners[v]
	return owner != nil && owner.Op == ssa.For && owner.Blocks[0].Params[0] == v
}

// choiceOf returns the condition and the two sides of a Select or of the result of an If, or else nil.
func (k *Kernel) choiceOf(v *ssa.Value) []*ssa.Value {
	if v.Op == ssa.Select || v.Op == ssa.Result && k.owners[v].Op == ssa.If {
		return k.sourcesOf(v)
	}
	return nil
}

func (k *Kernel) markMatters(block *ssa.Block) (found bool) {
	for _, v := range block.Values {
		p := k.packs[v]
		matters := v.Op == ssa.Check || p != nil && p.lowest() == v && v.Array.Space == ssa.Global
		for _, inner := range v.Blocks {
			matters = k.markMatters(inner) || matters
		}
		if matters {
			k.matters[v], found = true, true
		}
	}
	return found
}

// Prove returns what holds of a launch. If that is Narrow, it also returns the words that follow the launch's others.
func (k *Kernel) Prove(launch Launch) (Fit, []uint64) {
	w := walker{prover: newProver(k, launch.Values), passed: make([]byte, (len(k.checks)+7)/8), aligned: true}
	for i := range w.passed { // a check that is not reached cannot fail
		w.passed[i] = 0xff
	}
	for i, array := range k.packedArguments() {
		w.addresses[array.Arg] = int64(launch.Values[len(k.inputs)+i])
	}
	w.block(k.fn.Body)
	f := Fit{Passed: string(w.passed), Aligned: w.aligned}
	if !launch.Small {
		return f, nil
	}
	var reciprocals []uint64
	reciprocals, f.Narrow = k.narrow.prove(w.prover)
	return f, reciprocals
}

// Apply returns the program for the launches that have a fit, with so many items in each group.
func (k *Kernel) Apply(f Fit, items int) (*grid.Program, error) {
	c := &fitter{Copier: ssa.NewCopier(k.fn, 0), kernel: k, fit: f}
	program := &grid.Program{Kernel: k.source, Layout: &k.layout, Items: items}
	if f.Narrow {
		c.lows = map[*ssa.Value]*ssa.Value{}
		program.Divisors = len(k.narrow.divisors)
	}
	c.Rewrite = c.rewrite
	c.Block(k.fn.Body)
	program.Func = c.Finish()
	return program, program.Func.Verify()
}

// fitter copies a kernel for a fit.
type fitter struct {
	*ssa.Copier
	kernel *Kernel
	fit    Fit
	lows   map[*ssa.Value]*ssa.Value // the low halves of some copies, as I32
}

func (c *fitter) rewrite(v *ssa.Value) bool {
	switch p := c.kernel.packs[v]; {
	case v.Op == ssa.Check:
		return c.fit.passes(c.kernel.checks[v])
	case p != nil && p.suits(c.fit):
		c.copyPacked(v, p)
		return true
	case v.Array != nil && v.Op != ssa.Clear:
		args := c.GetAll(v.Args)
		args[0] = c.index(v)
		c.CopyAccess(v, v.Array, args)
		return true
	}
	return c.fit.Narrow && c.copyNarrowed(v)
}

// index returns the copy of that of an access.
func (c *fitter) index(access *ssa.Value) *ssa.Value {
	if c.fit.Narrow && !c.kernel.narrow.staysWide {
		return c.low(access.Args[0])
	}
	return c.Get(access.Args[0])
}
