package kernels

import "github.com/accel/accel/kernel"

// The norms of this file take long rows in runs, as the kernels of longrows.go do.

//nolint:unused // it is called through the generic interface measurable
func (r runOf[T, W]) first() W { return kernel.Convert[W](r.x[r.origin]) }

//nolint:unused // it is called through the generic interface measurable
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

// SpreadLen is the measures of a run for a norm. Those are the factor that brought it into range, and then its centre, the
// rest of its mean and its standard deviation. If it is not centred, the last three are two zeros and its root mean square.
const SpreadLen = 4

// MeasureSpreads leaves those of each run in measures.
//
//accel:group size=128 wide=W
func MeasureSpreads[T kernel.StoredFloat, W kernel.Float](g kernel.Group, measures []W, x []T, width, run int, centred bool) {
	var room [measureRoom * LongItems]W
	s := spanOf(g.Index, width, run)
	m := measureRow(g, room[:], runOf[T, W]{x, s.row*width + s.start, s.count}, s.count, 0, centred)
	for item := range g.Size {
		if item == 0 {
			own := measures[SpreadLen*g.Index:]
			own[0], own[1], own[2], own[3] = m.factor, m.centre, m.rest, kernel.Sqrt(m.variance)
		}
	}
}

// measuredRuns is a row whose runs have been measured. An item takes a run.
type measuredRuns[W kernel.Float] struct {
	measures           []W
	origin, width, run int
}

//nolint:unused // it is called through the generic interface measurable
func (r measuredRuns[W]) first() W { return r.measures[r.origin+1] / r.measures[r.origin] }

//nolint:unused // it is called through the generic interface measurable
func (r measuredRuns[W]) deviations(item int, factor, centre W) (sum, squares W) {
	if item*r.run >= r.width {
		return 0, 0
	}
	at, count := r.origin+SpreadLen*item, W(min(r.run, r.width-item*r.run))
	ratio := factor / r.measures[at]
	mean, spread := r.measures[at+1]*ratio-centre+r.measures[at+2]*ratio, r.measures[at+3]*ratio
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
