package drivertest

import (
	"math"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/tensor"
)

func isF32(element dtype.DType) bool { return element == dtype.F32 }

// These cases are of the operations whose results depend on the order of a whole line.
var orderCases = []testCase{
	{"tensor/sort", forAllTypes(func(c *comparison) {
		for _, size := range [][2]int{{1, 1}, {70, 5}, {3, 20}, {2, 65}, {1, 1030}} {
			for _, x := range []operand{c.random(size[0], size[1]), c.withSpecials(size[0], size[1])} {
				values, places := c.Sort(x.Tensor, 1, false)
				checkSorted(c, x, values, places, ascending)
				values, places = c.Sort(x.Tensor, 1, true)
				checkSorted(c, x, values, places, descending)
			}
		}
	})},

	{"plan/sort-in-runs", forTypes(isF32, func(c *comparison) {
		x := c.withSpecials(2, 1030)
		values, places := c.Empty(c.element, 2, 1030), c.Empty(dtype.I64, 2, 1030)
		c.trial.ok(c.plannerFor(accel.Limits{GroupSize: 64}).Sort(ops.Sort{
			Values: array(values), Indices: array(places), X: array(x.Tensor), Rows: ops.Rows{Count: 2, Width: 1030},
		}))
		checkSorted(c, x, values, places, ascending)
	})},

	{"tensor/cumulative-sum", forAllTypes(func(c *comparison) {
		for _, shape := range [][]int{{1, 1, 1}, {5, 10, 1}, {2, 4103, 1}, {2, 300, 3}, {1, 260, 9}, {1, 3, 530}} {
			x := c.whole(shape...)
			c.exactly("CumSum of whole numbers", c.CumSum(x.Tensor, 1), valuesOf(runningSums(x)))
			if c.element.IsFloat() {
				x = c.random(shape...)
				c.within("CumSum", c.CumSum(x.Tensor, 1), runningSums(x))
			}
		}
	})},

	{"tensor/index-copy", forAllTypes(func(c *comparison) {
		for _, size := range [][4]int{{1, 1, 1, 1}, {2, 5, 3, 12}, {1, 70, 1, 131}, {3, 40, 43, 9}} {
			outer, length, inner, picks := size[0], size[1], size[2], size[3]
			x, index, src := c.random(outer, length, inner), c.indices(length, picks), c.random(outer, picks, inner)
			c.exactly("IndexCopy", c.IndexCopy(x.Tensor, 1, index.Tensor, src.Tensor), copiedInto(x, index, src))
		}
	})},

	{"plan/index-copy-at-once", forTypes(isF32, func(c *comparison) {
		planner := c.plannerFor(gpuLimits)
		if !c.trial.dev.Limits().Atomics32 {
			c.trial.skip("it has no atomics, so it is never given this plan's kernels")
		}
		x, index, src := c.random(2, 70, 3), c.indices(70, 131), c.random(2, 131, 3)
		c.trial.ok(planner.IndexCopy(ops.IndexCopy{
			Out: array(x.Tensor), Src: array(src.Tensor), Index: array(index.Tensor), Axis: ops.AxisOf(x.Shape(), 1),
		}))
		c.exactly("IndexCopy", x.Tensor, copiedInto(x, index, src))
	})},

	{"random/multinomial", forFloats(func(c *comparison) {
		const draws = 301
		restart := func() {
			g := accel.NewGenerator(drawSeed)
			c.trial.ok(g.SetOffset(4 * drawFirst))
			c.UseGenerator(g)
		}
		weights := []float64{0, 1, 0, 4, 2, 1, 0}
		x := c.Empty(c.element, len(weights))
		c.trial.ok(tensor.WriteBytes(c.Stream(), x, encode(c.element, weights)))

		restart()
		owners := []float64{1, 3, 3, 3, 3, 4, 4, 5} // of each eighth of the total
		want := make([]float64, draws)
		for i := range want {
			want[i] = owners[pair(i)>>61]
		}
		c.exactly("Multinomial with replacement", c.Multinomial(x, draws, true), want)

		restart()
		want = nil
		for row := range draws {
			time := func(class float64) float64 {
				return -math.Log1p(-float64(word(row*len(weights)+int(class)))/(1<<32)) / weights[int(class)]
			}
			classes := []float64{1, 3, 4, 5}
			slices.SortFunc(classes, func(a, b float64) int { return ascending(time(a), time(b)) })
			want = append(want, classes[:3]...)
		}
		c.exactly("Multinomial without replacement", c.Multinomial(c.Clone(x.Expand(draws, len(weights))), 3, false), want)
	})},

	{"fault/multinomial", func(t *trial) {
		s := t.stream(t.dev)
		t.ok(tensor.Do(s, func(s *tensor.Scope) { s.Multinomial(tensor.Upload(s, []float32{1, -1, 2}), 1, true) }))
		t.fails(s.Synchronize(t.ctx), accel.ErrFault, "RaffleTickets")
		t.ok(tensor.Do(s, func(s *tensor.Scope) { s.Multinomial(tensor.Upload(s, []float32{0, 1, 0}), 2, false) }))
		t.fails(s.Synchronize(t.ctx), accel.ErrFault, "RaceWinners")
	}},
}

func checkSorted(c *comparison, x operand, values, places *tensor.Tensor, order func(a, b float64) int) {
	wantValues, wantPlaces := ranked(x, x.Dim(1), order)
	c.exactly("Sort", values, wantValues)
	c.exactly("Sort's indices", places, wantPlaces)
}

// runningSums gives each along the middle of three axes the bound of a sum of as many terms.
func runningSums(x operand) []estimate {
	sums := make([]estimate, x.Len())
	size, inner := x.Dim(1), x.Dim(2)
	for n, line := range lines(x) {
		var total, lost, magnitudes float64
		for i, term := range line {
			next := total + term
			fromTerm := next - total
			lost += (total - (next - fromTerm)) + (term - fromTerm)
			total = next
			magnitudes += math.Abs(term)
			sums[(n/inner*size+i)*inner+n%inner] = estimate{total + lost, accumulationULPs(i+1) * magnitudes}
		}
	}
	return sums
}

// copiedInto lets the last of the slices that meet win.
func copiedInto(x, index, src operand) []float64 {
	want := slices.Clone(x.memory)
	for at := range positions(src.Shape()...) {
		want[(at[0]*x.Dim(1)+int(index.at(at[1])))*x.Dim(2)+at[2]] = src.at(at...)
	}
	return want
}
