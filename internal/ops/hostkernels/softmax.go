package hostkernels

import "github.com/accel/accel/kernel"

// The kernels of this file and of norm.go give a group to each band of rows. They take each step for all of its rows
// before the next, so that one row's sum is not waited for while there is work in another.
const (
	bandElements = 2048
	mostRows     = 64

	vectorLanes = 16       // a row with fewer elements leaves some idle
	longestRun  = 16 << 10 // of terms that are added before their sum joins the row's
)

// BandRows returns how many rows of a width, which is not 0, a group takes.
func BandRows(width int) int { return min(max(bandElements/width, 1), mostRows) }

// exponentials finds each row's peak, and the sum of e^(x-peak). It leaves those in powers if they fit.
func exponentials[W kernel.Float, T kernel.StoredFloat](peaks, sums, powers []W, x []T, begin, rows, width int) {
	for row := range rows {
		peak := -kernel.Inf[W]()
		for i := range width {
			peak = max(peak, kernel.Convert[W](x[begin+row*width+i]))
		}
		peaks[row] = peak
	}
	if width < vectorLanes {
		shortExponentials(peaks, sums, powers, x, begin, rows, width)
		return
	}
	for row := range rows {
		at, peak := row*width, peaks[row]
		for start := 0; start < width; start += bandElements {
			var sum W
			for i := range min(bandElements, width-start) {
				power := kernel.Exp(kernel.Convert[W](x[begin+at+start+i]) - peak)
				powers[at+i] = power
				sum += power
			}
			sums[row] += sum
		}
	}
}

// shortExponentials takes those of all the rows together.
func shortExponentials[W kernel.Float, T kernel.StoredFloat](peaks, sums, powers []W, x []T, begin, rows, width int) {
	for row := range rows {
		peak := peaks[row]
		for i := range width {
			powers[row*width+i] = kernel.Convert[W](x[begin+row*width+i]) - peak
		}
	}
	for i := range rows * width {
		powers[i] = kernel.Exp(powers[i])
	}
	for row := range rows {
		var sum W
		for i := range width {
			sum += powers[row*width+i]
		}
		sums[row] = sum
	}
}

// scalePowers stores the exponentials of a row, which starts at that element of the band, times a factor.
func scalePowers[W kernel.Float, T kernel.StoredFloat](out, x []T, powers []W, begin, at, width int, peak, factor W) {
	if width <= bandElements {
		for i := range width {
			out[begin+at+i] = kernel.Convert[T](powers[at+i] * factor)
		}
		return
	}
	for i := range width {
		out[begin+i] = kernel.Convert[T](kernel.Exp(kernel.Convert[W](x[begin+i])-peak) * factor)
	}
}

// Softmax is kernels.Softmax.
//
//accel:group size=1 wide=W
func Softmax[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x []T, width int, logarithm bool) {
	var peaks, sums [mostRows]W
	var powers [bandElements]W
	first := g.Index * BandRows(width)
	begin, rows := first*width, min(BandRows(width), len(x)/width-first)
	for range g.Size {
		exponentials(peaks[:], sums[:], powers[:], x, begin, rows, width)
		for row := range rows {
			sums[row] = kernel.Select(logarithm, kernel.Log(sums[row]), 1/sums[row])
		}
		for row := range rows {
			at, peak, sum := row*width, peaks[row], sums[row]
			if !logarithm {
				scalePowers(out, x, powers[:], begin, at, width, peak, sum)
				continue
			}
			for i := range width {
				out[begin+at+i] = kernel.Convert[T](kernel.Convert[W](x[begin+at+i]) - peak - sum)
			}
		}
	}
}

// LongRow is the most elements whose exponentials [Softmax] keeps. Of a longer row it takes them twice.
const LongRow = bandElements

// SoftmaxLongRows is kernels.Softmax without the logarithm. It keeps the exponentials in out.
//
//accel:group size=1
func SoftmaxLongRows[T kernel.Float](g kernel.Group, out, x []T, width int, _ bool) {
	begin := g.Index * width
	for range g.Size {
		peak := -kernel.Inf[T]()
		for i := range width {
			peak = max(peak, x[begin+i])
		}
		var total T
		for start := begin; start < begin+width; start += longestRun {
			var sum T
			for i := range min(longestRun, begin+width-start) {
				power := kernel.Exp(x[start+i] - peak)
				out[start+i] = power
				sum += power
			}
			total += sum
		}
		for i := range width {
			out[begin+i] *= 1 / total
		}
	}
}

// SoftmaxBackward is kernels.SoftmaxBackward.
//
//accel:group size=1 wide=W
func SoftmaxBackward[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, grad, y []T, width int, logarithm bool) {
	var sums [mostRows]W
	first := g.Index * BandRows(width)
	rows := min(BandRows(width), len(y)/width-first)
	for range g.Size {
		for row := range rows {
			at := (first + row) * width
			for start := 0; start < width; start += longestRun {
				var sum W
				for i := range min(longestRun, width-start) {
					sum += kernel.Convert[W](grad[at+start+i]) * kernel.Select(logarithm, 1, kernel.Convert[W](y[at+start+i]))
				}
				sums[row] += sum
			}
		}
		for row := range rows {
			at, sum := (first+row)*width, sums[row]
			for i := range width {
				incoming, output := kernel.Convert[W](grad[at+i]), kernel.Convert[W](y[at+i])
				out[at+i] = kernel.Convert[T](kernel.Select(logarithm, incoming-kernel.Exp(output)*sum, output*(incoming-sum)))
			}
		}
	}
}

// CrossEntropy is kernels.CrossEntropy.
//
//accel:group size=1 wide=W
func CrossEntropy[T kernel.StoredFloat, W kernel.Float](g kernel.Group, losses []W, logits []T, labels []int64, width int) {
	var peaks, sums [mostRows]W
	var powers [bandElements]W
	first := g.Index * BandRows(width)
	rows := min(BandRows(width), len(labels)-first)
	for range g.Size {
		exponentials(peaks[:], sums[:], powers[:], logits, first*width, rows, width)
		for row := range rows {
			label := kernel.Bound(int(labels[first+row]), width)
			peaks[row] = kernel.Convert[W](logits[(first+row)*width+label]) - peaks[row]
		}
		for row := range rows {
			losses[first+row] = kernel.Log(sums[row]) - peaks[row]
		}
	}
}

// CrossEntropyBackward is kernels.CrossEntropyBackward.
//
//accel:group size=1 wide=W
func CrossEntropyBackward[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out []T, grad []W, logits []T, labels []int64, width int) {
	var peaks, sums [mostRows]W
	var powers [bandElements]W
	first := g.Index * BandRows(width)
	begin, rows, scale := first*width, min(BandRows(width), len(labels)-first), grad[0]/W(len(labels))
	for range g.Size {
		exponentials(peaks[:], sums[:], powers[:], logits, begin, rows, width)
		for row := range rows {
			right := row*width + kernel.Bound(int(labels[first+row]), width)
			power := powers[min(right, bandElements-1)]
			if width > bandElements {
				power = kernel.Exp(kernel.Convert[W](logits[begin+right]) - peaks[row])
			}
			scalePowers(out, logits, powers[:], begin, row*width, width, peaks[row], scale/sums[row])
			out[begin+right] = kernel.Convert[T]((power/sums[row] - 1) * scale)
		}
	}
}
