package kernels

import "github.com/accel/accel/kernel"

// Conv2D is [Conv1D] over two axes. It sees x as [batches, groups*inputs, height, width], weight as
// [groups*outputs, inputs, tapsY, tapsX], and out as [batches, groups*outputs, stepsY, stepsX].
//
//accel:group size=64 wide=W
func Conv2D[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight, bias []T, groups, inputs, outputs,
	height, stepsY, tapsY, strideY, paddingY, dilationY, width, stepsX, tapsX, strideX, paddingX, dilationX int,
) {
	for item := range g.Size {
		at := g.Index*g.Size + item
		if at >= len(out) {
			continue
		}
		plane := at / stepsX / stepsY
		channel, first := plane%(groups*outputs), plane/outputs*inputs
		top, left := at/stepsX%stepsY*strideY-paddingY, at%stepsX*strideX-paddingX
		var sum W
		for input := range inputs {
			for tapY := range tapsY {
				row := top + tapY*dilationY
				for tapX := range tapsX {
					var value W
					if col := left + tapX*dilationX; row >= 0 && row < height && col >= 0 && col < width {
						value = kernel.Convert[W](x[((first+input)*height+row)*width+col])
					}
					sum += value * kernel.Convert[W](weight[((channel*inputs+input)*tapsY+tapY)*tapsX+tapX])
				}
			}
		}
		if len(bias) > 0 {
			sum += kernel.Convert[W](bias[channel])
		}
		out[at] = kernel.Convert[T](sum)
	}
}

// The modes of [Pool2D].
const (
	PoolMax            = iota // NaN wins
	PoolMean                  // of the taps that meet x or its padding
	PoolMeanOfElements        // of those that meet x
)

// tapsBefore returns how many of a window's taps lie before a position.
func tapsBefore(position, start, taps, dilation int) int {
	return min((max(position-start, 0)+dilation-1)/dilation, taps)
}

// Pool2D gives each element of out, seen as [planes, stepsY, stepsX], the maximum or the mean of a window of x, seen as
// [planes, height, width]. A window may reach beyond the padding at the far ends. An item computes one result.
//
//accel:group size=64 wide=W
func Pool2D[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x []T, mode,
	height, stepsY, tapsY, strideY, paddingY, dilationY, width, stepsX, tapsX, strideX, paddingX, dilationX int,
) {
	for item := range g.Size {
		at := g.Index*g.Size + item
		if at >= len(out) {
			continue
		}
		plane := at / stepsX / stepsY
		top, left := at/stepsX%stepsY*strideY-paddingY, at%stepsX*strideX-paddingX
		beginY, endY := tapsBefore(0, top, tapsY, dilationY), tapsBefore(height, top, tapsY, dilationY)
		beginX, endX := tapsBefore(0, left, tapsX, dilationX), tapsBefore(width, left, tapsX, dilationX)
		result := kernel.Select(mode == PoolMax, -kernel.Inf[W](), 0)
		for tapY := beginY; tapY < endY; tapY++ {
			for tapX := beginX; tapX < endX; tapX++ {
				value := kernel.Convert[W](x[(plane*height+top+tapY*dilationY)*width+left+tapX*dilationX])
				result = kernel.Select(mode == PoolMax, max(result, value), result+value)
			}
		}
		switch mode {
		case PoolMean:
			result /= W(tapsBefore(height+paddingY, top, tapsY, dilationY) * tapsBefore(width+paddingX, left, tapsX, dilationX))
		case PoolMeanOfElements:
			result /= W((endY - beginY) * (endX - beginX))
		}
		out[at] = kernel.Convert[T](result)
	}
}

// BatchNorm normalises x by statistics that are given.
//
//accel:elementwise uniform=epsilon
func BatchNorm[T kernel.Float](x, mean, variance, weight, bias, epsilon T) T {
	return (x-mean)*(weight/kernel.Sqrt(variance+epsilon)) + bias
}
