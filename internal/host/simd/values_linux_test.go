package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// trial runs loops on operands that each lie against a fence.
type trial[T kernel.Float] struct {
	*testing.T
	matrix    *Matrix[T]
	attention *Attention[T]
	size      int

	fences [4]fenced
	atEnd  bool
	random *rand.Rand
}

func eachTrial(t *testing.T, single func(*trial[float32]), double func(*trial[float64])) {
	for _, set := range Supported() {
		t.Run(set.Name+"/f32", func(t *testing.T) { runTrial(t, &set.F32, &set.AttentionF32, single) })
		t.Run(set.Name+"/f64", func(t *testing.T) { runTrial(t, &set.F64, &set.AttentionF64, double) })
	}
}

func runTrial[T kernel.Float](t *testing.T, m *Matrix[T], a *Attention[T], test func(*trial[T])) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	r := &trial[T]{T: t, matrix: m, attention: a, size: dtype.Of[T]().Size(), random: rand.New(rand.NewPCG(1, 2))}
	for i := range r.fences {
		r.fences[i] = newFenced(t)
	}
	for _, r.atEnd = range []bool{false, true} {
		test(r)
	}
}

// numbers are small and whole, so they add up exactly in any order.
func (r *trial[T]) numbers(fence, n int) []T {
	x := unsafe.Slice(place[T](r.fences[fence], r.atEnd, n*r.size), n)
	for i := range x {
		x[i] = T(r.random.IntN(9) - 4)
	}
	return x
}

// storedNumbers returns numbers, and where they are stored as a type.
func (r *trial[T]) storedNumbers(element dtype.DType, n int) ([]T, *byte) {
	x := r.numbers(2, n)
	if !element.IsHalf() {
		return x, (*byte)(unsafe.Pointer(&x[0]))
	}
	narrow := place[byte](r.fences[3], r.atEnd, 2*n)
	Generic.Halves.Narrow(unsafe.Pointer(narrow), any(x).([]float32), element)
	return x, narrow
}

func (r *trial[T]) same(got, want []T, format string, args ...any) {
	r.Helper()
	r.near(got, want, 0, format, args...)
}

func (r *trial[T]) near(got, want []T, tolerance float64, format string, args ...any) {
	for i := range want {
		x, y := float64(got[i]), float64(want[i])
		isNear := !math.IsInf(y, 0) && math.Abs(x-y) <= tolerance*math.Abs(y)
		if x != y && !isNear {
			r.Helper()
			r.Fatalf("%s: element %d is %v, want %v", fmt.Sprintf(format, args...), i, x, y)
		}
	}
}

// layout is a matrix's strides, in elements.
type layout struct{ row, col int }

func (l layout) span(rows, cols int) int { return (rows-1)*l.row + (cols-1)*l.col + 1 }

// plainProduct returns a copy of c, whose rows are cRow apart, in which a*b is added to the first columns or replaces them.
func plainProduct[T kernel.Float](c, a, b []T, rows, cols, terms, cRow int, left, right layout, accumulate bool) []T {
	c = slices.Clone(c)
	for row := range rows {
		for col := range cols {
			var sum T
			for term := range terms {
				sum += a[row*left.row+term*left.col] * b[term*right.row+col*right.col]
			}
			if accumulate {
				sum += c[row*cRow+col]
			}
			c[row*cRow+col] = sum
		}
	}
	return c
}

// eachLeft gives an a of each height, whose rows are contiguous, or whose columns are, or neither.
func (r *trial[T]) eachLeft(do func(a []T, rows, terms int, l layout)) {
	for rows := 1; rows <= TileRows; rows++ {
		for _, terms := range []int{1, 4, 11} {
			for _, l := range []layout{{terms + 1, 1}, {1, rows + 1}, {2*terms + 1, 2}} {
				do(r.numbers(1, l.span(rows, terms)), rows, terms, l)
			}
		}
	}
}

func TestTilesAndEdgesMatchPlainSums(t *testing.T) { eachTrial(t, tryTiles, tryTiles) }

func tryTiles[T kernel.Float](r *trial[T]) {
	m, size := r.matrix, r.size
	r.eachLeft(func(a []T, rows, terms int, left layout) {
		for cols := 1; cols <= m.Lanes*len(m.Tiles[0]); cols++ {
			gaps, vector, accumulate := layout{cols + 1, 1}, (cols-1)/m.Lanes, r.random.IntN(2) == 0
			stride := gaps.row * size
			c, b := r.numbers(0, gaps.span(rows, cols)), r.numbers(2, gaps.span(terms, cols))
			want := plainProduct(c, a, b, rows, cols, terms, gaps.row, left, gaps, accumulate)
			m.Edges[rows-1][vector](&c[0], &a[0], &b[0], terms, cols, stride, left.row*size, left.col*size, stride, 1, 0, 0, 0, accumulate)
			r.same(c, want, "an edge of %d by %d by %d, a %v", rows, cols, terms, left)
			if cols%m.Lanes == 0 {
				want = plainProduct(c, a, b, rows, cols, terms, gaps.row, left, gaps, !accumulate)
				m.Tiles[rows-1][vector](&c[0], &a[0], &b[0], terms, stride, left.row*size, left.col*size, stride, !accumulate)
				r.same(c, want, "a tile of %d by %d by %d, a %v", rows, cols, terms, left)
			}
		}
	})
}

func TestStripsMatchPlainSums(t *testing.T) { eachTrial(t, tryStrips, tryStrips) }

func tryStrips[T kernel.Float](r *trial[T]) {
	const tiles = 2
	m, size := r.matrix, r.size
	cols := tiles * m.Lanes * len(m.Tiles[0])
	gaps := layout{cols + 1, 1}
	r.eachLeft(func(a []T, rows, terms int, left layout) {
		if m.Strips == nil || rows < TileRows/2 || left.row != 1 && left.col != 1 {
			return
		}
		c, b, panels := r.numbers(0, gaps.span(rows, cols)), r.numbers(2, gaps.span(terms, cols)), r.numbers(3, terms*cols)
		for i, strip := range []Strip[T]{m.PackingStrips[rows], m.Strips[rows]} { // the second reads what the first packs
			want := plainProduct(c, a, b, rows, cols, terms, gaps.row, left, gaps, i > 0)
			strip(&c[0], &a[0], &panels[0], &b[0], nil, nil, terms, tiles, gaps.row*size, left.row*size, left.col*size, gaps.row*size, i > 0, false)
			r.same(c, want, "strip %d of %d rows and %d terms, a %v", i, rows, terms, left)
		}
	})
}

// lengths have each remainder of a vector, and reach each width of step.
func (r *trial[T]) lengths() (all []int) {
	lanes := r.matrix.Lanes
	for n := 1; n <= lanes; n++ {
		all = append(all, n, lanes+n)
	}
	return append(all, 4*lanes, 9*lanes+1)
}

func TestStreamsMatchPlainSums(t *testing.T) { eachTrial(t, tryStreams, tryStreams) }

func tryStreams[T kernel.Float](r *trial[T]) {
	const lines = 11 // of b
	for element, s := range r.matrix.Streams {
		for _, n := range r.lengths() {
			b, stored := r.storedNumbers(element, layout{n + 1, 1}.span(lines, n))
			stride := (n + 1) * element.Size()
			try := func(name string, loop Stream[T], rows, cols, terms int, right layout) {
				width := (cols + StreamColumns - 1) & -StreamColumns
				sums, a := r.numbers(0, rows*width), r.numbers(1, rows*terms)
				want := plainProduct(sums, a, b, rows, cols, terms, width, layout{terms, 1}, right, true)
				loop(&sums[0], &a[0], stored, terms, cols, width*r.size, terms*r.size, stride)
				for row := range rows {
					r.same(sums[row*width:], want[row*width:][:cols], "%s of %s, %d by %d by %d, row %d", name, element, rows, cols, terms, row)
				}
			}
			for rows := 1; rows <= TileRows; rows++ {
				try("ByRows", s.ByRows[rows-1], rows, n, lines, layout{n + 1, 1})
				if n >= s.Step {
					try("ByColumns", s.ByColumns[rows-1], rows, lines, n, layout{1, n + 1})
				}
			}
			width := (n + r.matrix.Lanes - 1) & -r.matrix.Lanes
			copied := r.numbers(0, lines*width)
			s.CopyRows(&copied[0], stored, width*r.size, stride, lines, n)
			for row := range lines {
				r.same(copied[row*width:], b[row*(n+1):][:n], "CopyRows of %d %s, row %d", n, element, row)
			}
		}
	}
}

func TestTranspose8MovesEachElement(t *testing.T) { eachTrial(t, tryTranspose, tryTranspose) }

func tryTranspose[T kernel.Float](r *trial[T]) {
	const rows, cols = 16, 24
	if r.matrix.Transpose8 == nil {
		return
	}
	from, to := layout{cols + 1, 1}, layout{1, rows + 3}
	dst, src := r.numbers(0, to.span(rows, cols)), r.numbers(1, from.span(rows, cols))
	want := slices.Clone(dst)
	for i := range rows * cols {
		row, col := i/cols, i%cols
		src[row*from.row+col], want[col*to.col+row] = T(i), T(i)
	}
	r.matrix.Transpose8(&dst[0], &src[0], to.col*r.size, from.row*r.size, rows, cols)
	r.same(dst, want, "the transpose")
}

func TestScansMatchPlainSums(t *testing.T) { eachTrial(t, tryScans, tryScans) }

func tryScans[T kernel.Float](r *trial[T]) {
	const count = 19
	lanes := r.matrix.Lanes
	for element, scans := range r.attention.Scans {
		for i, scan := range scans {
			for _, n := range r.lengths() {
				n += lanes - 1
				queries, width, stride := i+1, (n+lanes-1)&-lanes, (n+1)*element.Size()
				b, stored := r.storedNumbers(element, layout{n + 1, 1}.span(count, n))

				scores, q := r.numbers(0, queries*ScanKeys), r.numbers(1, queries*width)
				want := plainProduct(scores, q, b, queries, count, n, ScanKeys, layout{width, 1}, layout{1, n + 1}, false)
				scan.Score(&scores[0], &q[0], stored, count, n, width*r.size, stride, 4*stride)
				for query := range queries {
					r.same(scores[query*ScanKeys:], want[query*ScanKeys:][:count], "scores of %d %s, query %d of %d", n, element, query, queries)
				}

				mixed := r.numbers(1, queries*width)
				weights := layout{ScanKeys, 1}
				want = plainProduct(mixed, scores, b, queries, width-lanes, count, width, weights, layout{n + 1, 1}, true)
				copy(want[width-lanes:], plainProduct(want[width-lanes:], scores, b[n-lanes:], queries, lanes, count, width, weights, layout{n + 1, 1}, true))
				scan.Mix(&scores[0], &mixed[0], stored, count, n, width*r.size, stride, 0)
				r.same(mixed, want, "a mix of %d %s for %d queries", n, element, queries)
			}
		}
	}
}

func TestLoopsOverScoresMatchTheGenericOnes(t *testing.T) { eachTrial(t, tryScores, tryScores) }

func tryScores[T kernel.Float](r *trial[T]) {
	generic := genericAttention[T]()
	for n := 1; n <= 37; n++ {
		x, keep := r.numbers(1, n), unsafe.Slice(place[bool](r.fences[2], r.atEnd, n), n)
		for i := range keep {
			keep[i] = r.random.IntN(2) == 0
		}
		for i, run := range []func(*Attention[T], []T){
			func(a *Attention[T], out []T) { a.Scale(out, x, 0.3) },
			func(a *Attention[T], out []T) { a.Add(out, x) },
			func(a *Attention[T], out []T) { a.Hide(out, keep) },
		} {
			got := r.numbers(0, n)
			want := slices.Clone(got)
			run(r.attention, got)
			run(&generic, want)
			r.same(got, want, "loop %d over %d scores", i, n)
		}
	}
}

func TestAbsorbMatchesThePlainSoftmax(t *testing.T) { eachTrial(t, tryAbsorb, tryAbsorb) }

func tryAbsorb[T kernel.Float](r *trial[T]) {
	lanes, lowest := r.matrix.Lanes, -kernel.Inf[T]()
	tolerance := map[int]float64{4: 6e-7, 8: 1.2e-15}[r.size]
	for round := range 40 {
		keys, width, oneQuery := 1+round%10, 1+round%7, round >= 20
		scores, mixed := r.numbers(0, keys*lanes), r.numbers(1, width*lanes)
		peaks, sums := r.numbers(2, lanes), r.numbers(3, lanes)
		for i := range scores {
			scores[i] = []T{lowest, -1000, T(60 * r.random.Float64()), T(r.random.Float64())}[r.random.IntN(4)]
		}
		for lane := range lanes {
			peaks[lane], sums[lane] = []T{lowest, 3, 70}[round%3], T(lane)
		}

		wantScores, wantMixed, wantPeaks, wantSums := slices.Clone(scores), slices.Clone(mixed), slices.Clone(peaks), slices.Clone(sums)
		for lane := range lanes {
			for i, score := range scores {
				if oneQuery || i%lanes == lane {
					wantPeaks[lane] = max(wantPeaks[lane], score)
				}
			}
			decay := weightOf(peaks[lane], wantPeaks[lane])
			wantSums[lane] *= decay
			for i := lane; i < len(scores); i += lanes {
				wantScores[i] = weightOf(scores[i], wantPeaks[lane])
				wantSums[lane] += wantScores[i]
			}
			for i := lane; i < len(mixed); i += lanes {
				wantMixed[i] *= decay
			}
		}

		r.attention.Absorb(&scores[0], &mixed[0], &peaks[0], &sums[0], keys, width, lanes*r.size, oneQuery)
		r.same(peaks, wantPeaks, "peaks in round %d", round)
		r.near(scores, wantScores, tolerance, "weights in round %d", round)
		r.near(sums, wantSums, tolerance, "sums in round %d", round)
		r.near(mixed, wantMixed, tolerance, "mixed in round %d", round)
	}
}
