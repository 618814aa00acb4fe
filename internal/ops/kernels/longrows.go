package kernels

import "github.com/accel/accel/kernel"

// The kernels of this file give a group of a GPU a run of a long row. If a row has several runs, a first launch measures
// each, and every group of the second puts those measures together. A row then has at most a run for each item.

// LongItems is the size of a group.
const LongItems = 128

const longStep = LongItems * Quad

// scored is a run of scores.
type scored[W kernel.Float] interface {
	// load has minus infinity for those beyond the run.
	load(q *[Quad]W, i int)
}

// runOf is count elements of x from an origin.
type runOf[T kernel.StoredFloat, W kernel.Float] struct {
	x             []T
	origin, count int
}

func (r runOf[T, W]) load(q *[Quad]W, i int) {
	loadQuad(q, r.x, r.origin+i, r.count-i, -kernel.Inf[W]())
}

// peakAndSum returns the largest of so many scores, and the sum of their powers once it has been taken from them.
func peakAndSum[W kernel.Float, S scored[W]](g kernel.Group, scores S, count int) (peak, sum W) {
	var peaks, sums [LongItems]W
	for item := range g.Size {
		share := -kernel.Inf[W]()
		for i := item * Quad; i < count; i += longStep {
			var q [Quad]W
			scores.load(&q, i)
			share = max(share, q[0], q[1], q[2], q[3])
		}
		peaks[item] = share
	}
	peak = kernel.GroupMax(g, peaks[:])
	for item := range g.Size {
		var share W
		for i := item * Quad; i < count; i += longStep {
			var q [Quad]W
			scores.load(&q, i)
			for _, score := range q {
				share += kernel.Exp(score - finiteShift(peak))
			}
		}
		sums[item] = share
	}
	return peak, kernel.GroupSum(g, sums[:])
}

// MeasureScores leaves the peak and the sum of powers of each run in measures, side by side.
//
//accel:group size=128 wide=W
func MeasureScores[T kernel.StoredFloat, W kernel.Float](g kernel.Group, measures []W, x []T, width, run int) {
	s := spanOf(g.Index, width, run)
	peak, sum := peakAndSum[W](g, runOf[T, W]{x, s.row*width + s.start, s.count}, s.count)
	for item := range g.Size {
		if item == 0 {
			measures[2*g.Index], measures[2*g.Index+1] = peak, sum
		}
	}
}

// mergeScores is peakAndSum for a row whose runs have been measured.
func mergeScores[W kernel.Float](g kernel.Group, measures []W, row, runs int) (peak, sum W) {
	var peaks, sums [LongItems]W
	for item := range g.Size {
		peaks[item] = -kernel.Inf[W]()
		if item < runs {
			peaks[item] = measures[2*(row*runs+item)]
		}
	}
	peak = kernel.GroupMax(g, peaks[:])
	for item := range g.Size {
		sums[item] = 0
		if item < runs {
			sums[item] = measures[2*(row*runs+item)+1] * kernel.Exp(peaks[item]-peak)
		}
	}
	return peak, kernel.GroupSum(g, sums[:])
}

// LongSoftmax is [Softmax]. The measures are those of [MeasureScores], or are empty if a row is one run.
//
//accel:group size=128 wide=W
func LongSoftmax[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x []T, measures []W, width, run int, logarithm bool) {
	s := spanOf(g.Index, width, run)
	scores := runOf[T, W]{x, s.row*width + s.start, s.count}
	var peak, sum W
	if len(measures) == 0 {
		peak, sum = peakAndSum[W](g, scores, s.count)
	} else {
		peak, sum = mergeScores(g, measures, s.row, Runs(width, run))
	}
	logSum, scale := kernel.Log(sum), 1/sum
	for item := range g.Size {
		for i := item * Quad; i < s.count; i += longStep {
			var q [Quad]W
			scores.load(&q, i)
			for j, score := range q {
				if logarithm {
					q[j] = score - peak - logSum
				} else {
					q[j] = kernel.Exp(score-peak) * scale
				}
			}
			storeQuad(out, scores.origin+i, s.count-i, q[:])
		}
	}
}

func (r runOf[T, W]) first() W { return kernel.Convert[W](r.x[r.origin]) }

func (r runOf[T, W]) deviations(item int, factor, centre W) (sum, squares W) {
	for i := item * Quad; i < r.count; i += longStep {
		var q [Quad]W
		r.load(&q, i)
		for j, x := range q {
			deviation := kernel.Select(j < r.count-i, x*factor-centre, 0)
			sum += deviation
			squares += deviation * deviation
		}
	}
	return sum, squares
}

// SpreadLen is the measures of a run for a norm: its centre, the rest of its mean, and its standard deviation. If it is not
// centred, those are two zeros and its root mean square.
const SpreadLen = 3

// MeasureSpreads leaves those of each run in measures.
//
//accel:group size=128 wide=W
func MeasureSpreads[T kernel.StoredFloat, W kernel.Float](g kernel.Group, measures []W, x []T, width, run int, centred bool) {
	var room [measureRoom * LongItems]W
	s := spanOf(g.Index, width, run)
	m := measureRow(g, room[:], runOf[T, W]{x, s.row*width + s.start, s.count}, s.count, 0, centred)
	for item := range g.Size {
		if own := measures[SpreadLen*g.Index:]; item == 0 {
			own[0], own[1], own[2] = m.centre/m.factor, m.rest/m.factor, kernel.Sqrt(m.variance)/m.factor
		}
	}
}

// measuredRuns is a row whose runs have been measured. An item takes a run.
type measuredRuns[W kernel.Float] struct {
	measures           []W
	origin, width, run int
}

func (r measuredRuns[W]) first() W { return r.measures[r.origin] }

func (r measuredRuns[W]) deviations(item int, factor, centre W) (sum, squares W) {
	if item*r.run >= r.width {
		return 0, 0
	}
	at, count := r.origin+SpreadLen*item, W(min(r.run, r.width-item*r.run))
	mean, spread := r.measures[at]*factor-centre+r.measures[at+1]*factor, r.measures[at+2]*factor
	return count * mean, count * (mean*mean + spread*spread)
}

// LongNorm is [LayerNorm] if it is centred, and otherwise [RMSNorm]. The measures are those of [MeasureSpreads], or are empty
// if a row is one run.
//
//accel:group size=128 wide=W
func LongNorm[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight, bias []T, measures []W, width, run int, epsilon W, centred bool) {
	var room [measureRoom * LongItems]W
	s := spanOf(g.Index, width, run)
	elements := runOf[T, W]{x, s.row*width + s.start, s.count}
	var m moments[W]
	if len(measures) == 0 {
		m = measureRow(g, room[:], elements, width, epsilon, centred)
	} else {
		m = measureRow(g, room[:], measuredRuns[W]{measures, s.row * Runs(width, run) * SpreadLen, width, run}, width, epsilon, centred)
	}
	for item := range g.Size {
		for i := item * Quad; i < s.count; i += longStep {
			var y, other [Quad]W
			elements.load(&y, i)
			for j := range y {
				y[j] = m.normalise(y[j])
			}
			if len(weight) > 0 {
				loadQuad(&other, weight, s.start+i, s.count-i, 0)
				for j := range y {
					y[j] *= other[j]
				}
			}
			if len(bias) > 0 {
				loadQuad(&other, bias, s.start+i, s.count-i, 0)
				for j := range y {
					y[j] += other[j]
				}
			}
			storeQuad(out, elements.origin+i, s.count-i, y[:])
		}
	}
}
