package tensor

import (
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

// largestWeights returns that of each row, in the type that they are computed in.
func (t *Scope) largestWeights(weights *Tensor) *Tensor {
	rows := t.reductionOf(weights, []int{-1})
	return t.Contiguous(t.reduceWide(ops.Max, &rows))
}

// raffle draws with replacement.
func (t *Scope) raffle(out, weights *Tensor) error {
	width, largest := weights.Dim(-1), t.largestWeights(weights)
	tickets := t.produce(dtype.I64, weights.shape, anyLayout, func(tickets *Tensor) error {
		args := kernels.RaffleTicketsArgs[accel.Arg]{
			Result: tickets.Arg(), Weight: weights.Arg(), Largest: largest.Arg(), Width: width, SpareBits: bits.Len(uint(width)),
		}
		list := args.List(accel.Value[int])
		return t.stream.Launch(kernels.RaffleTicketsKernel.For(largest.dtype), tickets.shape, list[:]...)
	})
	sums := t.CumSum(tickets, -1)
	if t.err != nil {
		return t.err
	}
	blocks := (out.Len() + 1) / 2
	return t.launchDraw(kernels.RaffleKernel, []int{blocks}, blocks, out, sums.Arg(), accel.Value(width), accel.Value(out.Dim(-1)))
}

// race draws without replacement.
func (t *Scope) race(out, weights *Tensor) error {
	largest := t.largestWeights(weights)
	rates := t.produce(dtype.F32, weights.shape, anyLayout, func(rates *Tensor) error {
		args := kernels.RaceRatesArgs[accel.Arg]{Result: rates.Arg(), Weight: weights.Arg(), Largest: largest.Arg(), Width: weights.Dim(-1)}
		list := args.List(accel.Value[int])
		return t.stream.Launch(kernels.RaceRatesKernel.For(largest.dtype), rates.shape, list[:]...)
	})
	speeds := t.draw(t.Empty(dtype.F32, weights.shape...), kernels.RaceKernel, 4, rates.Arg())
	t.Free(rates)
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
