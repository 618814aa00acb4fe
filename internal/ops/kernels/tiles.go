package kernels

import (
	"github.com/accel/accel/internal/ops/quant"
	"github.com/accel/accel/kernel"
)

// The products of this file suit a GPU. A group passes panels of each operand through shared memory: a panel is a few terms
// of some lines, which are the rows of the left operand or the columns of the right. The items stand in a square, and each
// keeps the sums of four rows by four columns in registers for every pair of panels.

const (
	// TileItems is the size of a group.
	TileItems = 256

	// PanelLines is the lines in a panel.
	PanelLines = 64

	// PanelTerms is the terms in one.
	PanelTerms = 16

	// PanelLen is the elements that one takes. It is held by term, with a gap that spreads the terms over the banks.
	PanelLen   = PanelTerms * panelPitch
	panelPitch = PanelLines + Quad

	tileSpan  = PanelLines / Quad // items along each side of the square
	sumsPitch = 2 * Quad          // from one row of an item's sums to the next
)

// quadOf returns the first line and term of the quad of a panel that an item fetches. Neighbouring items take neighbouring
// elements of the operand, which are either a line's terms or a term's lines.
func quadOf(item int, alongTerms bool) (line, term int) {
	if alongTerms {
		return item / (PanelTerms / Quad), item % (PanelTerms / Quad) * Quad
	}
	return item % tileSpan * Quad, item / tileSpan
}

func placeQuad[W kernel.Float](panel []W, q *[Quad]W, item int, alongTerms bool) {
	if alongTerms {
		line, term := quadOf(item, true)
		for j := range Quad {
			panel[(term+j)*panelPitch+line] = q[j]
		}
		return
	}
	line, term := quadOf(item, false)
	for j := range Quad {
		panel[term*panelPitch+line+j] = q[j]
	}
}

// addProducts adds those of one set of panels to an item's sums of so many rows and columns. Its first row is at top, and
// its first column at side. Each four are in a panel of their own.
func addProducts[W kernel.Float](sums, left, right []W, top, side, rows, columns int) {
	const together = 2 // terms, which halves what the loop itself costs
	for first := 0; first < PanelTerms; first += together {
		var a, b [together][sumsPitch]W
		for t := range together {
			for i := range rows {
				a[t][i] = left[i/Quad*PanelLen+(first+t)*panelPitch+top+i%Quad]
			}
			for j := range columns {
				b[t][j] = right[j/Quad*PanelLen+(first+t)*panelPitch+side+j%Quad]
			}
			for i := range rows {
				for j := range columns {
					sums[i*sumsPitch+j] = kernel.FMA(a[t][i], b[t][j], sums[i*sumsPitch+j])
				}
			}
		}
	}
}

// tiled is an operand of such a product.
type tiled[W kernel.Float] interface {
	isAlongTerms() bool

	// fetch loads the quad that starts at a line and a term. It has zeros beyond the last line, and from the term at end.
	fetch(q *[Quad]W, line, term, end int)
}

// matrix is an operand that has a stride of 1 from term to term if it is alongTerms, and otherwise from line to line.
type matrix[T kernel.StoredFloat, W kernel.Float] struct {
	elements              floats[T, W]
	origin, lines, stride int
	alongTerms            bool
}

//nolint:unused // it is called through the generic interface tiled
func (m matrix[T, W]) isAlongTerms() bool { return m.alongTerms }

//nolint:unused // it is called through the generic interface tiled
func (m matrix[T, W]) fetch(q *[Quad]W, line, term, end int) {
	at := m.origin + kernel.Select(m.alongTerms, line*m.stride+term, term*m.stride+line)
	if line < m.lines && term < end {
		m.elements.load(q, at, kernel.Select(m.alongTerms, end-term, m.lines-line))
	} else {
		*q = [Quad]W{}
	}
}

// tile is the results that a group computes, of a matrix of m by n that starts at origin, and the terms that it adds up.
type tile struct {
	down, across int // panels
	top, side    int
	begin, end   int
	origin, m, n int
}

// TileGroups returns the groups to launch for a product whose tiles are of so many panels, and whose sums are split into runs.
func TileGroups(batches, m, n, runs, down, across int) int {
	return runs * batches * Runs(m, down*PanelLines) * Runs(n, across*PanelLines)
}

// tileOf returns a group's tile and its batch. The results are [runs, batches, m, n].
func tileOf(group, batches, m, n, k, run, down, across int) (t tile, batch int) {
	rows, columns := Runs(m, down*PanelLines), Runs(n, across*PanelLines)
	result := group / (rows * columns)
	begin := result / batches * run
	return tile{
		down: down, across: across, top: group / columns % rows * down * PanelLines, side: group % columns * across * PanelLines,
		begin: begin, end: min(begin+run, k), origin: result * m * n, m: m, n: n,
	}, result % batches
}

// fetchPanels loads an item's quad of each of so many panels.
func fetchPanels[W kernel.Float, O tiled[W]](quads [][Quad]W, operand O, item, panels, first, start, end int) {
	line, term := quadOf(item, operand.isAlongTerms())
	for p := range panels {
		operand.fetch(&quads[p], first+p*PanelLines+line, start+term, end)
	}
}

// multiplyTiled fetches the next panels while it multiplies the present ones. It takes shared room for those.
func multiplyTiled[T kernel.StoredFloat, W kernel.Float, A, B tiled[W]](g kernel.Group, c floats[T, W], a A, b B, t tile, left, right []W) {
	var sums [TileItems][sumsPitch * sumsPitch]W
	var nextLeft, nextRight [TileItems][2][Quad]W
	for start := t.begin; start < t.end+PanelTerms; start += PanelTerms {
		for item := range g.Size {
			fetchPanels(nextLeft[item][:], a, item, t.down, t.top, start, t.end)
			fetchPanels(nextRight[item][:], b, item, t.across, t.side, start, t.end)
			if start > t.begin {
				addProducts(sums[item][:], left, right, item/tileSpan*Quad, item%tileSpan*Quad, t.down*Quad, t.across*Quad)
			}
		}
		for item := range g.Size {
			for p := range t.down {
				placeQuad(left[p*PanelLen:], &nextLeft[item][p], item, a.isAlongTerms())
			}
			for p := range t.across {
				placeQuad(right[p*PanelLen:], &nextRight[item][p], item, b.isAlongTerms())
			}
		}
	}
	for item := range g.Size {
		for i := range t.down * Quad {
			row := t.top + i/Quad*PanelLines + item/tileSpan*Quad + i%Quad
			for p := range t.across {
				column := t.side + p*PanelLines + item%tileSpan*Quad
				if row < t.m {
					c.store(t.origin+row*t.n+column, t.n-column, sums[item][i*sumsPitch+p*Quad:])
				}
			}
		}
	}
}

// TiledMatMul multiplies batches of m by k and k by n matrices in tiles of one panel by one. Of each pair of arrays one is
// empty. Each run of terms is summed apart, so the contiguous results are [ceil(k/run), batches, m, n].
//
// An operand is alongTerms if its terms are contiguous, and then has a stride from line to line. Otherwise its lines are, and
// the stride is from term to term.
//
//accel:group size=256 wide=W
func TiledMatMul[T kernel.StoredFloat, W kernel.Float](g kernel.Group, c []T, cWide []W, a []T, aWide []W, b []T, bWide []W,
	batches, m, n, k, run, aBatch, aStride, bBatch, bStride int, aAlongTerms, bAlongTerms bool,
) {
	var left, right [PanelLen]W
	t, batch := tileOf(g.Index, batches, m, n, k, run, 1, 1)
	multiplyTiled(g, floats[T, W]{c, cWide},
		matrix[T, W]{floats[T, W]{a, aWide}, batch * aBatch, m, aStride, aAlongTerms},
		matrix[T, W]{floats[T, W]{b, bWide}, batch * bBatch, n, bStride, bAlongTerms}, t, left[:], right[:])
}

// LargeTiledMatMul is [TiledMatMul] in tiles of two panels by two.
//
//accel:group size=256
func LargeTiledMatMul[T float32 | half](g kernel.Group, c []T, cWide []float32, a []T, aWide []float32, b []T, bWide []float32,
	batches, m, n, k, run, aBatch, aStride, bBatch, bStride int, aAlongTerms, bAlongTerms bool,
) {
	var left, right [2 * PanelLen]float32
	t, batch := tileOf(g.Index, batches, m, n, k, run, 2, 2)
	multiplyTiled(g, floats[T, float32]{c, cWide},
		matrix[T, float32]{floats[T, float32]{a, aWide}, batch * aBatch, m, aStride, aAlongTerms},
		matrix[T, float32]{floats[T, float32]{b, bWide}, batch * bBatch, n, bStride, bAlongTerms}, t, left[:], right[:])
}

// weightRows is an operand whose lines are rows of k quantised weights.
type weightRows struct {
	format   quant.Format
	blocks   []uint8
	lines, k int
}

//nolint:unused // it is called through the generic interface tiled
func (weightRows) isAlongTerms() bool { return true }

//nolint:unused // it is called through the generic interface tiled
func (w weightRows) fetch(q *[Quad]float32, line, term, end int) {
	if line < w.lines && term < end {
		w.format.Decode(q[:], w.blocks, line, w.k, term)
	} else {
		*q = [Quad]float32{}
	}
}

// QuantizedTiledMatMul is [QuantizedProduct] in tiles of one panel of x by two of the weights. Its runs are as those of
// [TiledMatMul], and whole panels.
//
//accel:group size=256
func QuantizedTiledMatMul(g kernel.Group, out, x []float32, blocks []uint8, format, m, n, k, run int) {
	var left [PanelLen]float32
	var right [2 * PanelLen]float32
	t, _ := tileOf(g.Index, 1, m, n, k, run, 1, 2)
	multiplyTiled(g, floats[float32, float32]{out, out[:0]},
		matrix[float32, float32]{floats[float32, float32]{x, x[:0]}, 0, m, k, true}, weightRows{quant.Format(format), blocks, n, k}, t, left[:], right[:])
}
