package tensor

import (
	"slices"

	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops"
)

// RotaryOptions are the options of [Ops.Rotary].
type RotaryOptions struct {
	// Interleaved pairs each even element with the next, as GPT-J and Llama's GGUF files do. Otherwise the first half
	// of the elements that turn is paired with the second, as in Hugging Face's Llama.
	Interleaved bool
}

// Rotary applies rotary position embedding. It sees each row of x as pairs, and turns pair j through the angle
// position*frequencies[j]:
//
//	x            [..., depth], such as [batch, tokens, heads, depth]
//	positions    integers that broadcast to x's other dimensions, such as [batch, tokens, 1]
//	frequencies  [pairs], usually base^(-j/pairs)
//
// The depth is even. If it is more than twice the pairs, the rest of each row is left as it is. The angle is rounded
// to the type that x is computed in.
func (o Ops) Rotary(x, positions, frequencies *Tensor, options RotaryOptions) *Tensor {
	return o.runStored("Rotary", func(t *Scope) *Tensor {
		t.requireFloats(x.dtype)
		t.requireFloats(frequencies.dtype)
		if len(x.shape) == 0 || x.Dim(-1)%2 != 0 || len(frequencies.shape) != 1 || 2*frequencies.Len() > x.Dim(-1) {
			return t.failf("the rows of %s must be of an even length, with a pair for each of the vector of frequencies %s", x.describe(), frequencies.describe())
		}
		var strides [MaxRank]int
		rows := x.shape[:len(x.shape)-1]
		if !layout.Broadcast(strides[:], rows, positions.shape, positions.strides) {
			return t.failf("the positions %s do not broadcast to the rows %s", positions.describe(), layout.Format(rows))
		}
		d := ops.Rotary{
			X:           t.Contiguous(x).array(),
			Positions:   t.positionsOfRuns(t.indices(positions), rows).array(),
			Frequencies: t.Contiguous(t.as(frequencies, x.dtype.Wide())).array(),
			Interleaved: options.Interleaved,
		}
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			d.Out = out.array()
			return t.planner().Rotary(d)
		})
	}, x, positions, frequencies)
}

// positionsOfRuns returns one for each run of neighbouring rows that shares it, such as the heads of a token.
func (t *Scope) positionsOfRuns(positions *Tensor, rows []int) *Tensor {
	shape := slices.Clone(rows)
	for n := 1; n <= len(shape) && fromEnd(positions.shape, n) == 1; n++ {
		shape[len(shape)-n] = 1
	}
	return t.Contiguous(positions.Expand(shape...))
}

// WriteCache stores new keys or values in a cache, at positions that a tensor gives, and returns the cache. So a graph
// can write to another place in each replay:
//
//	cache      [batch, heads, capacity, width]
//	x          [batch, heads, tokens, width]
//	positions  [batch, tokens], integers
//
// Row i of each head of x[b] becomes row positions[b][i] of that head of cache[b]. Both are floats, and x is rounded to
// the cache's type. The cache may be any view whose rows are contiguous. A position out of range is a fault. If a
// sequence names one twice, each element there is that of either row.
func (t *Scope) WriteCache(cache, x, positions *Tensor) *Tensor {
	return t.runStored("WriteCache", func(t *Scope) *Tensor {
		t.requireFloats(cache.dtype)
		t.requireFloats(x.dtype)
		switch {
		case len(cache.shape) != 4 || len(x.shape) != 4 || !agreeBesides(2, cache.shape, x.shape):
			return t.failf("the cache must be [batch heads capacity width] and x [batch heads tokens width], not %s and %s", cache.describe(), x.describe())
		case !slices.Equal(positions.shape, []int{x.shape[0], x.shape[2]}):
			return t.failf("the positions must be [%d %d], not %s", x.shape[0], x.shape[2], positions.describe())
		case cache.Len() > 0 && (cache.shape[3] > 1 && cache.strides[3] != 1 || layout.MayAlias(cache.shape, cache.strides)):
			return t.failf("the cache's rows must be contiguous and apart, but its strides are %s", layout.Format(cache.strides))
		}
		values, places := x, t.Contiguous(t.indices(positions))
		if x.dtype.Wide() != cache.dtype.Wide() || sharesMemory(cache, x) {
			values = t.Cast(x, cache.dtype)
		}
		if t.err == nil {
			t.check(t.planner().WriteCache(ops.WriteCache{Cache: cache.array(), X: values.array(), Positions: places.array()}))
		}
		return cache
	}, cache, x, positions)
}
