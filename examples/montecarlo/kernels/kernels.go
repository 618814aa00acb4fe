// Package kernels has those of the Monte Carlo example.
package kernels

import "github.com/accel/accel/kernel"

//go:generate go tool accel gen

// PathsPerGroup is how many paths each group of [Payoffs] follows.
const PathsPerGroup = 256

// Option is a call on the mean of a price at evenly spaced dates, the last of which is its expiry.
type Option struct {
	Spot, Strike            float32
	Rate, Volatility, Years float32
	Dates                   int
}

// payoff follows one path of the price, and returns what the option pays at its expiry.
func (o Option) payoff(r *kernel.Rand) float32 {
	step := o.Years / float32(o.Dates)
	drift, spread := (o.Rate-o.Volatility*o.Volatility/2)*step, o.Volatility*kernel.Sqrt(step)
	price, sum := o.Spot, float32(0)
	for range o.Dates {
		price *= kernel.Exp(drift + spread*r.NormFloat32())
		sum += price
	}
	return max(sum/float32(o.Dates)-o.Strike, 0)
}

// Payoffs writes the mean payoff of each group's paths.
//
//accel:group size=PathsPerGroup
func Payoffs(g kernel.Group, means []float32, option Option, random kernel.Random) {
	var payoffs [PathsPerGroup]float32
	for item := range g.Size {
		r := random.Stream(g.Index*g.Size + item)
		payoffs[item] = option.payoff(&r)
	}
	total := kernel.GroupSum(g, payoffs[:])
	for item := range g.Size {
		if item == 0 {
			means[g.Index] = total / PathsPerGroup
		}
	}
}
