package kernels

import (
	"github.com/accel/accel/internal/ops/quant"
	"github.com/accel/accel/kernel"
)

// The kernels of this file take quantised weights as bytes, with the number of their [quant.Format].

// Quantize encodes x into blocks. It runs once for each.
//
//accel:elementwise uniform=format
func Quantize(i kernel.Index, blocks []uint8, x []float32, format int) {
	f := quant.Format(format)
	var bytes [quant.LargestBlock]uint8
	quant.Block{Format: f, Bytes: bytes[:]}.Encode(x[int(i)*f.BlockLen():])
	copy(blocks[int(i)*f.BlockSize():], bytes[:f.BlockSize()])
}

// Dequantize decodes the rows that index names, or all of them if it is empty. Each has cols weights.
//
//accel:elementwise uniform=format,rows,cols
func Dequantize(i kernel.Index, index []int64, blocks []uint8, format, rows, cols int) float32 {
	f, row := quant.Format(format), int(i)/cols
	if len(index) > 0 {
		row = kernel.Bound(int(index[row]), rows)
	}
	return f.Weight(blocks[row*f.Size(cols):], int(i)%cols)
}

// QuantizedRows is how many rows of x an item of [QuantizedProduct] multiplies by each weight that it decodes.
const QuantizedRows = 4

// QuantizedGroups returns the groups to launch for m by n results, where so many items share a row of weights.
func QuantizedGroups(m, n, lanes int) int {
	return (m + QuantizedRows - 1) / QuantizedRows * DotGroups(n, lanes)
}

// QuantizedProduct multiplies x, which is m by k, by the transpose of the n by k weights. Each row of those is shared
// by lanes items, a power of two, which take neighbouring runs of it. A backend may first round x to 8 bits, in blocks
// of 32 that have a scale each.
//
//accel:group size=64
func QuantizedProduct(g kernel.Group, out, x []float32, blocks []uint8, format, m, n, k, lanes int) {
	var shares [QuantizedRows][DotItems]float32
	f, across := quant.Format(format), DotGroups(n, lanes)
	top, side := g.Index/across*QuantizedRows, g.Index%across*(DotItems/lanes)
	rows, step := min(QuantizedRows, m-top), min(max(lanes, 1), DotItems)*quant.RunLen
	for item := range g.Size {
		col := min(side+item/lanes, n-1)
		var sums [QuantizedRows]float32
		for start := item % lanes * quant.RunLen; start < k; start += step {
			var weights [quant.RunLen]float32
			f.Decode(weights[:], blocks, col, k, start)
			for row := range sums {
				if row < rows {
					var sum float32
					for i, weight := range weights {
						sum = kernel.FMA(weight, x[(top+row)*k+start+i], sum)
					}
					sums[row] += sum
				}
			}
		}
		for row, sum := range sums {
			shares[row][item] = sum
		}
	}
	for item := range g.Size {
		col := side + item
		for row := 0; row < rows && item < DotItems/lanes && col < n; row++ {
			var sum float32
			for _, share := range shares[row][item*lanes:][:lanes] {
				sum += share
			}
			out[(top+row)*n+col] = sum
		}
	}
}
