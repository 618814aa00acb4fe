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

// moments are what is known of a row once it has been multiplied by factor.
type moments[W kernel.Float] struct {
	factor, centre, rest W
	variance, scale      W // the first with epsilon; the second is the inverse of its root
}

func (m moments[W]) normalise(x W) W { return (x*m.factor - m.centre - m.rest) * m.scale }

// measurable is a row whose elements the items of a group share.
type measurable[W kernel.Float] interface {
	// first returns one of its elements, or 0 if it has none.
	first() W

	// deviations returns the sums of x*factor-centre and of its square over an item's elements.
	deviations(item int, factor, centre W) (sum, squares W)
}

// shortRow is x[begin:end], for groups of rowItems.
type shortRow[T kernel.StoredFloat, W kernel.Float] struct {
	x          []T
	begin, end int
}

//nolint:unused // it is called through the generic interface measurable
func (r shortRow[T, W]) first() W {
	if r.begin == r.end {
		return 0
	}
	return kernel.Convert[W](r.x[r.begin])
}

//nolint:unused // it is called through the generic interface measurable
func (r shortRow[T, W]) deviations(item int, factor, centre W) (sum, squares W) {
	for i := r.begin + item; i < r.end; i += rowItems {
		deviation := kernel.Convert[W](r.x[i])*factor - centre
		sum += deviation
		squares += deviation * deviation
	}
	return sum, squares
}

// measureRoom is the shared elements that measureRow needs for each item.
const measureRoom = 2

// measureRow returns the moments of a row about its mean if it is to be centred, and otherwise about 0.
func measureRow[W kernel.Float, R measurable[W]](g kernel.Group, room []W, row R, width int, epsilon W, centred bool) moments[W] {
	sums, squares := room[:g.Size], room[g.Size:]
	m := moments[W]{factor: 1}
	for attempt := range 2 {
		if centred {
			origin := row.first() * m.factor
			for item := range g.Size {
				sums[item], _ = row.deviations(item, m.factor, origin)
			}
			m.centre = origin + kernel.GroupSum(g, sums)/W(width)
		}
		for item := range g.Size {
			sums[item], squares[item] = row.deviations(item, m.factor, m.centre)
		}
		if centred {
			m.rest = kernel.GroupSum(g, sums) / W(width)
		}
		m.variance = varianceOf(kernel.GroupSum(g, squares)/W(width), m.rest, epsilon*m.factor*m.factor)
		if attempt > 0 || NormFactor(m.variance, m.centre) == 1 {
			break
		}
		m.factor = NormFactor(m.variance, m.centre)
	}
	m.scale = 1 / kernel.Sqrt(m.variance)
	return m
}

// measure is measureRow for x[begin:end].
func measure[W kernel.Float, T kernel.StoredFloat](g kernel.Group, x []T, begin, end int, epsilon W, centred bool) moments[W] {
	var room [measureRoom * rowItems]W
	return measureRow(g, room[:], shortRow[T, W]{x, begin, end}, end-begin, epsilon, centred)
}

// LayerNorm brings each row to mean 0 and variance 1, then applies weight and
// bias, either of which may be empty.
//
//accel:group size=32 wide=W
func LayerNorm[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight, bias []T, width int, epsilon W) {
	begin := g.Index * width
	row := measure(g, x, begin, begin+width, epsilon, true)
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

// LayerNormBackward computes the gradient of x, given that of the normalised
// rows before weight and bias.
//
//accel:group size=32 wide=W
func LayerNormBackward[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out []T, grad []W, x []T, width int, epsilon W) {
	var grads, products [rowItems]W
	begin, end := g.Index*width, (g.Index+1)*width
	row := measure(g, x, begin, end, epsilon, true)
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
	begin := g.Index * width
	row := measure(g, x, begin, begin+width, epsilon, false)
	for item := range g.Size {
		for i := item; i < width; i += rowItems {
			y := kernel.Convert[W](x[begin+i]) * row.factor * row.scale
			if len(weight) > 0 {
				y *= kernel.Convert[W](weight[i])
			}
			out[begin+i] = kernel.Convert[T](y)
		}
	}
}
