package main

import (
	"fmt"
	"strings"
)

// matrix emits a simd.Matrix.
func (p *precision) matrix() {
	entry("\nvar neon%s = Matrix[%s]{\nLanes: %d,\nTranspose8: %s,", p.suffix, p.goType, p.lanes(), p.transpose8())
	p.eachTileSize("Tile", "func(c, a, b *T, k, cRow, aRow, aCol, bRow int, accumulate bool)", (*tile).whole)
	p.eachTileSize("Edge", "func(c, a, b *T, k, cols, cRow, aRow, aCol, bRow, count, cStep, aStep, bStep int, accumulate bool)", (*tile).edge)
	p.strips("Strip", false)
	p.strips("PackingStrip", true)
	p.streams()
	entry("}")
}

func (p *precision) eachTileSize(kind, signature string, body func(*tile)) {
	entry("%ss: [TileRows][]%[1]s[%s]{", kind, p.goType)
	for rows := 1; rows <= tileRows; rows++ {
		var names []string
		for vectors := 1; vectors <= tileVectors; vectors++ {
			name := fmt.Sprintf("%s%s_%dx%d", kind, p.suffix, rows, vectors)
			names = append(names, p.function(name, signature, func() { body(&tile{precision: p, rows: rows, vectors: vectors}) }))
		}
		entry("{%s},", strings.Join(names, ", "))
	}
	entry("},")
}

// columns says where the vectors of a row of b or c lie, and how many bytes each has.
type columns struct {
	at    func(row gpr, vector int) address
	bytes int
}

func inOrder(row gpr, vector int) address { return row.at(vector * vectorBytes) }

// whole emits a simd.Tile.
func (t *tile) whole() { t.compute(param("c"), param("a"), param("b"), columns{inOrder, vectorBytes}) }

// edge emits a simd.Edge. Its last vector ends with the last column, and so computes some of the one before again. One
// that has no vector before it has code for each count of columns.
func (t *tile) edge() {
	c, a, b, cols := param("c"), param("a"), param("b"), param("cols")
	each := func(layout columns) {
		repeat(param("count"), 1, func() {
			t.compute(c, a, b, layout)
			advanceBy(c, param("cStep"))
			advanceBy(a, param("aStep"))
			advanceBy(b, param("bStep"))
		})
	}
	if t.vectors == 1 {
		for n := t.lanes(); n > 0; n-- {
			ifEqual(cols, n, func() { each(columns{inOrder, n * t.size()}) })
		}
		return
	}
	last := times(cols, t.size())
	advance(last, -vectorBytes)
	overlapping := func(row gpr, vector int) address {
		if vector == t.vectors-1 {
			return row.plus(last)
		}
		return inOrder(row, vector)
	}
	each(columns{overlapping, vectorBytes})
}

// compute multiplies and stores one tile.
func (t *tile) compute(c, a, b gpr, layout columns) {
	scope(func() {
		from, bRow := copyOf(b), param("bRow")
		t.read = func(to vec, vector int) { loadFirst(to, layout.at(from, vector), layout.bytes) }
		t.nextRow = func() { advanceBy(from, bRow) }
		t.multiply(a, param("k"), param("aRow"), param("aCol"))
	})
	cRow := param("cRow")
	t.accumulate(c, cRow, layout)
	t.store(c, cRow, layout)
}

// accumulate adds c to the sums, if the parameter of that name says so.
func (t *tile) accumulate(c, cRow gpr, layout columns) {
	ifSet(boolParam, "accumulate", func(gpr) {
		t.eachPlace(c, cRow, func(sum vec, row gpr, vector int) {
			loadFirst(left(vector), layout.at(row, vector), layout.bytes)
			t.fadd(sum, sum, left(vector))
		})
	})
}

func (t *tile) store(c, cRow gpr, layout columns) {
	t.eachPlace(c, cRow, func(sum vec, row gpr, vector int) { storeFirst(sum, layout.at(row, vector), layout.bytes) })
}

func (p *precision) strips(kind string, packs bool) {
	const signature = "func(c, a, panels, unpacked, bias, gate *T, terms, tiles, cRow, aRow, aCol, bRow int, accumulate, relu bool)"
	var names []string
	for rows := leastStripRows; rows <= tileRows; rows++ {
		t := &tile{precision: p, rows: rows, vectors: tileVectors}
		names = append(names, p.function(fmt.Sprint(kind, p.suffix, "_", rows), signature, func() { t.strip(packs) }))
	}
	entry("%ss: []Strip[%s]{%d: %s},", kind, p.goType, leastStripRows, strings.Join(names, ", "))
}

// strip emits a simd.Strip.
func (t *tile) strip(packs bool) {
	const width = tileVectors * vectorBytes
	panels, cRow, column := param("panels"), param("cRow"), integer(0)
	repeat(param("tiles"), 1, func() {
		c := sumOf(param("c"), column)
		eachRow(c, cRow, t.rows, func(_ int, row gpr) { prefetchToStore(row.at(0)) })

		t.read = func(to vec, vector int) { load(to, inOrder(panels, vector)) }
		t.nextRow = func() {
			prefetch(panels.at(8 * width))
			advance(panels, width)
		}
		if packs {
			b, bRow := sumOf(param("unpacked"), column), param("bRow")
			t.read = func(to vec, vector int) {
				load(to, inOrder(b, vector))
				store(to, inOrder(panels, vector))
			}
			t.nextRow = func() {
				prefetchToL2(b.at(width)) // for the next tile
				advanceBy(b, bRow)
				advance(panels, width)
			}
		}
		t.multiply(param("a"), param("terms"), param("aRow"), param("aCol"))

		t.accumulate(c, cRow, columns{inOrder, vectorBytes})
		if t.precision == single {
			t.epilogue(column, cRow)
		}
		t.store(c, cRow, columns{inOrder, vectorBytes})
		advance(column, width)
	})
}

// epilogue is for the tile that starts so many bytes into a strip. Like Go's max, fmax keeps a NaN and prefers 0 to -0.
func (t *tile) epilogue(column, cRow gpr) {
	const zeros = firstRight
	zero(zeros)
	ifSet(param, "bias", func(bias gpr) {
		advanceBy(bias, column)
		for vector := range t.vectors {
			load(left(vector), inOrder(bias, vector))
			for row := range t.rows {
				t.fadd(t.sum(row, vector), t.sum(row, vector), left(vector))
			}
		}
	})
	ifSet(boolParam, "relu", func(gpr) {
		t.eachSum(func(sum vec) { t.fmax(sum, sum, zeros) })
	})
	ifSet(param, "gate", func(gate gpr) {
		advanceBy(gate, column)
		t.eachPlace(gate, cRow, func(sum vec, row gpr, vector int) {
			shut := left(vector)
			load(shut, inOrder(row, vector))
			t.fcmge(shut, zeros, shut)
			bic(sum, sum, shut)
		})
	})
}

// transpose8 takes a vector from each of eight rows at a time.
func (p *precision) transpose8() string {
	const height = 8
	return p.function("Transpose8"+p.suffix, "func(dst, src *T, dstRow, srcRow, srcRows, srcCols int)", func() {
		dst, src, dstRow, srcRow := param("dst"), param("src"), param("dstRow"), param("srcRow")
		repeat(param("srcRows"), height, func() {
			from, along, to := rowsFrom(src, srcRow, height), integer(0), copyOf(dst)
			repeat(param("srcCols"), p.lanes(), func() {
				for i, row := range from {
					load(vec(i), row.plus(along))
				}
				advance(along, vectorBytes)
				turned := p.turnSquares(height)
				for row := range p.lanes() {
					for square := range height / p.lanes() {
						store(turned+vec(square*p.lanes()+row), inOrder(to, square))
					}
					advanceBy(to, dstRow)
				}
			})
			advanceRows(src, srcRow, height)
			advance(dst, height*p.size())
		})
	})
}

// turnSquares transposes each square in the first so many registers, by perfect shuffles of its halves. It returns the
// first of the registers that have the results.
func (p *precision) turnSquares(registers int) vec {
	from, side := vec(0), vec(p.lanes())
	for range log2(p.lanes()) {
		to := from + vec(registers)
		for square := vec(0); square < vec(registers); square += side {
			for i := range side / 2 {
				upper, lower := from+square+i, from+square+i+side/2
				p.zip1(to+square+2*i, upper, lower)
				p.zip2(to+square+2*i+1, upper, lower)
			}
		}
		from = to
	}
	return from
}
