package tensor

import "github.com/accel/accel"

// Capture calls f with a scope inside t whose work is not run but recorded, as [accel.Stream.Capture] does. It
// returns the graph, for the caller to close, or nil after an error. What f keeps passes to t, and each replay
// writes it anew.
func (t *Scope) Capture(options accel.GraphOptions, f func(t *Scope)) *accel.Graph {
	if t.Err() != nil {
		return nil
	}
	g, err := t.stream.Capture(options, func(s *accel.Stream) error {
		t.On(s, f)
		return t.err
	})
	t.Fail(err)
	return g
}

// On is [Scope.Do] on another stream of the same device, such as a fork of the scope's.
func (t *Scope) On(s *accel.Stream, f func(t *Scope)) {
	if t.Err() == nil && s.Device() != t.stream.Device() {
		t.Fail(failure("On", t.stream.Device(), invalid("%s is not of the scope's device", s)))
	}
	if t.Err() == nil {
		defer func(own *accel.Stream) { t.stream = own }(t.stream)
		t.stream = s
		t.Do(f)
	}
}

// Replay queues a graph as part of the scope.
func (t *Scope) Replay(g *accel.Graph) {
	if t.Err() == nil {
		t.err = t.stream.Replay(g)
	}
}

// Vary returns a [Scalar] with the value that next returns. In a capture, each replay calls next again.
func (t *Scope) Vary(next func() float64) *Tensor {
	return t.run("Vary", func(*Scope) *Tensor {
		if next == nil {
			return t.failf("the function is nil")
		}
		x, value := Scalar(0.0), make([]accel.Arg, 1)
		t.check(t.stream.Vary(value, func(values []accel.Arg) error {
			values[0] = accel.Value(next())
			return nil
		}))
		x.special.value = value[0]
		return x
	})
}
