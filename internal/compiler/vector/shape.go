package vector

import (
	"math/bits"

	"github.com/accel/accel/internal/compiler/ssa"
)

// shape is how a value differs among the lanes that are active where it is computed. Unless it varies freely, lane n
// has lane 0's value plus n strides, and only lane 0's is computed. The zero shape is uniform.
type shape struct {
	varies bool
	stride int64
}

var (
	uniform     = shape{}
	consecutive = shape{stride: 1}
	varying     = shape{varies: true}
)

// affine returns the shape with a stride, if that is small enough for no arithmetic on it to overflow.
func affine(stride int64) shape {
	const most = 1 << 20
	if stride > most || stride < -most {
		return varying
	}
	return shape{stride: stride}
}

func join(a, b shape) shape {
	if a != b {
		return varying
	}
	return a
}

// shapes has one for each value of a function, by ID. Those outside the loop being vectorised are uniform.
type shapes []shape

func (s shapes) of(v *ssa.Value) shape { return s[v.ID] }

// shapesOf finds them for a For whose rounds are to be lanes.
func shapesOf(loop *ssa.Value, values int) shapes {
	body := loop.Blocks[0]
	a := analysis{shapes: make(shapes, values), own: ownArrays(body)}
	for _, p := range body.Params {
		a.shapes[p.ID] = varying
	}
	a.shapes[body.Params[0].ID] = consecutive
	a.block(body)
	return a.shapes
}

// ownArrays returns those that each round declares for itself.
func ownArrays(body *ssa.Block) map[*ssa.Array]bool {
	own := map[*ssa.Array]bool{}
	body.Walk(func(v *ssa.Value) {
		if v.Op == ssa.Clear {
			own[v.Array] = true
		}
	})
	return own
}

type analysis struct {
	shapes
	own map[*ssa.Array]bool
}

func (a *analysis) block(block *ssa.Block) {
	for _, v := range block.Values {
		switch v.Op {
		case ssa.If:
			a.branch(v)
		case ssa.For, ssa.Loop:
			a.loop(v)
		default:
			a.shapes[v.ID] = a.value(v)
		}
	}
}

func (a *analysis) branch(v *ssa.Value) {
	yes, no := v.Blocks[0], v.Blocks[1]
	a.block(yes)
	a.block(no)
	for i, r := range v.Results {
		a.shapes[r.ID] = varying
		if !a.diverges(v) {
			a.shapes[r.ID] = join(a.of(yes.Yields[i]), a.of(no.Yields[i]))
		}
	}
}

// loop starts each carried value with the shape that it has on entry, and goes round until none changes.
func (a *analysis) loop(v *ssa.Value) {
	initial, params, next := v.Carried()
	if v.Op == ssa.For {
		rounds, counter := ssa.CounterOf(v), v.Blocks[0].Params[0]
		a.shapes[counter.ID] = a.of(rounds.Start)
		if a.of(rounds.Step) != uniform {
			a.shapes[counter.ID] = varying
		}
	}
	for i, p := range params {
		a.shapes[p.ID] = a.of(initial[i])
	}
	for changed := true; changed; {
		changed = false
		for _, block := range v.Blocks {
			a.block(block)
		}
		for i, p := range params {
			joined := join(a.of(p), a.of(next[i]))
			changed = changed || joined != a.of(p)
			a.shapes[p.ID] = joined
		}
	}
	for i, r := range v.Results {
		a.shapes[r.ID] = a.of(params[i])
		if a.diverges(v) { // lanes leave in different rounds
			a.shapes[r.ID] = varying
		}
	}
}

// diverges reports whether lanes may go different ways at an If, a For or a Loop.
func (s shapes) diverges(v *ssa.Value) bool {
	switch v.Op {
	case ssa.If:
		return s.of(v.Args[0]) != uniform
	case ssa.For:
		return !s.areUniform(v.Args[:3])
	}
	return !s.areUniform(v.Blocks[0].Yields)
}

func (s shapes) areUniform(values []*ssa.Value) bool {
	for _, v := range values {
		if s.of(v) != uniform {
			return false
		}
	}
	return true
}

func (a *analysis) value(v *ssa.Value) shape {
	switch {
	case v.Op == ssa.Atomic || a.own[v.Array]:
		return varying
	case a.areUniform(v.Args):
		return uniform
	case !v.Type.IsInteger() || !v.Op.IsPure() || len(v.Args) > 2:
		return varying
	}
	x, last := a.of(v.Args[0]), v.Args[len(v.Args)-1]
	y := a.of(last)
	switch {
	case x.varies || y.varies:
		return varying
	case v.Op == ssa.Add:
		return affine(x.stride + y.stride)
	case v.Op == ssa.Sub:
		return affine(x.stride - y.stride)
	case v.Op == ssa.Mul && last.IsConst() && !affine(last.Int()).varies:
		return affine(x.stride * last.Int())
	case v.Op == ssa.ShiftLeft && last.IsConst() && last.Aux < bits.UintSize/4:
		return affine(x.stride << last.Aux)
	case v.Op == ssa.Truncate:
		return x
	case v.Op == ssa.Extend && isFarFromWrapping(last.Range, x.stride):
		return x
	}
	return varying
}

// isFarFromWrapping reports whether every lane of an I32 is within its type, given that some lane is within a range.
func isFarFromWrapping(r ssa.Range, stride int64) bool {
	const mostLanes = 64
	reach := mostLanes * max(stride, -stride)
	return ssa.Range{Lo: r.Lo - reach, Hi: r.Hi + reach}.In(ssa.Int32Range)
}
