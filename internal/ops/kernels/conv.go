package kernels

import "github.com/accel/accel/kernel"

// ItemGroups returns the groups to launch for a kernel that gives one of its 64 items to each of count.
func ItemGroups(count int) int { return (count + 63) / 64 }

// Conv1D correlates x, seen as [batches, groups*inputs, length], with weight, seen as
// [groups*outputs, inputs, taps], into out, seen as [batches, groups*outputs, steps]. Beyond its ends x is
// zero. The bias may be empty. An item computes one result. The number of groups has the name that it was released with.
//
//accel:group size=64 wide=W
func Conv1D[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight, bias []T, groups2, inputs, outputs, length, steps, taps, stride, padding, dilation int) {
	for item := range g.Size {
		at := g.Index*g.Size + item
		if at >= len(out) {
			continue
		}
		channel, first := at/steps%(groups2*outputs), at/steps/outputs*inputs
		var sum W
		for input := range inputs {
			for tap := range taps {
				var value W
				if position := at%steps*stride - padding + tap*dilation; position >= 0 && position < length {
					value = kernel.Convert[W](x[(first+input)*length+position])
				}
				sum += value * kernel.Convert[W](weight[(channel*inputs+input)*taps+tap])
			}
		}
		if len(bias) > 0 {
			sum += kernel.Convert[W](bias[channel])
		}
		out[at] = kernel.Convert[T](sum)
	}
}
