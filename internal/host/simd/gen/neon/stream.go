package main

import (
	"fmt"
	"strings"
)

// stream emits a product of a few rows by a b that is read once, where it lies. It serves both simd.Stream and simd.Scan.
type stream struct {
	stored
	rows int

	sums, a, b, terms, cols gpr
	sumsRow, aRow, stride   gpr
	ahead                   gpr // the bytes from what is read of b to what is prefetched
}

// streams emits a simd.Streams for each type that is computed in p.
func (p *precision) streams() {
	entry("Streams: map[dtype.DType]*Streams[%s]{", p.goType)
	for _, s := range p.storedTypes() {
		entry("dtype.%s: {\nStep: %d,\nCopyRows: %s,", s.dtype, s.lanes(), s.copyRows())
		s.eachHeight("ByColumns", func(s *stream) {
			s.ahead = times(s.stride, s.dotColumns())
			s.byColumns(true)
		})
		s.eachHeight("ByRows", func(s *stream) {
			const band = 8
			s.ahead = times(s.stride, band)
			s.byRows(band, false)
		})
		entry("},")
	}
	entry("},")
}

func (s stored) eachHeight(field string, body func(*stream)) {
	const signature = "func(sums, a *T, b *byte, terms, cols, sumsRow, aRow, stride int)"
	var names []string
	for rows := 1; rows <= tileRows; rows++ {
		names = append(names, s.function(fmt.Sprintf("Stream%s%s_%d", s.dtype, field, rows), signature, func() {
			body(&stream{
				stored: s, rows: rows,
				sums: param("sums"), a: param("a"), b: param("b"), terms: param("terms"), cols: param("cols"),
				sumsRow: param("sumsRow"), aRow: param("aRow"), stride: param("stride"),
			})
		}))
	}
	entry("%s: [TileRows]Stream[%s]{%s},", field, s.goType, strings.Join(names, ", "))
}

// byRows goes along a band of b's rows at a time, with a tile in each step. If it overlaps, a last vector that would be
// cut short is read from the end of the row instead.
func (s *stream) byRows(band int, overlaps bool) {
	widest := tileVectors
	if s.rows <= 2 { // or each sum would wait for itself
		widest *= 2
	}
	a, bandStart, aCol := rowsFrom(s.a, s.aRow, s.rows), integer(0), integer(s.size())
	repeat(s.terms, band, func() {
		height := integer(band)
		emit("CMP %s, %s", height, s.terms)
		emit("CSEL LT, %s, %s, %[2]s", s.terms, height)
		sums, b := copyOf(s.sums), copyOf(s.b)
		s.acrossRow(copyOf(s.cols), widest, []cursor{{sums, s.size()}, {b, s.storedSize}}, func(vectors, elements int) {
			t := tile{precision: s.precision, rows: s.rows, vectors: vectors, a: a, along: copyOf(bandStart)}
			t.eachPlace(sums, s.sumsRow, func(sum vec, row gpr, vector int) { load(sum, inOrder(row, vector)) })
			scope(func() {
				from, k := copyOf(b), copyOf(height)
				if overlaps && elements < s.lanes() {
					advance(from, (elements-s.lanes())*s.storedSize)
					elements = s.lanes()
				}
				t.read = func(to vec, vector int) { s.read(to, from, vector, elements) }
				t.nextRow = func() {
					s.prefetchAhead(from, s.ahead, vectors)
					advanceBy(from, s.stride)
				}
				if vectors == widest {
					t.across(k)
				}
				t.singly(k, aCol)
			})
			t.store(sums, s.sumsRow, columns{inOrder, vectorBytes})
		})
		advance(bandStart, band*s.size())
		advanceRows(s.b, s.stride, band)
	})
}

// dotColumns returns how many columns byColumns takes at a time. That is at most simd.StreamColumns.
func (s *stream) dotColumns() int {
	if s.rows == 1 { // or each sum would wait for itself
		return 8
	}
	return 4
}

// byColumns computes dot products, in which each lane of a sum has its own share of the terms. It adds them to the sums,
// or else replaces those.
func (s *stream) byColumns(adds bool) {
	const unroll = 4
	t := tile{precision: s.precision, rows: s.rows, vectors: s.dotColumns()} // with a vector for each column
	repeat(s.cols, t.vectors, func() {
		a, b := rowsFrom(copyOf(s.a), s.aRow, s.rows), s.nextColumns()
		var arrays []cursor
		for _, row := range a {
			arrays = append(arrays, cursor{row, s.size()})
		}
		for _, column := range b {
			arrays = append(arrays, cursor{column, s.storedSize})
		}
		t.eachSum(zero)
		s.acrossRow(copyOf(s.terms), unroll, arrays, func(vectors, elements int) {
			for vector := range vectors {
				for row, start := range a {
					s.wide().read(left(row), start, vector, elements)
				}
				for col, start := range b {
					s.read(right(col), start, vector, elements)
					for row := range a {
						s.fmla(t.sum(row, col), right(col), left(row))
					}
					if vector == unroll-1 {
						s.prefetchAhead(start, s.ahead, unroll)
					}
				}
			}
		})
		eachRow(s.sums, s.sumsRow, s.rows, func(row int, start gpr) {
			for vector := range t.vectors / s.lanes() {
				totals := s.addLanes(t.sum(row, vector*s.lanes()))
				if adds {
					load(right(vector), inOrder(start, vector))
					s.fadd(totals, totals, right(vector))
				}
				store(totals, inOrder(start, vector))
			}
		})
		advance(s.sums, t.vectors*s.size())
		advanceRows(s.b, s.stride, t.vectors)
	})
}

// nextColumns returns a register for each. The last column stands in for any beyond it.
func (s *stream) nextColumns() []gpr {
	all := []gpr{copyOf(s.b)}
	for i := 1; i < s.dotColumns(); i++ {
		column := sumOf(all[i-1], s.stride)
		emit("CMP $%d, %s", i, s.cols)
		emit("CSEL LE, %s, %s, %[2]s", all[i-1], column)
		all = append(all, column)
	}
	return all
}

// addLanes adds up each of as many registers as there are lanes, from the first. It returns the one that has the totals.
func (p *precision) addLanes(first vec) vec {
	for pairs := vec(p.lanes() / 2); pairs > 0; pairs /= 2 {
		for i := range pairs {
			p.faddp(first+i, first+2*i, first+2*i+1)
		}
	}
	return first
}
