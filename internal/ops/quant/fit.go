package quant

import "github.com/accel/accel/kernel"

// Stretching a group over a little more or less than all the levels moves every rounding. These searches try some
// stretches, fit each one's levels to the weights by least squares, and keep the best. Large weights matter more to a
// model, so their errors count for more.
const (
	stretches   = 10 // to each side
	stretchStep = 0.1
)

// fitScale returns the scale for levels of both signs, of which the lowest is the furthest from zero.
func fitScale(x []float32, levels span) (best float32) {
	extreme := extremeOf(x)
	inverse := inverseOf(extreme)
	best = extreme / levels.low
	var mostExplained float32
	for stretch := -stretches; stretch <= stretches; stretch++ {
		var cross, square float32
		for _, weight := range x {
			unit := weight * inverse
			level := levels.nearest(unit * (levels.low + float32(stretch)*stretchStep))
			cross += unit * unit * level * unit
			square += unit * unit * level * level
		}
		if cross*cross > mostExplained*square {
			best, mostExplained = extreme*cross/square, cross*cross/square
		}
	}
	return best
}

// fitLine returns the scale and the minimum for levels from zero. Neither is negative.
func fitLine(x []float32, levels span) (scale, minimum float32) {
	var low, high float32
	for _, weight := range x {
		low, high = min(low, weight), max(high, weight)
	}
	width := high - low
	inverse := inverseOf(width)
	var typical float32
	for _, weight := range x {
		typical += weight * inverse * weight * inverse
	}
	typical = kernel.Sqrt(typical / float32(len(x)))

	scale, minimum = width/levels.high, -low
	least := kernel.Inf[float32]()
	for stretch := -stretches; stretch <= stretches; stretch++ {
		var sums lineSums
		for _, weight := range x {
			level := levels.nearest((weight - low) * inverse * (levels.high + float32(stretch)*stretchStep))
			sums.add(level, weight*inverse, typical+kernel.Abs(weight*inverse))
		}
		if slope, intercept, residual := sums.fit(); residual < least && slope > 0 {
			scale, minimum, least = slope*width, -intercept*width, residual
		}
	}
	return scale, minimum
}

// lineSums are the weighted sums from which a line through some points follows.
type lineSums struct{ one, x, y, xx, xy, yy float32 }

func (s *lineSums) add(x, y, importance float32) {
	s.one += importance
	s.x += importance * x
	s.y += importance * y
	s.xx += importance * x * x
	s.xy += importance * x * y
	s.yy += importance * y * y
}

// fit returns the best line whose intercept is not above zero, and its weighted sum of squared errors.
func (s *lineSums) fit() (slope, intercept, residual float32) {
	determinant := s.one*s.xx - s.x*s.x
	if determinant > 0 {
		intercept = min((s.xx*s.y-s.x*s.xy)/determinant, 0)
	}
	slope = (s.xy - intercept*s.x) / s.xx
	return slope, intercept, s.yy - slope*s.xy - intercept*s.y
}
