package kernels

import "github.com/accel/accel/kernel"

// The kernels of this file give a group to each row, as those of rows.go do.
//
// A row's mean is found in two steps. Its centre is the first element plus the mean distance from that, which is exact
// for a flat row and next to the mean for one that is nearly so. The rest is the mean distance from the centre. A row
// whose squares leave the range of its type is measured again, times a factor from [NormFactor].

// spanning takes a power of two that suits the range of float32, and returns the one that suits that of its type.
func spanning[W kernel.Float](power W) W {
	if isFloat32(power) {
		return power
	}
	cube := power * power * power
	return cube * cube
}

// NormFactor returns the power of two that brings a row's squares into range, which is nearly always 1. It takes what
// the row as it is gave for its variance plus epsilon, and for its centre.
func NormFactor[W kernel.Float](variance, centre W) W {
	underflows := variance < spanning(W(0x1p-110)) && kernel.Abs(centre) < 1 // with a larger centre, the row is flat
	factor := kernel.Select(underflows, spanning(W(0x1p100)), 1)
	return kernel.Select(variance < kernel.Inf[W](), factor, spanning(W(0x1p-100)))
}

// varianceOf takes the mean square of a row's distances from its centre, and their mean. It adds epsilon.
func varianceOf[W kernel.Float](meanSquare, rest, epsilon W) W {
	return max(meanSquare-rest*rest, 0) + epsilon
}

// deviationShares returns the sums of x*factor-centre and of its square over an item's elements.
func deviationShares[W kernel.Float, T kernel.StoredFloat](x []T, begin, end int, factor, centre W) (sum, squares W) {
	for i := begin; i < end; i += rowItems {
		deviation := kernel.Convert[W](x[i])*factor - centre
		sum += deviation
		squares += deviation * deviation
	}
	return sum, squares
}

// LayerNorm brings each row to mean 0 and variance 1, then applies weight and
// bias, either of which may be empty.
//
//accel:group size=32 wide=W
func LayerNorm[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight, bias []T, width int, epsilon W) {
	var sums, rests, squares [rowItems]W
	var centre, rest, variance W
	begin, end, factor := g.Index*width, (g.Index+1)*width, W(1)
	for attempt := range 2 {
		origin := firstOf[W](x, begin, end) * factor
		for item := range g.Size {
			sums[item], _ = deviationShares(x, begin+item, end, factor, origin)
		}
		centre = origin + total(sums[:])/W(width)
		for item := range g.Size {
			rests[item], squares[item] = deviationShares(x, begin+item, end, factor, centre)
		}
		rest = total(rests[:]) / W(width)
		variance = varianceOf(total(squares[:])/W(width), rest, epsilon*factor*factor)
		if attempt > 0 || NormFactor(variance, centre) == 1 {
			break
		}
		factor = NormFactor(variance, centre)
	}
	scale := 1 / kernel.Sqrt(variance)
	for item := range g.Size {
		for i := item; i < width; i += rowItems {
			y := (kernel.Convert[W](x[begin+i])*factor - centre - rest) * scale
			if len(weight) > 0 {
				y *= kernel.Convert[W](weight[i])
			}
			if len(bias) > 0 {
				y += kernel.Convert[W](bias[i])
			}
			out[begin+i] = kernel.Convert[T](y)
		}
	}
}

// firstOf returns the first of x[begin:end], or 0 if there is none.
func firstOf[W kernel.Float, T kernel.StoredFloat](x []T, begin, end int) W {
	if begin == end {
		return 0
	}
	return kernel.Convert[W](x[begin])
}

// LayerNormBackward computes the gradient of x, given that of the normalised
// rows before weight and bias.
//
//accel:group size=32 wide=W
func LayerNormBackward[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out []T, grad []W, x []T, width int, epsilon W) {
	var sums, rests, squares, grads, products [rowItems]W
	var centre, rest, variance W
	begin, end, factor := g.Index*width, (g.Index+1)*width, W(1)
	for attempt := range 2 {
		origin := firstOf[W](x, begin, end) * factor
		for item := range g.Size {
			sums[item], _ = deviationShares(x, begin+item, end, factor, origin)
		}
		centre = origin + total(sums[:])/W(width)
		for item := range g.Size {
			rests[item], squares[item] = deviationShares(x, begin+item, end, factor, centre)
		}
		rest = total(rests[:]) / W(width)
		variance = varianceOf(total(squares[:])/W(width), rest, epsilon*factor*factor)
		if attempt > 0 || NormFactor(variance, centre) == 1 {
			break
		}
		factor = NormFactor(variance, centre)
	}
	scale := 1 / kernel.Sqrt(variance)
	for item := range g.Size {
		for i := begin + item; i < end; i += rowItems {
			grads[item] += grad[i]
			products[item] += grad[i] * ((kernel.Convert[W](x[i])*factor - centre - rest) * scale)
		}
	}
	meanGrad, slope := total(grads[:])/W(width), total(products[:])/W(width)
	for item := range g.Size {
		for i := begin + item; i < end; i += rowItems {
			y := (kernel.Convert[W](x[i])*factor - centre - rest) * scale
			out[i] = kernel.Convert[T]((grad[i] - meanGrad - y*slope) * (scale * factor))
		}
	}
}

// RMSNorm divides each row by its root mean square, then applies weight, which may be empty.
//
//accel:group size=32 wide=W
func RMSNorm[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight []T, width int, epsilon W) {
	var squares [rowItems]W
	begin, end := g.Index*width, (g.Index+1)*width
	for item := range g.Size {
		_, squares[item] = deviationShares(x, begin+item, end, W(1), W(0))
	}
	meanSquare := total(squares[:])/W(width) + epsilon
	factor := NormFactor(meanSquare, 0)
	if factor != 1 {
		for item := range g.Size {
			_, squares[item] = deviationShares(x, begin+item, end, factor, W(0))
		}
		meanSquare = total(squares[:])/W(width) + epsilon*factor*factor
	}
	scale := 1 / kernel.Sqrt(meanSquare)
	for item := range g.Size {
		for i := item; i < width; i += rowItems {
			y := kernel.Convert[W](x[begin+i]) * factor * scale
			if len(weight) > 0 {
				y *= kernel.Convert[W](weight[i])
			}
			out[begin+i] = kernel.Convert[T](y)
		}
	}
}
