package main

import (
	"fmt"
	"math"
	"strings"

	bf "github.com/accel/accel/internal/host/simd/gen/blockformat"
)

// quantized emits a simd.QuantizedFormats. A step is one group.
func quantized() {
	const dotRows, tileRows = 4, 4
	entry("\nvar neonQuantized = QuantizedFormats{")
	for _, f := range bf.All {
		var dots []string
		for rows := 1; rows <= dotRows; rows++ {
			dots = append(dots, function(fmt.Sprint(f.Name, "Dots", rows), bf.Dots, func() { quantizedDots(f, rows) }))
		}
		entry("quant.%s: {\nLanes: %d,", f.Name, of32.lanes())
		entry("Round: %s,", function(f.Name+"Round", bf.Round, func() { round(f) }))
		entry("Dots: []%s{%s},", bf.Dots, strings.Join(dots, ", "))
		entry("Unpack: %s,", function(f.Name+"Unpack", bf.Unpack, func() { unpack(f) }))
		entry("Tile: %s,\nTileRows: %d,\n},", function(f.Name+"Tile", bf.Tile, func() { quantizedTile(f, tileRows) }), tileRows)
	}
	entry("}")
}

func round(f bf.Format) {
	const (
		low, high                              vec = 0, 4 // the first of the quads that each is made from
		largest, spare, scale, sums            vec = 8, 9, 10, 11
		topLevel, least, negativeOffset, first vec = 12, 13, 14, 15
	)
	p := newPool()
	p.load(topLevel, 4, uint64(math.Float32bits(127)))
	p.load(least, 4, uint64(math.Float32bits(bf.LeastPeak)))
	p.loadBytes(negativeOffset, func(int) int {
		if f.HasMinima {
			return -1
		}
		return -f.Offset
	})
	p.loadBytes(first, func(i int) int { return min(i/4%f.Sharing(), 1) - 1 })
	dst, x := param("dst"), param("x")
	repeat(param("steps"), 1, func() {
		zero(largest)
		for i, quad := range f.QuadOrder() {
			load(vec(i), inOrder(x, quad))
			fabs(spare, vec(i))
			of32.fmax(largest, largest, spare)
		}
		of32.fmaxp(largest, largest, largest)
		of32.fmaxp(largest, largest, largest)
		of32.fdiv(scale, largest, topLevel)
		of32.fmax(largest, largest, least)
		of32.fdiv(spare, topLevel, largest)
		zero(sums)
		for _, levels := range []vec{low, high} {
			for quad := levels; quad < levels+4; quad++ {
				of32.fmul(quad, quad, spare)
				fcvtns(quad, quad)
			}
			of16.uzp1(levels, levels, levels+1)
			of16.uzp1(levels+2, levels+2, levels+3)
			of8.uzp1(levels, levels, levels+2)
			sdot(sums, levels, negativeOffset)
		}
		of32.addp(sums, sums, sums)
		if f.HasHalfScales {
			of32.zip1(sums, sums, sums)
		} else {
			of32.addp(sums, sums, sums)
		}
		and(sums, sums, first)
		if f.HasMinima {
			scvtf(sums, sums)
			of32.fmul(sums, sums, scale)
		}
		for i, v := range []vec{bf.LowVector: low, bf.HighVector: high, bf.ScaleVector: scale, bf.SumVector: sums} {
			store(v, inOrder(dst, i))
		}
		advance(dst, bf.RoundedVectors*vectorBytes)
		advance(x, 32*4)
	})
}

// quantizedDots takes two columns at a time.
func quantizedDots(f bf.Format, rows int) {
	const spare = bitOfByte + 1
	sum := func(row, col int) vec { return vec(2*row + col) }
	constants := loadUnpackingConstants(f)
	sums, weights, stride := param("sums"), param("weights"), param("stride")
	repeat(param("cols"), 2, func() {
		x := rowsFrom(param("x"), param("xRow"), rows)
		columns := []*column{newColumn(f, constants, copyOf(weights), 8), newColumn(f, constants, sumOf(weights, stride), 16)}
		for i := range 2 * rows {
			zero(vec(i))
		}
		alongRows(columns, func() {
			for row, start := range x {
				products := []vec{scratch0, scratch1}
				for _, product := range products {
					if f.Offset == 0 {
						zero(product)
					} else {
						load(product, inOrder(start, bf.SumVector))
					}
				}
				load(scratch2, inOrder(start, bf.LowVector))
				load(scratch3, inOrder(start, bf.HighVector))
				for col, c := range columns {
					sdot(products[col], c.low, scratch2)
					sdot(products[col], c.high, scratch3)
				}
				load(scratch2, inOrder(start, bf.ScaleVector))
				if f.HasMinima {
					load(scratch3, inOrder(start, bf.SumVector))
				}
				for col, c := range columns {
					scvtf(products[col], products[col])
					of32.fmul(spare, c.scales, scratch2)
					of32.fmla(sum(row, col), products[col], spare)
					if f.HasMinima {
						of32.fmla(sum(row, col), c.minima, scratch3)
					}
				}
				advance(start, bf.RoundedVectors*vectorBytes)
			}
		})
		eachRow(sums, param("sumsRow"), rows, func(row int, start gpr) {
			of32.faddp(scratch0, sum(row, 0), sum(row, 1))
			of32.faddp(scratch0, scratch0, scratch0)
			loadFirst(scratch1, start.at(0), 8)
			of32.fadd(scratch0, scratch0, scratch1)
			storeFirst(scratch0, start.at(0), 8)
		})
		advance(sums, 8)
		advanceRows(weights, stride, 2)
	})
}

func unpack(f bf.Format) {
	constants := loadUnpackingConstants(f)
	dst, weights := param("dst"), param("weights")
	repeat(param("cols"), 1, func() {
		to, c := copyOf(dst), newColumn(f, constants, copyOf(weights), 0)
		alongRows([]*column{c}, func() {
			if f.HasMinima {
				of32.zip1(c.scales, c.scales, c.minima)
			}
			for i, v := range []vec{bf.LowVector: c.low, bf.HighVector: c.high, bf.ScaleVector: c.scales} {
				store(v, inOrder(to, i))
			}
			advance(to, bf.UnpackedVectors*vectorBytes)
		})
		advanceBy(dst, param("dstRow"))
		advanceBy(weights, param("stride"))
	})
}

// quantizedTile has a lane of a sum for each column, so a group's scales are applied once to all its products.
func quantizedTile(f bf.Format, rows int) {
	const firstProduct, firstWord, firstWeight, spare vec = 8, 16, 24, 28
	x, c, cRow, panel := rowsFrom(param("x"), param("xRow"), rows), param("c"), param("cRow"), param("panel")
	each := func(do func(row, col int, sum, product vec)) {
		for i := range vec(rows * bf.PanelVectors) {
			do(int(i)/bf.PanelVectors, int(i)%bf.PanelVectors, i, firstProduct+i)
		}
	}
	inC := func(move func(vec, address)) {
		eachRow(c, cRow, rows, func(row int, start gpr) {
			for col := range bf.PanelVectors {
				move(vec(row*bf.PanelVectors+col), inOrder(start, col))
			}
		})
	}
	loadX := func(vector int) {
		for row, start := range x {
			load(firstWord+vec(row), inOrder(start, vector))
		}
	}
	// withWord loads one word of each column, and pairs it with a word of what was last loaded of each row.
	withWord := func(vector, place, xPlace int, do func(sum, product, weights vec, activation lane)) {
		for col := range bf.PanelVectors {
			load(firstWeight+vec(col), inOrder(panel, (4*vector+place)*bf.PanelVectors+col))
		}
		each(func(row, col int, sum, product vec) {
			do(sum, product, firstWeight+vec(col), lane{firstWord + vec(row), xPlace})
		})
	}

	each(func(_, _ int, sum, _ vec) { zero(sum) })
	ifSet(boolParam, "accumulate", func(gpr) { inC(load) })
	repeat(param("groups"), 1, func() {
		for first := 0; first < 4; first += f.Sharing() {
			if f.Offset == 0 {
				each(func(_, _ int, _, product vec) { zero(product) })
			} else {
				loadX(bf.SumVector)
				each(func(row, _ int, _, product vec) { of32.dup(product, lane{firstWord + vec(row), first}) })
			}
			for _, vector := range []int{bf.LowVector, bf.HighVector} {
				loadX(vector)
				for place := first; place < first+f.Sharing(); place++ {
					withWord(vector, place, place, func(_, product, weights vec, activation lane) { sdotLane(product, weights, activation) })
				}
			}
			loadX(bf.ScaleVector)
			withWord(bf.ScaleVector, first, first, func(sum, product, scales vec, activation lane) {
				scvtf(product, product)
				of32.fmulLane(spare, scales, activation)
				of32.fmla(sum, product, spare)
			})
		}
		if f.HasMinima {
			loadX(bf.SumVector)
			withWord(bf.ScaleVector, 1, 0, func(sum, _, minima vec, total lane) { of32.fmlaLane(sum, minima, total) })
		}
		for _, start := range x {
			advance(start, bf.RoundedVectors*vectorBytes)
		}
		advance(panel, 4*bf.UnpackedVectors*bf.PanelVectors*vectorBytes)
	})
	inC(store)
}
