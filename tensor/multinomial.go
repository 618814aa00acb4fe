package tensor

import (
	"math"
	"math/bits"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/internal/ops/kernels"
)

// Multinomial draws count classes, as I64, for each row of weights, with chances in proportion to those. The classes
// are the last axis, whose place the draws take. Without replacement a row's draws all differ, and are in the order in
// which they were drawn.
//
// The weights are floats, and need not add up to 1. A class of weight zero is never drawn. It is a fault if a weight is
// negative, infinite or NaN, or if a row has too few above zero.
func (o Ops) Multinomial(weights *Tensor, count int, replacement bool) *Tensor {
	return o.runStored("Multinomial", func(t *Scope) *Tensor {
		t.requireFloats(weights.dtype)
		switch width := weights.Dim(-1); {
		case width == 0:
			return t.failf("the weights %s have no classes", weights.describe())
		case count < 0 || count > width && !replacement:
			return t.failf("it cannot draw %d of the %d classes of %s", count, width, weights.describe())
		}
		shape := weights.Shape()
		shape[len(shape)-1] = count
		return o.produce(dtype.I64, shape, contiguous, func(out *Tensor) error {
			switch {
			case out.Len() == 0:
				return nil
			case replacement || count == 1:
				return t.raffle(out, weights)
			}
			return t.race(out, weights)
		})
	}, weights)
}

// weightShares checks the weights, and scales each row so that its largest is whole, as F32.
func (t *Scope) weightShares(weights *Tensor, whole float64) *Tensor {
	rows := t.reductionOf(weights, []int{-1})
	largest := t.Contiguous(t.reduceWide(ops.Max, &rows))
	return t.produce(dtype.F32, weights.shape, anyLayout, func(out *Tensor) error {
		args := kernels.WeightSharesArgs[accel.Arg]{
			Result: out.Arg(), Weight: weights.Arg(), Largest: largest.Arg(), Width: weights.Dim(-1), Whole: accel.Value(whole),
		}
		list := args.List(accel.Value[int])
		return t.stream.Launch(kernels.WeightSharesKernel.For(largest.dtype), out.shape, list[:]...)
	})
}

// raffle draws with replacement. The largest weight has as many tickets as keeps any row's total within an I64.
func (t *Scope) raffle(out, weights *Tensor) error {
	width := weights.Dim(-1)
	shares := t.weightShares(weights, math.Ldexp(1, 62-bits.Len(uint(width))))
	tickets := t.Cast(shares, dtype.I64)
	t.Free(shares)
	sums := t.CumSum(tickets, -1)
	if t.err != nil {
		return t.err
	}
	blocks := (out.Len() + 1) / 2
	return t.launchDraw(kernels.RaffleKernel, []int{blocks}, blocks, out, sums.Arg(), accel.Value(width), accel.Value(out.Dim(-1)))
}

// race draws without replacement.
func (t *Scope) race(out, weights *Tensor) error {
	shares := t.weightShares(weights, kernels.RaceWhole)
	speeds := t.draw(t.Empty(dtype.F32, weights.shape...), kernels.RaceKernel, 4, shares.Arg())
	t.Free(shares)
	count := out.Dim(-1)
	var ranked, classes *Tensor
	if t.planner().PrefersSort(count) {
		ranked, classes = t.Sort(speeds, -1, true)
	} else {
		ranked, classes = t.TopK(speeds, -1, count)
	}
	if t.err != nil {
		return t.err
	}
	args := kernels.RaceWinnersArgs[accel.Arg]{Result: out.Arg(), Speeds: ranked.Arg(), Classes: classes.Arg(), Width: ranked.Dim(-1), Count: count}
	list := args.List(accel.Value[int])
	return t.stream.Launch(kernels.RaceWinnersKernel, out.shape, list[:]...)
}
