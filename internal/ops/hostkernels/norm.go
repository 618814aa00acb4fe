package hostkernels

import (
	"math"

	"github.com/accel/accel/kernel"
)

// A kernel calls only its own package, so spanning, normFactor and varianceOf are those of package kernels again.

func spanning[W kernel.Float](power W) W {
	cube := power * power * power
	return kernel.Select(W(math.SmallestNonzeroFloat64) == 0, power, cube*cube)
}

func normFactor[W kernel.Float](variance, centre W) W {
	underflows := variance < spanning(W(0x1p-110)) && kernel.Abs(centre) < 1
	factor := kernel.Select(underflows, spanning(W(0x1p100)), 1)
	return kernel.Select(variance < kernel.Inf[W](), factor, spanning(W(0x1p-100)))
}

func varianceOf[W kernel.Float](meanSquare, rest, epsilon W) W {
	return max(meanSquare-rest*rest, 0) + epsilon
}

// The kernels here first take every row as it is. Then they do again the few that need a factor, so the others pay
// nothing for it.

// scaled returns element*factor. The compiler drops the product where the factor is the constant 1.
func scaled[W kernel.Float, T kernel.StoredFloat](element T, factor W) W {
	value := kernel.Convert[W](element)
	return kernel.Select(factor == 1, value, value*factor)
}

// deviations returns the means of x*factor-centre and of its square, over a row.
func deviations[W kernel.Float, T kernel.StoredFloat](x []T, begin, width int, factor, centre W) (mean, meanSquare W) {
	for start := 0; start < width; start += longestRun {
		var sum, squares W
		for i := range min(longestRun, width-start) {
			deviation := scaled(x[begin+start+i], factor) - centre
			sum += deviation
			squares = kernel.FMA(deviation, deviation, squares)
		}
		mean += sum
		meanSquare += squares
	}
	return mean / W(width), meanSquare / W(width)
}

// centreOf returns the mean of a row times a factor, but for rounding.
func centreOf[W kernel.Float, T kernel.StoredFloat](x []T, begin, width int, factor W) W {
	origin := scaled(x[begin], factor)
	distance, _ := deviations(x, begin, width, factor, origin)
	return origin + distance
}

// moments finds each row's mean, as a rounded centre and the rest, the scale that brings its variance to 1, and its
// factor. It returns how many rows have a factor other than 1, for which the other three are of no use.
func moments[W kernel.Float, T kernel.StoredFloat](centres, rests, scales, factors []W, x []T, first, rows, width int, epsilon W) (outliers int32) {
	for row := range rows {
		centres[row] = centreOf(x, (first+row)*width, width, W(1))
	}
	for row := range rows {
		rests[row], scales[row] = deviations(x, (first+row)*width, width, W(1), centres[row])
	}
	for row := range rows {
		variance := varianceOf(scales[row], rests[row], epsilon)
		factor := normFactor(variance, centres[row])
		scales[row], factors[row] = 1/kernel.Sqrt(variance), factor
		outliers += kernel.Select[int32](factor != 1, 1, 0)
	}
	return outliers
}

// scaledMoments is [moments] for one row times its factor.
func scaledMoments[W kernel.Float, T kernel.StoredFloat](x []T, at, width int, factor, epsilon W) (centre, rest, scale W) {
	centre = centreOf(x, at, width, factor)
	rest, meanSquare := deviations(x, at, width, factor, centre)
	return centre, rest, 1 / kernel.Sqrt(varianceOf(meanSquare, rest, epsilon*factor*factor))
}

func layerNormRow[W kernel.Float, T kernel.StoredFloat](out, x, weight, bias []T, at, width int, factor, centre, rest, scale W) {
	for i := range width {
		y := (scaled(x[at+i], factor) - centre - rest) * scale
		if len(weight) > 0 {
			y *= kernel.Convert[W](weight[i])
		}
		if len(bias) > 0 {
			y += kernel.Convert[W](bias[i])
		}
		out[at+i] = kernel.Convert[T](y)
	}
}

// LayerNorm is kernels.LayerNorm.
//
//accel:group size=1 wide=W
func LayerNorm[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight, bias []T, width int, epsilon W) {
	var centres, rests, scales, factors [mostRows]W
	first := g.Index * BandRows(width)
	rows := min(BandRows(width), len(x)/width-first)
	for range g.Size {
		outliers := moments(centres[:], rests[:], scales[:], factors[:], x, first, rows, width, epsilon)
		for row := range rows {
			layerNormRow(out, x, weight, bias, (first+row)*width, width, W(1), centres[row], rests[row], scales[row])
		}
		for row := 0; row < rows && outliers > 0; row++ {
			if at, factor := (first+row)*width, factors[row]; factor != 1 {
				centre, rest, scale := scaledMoments(x, at, width, factor, epsilon)
				layerNormRow(out, x, weight, bias, at, width, factor, centre, rest, scale)
			}
		}
	}
}

// gradientSums returns the sums over a row of grad, and of its products with the normalised row.
func gradientSums[W kernel.Float, T kernel.StoredFloat](grad []W, x []T, at, width int, factor, centre, rest, scale W) (grads, products W) {
	for start := at; start < at+width; start += longestRun {
		var sum, product W
		for i := range min(longestRun, at+width-start) {
			incoming := grad[start+i]
			sum += incoming
			product = kernel.FMA(incoming, (scaled(x[start+i], factor)-centre-rest)*scale, product)
		}
		grads += sum
		products += product
	}
	return grads, products
}

func gradientRow[W kernel.Float, T kernel.StoredFloat](out []T, grad []W, x []T, at, width int, factor, centre, rest, scale, grads, products W) {
	meanGrad, slope, gain := grads/W(width), products/W(width), scaled(scale, factor)
	for i := range width {
		y := (scaled(x[at+i], factor) - centre - rest) * scale
		out[at+i] = kernel.Convert[T](kernel.FMA(y, -slope, grad[at+i]-meanGrad) * gain)
	}
}

// LayerNormBackward is kernels.LayerNormBackward.
//
//accel:group size=1 wide=W
func LayerNormBackward[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out []T, grad []W, x []T, width int, epsilon W) {
	var centres, rests, scales, factors, grads, products [mostRows]W
	first := g.Index * BandRows(width)
	rows := min(BandRows(width), len(x)/width-first)
	for range g.Size {
		outliers := moments(centres[:], rests[:], scales[:], factors[:], x, first, rows, width, epsilon)
		for row := range rows {
			grads[row], products[row] = gradientSums(grad, x, (first+row)*width, width, W(1), centres[row], rests[row], scales[row])
		}
		for row := range rows {
			gradientRow(out, grad, x, (first+row)*width, width, W(1), centres[row], rests[row], scales[row], grads[row], products[row])
		}
		for row := 0; row < rows && outliers > 0; row++ {
			if at, factor := (first+row)*width, factors[row]; factor != 1 {
				centre, rest, scale := scaledMoments(x, at, width, factor, epsilon)
				sum, product := gradientSums(grad, x, at, width, factor, centre, rest, scale)
				gradientRow(out, grad, x, at, width, factor, centre, rest, scale, sum, product)
			}
		}
	}
}

func rmsNormRow[W kernel.Float, T kernel.StoredFloat](out, x, weight []T, at, width int, factor, scale W) {
	for i := range width {
		y := scaled(x[at+i], factor) * scale
		if len(weight) > 0 {
			y *= kernel.Convert[W](weight[i])
		}
		out[at+i] = kernel.Convert[T](y)
	}
}

// RMSNorm is kernels.RMSNorm.
//
//accel:group size=1 wide=W
func RMSNorm[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight []T, width int, epsilon W) {
	var scales, factors [mostRows]W
	first := g.Index * BandRows(width)
	rows := min(BandRows(width), len(x)/width-first)
	for range g.Size {
		for row := range rows {
			_, scales[row] = deviations(x, (first+row)*width, width, W(1), W(0))
		}
		var outliers int32
		for row := range rows {
			meanSquare := scales[row] + epsilon
			factor := normFactor(meanSquare, 0)
			scales[row], factors[row] = 1/kernel.Sqrt(meanSquare), factor
			outliers += kernel.Select[int32](factor != 1, 1, 0)
		}
		for row := range rows {
			rmsNormRow(out, x, weight, (first+row)*width, width, W(1), scales[row])
		}
		for row := 0; row < rows && outliers > 0; row++ {
			if at, factor := (first+row)*width, factors[row]; factor != 1 {
				_, meanSquare := deviations(x, at, width, factor, W(0))
				rmsNormRow(out, x, weight, at, width, factor, 1/kernel.Sqrt(meanSquare+epsilon*factor*factor))
			}
		}
	}
}
