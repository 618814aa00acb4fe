package kernels

// Slide is how a window moves along one axis: Taps that are Dilation apart, in Steps that are Stride apart, from
// Padding before the first of Length elements.
type Slide struct{ Length, Steps, Taps, Stride, Padding, Dilation int }

// Reach returns the elements from the first that so many steps meet to the last.
func (s Slide) Reach(steps int) int { return (steps-1)*s.Stride + (s.Taps-1)*s.Dilation + 1 }

// SlideOf takes the fields in the order in which kernels do.
func SlideOf(length, steps, taps, stride, padding, dilation int) Slide {
	return Slide{length, steps, taps, stride, padding, dilation}
}
