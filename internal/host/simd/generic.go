package simd

import (
	"math"
	"unsafe"

	"github.com/accel/accel/kernel"
)

// Generic is the set in plain Go, which every CPU can run.
var Generic = &Set{
	Name:  "generic",
	Level: 1,
	Sum: func(x []float32) float32 {
		var sum float64
		for _, v := range x {
			sum += float64(v)
		}
		return float32(sum)
	},
	Max: func(x []float32) float32 {
		peak := -kernel.Inf[float32]()
		for _, v := range x {
			peak = max(peak, v)
		}
		return peak
	},
	Min: func(x []float32) float32 {
		least := kernel.Inf[float32]()
		for _, v := range x {
			least = min(least, v)
		}
		return least
	},
	Dot: func(x, y []float32) float32 {
		var sum float64
		for i, v := range x {
			sum += float64(v * y[i])
		}
		return float32(sum)
	},
	Deviation: func(x []float32, centre float32) float32 {
		var sum float64
		for _, v := range x {
			sum += float64((v - centre) * (v - centre))
		}
		return float32(sum)
	},
	ExpSum: func(out, x []float32, shift float32) float32 {
		var sum float64
		for i := range out {
			out[i] = kernel.Exp(x[i] + shift)
			sum += float64(out[i])
		}
		return float32(sum)
	},
	Affine: func(out, x []float32, shift, scale float32) {
		for i := range out {
			out[i] = (x[i] + shift) * scale
		}
	},
	Add: func(out, a, b []float32) {
		for i := range out {
			out[i] = a[i] + b[i]
		}
	},
	Mul: func(out, a, b []float32) {
		for i := range out {
			out[i] = a[i] * b[i]
		}
	},
	Inference: genericInference,
	F32:       genericMatrix[float32](),
	F64:       genericMatrix[float64](),
}

const genericLanes = 4

func genericMatrix[T kernel.Float]() Matrix[T] {
	m := Matrix[T]{Lanes: genericLanes}
	for i := range m.Tiles {
		m.Tiles[i] = []Tile[T]{func(c, a, b *T, k, cRow, aRow, aCol, bRow int, accumulate bool) {
			for row := 0; row <= i; row += 2 {
				second := min(row+1, i) // an odd row out is computed twice
				upper, lower := twoRows(step(a, row*aRow), step(a, second*aRow), b, k, aCol, bRow)
				storeRow(step(c, row*cRow), &upper, accumulate)
				if second != row {
					storeRow(step(c, second*cRow), &lower, accumulate)
				}
			}
		}}
		tile := m.Tiles[i][0]
		m.Edges[i] = []Edge[T]{func(c, a, b *T, k, cols, cRow, aRow, aCol, bRow, count, cStep, aStep, bStep int, accumulate bool) {
			for j := range count {
				c, a, b := step(c, j*cStep), step(a, j*aStep), step(b, j*bStep)
				if cols == genericLanes {
					tile(c, a, b, k, cRow, aRow, aCol, bRow, accumulate)
					continue
				}
				for row := range i + 1 {
					oneRow(unsafe.Slice(step(c, row*cRow), cols), step(a, row*aRow), b, k, aCol, bRow, accumulate)
				}
			}
		}}
	}
	return m
}

func oneRow[T kernel.Float](c []T, a, b *T, k, aCol, bRow int, accumulate bool) {
	for col := range c {
		var sum T
		for i := range k {
			sum += *step(a, i*aCol) * unsafe.Slice(step(b, i*bRow), len(c))[col]
		}
		if accumulate {
			sum += c[col]
		}
		c[col] = canonical(sum)
	}
}

// twoRows keeps eight sums in registers.
func twoRows[T kernel.Float](a0, a1, b *T, k, aCol, bRow int) (upper, lower [4]T) {
	var u0, u1, u2, u3, l0, l1, l2, l3 T
	for i := range k {
		x := *step(a0, i*aCol)
		y := *step(a1, i*aCol)
		row := (*[4]T)(unsafe.Pointer(step(b, i*bRow)))
		u0, l0 = u0+x*row[0], l0+y*row[0]
		u1, l1 = u1+x*row[1], l1+y*row[1]
		u2, l2 = u2+x*row[2], l2+y*row[2]
		u3, l3 = u3+x*row[3], l3+y*row[3]
	}
	return [4]T{u0, u1, u2, u3}, [4]T{l0, l1, l2, l3}
}

func storeRow[T kernel.Float](c *T, sums *[4]T, accumulate bool) {
	row := (*[4]T)(unsafe.Pointer(c))
	for i, sum := range sums {
		if accumulate {
			sum += row[i]
		}
		row[i] = canonical(sum)
	}
}

// canonical gives every NaN the same bits. Where two NaNs meet, the order of the operands decides which is left, and Go's
// compiler picks that order anew for each sum of a tile. A result would otherwise depend on its place in the tile, and
// so on how the threads share the rows.
func canonical[T kernel.Float](x T) T {
	if kernel.IsNaN(x) {
		return T(math.Float32frombits(0x7fc00000))
	}
	return x
}

func step[T kernel.Float](p *T, bytes int) *T { return (*T)(unsafe.Add(unsafe.Pointer(p), bytes)) }
