package kernels

import "github.com/accel/accel/kernel"

// The kernels of this file give a group to each row of width elements. An item
// takes every rowItems-th element, and leaves its share in a shared array that
// all of them then add up.
const rowItems = 32

func total[W kernel.Float](shares []W) W {
	var sum W
	for i := range shares {
		sum += shares[i]
	}
	return sum
}

func largest[W kernel.Float](shares []W) W {
	peak := shares[0]
	for i := range shares {
		peak = max(peak, shares[i])
	}
	return peak
}

// peakShare returns the largest of an item's elements of x[begin:end].
func peakShare[W kernel.Float, T kernel.StoredFloat](x []T, begin, end int) W {
	peak := -kernel.Inf[W]()
	for i := begin; i < end; i += rowItems {
		peak = max(peak, kernel.Convert[W](x[i]))
	}
	return peak
}

// expShare returns the sum of e^(x-peak) over an item's elements.
func expShare[W kernel.Float, T kernel.StoredFloat](x []T, begin, end int, peak W) W {
	var sum W
	for i := begin; i < end; i += rowItems {
		sum += kernel.Exp(kernel.Convert[W](x[i]) - peak)
	}
	return sum
}

// Softmax computes the softmax of each row, or its logarithm.
//
//accel:group size=32 wide=W
func Softmax[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x []T, width int, logarithm bool) {
	var peaks, sums [rowItems]W
	begin, end := g.Index*width, (g.Index+1)*width
	for item := range g.Size {
		peaks[item] = peakShare[W](x, begin+item, end)
	}
	peak := largest(peaks[:])
	for item := range g.Size {
		sums[item] = expShare(x, begin+item, end, peak)
	}
	sum := total(sums[:])
	logSum := kernel.Log(sum)
	for item := range g.Size {
		for i := begin + item; i < end; i += rowItems {
			shifted := kernel.Convert[W](x[i]) - peak
			if logarithm {
				out[i] = kernel.Convert[T](shifted - logSum)
			} else {
				out[i] = kernel.Convert[T](kernel.Exp(shifted) / sum)
			}
		}
	}
}

// ColumnItems is the size of a group of [SoftmaxColumns].
const ColumnItems = 128

// SoftmaxColumns is [Softmax] along the middle axis of x, seen as [outer, size, inner]. An item takes a column, and a
// group a band of so many columns, at most [ColumnItems], from one of the outer matrices.
//
//accel:group size=128 wide=W
func SoftmaxColumns[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x []T, size, inner, band int, logarithm bool) {
	var peaks, sums [ColumnItems]W
	bands := (inner + band - 1) / band
	left := g.Index % bands * band
	top, cols := g.Index/bands*size*inner+left, min(band, inner-left)
	for item := range g.Size {
		if item < cols {
			peak := -kernel.Inf[W]()
			for row := range size {
				peak = max(peak, kernel.Convert[W](x[top+row*inner+item]))
			}
			peaks[item] = peak
		}
	}
	for item := range g.Size {
		if item < cols {
			const run = 256 // a longer one would lose precision
			peak := peaks[item]
			for start := 0; start < size; start += run {
				var sum W
				for row := start; row < min(start+run, size); row++ {
					sum += kernel.Exp(kernel.Convert[W](x[top+row*inner+item]) - peak)
				}
				sums[item] += sum
			}
		}
	}
	for item := range g.Size {
		if item < cols {
			peak, scale, logSum := peaks[item], 1/sums[item], kernel.Log(sums[item])
			for row := range size {
				at := top + row*inner + item
				shifted := kernel.Convert[W](x[at]) - peak
				if logarithm {
					out[at] = kernel.Convert[T](shifted - logSum)
				} else {
					out[at] = kernel.Convert[T](kernel.Exp(shifted) * scale)
				}
			}
		}
	}
}

// SoftmaxBackward takes y, the output of [Softmax].
//
//accel:group size=32 wide=W
func SoftmaxBackward[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, grad, y []T, width int, logarithm bool) {
	var sums [rowItems]W
	begin, end := g.Index*width, (g.Index+1)*width
	for item := range g.Size {
		for i := begin + item; i < end; i += rowItems {
			sums[item] += kernel.Convert[W](grad[i]) * kernel.Select(logarithm, 1, kernel.Convert[W](y[i]))
		}
	}
	sum := total(sums[:])
	for item := range g.Size {
		for i := begin + item; i < end; i += rowItems {
			incoming, output := kernel.Convert[W](grad[i]), kernel.Convert[W](y[i])
			if logarithm {
				out[i] = kernel.Convert[T](incoming - kernel.Exp(output)*sum)
			} else {
				out[i] = kernel.Convert[T](output * (incoming - sum))
			}
		}
	}
}

// CrossEntropy computes each row's loss from its logits and its label.
//
//accel:group size=32 wide=W
func CrossEntropy[T kernel.StoredFloat, W kernel.Float](g kernel.Group, losses []W, logits []T, labels []int64, width int) {
	var peaks, sums [rowItems]W
	begin, end := g.Index*width, (g.Index+1)*width
	for item := range g.Size {
		peaks[item] = peakShare[W](logits, begin+item, end)
	}
	peak := largest(peaks[:])
	for item := range g.Size {
		sums[item] = expShare(logits, begin+item, end, peak)
	}
	for item := range g.Size {
		if item == 0 {
			label := kernel.Bound(int(labels[g.Index]), width)
			losses[g.Index] = kernel.Log(total(sums[:])) - (kernel.Convert[W](logits[begin+label]) - peak)
		}
	}
}

// CrossEntropyBackward computes the gradient of the mean loss over the rows,
// times grad[0].
//
//accel:group size=32 wide=W
func CrossEntropyBackward[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out []T, grad []W, logits []T, labels []int64, width int) {
	var peaks, sums [rowItems]W
	begin, end := g.Index*width, (g.Index+1)*width
	for item := range g.Size {
		peaks[item] = peakShare[W](logits, begin+item, end)
	}
	peak := largest(peaks[:])
	for item := range g.Size {
		sums[item] = expShare(logits, begin+item, end, peak)
	}
	sum, scale := total(sums[:]), grad[0]/W(g.Count)
	right := begin + kernel.Bound(int(labels[g.Index]), width)
	for item := range g.Size {
		for i := begin + item; i < end; i += rowItems {
			chance := kernel.Exp(kernel.Convert[W](logits[i])-peak) / sum
			out[i] = kernel.Convert[T](kernel.Select(i == right, chance-1, chance) * scale)
		}
	}
}
