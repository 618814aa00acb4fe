package graph

import (
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/kernel"
)

// maxStages bounds a group, so that a tile of each of its variables stays in the cache.
const maxStages = 16

// group is consecutive elementwise launches that may run element by element: whatever one of them writes,
// the others touch only at the same element.
type group struct {
	shape  []int
	vars   []variable
	stages []fuse.Stage
}

// variable is an argument of a group. Stages that name the same elements share one.
type variable struct {
	driver.Arg // its Strides are over the group's shape
	role       kernel.Role
	varying    int // the index of its value, or -1

	liveIn    bool // read before it is written
	written   bool
	reread    bool // read after that
	byPointer bool
}

// extended returns the group with one more launch, or nil if that cannot join. The receiver may be nil.
func (g *group) extended(n *Node) *group {
	if !isElementwise(n) {
		return nil
	}
	call := n.Calls[0]
	if g == nil {
		g = &group{shape: call.Shape}
	}
	shape := refine(g.shape, call.Shape)
	if shape == nil || len(g.stages) == maxStages {
		return nil
	}
	next := &group{shape: shape, vars: slices.Clone(g.vars)}
	for i := range next.vars {
		next.vars[i].Strides = restride(next.vars[i].Strides, g.shape, shape)
	}

	stage, params := fuse.Stage{Kernel: n.Kernel}, n.Kernel.Params()
	for i, arg := range call.Args {
		v := variable{Arg: arg, role: params[i].Role, varying: -1}
		v.Strides = restride(arg.Strides, call.Shape, shape)
		if at := slices.IndexFunc(n.Varying, func(v Varying) bool { return v.Arg == i }); at >= 0 {
			v.varying = n.Varying[at].Index
		}
		stage.Args = append(stage.Args, next.intern(v))
	}
	for i, number := range stage.Args {
		v := &next.vars[number]
		if params[i].Read {
			v.liveIn, v.reread = v.liveIn || !v.written, v.written
		}
		if fuse.TakesPointer(n.Kernel, i) {
			// A pointer needs an element of its own type, which no other argument of the stage has.
			if v.Memory == nil || v.DType != params[i].DType || countOf(stage.Args, number) > 1 {
				return nil
			}
			v.byPointer = true
		}
	}
	for i, number := range stage.Args {
		next.vars[number].written = next.vars[number].written || params[i].Write
	}
	next.stages = append(slices.Clone(g.stages), stage)
	if len(next.vars) > kernel.MaxArgs || next.hasAliases() {
		return nil
	}
	return next
}

func countOf(list []int, x int) (n int) {
	for _, item := range list {
		if item == x {
			n++
		}
	}
	return n
}

// isElementwise leaves out a launch that walks an array across its rows, which may have a tuned path.
func isElementwise(n *Node) bool {
	return n.Kernel != nil && len(n.Calls) == 1 && fuse.CanChain(n.Kernel) &&
		!slices.ContainsFunc(n.Calls[0].Args, func(a driver.Arg) bool { return a.Strides != nil && a.Strides[len(a.Strides)-1] > 1 })
}

func (g *group) intern(v variable) int {
	number := slices.IndexFunc(g.vars, func(other variable) bool {
		return v.Memory != nil && v.Span == other.Span && v.DType == other.DType && v.role == other.role && slices.Equal(v.Strides, other.Strides)
	})
	if number < 0 {
		number, g.vars = len(g.vars), append(g.vars, v)
	}
	return number
}

// hasAliases reports whether something written is reached through two variables.
func (g *group) hasAliases() bool {
	for i := range g.vars {
		if g.vars[i].written && g.isAliased(i) {
			return true
		}
	}
	return false
}

func (g *group) isAliased(number int) bool {
	for i := range g.vars {
		if i != number && overlap(g.vars[i].Span, g.vars[number].Span) {
			return true
		}
	}
	return false
}

// refine returns the shape with the fewest dimensions that both shapes are mergers of, or nil.
func refine(a, b []int) []int {
	if layout.Product(a) != layout.Product(b) {
		return nil
	}
	var cuts []int
	for _, shape := range [][]int{a, b} {
		for d := range shape {
			cuts = append(cuts, layout.Product(shape[d:]))
		}
	}
	slices.Sort(cuts)
	var shape []int
	below := 1
	for _, cut := range slices.Compact(cuts) {
		if cut%below != 0 || len(shape) == driver.MaxRank {
			return nil
		}
		shape, below = slices.Insert(shape, 0, cut/below), cut
	}
	return shape
}

// restride turns strides over one shape into strides over a refinement of it.
func restride(strides, from, to []int) []int {
	if strides == nil {
		return nil
	}
	refined := make([]int, len(to))
	d, covered := len(from)-1, 1
	for i := len(to) - 1; i >= 0; i-- {
		for d > 0 && covered == from[d] {
			d, covered = d-1, 1
		}
		refined[i] = strides[d] * covered
		covered *= to[i]
	}
	return refined
}
