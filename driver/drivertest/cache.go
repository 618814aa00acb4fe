package drivertest

import (
	"fmt"
	"slices"

	"github.com/accel/accel/tensor"
)

var cacheCases = []testCase{
	{"tensor/rotary", forFloats(func(c *comparison) {
		checkRotary(c, 8, 4, false)
		checkRotary(c, 70, 35, true)
		checkRotary(c, 40, 17, false)
	})},

	{"tensor/write-cache", forFloats(func(c *comparison) {
		const batches, heads, capacity, width = 2, 3, 11, 19
		cache, x := c.random(batches, heads, capacity, width), c.generate(c.element.Wide(), c.source.NormFloat64, batches, 2, heads, width)
		x = x.view(x.Transpose(1, 2))
		places := []int64{10, 3, 0, 1}
		want := slices.Clone(cache.memory)
		for at := range positions(batches, heads, 2, width) {
			batch, head, token, column := at[0], at[1], at[2], at[3]
			want[((batch*heads+head)*capacity+int(places[2*batch+token]))*width+column] = x.at(at...)
		}
		c.exactly("WriteCache", c.WriteCache(cache.Tensor, x.Tensor, tensor.Upload(c.Scope, places, batches, 2)), want)
	})},

	// The cache is the values of a tensor that has keys and values side by side, and its tokens before its heads.
	{"tensor/write-cache-view", forFloats(func(c *comparison) {
		const batches, capacity, heads, width = 2, 5, 3, 19
		both, x := c.random(batches, capacity, 2, heads, width), c.random(batches, heads, 1, width)
		places := []int64{4, 0}
		want := slices.Clone(both.memory)
		for at := range positions(batches, heads, 1, width) {
			batch, head, column := at[0], at[1], at[3]
			want[(((batch*capacity+int(places[batch]))*2+1)*heads+head)*width+column] = x.at(at...)
		}
		c.WriteCache(both.Select(2, 1).Transpose(1, 2), x.Tensor, tensor.Upload(c.Scope, places, batches, 1))
		c.trial.ok(c.Err())
		c.exactly("WriteCache", both.Tensor, want)
	})},

	{"tensor/cached-attention", forFloats(func(c *comparison) {
		for _, shape := range []attention{
			{batches: 3, heads: 6, shared: 2, queries: 1, keys: 300, depth: 16, width: 16, lengths: []int64{300, 0, 131}},
			{batches: 2, heads: 2, shared: 1, queries: 40, keys: 90, depth: 7, width: 5, causal: true, lengths: []int64{33, 77}, interleaved: true},
			{batches: 1, heads: 2, shared: 2, queries: 3, keys: 20, depth: 16, width: 20, causal: true, past: 17},
		} {
			shape.wideQueries = true
			shape.check(c)
		}
	})},
}

func checkRotary(c *comparison, depth, pairs int, interleaved bool) {
	const tokens, heads = 5, 3
	x, places := c.random(tokens, heads, depth), c.indices(4000, tokens, 1)
	frequencies := c.generate(c.element.Wide(), func() float64 { return float64(c.source.IntN(1024)) / 1024 }, pairs) // the angles are exact
	want := mapped(x.memory, exact)
	for at := range positions(tokens, heads, pairs) {
		token, head, pair := at[0], at[1], at[2]
		first, second := pair, pair+pairs
		if interleaved {
			first, second = 2*pair, 2*pair+1
		}
		sin, cos := exact(places.at(token, 0) * frequencies.at(pair)).sincos()
		a, b, row := x.term(token, head, first), x.term(token, head, second), want[(token*heads+head)*depth:]
		row[first], row[second] = a.times(cos).minus(b.times(sin)), b.times(cos).plus(a.times(sin))
	}
	got := c.Rotary(x.Tensor, places.Tensor, frequencies.Tensor, tensor.RotaryOptions{Interleaved: interleaved})
	c.within(fmt.Sprintf("Rotary of %d pairs in %d", pairs, depth), got, want)
}
