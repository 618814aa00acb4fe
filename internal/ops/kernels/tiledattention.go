package kernels

import "github.com/accel/accel/kernel"

// The kernels of this file are [CachedAttention] for a GPU, as two products in the tiles of tiles.go. The queries of all
// the heads that share a head of keys are the rows of one matrix, so that they share its loads too.
//
// Each run of keys is taken apart. It leaves the weighted sum of its values in mixes, which is [runs, batches, heads, queries,
// width], and the peak and the sum of its weights in measures, which has two numbers in place of the width.

// AttentionColumns is the columns of a result that a group computes.
const AttentionColumns = 2 * PanelLines

// The rows of a group of [TiledAttention] and of [DecodingAttention].
const (
	TiledRows    = PanelLines
	DecodingRows = tileSpan
)

// AttentionShared is the elements in the shared arrays of either.
const AttentionShared = (2 + PanelLines/PanelTerms) * PanelLen

// strides are those of an array of [batches, heads, rows, columns].
type strides struct{ batch, head, row int }

func (s strides) of(batch, head, row int) int { return batch*s.batch + head*s.head + row*s.row }

// attention is the arguments of either kernel.
type attention[T float32 | half] struct {
	mixes, measures []float32
	q               floats[T, float32]
	k, v            []T
	keep            []bool
	bias            []float32
	lengths         []int64

	heads, share, queries, keys, depth, width, reach, run int
	scale                                                 float32
	qAt, kAt, vAt, maskAt                                 strides
}

// patch is a group's part of the work.
type patch struct {
	batch, source int // the head of the keys
	top, side     int
	begin, end    int // keys
	reach         int
	origin        int // the first row of its run and batch among the mixes
}

// TiledAttentionGroups returns the groups to launch for so many heads of keys in all the batches, each with so many rows.
func TiledAttentionGroups(sources, rows, width, runs, groupRows int) int {
	return runs * sources * Runs(rows, groupRows) * Runs(width, AttentionColumns)
}

func (a attention[T]) patchOf(g kernel.Group, groupRows int) patch {
	sources, down, across := a.heads/a.share, Runs(a.share*a.queries, groupRows), Runs(a.width, AttentionColumns)
	result := g.Index / (sources * down * across)
	batches := g.Count / (sources * down * across) / Runs(a.keys, a.run)
	p := patch{
		batch: result % batches, source: g.Index / (down * across) % sources,
		top: g.Index / across % down * groupRows, side: g.Index % across * AttentionColumns,
		begin: result / batches * a.run, origin: result * a.heads * a.queries,
	}
	used := a.keys
	if len(a.lengths) > 0 {
		used = within(kernel.Bound(int(a.lengths[p.batch]), a.keys+1), a.keys+1)
	}
	p.reach = a.reach - (a.keys - used)
	p.end = min(p.begin+a.run, used, (p.top+groupRows-1)/a.share+p.reach+1)
	return p
}

// queryOf returns the head and the query of one of a patch's rows, and whether there is such a row.
func (a attention[T]) queryOf(p patch, row int) (head, query int, exists bool) {
	query = (p.top + row) / a.share
	return p.source*a.share + (p.top+row)%a.share, query, query < a.queries
}

// placeQueriesAndKeys fills the two panels with the terms from a depth on.
func (a attention[T]) placeQueriesAndKeys(panels []float32, p patch, item, groupRows, start, depth int) {
	var queries, keys [Quad]float32
	line, term := quadOf(item, true)
	term += depth
	if head, query, exists := a.queryOf(p, line); exists && line < groupRows {
		a.q.load(&queries, a.qAt.of(p.batch, head, query)+term, a.depth-term)
	}
	if start+line < p.end {
		loadQuad(&keys, a.k, a.kAt.of(p.batch, p.source, start+line)+term, a.depth-term, 0)
	}
	placeQuad(panels, &queries, item, true)
	placeQuad(panels[PanelLen:], &keys, item, true)
}

// placeValues fills the two panels with the values of the keys from start on.
func (a attention[T]) placeValues(panels []float32, p patch, item, start int) {
	line, term := quadOf(item, false)
	for panel := range 2 {
		var values [Quad]float32
		column := p.side + panel*PanelLines + line
		if start+term < p.end {
			loadQuad(&values, a.v, a.vAt.of(p.batch, p.source, start+term)+column, a.width-column, 0)
		}
		placeQuad(panels[panel*PanelLen:], &values, item, false)
	}
}

// finishScores scales and masks those of a row for four keys, and returns the largest.
func (a attention[T]) finishScores(scores []float32, p patch, row, first int) float32 {
	head, query, exists := a.queryOf(p, row)
	peak := -kernel.Inf[float32]()
	for j := range Quad {
		if key := first + j; exists && key < p.end && key <= query+p.reach {
			scores[j] = masked(a.scale*scores[j], a.keep, a.bias, a.maskAt.of(p.batch, head, query)+key)
		} else {
			scores[j] = -kernel.Inf[float32]()
		}
		peak = max(peak, scores[j])
	}
	return peak
}

// attendTiles gives each item so many rows.
func attendTiles[T float32 | half](g kernel.Group, a attention[T], rows int) {
	var panels [2 * PanelLen]float32 // which in between have a number for each row from each item along it
	var weights [PanelLines * panelPitch]float32
	var scores, mixes [TileItems][Quad * sumsPitch]float32
	var peaks, sums [TileItems][Quad]float32 // of a row over the keys so far; a sum is only the item's share
	p := a.patchOf(g, rows*tileSpan)
	for item := range g.Size {
		for i := range rows {
			peaks[item][i] = -kernel.Inf[float32]()
		}
	}
	for start := p.begin; start < p.end; start += PanelLines {
		for depth := 0; depth < a.depth; depth += PanelTerms {
			for item := range g.Size {
				a.placeQueriesAndKeys(panels[:], p, item, rows*tileSpan, start, depth)
			}
			for item := range g.Size {
				addProducts(scores[item][:], panels[:], panels[PanelLen:], item/tileSpan*rows, item%tileSpan*Quad, rows, Quad)
			}
		}
		for item := range g.Size {
			for i := range rows {
				row := item/tileSpan*rows + i
				panels[row*tileSpan+item%tileSpan] = a.finishScores(scores[item][i*sumsPitch:], p, row, start+item%tileSpan*Quad)
			}
		}
		for item := range g.Size {
			for i := range rows {
				row, peak := item/tileSpan*rows+i, peaks[item][i]
				for j := range tileSpan {
					peak = max(peak, panels[row*tileSpan+j])
				}
				decay := kernel.Exp(peaks[item][i] - finiteShift(peak))
				peaks[item][i] = peak
				sums[item][i] *= decay
				for j := range sumsPitch {
					mixes[item][i*sumsPitch+j] *= decay
				}
			}
			for j := range Quad {
				for i := range rows {
					weight := kernel.Exp(scores[item][i*sumsPitch+j] - finiteShift(peaks[item][i]))
					weights[(item%tileSpan*Quad+j)*panelPitch+item/tileSpan*rows+i] = weight
					sums[item][i] += weight
					scores[item][i*sumsPitch+j] = 0
				}
			}
		}
		for key := 0; key < min(p.end-start, PanelLines); key += PanelTerms {
			for item := range g.Size {
				a.placeValues(panels[:], p, item, start+key)
			}
			for item := range g.Size {
				top, side := item/tileSpan*rows, item%tileSpan*Quad
				if a.width-p.side > PanelLines {
					addProducts(mixes[item][:], weights[key*panelPitch:], panels[:], top, side, rows, 2*Quad)
				} else {
					addProducts(mixes[item][:], weights[key*panelPitch:], panels[:], top, side, rows, Quad)
				}
			}
		}
	}
	for item := range g.Size {
		for i := range rows {
			panels[(item/tileSpan*rows+i)*tileSpan+item%tileSpan] = sums[item][i]
		}
	}
	for item := range g.Size {
		for i := range rows {
			row := item/tileSpan*rows + i
			a.storeRow(p, item, row, mixes[item][i*sumsPitch:], peaks[item][i], panels[row*tileSpan:])
		}
	}
}

// storeRow takes an item's columns of a row, and the shares of the row's sum.
func (a attention[T]) storeRow(p patch, item, row int, mixes []float32, peak float32, shares []float32) {
	head, query, exists := a.queryOf(p, row)
	if !exists {
		return
	}
	at := p.origin + head*a.queries + query
	for panel := range 2 {
		column := p.side + panel*PanelLines + item%tileSpan*Quad
		storeQuad(a.mixes, at*a.width+column, a.width-column, mixes[panel*Quad:])
	}
	if p.side == 0 && item%tileSpan == 0 {
		var sum float32
		for _, share := range shares[:tileSpan] {
			sum += share
		}
		a.measures[2*at], a.measures[2*at+1] = peak, sum
	}
}

// TiledAttention is for many queries. One of q and qWide is empty.
//
//accel:group size=256
func TiledAttention[T float32 | half](g kernel.Group, mixes, measures []float32, q []T, qWide []float32, k, v []T,
	keep []bool, bias []float32, lengths []int64, heads, share, queries, keys, depth, width, reach, run int, scale float32,
	qBatch, qHead, qRow, kBatch, kHead, kRow, vBatch, vHead, vRow, maskBatch, maskHead, maskRow int,
) {
	attendTiles(g, attention[T]{
		mixes, measures, floats[T, float32]{q, qWide}, k, v, keep, bias, lengths, heads, share, queries, keys, depth, width, reach, run, scale,
		strides{qBatch, qHead, qRow}, strides{kBatch, kHead, kRow}, strides{vBatch, vHead, vRow}, strides{maskBatch, maskHead, maskRow},
	}, TiledRows/tileSpan)
}

// DecodingAttention is [TiledAttention] for a few.
//
//accel:group size=256
func DecodingAttention[T float32 | half](g kernel.Group, mixes, measures []float32, q []T, qWide []float32, k, v []T,
	keep []bool, bias []float32, lengths []int64, heads, share, queries, keys, depth, width, reach, run int, scale float32,
	qBatch, qHead, qRow, kBatch, kHead, kRow, vBatch, vHead, vRow, maskBatch, maskHead, maskRow int,
) {
	attendTiles(g, attention[T]{
		mixes, measures, floats[T, float32]{q, qWide}, k, v, keep, bias, lengths, heads, share, queries, keys, depth, width, reach, run, scale,
		strides{qBatch, qHead, qRow}, strides{kBatch, kHead, kRow}, strides{vBatch, vHead, vRow}, strides{maskBatch, maskHead, maskRow},
	}, DecodingRows/tileSpan)
}

// MergeAttention puts the runs together. It runs once for each of the width elements of each of the rows of a run.
//
//accel:elementwise uniform=rows,width,runs
func MergeAttention(i kernel.Index, mixes, measures []float32, rows, width, runs int) float32 {
	row, peak := int(i)/width, -kernel.Inf[float32]()
	for run := range runs {
		peak = max(peak, measures[2*(run*rows+row)])
	}
	var mix, sum float32
	for run := range runs {
		at := run*rows + row
		decay := kernel.Exp(measures[2*at] - finiteShift(peak))
		mix += decay * mixes[run*rows*width+int(i)]
		sum += decay * measures[2*at+1]
	}
	return mix * reciprocal(sum)
}

// maskedScores is the first count of a row's scores, which are yet to be scaled and masked.
type maskedScores struct {
	scores              []float32
	keep                []bool
	bias                []float32
	origin, mask, count int
	scale               float32
}

func (s maskedScores) load(q *[Quad]float32, i int) {
	loadQuad(q, s.scores, s.origin+i, s.count-i, -kernel.Inf[float32]())
	for j := range q {
		if j < s.count-i {
			q[j] = masked(s.scale*q[j], s.keep, s.bias, s.mask+i+j)
		}
	}
}

// AttentionWeights is the step between the two products of an attention that a vendor's library does. It gives a group to each
// row of scores, which are [heads, queries, keys]. Query i sees the keys up to i+reach, and the mask starts at maskOrigin.
//
//accel:group size=128
func AttentionWeights[T half](g kernel.Group, weights []T, scores []float32, keep []bool, bias []float32,
	queries, keys, reach int, scale float32, maskOrigin, maskHead, maskRow int,
) {
	head, query := g.Index/queries, g.Index%queries
	row := maskedScores{scores, keep, bias, g.Index * keys, maskOrigin + head*maskHead + query*maskRow, min(keys, query+reach+1), scale}
	peak, sum := peakAndSum[float32](g, row, row.count)
	for item := range g.Size {
		for i := item * Quad; i < keys; i += longStep {
			var q [Quad]float32
			row.load(&q, i)
			for j, score := range q {
				q[j] = kernel.Exp(score-finiteShift(peak)) * reciprocal(sum)
			}
			storeQuad(weights, row.origin+i, keys-i, q[:])
		}
	}
}
