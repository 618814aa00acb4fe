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

// moments are what is known of a row once it has been multiplied by factor.
type moments[W kernel.Float] struct {
	factor, centre, rest W
	scale                W // the inverse of its standard deviation
}

func (m moments[W]) normalise(x W) W { return (x*m.factor - m.centre - m.rest) * m.scale }

// measure returns the moments of x[begin:end].
func measure[W kernel.Float, T kernel.StoredFloat](g kernel.Group, x []T, begin, end int, epsilon W) moments[W] {
	var sums, rests, squares [rowItems]W
	var variance W
	m, width := moments[W]{factor: 1}, W(end-begin)
	for attempt := range 2 {
		origin := firstOf[W](x, begin, end) * m.factor
		for item := range g.Size {
			sums[item], _ = deviationShares(x, begin+item, end, m.factor, origin)
		}
		m.centre = origin + kernel.GroupSum(g, sums[:])/width
		for item := range g.Size {
			rests[item], squares[item] = deviationShares(x, begin+item, end, m.factor, m.centre)
		}
		m.rest = kernel.GroupSum(g, rests[:]) / width
		variance = varianceOf(kernel.GroupSum(g, squares[:])/width, m.rest, epsilon*m.factor*m.factor)
		if attempt > 0 || NormFactor(variance, m.centre) == 1 {
			break
		}
		m.factor = NormFactor(variance, m.centre)
	}
	m.scale = 1 / kernel.Sqrt(variance)
	return m
}

// LayerNorm brings each row to mean 0 and variance 1, then applies weight and
// bias, either of which may be empty.
//
//accel:group size=32 wide=W
func LayerNorm[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight, bias []T, width int, epsilon W) {
	begin := g.Index * width
	row := measure(g, x, begin, begin+width, epsilon)
	for item := range g.Size {
		for i := item; i < width; i += rowItems {
			y := row.normalise(kernel.Convert[W](x[begin+i]))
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
	var grads, products [rowItems]W
	begin, end := g.Index*width, (g.Index+1)*width
	row := measure(g, x, begin, end, epsilon)
	for item := range g.Size {
		for i := begin + item; i < end; i += rowItems {
			grads[item] += grad[i]
			products[item] += grad[i] * row.normalise(kernel.Convert[W](x[i]))
		}
	}
	meanGrad, slope := kernel.GroupSum(g, grads[:])/W(width), kernel.GroupSum(g, products[:])/W(width)
	for item := range g.Size {
		for i := begin + item; i < end; i += rowItems {
			y := row.normalise(kernel.Convert[W](x[i]))
			out[i] = kernel.Convert[T]((grad[i] - meanGrad - y*slope) * (row.scale * row.factor))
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
	meanSquare := kernel.GroupSum(g, squares[:])/W(width) + epsilon
	factor := NormFactor(meanSquare, 0)
	if factor != 1 {
		for item := range g.Size {
			_, squares[item] = deviationShares(x, begin+item, end, factor, W(0))
		}
		meanSquare = kernel.GroupSum(g, squares[:])/W(width) + epsilon*factor*factor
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
