package hostkernels

import "github.com/accel/accel/kernel"

// The kernels of this file are for rows of up to [ShortRow] elements, and give a group to each [ShortRows] of them.
const (
	ShortRow  = 32
	ShortRows = 16
)

// SoftmaxShortRows is kernels.Softmax. It takes the exponentials of all its rows together.
//
//accel:group size=1 wide=W
func SoftmaxShortRows[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x []T, width int, logarithm bool) {
	var shifted, powers, sums [ShortRows * ShortRow]W
	begin := g.Index * ShortRows * width
	count := min(ShortRows*width, len(x)-begin)
	for range g.Size {
		for i := range count {
			shifted[i] = kernel.Convert[W](x[begin+i])
		}
		// Powers holds each element's peak for now. A row fills out its last vector, and the next row writes over that.
		for at := 0; at < count; at += width {
			peak := shifted[at]
			for i := range width {
				peak = max(peak, shifted[at+i])
			}
			for i := range (width + 7) &^ 7 {
				powers[at+i] = peak
			}
		}
		for i := range count {
			shifted[i] -= powers[i]
			powers[i] = kernel.Exp(shifted[i])
		}
		for at := 0; at < count; at += width {
			var sum W
			for i := range width {
				sum += powers[at+i]
			}
			for i := range (width + 7) &^ 7 {
				sums[at+i] = sum
			}
		}
		for i := range count {
			if logarithm {
				out[begin+i] = kernel.Convert[T](shifted[i] - kernel.Log(sums[i]))
			} else {
				out[begin+i] = kernel.Convert[T](powers[i] / sums[i])
			}
		}
	}
}

// LayerNormShortRows is kernels.LayerNorm.
//
//accel:group size=1 wide=W
func LayerNormShortRows[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight, bias []T, width int, epsilon W) {
	begin := g.Index * ShortRows * width
	for range g.Size {
		for at := begin; at < min(begin+ShortRows*width, len(x)); at += width {
			var sum, squares W
			for i := range width {
				sum += kernel.Convert[W](x[at+i])
			}
			mean := sum / W(width)
			for i := range width {
				deviation := kernel.Convert[W](x[at+i]) - mean
				squares += deviation * deviation
			}
			scale := 1 / kernel.Sqrt(squares/W(width)+epsilon)
			for i := range width {
				y := (kernel.Convert[W](x[at+i]) - mean) * scale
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
