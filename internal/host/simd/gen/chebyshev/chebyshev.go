// Package chebyshev fits the polynomials of the generators' maths functions.
package chebyshev

import "math"

// Fit returns the coefficients, lowest power first, of the polynomial that meets
// f at the Chebyshev points of [low, high]. That is close to the best possible.
func Fit(f func(float64) float64, low, high float64, degree int) []float64 {
	points, differences := make([]float64, degree+1), make([]float64, degree+1)
	for i := range points {
		points[i] = (low+high)/2 + (high-low)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(degree+1))
		differences[i] = f(points[i])
	}
	for order := 1; order <= degree; order++ {
		for i := degree; i >= order; i-- {
			differences[i] = (differences[i] - differences[i-1]) / (points[i] - points[i-order])
		}
	}
	// Multiply out Newton's form, from the innermost factor.
	coefficients := make([]float64, degree+1)
	for i := degree; i >= 0; i-- {
		for power := degree; power > 0; power-- {
			coefficients[power] = coefficients[power-1] - points[i]*coefficients[power]
		}
		coefficients[0] = differences[i] - points[i]*coefficients[0]
	}
	return coefficients
}
