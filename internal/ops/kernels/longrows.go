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

// rowOfScores is peakAndSum for the row of a run, which is all of it unless there are measures.
func rowOfScores[T kernel.StoredFloat, W kernel.Float](g kernel.Group, scores runOf[T, W], measures []W, row, runs int) (peak, sum W) {
	if len(measures) == 0 {
		return peakAndSum[W](g, scores, scores.count)
	}
	return mergeScores(g, measures, row, runs)
}

// LongSoftmax is [Softmax]. The measures are those of [MeasureScores], or are empty if a row is one run.
//
//accel:group size=128 wide=W
func LongSoftmax[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x []T, measures []W, width, run int, logarithm bool) {
	s := spanOf(g.Index, width, run)
	scores := runOf[T, W]{x, s.row*width + s.start, s.count}
	peak, sum := rowOfScores(g, scores, measures, s.row, Runs(width, run))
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

// LongCrossEntropy is [CrossEntropy], with the groups and the measures of [LongSoftmax].
//
//accel:group size=128 wide=W
func LongCrossEntropy[T kernel.StoredFloat, W kernel.Float](g kernel.Group, losses []W, logits []T, labels []int64, measures []W, width, run int) {
	s := spanOf(g.Index, width, run)
	peak, sum := rowOfScores(g, runOf[T, W]{logits, s.row*width + s.start, s.count}, measures, s.row, Runs(width, run))
	for item := range g.Size {
		if item == 0 && s.start == 0 {
			label := kernel.Bound(int(labels[s.row]), width)
			losses[s.row] = kernel.Log(sum) - (kernel.Convert[W](logits[s.row*width+label]) - peak)
		}
	}
}

// LongCrossEntropyBackward is [CrossEntropyBackward], likewise.
//
//accel:group size=128 wide=W
func LongCrossEntropyBackward[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out []T, grad []W, logits []T, labels []int64, measures []W, width, run int) {
	s := spanOf(g.Index, width, run)
	scores := runOf[T, W]{logits, s.row*width + s.start, s.count}
	peak, sum := rowOfScores(g, scores, measures, s.row, Runs(width, run))
	scale, right := grad[0]/W(len(labels)), kernel.Bound(int(labels[s.row]), width)-s.start
	for item := range g.Size {
		for i := item * Quad; i < s.count; i += longStep {
			var q [Quad]W
			scores.load(&q, i)
			for j, score := range q {
				chance := kernel.Exp(score-peak) / sum
				q[j] = kernel.Select(i+j == right, chance-1, chance) * scale
			}
			storeQuad(out, scores.origin+i, s.count-i, q[:])
		}
	}
}
