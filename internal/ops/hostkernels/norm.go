package hostkernels

import "github.com/accel/accel/kernel"

// deviations returns the means of x-centre and of its square, over a row.
func deviations[W kernel.Float, T kernel.StoredFloat](x []T, begin, width int, centre W) (mean, meanSquare W) {
	for start := 0; start < width; start += longestRun {
		var sum, squares W
		for i := range min(longestRun, width-start) {
			deviation := kernel.Convert[W](x[begin+start+i]) - centre
			sum += deviation
			squares = kernel.FMA(deviation, deviation, squares)
		}
		mean += sum
		meanSquare += squares
	}
	return mean / W(width), meanSquare / W(width)
}

// moments finds each row's mean, as a rounded centre and the rest, and the factor that brings its variance to 1.
func moments[W kernel.Float, T kernel.StoredFloat](centres, rests, scales []W, x []T, first, rows, width int, epsilon W) {
	for row := range rows {
		centres[row], _ = deviations(x, (first+row)*width, width, W(0))
	}
	for row := range rows {
		rests[row], scales[row] = deviations(x, (first+row)*width, width, centres[row])
	}
	for row := range rows {
		scales[row] = 1 / kernel.Sqrt(max(scales[row]-rests[row]*rests[row], 0)+epsilon)
	}
}

// LayerNorm is kernels.LayerNorm.
//
//accel:group size=1 wide=W
func LayerNorm[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight, bias []T, width int, epsilon W) {
	var centres, rests, scales [mostRows]W
	first := g.Index * BandRows(width)
	rows := min(BandRows(width), len(x)/width-first)
	for range g.Size {
		moments(centres[:], rests[:], scales[:], x, first, rows, width, epsilon)
		for row := range rows {
			at, centre, rest, scale := (first+row)*width, centres[row], rests[row], scales[row]
			for i := range width {
				y := (kernel.Convert[W](x[at+i]) - centre - rest) * scale
				if len(weight) > 0 {
					y *= kernel.Convert[W](weight[i])
				}
				if len(bias) > 0 {
					y += kernel.Convert[W](bias[i])
				}
				out[at+i] = kernel.Convert[T](y)
			}
		}
	}
}

// LayerNormBackward is kernels.LayerNormBackward.
//
//accel:group size=1 wide=W
func LayerNormBackward[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out []T, grad []W, x []T, width int, epsilon W) {
	var centres, rests, scales, grads, products [mostRows]W
	first := g.Index * BandRows(width)
	rows := min(BandRows(width), len(x)/width-first)
	for range g.Size {
		moments(centres[:], rests[:], scales[:], x, first, rows, width, epsilon)
		for row := range rows {
			at, centre, rest := (first+row)*width, centres[row], rests[row]
			for start := at; start < at+width; start += longestRun {
				var sum, product W
				for i := range min(longestRun, at+width-start) {
					incoming := grad[start+i]
					sum += incoming
					product = kernel.FMA(incoming, kernel.Convert[W](x[start+i])-centre-rest, product)
				}
				grads[row] += sum
				products[row] += product
			}
		}
		for row := range rows {
			at, centre, rest, scale := (first+row)*width, centres[row], rests[row], scales[row]
			meanGrad, slope := grads[row]/W(width), products[row]/W(width)*scale*scale
			for i := range width {
				out[at+i] = kernel.Convert[T]((grad[at+i] - meanGrad - (kernel.Convert[W](x[at+i])-centre-rest)*slope) * scale)
			}
		}
	}
}

// RMSNorm is kernels.RMSNorm.
//
//accel:group size=1 wide=W
func RMSNorm[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight []T, width int, epsilon W) {
	var scales [mostRows]W
	first := g.Index * BandRows(width)
	rows := min(BandRows(width), len(x)/width-first)
	for range g.Size {
		for row := range rows {
			_, scales[row] = deviations(x, (first+row)*width, width, W(0))
		}
		for row := range rows {
			scales[row] = 1 / kernel.Sqrt(scales[row]+epsilon)
		}
		for row := range rows {
			at, scale := (first+row)*width, scales[row]
			for i := range width {
				y := kernel.Convert[W](x[at+i]) * scale
				if len(weight) > 0 {
					y *= kernel.Convert[W](weight[i])
				}
				out[at+i] = kernel.Convert[T](y)
			}
		}
	}
}
