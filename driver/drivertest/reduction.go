package drivertest

import (
	"cmp"
	"math"
	"slices"
)

var reductionCases = []testCase{
	{"tensor/reductions", forNumbers(func(c *comparison) {
		for _, shape := range [][]int{{1, 1, 1}, {5, 10, 1}, {3, 1000, 1}, {1, 40001, 1}, {2, 600, 7}, {1, 3, 1030}} {
			x := c.whole(shape...)
			c.exactly("Sum of whole numbers", c.Sum(x.Tensor, 1), valuesOf(mapped(lines(x), sumOfLine)))
			checkExtremes(c, x)
			if c.element.IsFloat() {
				x = c.random(shape...)
				c.within("Sum", c.Sum(x.Tensor, 1), mapped(lines(x), sumOfLine))
				c.within("Mean", c.Mean(x.Tensor, 1), mapped(lines(x), meanOfLine))
				c.within("Norm", c.Norm(x.Tensor, 1), mapped(lines(x), normOfLine))
				checkExtremes(c, x)
			}
		}
		for _, shape := range [][]int{{5, 10, 1}, {2, 300, 1}, {2, 20, 7}} {
			checkExtremes(c, c.withSpecials(shape...))
			checkProd(c, shape)
		}
	})},

	{"tensor/top-k", forNumbers(func(c *comparison) {
		for _, size := range [][3]int{{1, 1, 1}, {3, 10, 10}, {2, 64, 5}, {2, 65, 40}, {1, 1030, 17}} {
			rows, width, k := size[0], size[1], size[2]
			checkRanks(c, c.random(rows, width), k)
			checkRanks(c, c.withSpecials(rows, width), k)
		}
	})},
}

// withSpecials is whole, with some NaNs and infinities where the type has them.
func (c *comparison) withSpecials(shape ...int) operand {
	if !c.element.IsFloat() {
		return c.whole(shape...)
	}
	values := []float64{math.NaN(), math.Inf(1), math.Inf(-1)}
	for i := range 30 {
		values = append(values, float64(i%7-3))
	}
	return c.generate(c.element, func() float64 { return values[c.source.IntN(len(values))] }, shape...)
}

// lines returns the runs along the middle of three axes.
func lines(x operand) (all [][]float64) {
	for at := range positions(x.Dim(0), x.Dim(2)) {
		line := make([]float64, x.Dim(1))
		for i := range line {
			line[i] = x.at(at[0], i, at[1])
		}
		all = append(all, line)
	}
	return all
}

func sumOfLine(line []float64) estimate { return sumOf(mapped(line, exact)) }

func meanOfLine(line []float64) estimate {
	return mean(len(line), func(i int) estimate { return exact(line[i]) })
}

func normOfLine(line []float64) estimate {
	return sum(len(line), func(i int) estimate { return exact(line[i]).times(exact(line[i])) }).sqrt()
}

// checkExtremes requires a NaN to win, and the first of equals.
func checkExtremes(c *comparison, x operand) {
	var peaks, lows, peakPlaces, lowPlaces []float64
	for _, line := range lines(x) {
		place := func(value float64) float64 {
			return float64(slices.IndexFunc(line, func(x float64) bool { return cmp.Compare(x, value) == 0 }))
		}
		peak, low := slices.Max(line), slices.Min(line)
		peaks = append(peaks, peak)
		peakPlaces = append(peakPlaces, place(peak))
		lows = append(lows, low)
		lowPlaces = append(lowPlaces, place(low))
	}
	c.exactly("Max", c.Max(x.Tensor, 1), peaks)
	c.exactly("Min", c.Min(x.Tensor, 1), lows)
	c.exactly("ArgMax", c.ArgMax(x.Tensor, 1), peakPlaces)
	c.exactly("ArgMin", c.ArgMin(x.Tensor, 1), lowPlaces)
}

// checkProd keeps the factors near 1, so that no type overflows.
func checkProd(c *comparison, shape []int) {
	factor := func() float64 { return math.Exp(c.source.NormFloat64() / 8) }
	if !c.element.IsFloat() {
		factor = func() float64 { return float64(1 + c.source.IntN(16)/15*2) }
	}
	x := c.generate(c.element, factor, shape...)
	want := mapped(lines(x), func(line []float64) estimate {
		product := 1.0
		for _, value := range line {
			product *= value
		}
		return inexact(product, accumulationULPs(len(line)), 0)
	})
	if c.element.IsFloat() {
		c.within("Prod", c.Prod(x.Tensor, 1), want)
	} else {
		c.exactly("Prod", c.Prod(x.Tensor, 1), valuesOf(want))
	}
}

// descending puts NaN above every number.
func descending(a, b float64) int { return cmp.Compare(-a, -b) }

func ascending(a, b float64) int { return descending(b, a) }

// ranked returns the first k elements of each row and their places, with equals in the order that they had.
func ranked(x operand, k int, order func(a, b float64) int) (values, places []float64) {
	for row := range slices.Chunk(x.memory, x.Dim(1)) {
		ranks := make([]int, len(row))
		for i := range ranks {
			ranks[i] = i
		}
		slices.SortStableFunc(ranks, func(i, j int) int { return order(row[i], row[j]) })
		for _, i := range ranks[:k] {
			values = append(values, row[i])
			places = append(places, float64(i))
		}
	}
	return values, places
}

func checkRanks(c *comparison, x operand, k int) {
	values, places := c.TopK(x.Tensor, 1, k)
	wantValues, wantPlaces := ranked(x, k, descending)
	c.exactly("TopK", values, wantValues)
	c.exactly("TopK's indices", places, wantPlaces)

	values, places = c.BottomK(x.Tensor, 1, k)
	wantValues, wantPlaces = ranked(x, k, ascending)
	c.exactly("BottomK", values, wantValues)
	c.exactly("BottomK's indices", places, wantPlaces)
}
