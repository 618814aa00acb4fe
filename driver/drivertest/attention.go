package drivertest

import (
	"cmp"
	"fmt"
	"math"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/accuracy"
	"github.com/accel/accel/tensor"
)

var attentionCases = []testCase{
	{"tensor/masked-softmax", forFloats(func(c *comparison) {
		for _, shapes := range [][2][]int{ // of the scores, and of the mask
			{{1, 1, 1, 1}, {1, 1, 1, 1}},
			{{2, 3, 5, 33}, {2, 1, 5, 33}},
			{{2, 2, 3, 10}, {1, 2, 1, 10}},
			{{1, 1, 3, 1027}, {1, 1, 3, 1027}},
		} {
			checkMaskedSoftmax(c, shapes[0], c.mask(boolMask, shapes[1]))
			checkMaskedSoftmax(c, shapes[0], c.mask(floatMask, shapes[1]))
		}
	})},

	{"tensor/attention", forFloats(func(c *comparison) {
		for _, shape := range []attention{
			{batches: 1, heads: 1, shared: 1, queries: 1, keys: 1, depth: 1, width: 1},
			{batches: 2, heads: 2, shared: 2, queries: 9, keys: 65, depth: 7, width: 5, scale: 0.7},
			{batches: 1, heads: 1, shared: 1, queries: 70, keys: 70, depth: 8, width: 3, causal: true},
			{batches: 1, heads: 6, shared: 2, queries: 1, keys: 300, depth: 16, width: 16, causal: true, past: 200},
			{batches: 2, heads: 4, shared: 2, queries: 8, keys: 64, depth: 5, width: 6, causal: true, past: 56, interleaved: true},
			{batches: 2, heads: 2, shared: 1, queries: 5, keys: 130, depth: 4, width: 2, mask: boolMask, maskShape: []int{2, 1, 5, 130}},
			{batches: 2, heads: 2, shared: 2, queries: 10, keys: 12, depth: 3, width: 4, mask: boolMask, maskShape: []int{2, 2, 1, 12}, causal: true},
			{batches: 1, heads: 2, shared: 1, queries: 3, keys: 17, depth: 33, width: 131, mask: floatMask, maskShape: []int{1, 2, 3, 17}},
		} {
			shape.check(c)
		}
	})},
}

type maskKind int

const (
	noMask maskKind = iota
	boolMask
	floatMask
)

// mask leaves out a third of the scores. It leaves out all of its second row, and the first half of its third.
func (c *comparison) mask(kind maskKind, shape []int) operand {
	width, position := shape[len(shape)-1], -1
	keeps := func() bool {
		position++
		isHidden := position >= width && position < 2*width+width/2
		return !isHidden && c.source.IntN(3) > 0
	}
	if kind == boolMask {
		return c.generate(dtype.Bool, func() float64 {
			if keeps() {
				return 1
			}
			return 0
		}, shape...)
	}
	return c.generate(c.element.Wide(), func() float64 {
		if keeps() {
			return c.source.NormFloat64()
		}
		return math.Inf(-1)
	}, shape...)
}

// masked applies the element at an index of a mask, which has the shape of the scores.
func masked(score estimate, mask operand, index ...int) estimate {
	switch {
	case mask.DType() != dtype.Bool:
		return score.plus(mask.term(index...))
	case mask.at(index...) == 0:
		return exact(math.Inf(-1))
	}
	return score
}

func checkMaskedSoftmax(c *comparison, shape []int, mask operand) {
	x := c.random(shape...)
	expanded := mask.view(mask.Expand(shape...))
	var want []estimate
	for at := range positions(shape[:3]...) {
		scores := make([]estimate, shape[3])
		for i := range scores {
			scores[i] = masked(x.term(at[0], at[1], at[2], i), expanded, at[0], at[1], at[2], i)
		}
		chances, _ := softmax(scores)
		want = append(want, chances...)
	}
	c.within("MaskedSoftmax under "+mask.String(), c.MaskedSoftmax(x.Tensor, mask.Tensor, -1), want)
}

type attention struct {
	batches, heads, shared, queries, keys, depth, width int

	causal    bool
	past      int
	scale     float64
	mask      maskKind
	maskShape []int

	// interleaved stores the heads within each row, as a projection gives them, with spare rows after, as a cache has.
	interleaved bool

	lengths     []int64
	wideQueries bool // they are of the type that the keys are computed in

	storesWeights bool // they are rounded to the type of the keys before they mix the values
}

// operand returns a tensor of [batches, heads, rows, columns].
func (a attention) operand(c *comparison, heads, rows, columns int) operand {
	if !a.interleaved {
		return c.random(a.batches, heads, rows, columns)
	}
	x := c.random(a.batches, rows+3, heads, columns)
	return x.view(x.Slice(1, 0, rows).Transpose(1, 2))
}

func (a attention) check(c *comparison) {
	q := a.operand(c, a.heads, a.queries, a.depth)
	if a.wideQueries {
		q = a.operand(c.as(c.element.Wide()), a.heads, a.queries, a.depth)
	}
	k := a.operand(c, a.shared, a.keys, a.depth)
	v := a.operand(c, a.shared, a.keys, a.width)
	options := tensor.AttentionOptions{Causal: a.causal, Past: a.past, Scale: a.scale}
	if a.lengths != nil {
		options.Lengths = tensor.Upload(c.Scope, a.lengths, a.batches)
	}
	var mask operand
	if a.mask != noMask {
		mask = c.mask(a.mask, a.maskShape)
		options.Mask = mask.Tensor
		mask = mask.view(mask.Expand(a.batches, a.heads, a.queries, a.keys))
	}
	scale := rounded(cmp.Or(a.scale, 1/math.Sqrt(float64(a.depth))))

	attend := func(batch, head, query int) (row []estimate) {
		source := head / (a.heads / a.shared)
		seen, past := a.keys, a.past
		if a.lengths != nil {
			seen = int(a.lengths[batch])
			past = seen - a.queries
		}
		if a.causal {
			seen = min(seen, past+query+1)
		}
		if seen <= 0 {
			return make([]estimate, a.width)
		}
		scores := make([]estimate, seen)
		for key := range scores {
			dot := sum(a.depth, func(i int) estimate { return q.term(batch, head, query, i).times(k.term(batch, source, key, i)) })
			scores[key] = dot.times(scale)
			if a.mask != noMask {
				scores[key] = masked(scores[key], mask, batch, head, query, key)
			}
		}
		weights, _ := softmax(scores)
		for i := 0; a.storesWeights && i < seen; i++ {
			weights[i].slack += accuracy.ULP(c.element, weights[i].value) / 2 / accuracy.ULP(dtype.F32, 1)
		}
		for column := range a.width {
			row = append(row, sum(seen, func(key int) estimate { return weights[key].times(v.term(batch, source, key, column)) }))
		}
		return row
	}

	var out *tensor.Tensor
	var want []estimate
	if a.interleaved {
		out = c.Empty(q.DType(), a.batches, a.queries, a.heads, a.width)
		c.Into(out.Transpose(1, 2)).Attention(q.Tensor, k.Tensor, v.Tensor, options)
		for at := range positions(a.batches, a.queries, a.heads) {
			want = append(want, attend(at[0], at[2], at[1])...)
		}
	} else {
		out = c.Attention(q.Tensor, k.Tensor, v.Tensor, options)
		for at := range positions(a.batches, a.heads, a.queries) {
			want = append(want, attend(at[0], at[1], at[2])...)
		}
	}
	c.within(fmt.Sprintf("Attention of %+v", a), out, want)
}
