package graph

import (
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// Fuse merges each run of elementwise launches on one stream, and a matrix product with those that finish its
// result. A temporary that is needed only within a run is then never stored. The results keep their bits.
func Fuse(nodes []Node, device driver.Device) (fused []Node) {
	library, _ := device.(driver.LibraryUser)
	f := fuser{nodes: nodes, lastUse: map[*Temp]int{}}
	for i := range nodes {
		for span := range nodes[i].spans {
			if t, ok := span.Memory.(*Temp); ok {
				f.lastUse[t] = i
			}
		}
	}
	for i := 0; i < len(nodes); {
		node, count := nodes[i], 1
		if library == nil || node.Kernel == nil || !library.UsesLibrary(node.Kernel) {
			node, count = f.merge(i)
		}
		fused, i = append(fused, node), i+count
	}
	return fused
}

type fuser struct {
	nodes   []Node
	lastUse map[*Temp]int
}

// merge returns one node that does count of them, from first.
func (f *fuser) merge(first int) (_ Node, count int) {
	n := &f.nodes[first]
	if fuse.IsProduct(n.Kernel) && len(n.Calls) == 1 {
		for _, g := range slices.Backward(f.groups(first+1, n.Stream)) {
			if node, ok := f.product(n, g, first+len(g.stages)); ok {
				return node, 1 + len(g.stages)
			}
		}
	}
	if groups := f.groups(first, n.Stream); len(groups) > 1 {
		return f.chain(groups[len(groups)-1], first+len(groups)-1), len(groups)
	}
	return *n, 1
}

// groups returns each group that starts at a node, the longest last.
func (f *fuser) groups(first, stream int) (groups []*group) {
	var g *group
	for i := first; i < len(f.nodes) && f.nodes[i].Stream == stream; i++ {
		if g = g.extended(&f.nodes[i]); g == nil {
			break
		}
		groups = append(groups, g)
	}
	return groups
}

// isDead reports whether nothing needs v after the last node.
func (f *fuser) isDead(v *variable, last int) bool {
	t, ok := v.Memory.(*Temp)
	return ok && !t.Kept && f.lastUse[t] <= last
}

func (f *fuser) isLocal(v *variable, last int) bool {
	return v.reread && !v.liveIn && !v.byPointer && f.isDead(v, last)
}

// compose returns the chain whose parameters are those variables. The others become locals, unless they
// have been given a number in the chain already.
func (g *group) compose(params []int, numbers map[int]int) *fuse.Chain {
	c := &fuse.Chain{}
	for _, i := range params {
		v := &g.vars[i]
		numbers[i] = len(c.Params)
		c.Params = append(c.Params, kernel.Param{DType: v.DType, Role: v.role, Read: v.liveIn, Write: v.written})
	}
	for _, stage := range g.stages {
		args := make([]int, len(stage.Args))
		for i, v := range stage.Args {
			if _, known := numbers[v]; !known {
				numbers[v] = c.NewLocal(g.vars[v].DType)
			}
			args[i] = numbers[v]
		}
		c.Add(stage.Kernel, args)
	}
	return c
}

// launch returns a node, in the place of the last, whose arguments are those given and then some of g's.
func (f *fuser) launch(k *kernel.Kernel, last int, call driver.Call, g *group, params []int) Node {
	n := Node{Position: f.nodes[last].Position, Name: k.Name(), Kernel: k}
	for _, i := range params {
		if v := &g.vars[i]; v.varying >= 0 {
			n.Varying = append(n.Varying, Varying{Arg: len(call.Args), Index: v.varying})
		}
		call.Args = append(call.Args, g.vars[i].Arg)
	}
	n.Calls = []driver.Call{call}
	return n
}

func (f *fuser) chain(g *group, last int) Node {
	var params []int
	for i := range g.vars {
		if !f.isLocal(&g.vars[i], last) {
			params = append(params, i)
		}
	}
	return f.launch(g.compose(params, map[int]int{}).Kernel(), last, driver.Call{Shape: g.shape}, g, params)
}

// product merges a matrix product with a group that turns it into one array of its type. The product is
// written where that array lies, and finished in place.
func (f *fuser) product(matMul *Node, g *group, last int) (_ Node, ok bool) {
	call := CloneCalls(matMul.Calls)[0]
	args := kernels.MatMulArgsOf(call.Args, func(a *driver.Arg) uint64 { return a.Bits })
	c := slices.IndexFunc(g.vars, func(v variable) bool { return v.Span == args.C.Span && v.role == kernel.Element })
	if c < 0 || !g.vars[c].liveIn || g.isAliased(c) || slices.ContainsFunc(g.stages, func(s fuse.Stage) bool { return !fuse.CanFinish(s.Kernel) }) {
		return Node{}, false
	}
	out, product := c, fuse.Product{MatMul: matMul.Kernel}
	var operands []int
	for i := range g.vars {
		switch v := &g.vars[i]; {
		case i == c || f.isLocal(v, last):
		case !v.written:
			operands, product.Reaches = append(operands, i), append(product.Reaches, reachOf(v, g.shape, args.N))
		case out == c && !v.liveIn && f.isDead(&g.vars[c], last) && g.isOnlyInLastStage(i):
			out = i
		default:
			return Node{}, false
		}
	}
	for _, v := range []*variable{&g.vars[c], &g.vars[out]} {
		if v.Strides != nil || v.DType != args.C.DType || overlap(v.Span, args.A.Span) || overlap(v.Span, args.B.Span) {
			return Node{}, false
		}
	}
	if slices.Contains(product.Reaches, 0) || len(call.Args)+len(operands) > kernel.MaxArgs {
		return Node{}, false
	}
	product.Finish = g.compose(append([]int{c}, operands...), map[int]int{out: 0})
	product.Finish.Params[0].Write = true // it stands for out as well
	args.C.Span = g.vars[out].Span
	n := f.launch(product.Kernel(), last, call, g, operands)
	for i := range n.Calls[0].Args {
		n.Calls[0].Args[i].Strides = nil
	}
	return n, true
}

func (g *group) isOnlyInLastStage(number int) bool {
	return slices.IndexFunc(g.stages, func(s fuse.Stage) bool { return slices.Contains(s.Args, number) }) == len(g.stages)-1
}

// reachOf returns how an operand lies against a matrix with that many columns, or 0 if in no usable way.
func reachOf(v *variable, shape []int, columns int) fuse.Reach {
	switch {
	case v.Memory == nil:
		return fuse.Value
	case v.Strides == nil:
		return fuse.Whole
	}
	shape, strides := slices.Clone(shape), slices.Clone(v.Strides)
	switch rank := layout.Merge(shape, [][]int{strides}); {
	case rank == 1 && strides[0] == 0:
		return fuse.Single
	case rank == 2 && shape[1] == columns && strides[0] == 0 && strides[1] == 1:
		return fuse.Row
	}
	return 0
}
