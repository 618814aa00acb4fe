package drivertest

import (
	"fmt"
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// Each case works along the middle of three axes.
var indexCases = []testCase{
	{"tensor/indexing", forAllTypes(func(c *comparison) {
		for _, size := range [][4]int{{2, 5, 3, 6}, {1, 70, 1, 131}, {1, 9, 67, 4}} {
			outer, length, inner, picks := size[0], size[1], size[2], size[3]
			x := c.random(outer, length, inner)
			shared := c.indices(length, picks)
			each := c.indices(length, outer, picks, inner)
			var selected, gathered []float64
			for at := range positions(outer, picks, inner) {
				selected = append(selected, x.at(at[0], int(shared.at(at[1])), at[2]))
				gathered = append(gathered, x.at(at[0], int(each.at(at...)), at[2]))
			}
			c.exactly("IndexSelect", c.IndexSelect(x.Tensor, 1, shared.Tensor), selected)
			c.exactly("Gather", c.Gather(x.Tensor, 1, each.Tensor), gathered)
		}
	})},

	{"tensor/scatter-add", forNumbers(func(c *comparison) {
		for _, size := range [][4]int{{1, 1, 1, 1}, {2, 5, 3, 12}, {1, 7, 1, 300}, {3, 4, 43, 9}} {
			outer, length, inner, picks := size[0], size[1], size[2], size[3]
			x := c.random(outer, length, inner)
			src := c.random(outer, picks, inner)
			checkScatterAdd(c, x, c.indices(length, outer, picks, inner), src)
			shared := c.indices(length, 1, picks, 1)
			checkScatterAdd(c, x, shared.view(shared.Expand(outer, picks, inner)), src)
		}
	})},

	{"tensor/pad", forAllTypes(func(c *comparison) {
		for _, size := range [][5]int{{2, 5, 3, 4, 2}, {3, 70, 1, 0, 9}} {
			x := c.random(size[0], size[1], size[2])
			for _, mode := range []tensor.PadMode{tensor.PadConstant, tensor.PadReflect, tensor.PadReplicate, tensor.PadCircular} {
				checkPad(c, x, tensor.Padding{Before: size[3], After: size[4], Mode: mode})
			}
		}
	})},
}

// checkScatterAdd requires the very bits of a sum in the order of the index.
func checkScatterAdd(c *comparison, x, index, src operand) {
	want := slices.Clone(x.memory)
	for at := range positions(src.Shape()...) {
		to := (at[0]*x.Dim(1)+int(index.at(at...)))*x.Dim(2) + at[2]
		want[to] += src.at(at...)
		if c.element.Wide() == dtype.F32 {
			want[to] = float64(float32(want[to]))
		}
	}
	c.exactly("ScatterAdd", c.ScatterAdd(x.Tensor, 1, index.Tensor, src.Tensor), want)
}

func checkPad(c *comparison, x operand, p tensor.Padding) {
	if p.Mode == tensor.PadConstant {
		p.Value = 1
	}
	length := x.Dim(1)
	var want []float64
	for at := range positions(x.Dim(0), p.Before+length+p.After, x.Dim(2)) {
		i := at[1] - p.Before
		nearest := min(max(i, 0), length-1)
		switch p.Mode {
		case tensor.PadReflect:
			i = 2*nearest - i
		case tensor.PadReplicate:
			i = nearest
		case tensor.PadCircular:
			i = (i + length) % length
		}
		if i < 0 || i >= length {
			want = append(want, p.Value)
		} else {
			want = append(want, x.at(at[0], i, at[2]))
		}
	}
	c.exactly(fmt.Sprintf("Pad by %+v", p), c.Pad(x.Tensor, 1, p), want)
}
