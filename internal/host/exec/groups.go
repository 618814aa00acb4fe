package exec

import (
	"time"

	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// groups runs the loop of a group kernel.
type groups struct{ loop func(*kernel.Frame) }

func (groups) Split(c *Call, threads int) int {
	const piecesPerThread = 16
	return c.SplitEvenly(c.Count, c.Count/(threads*piecesPerThread))
}

// Run learns what a group costs as it goes, so as to yield often enough without
// reading the clock after each cheap one.
func (g groups) Run(w *workers.Worker, c *Call, piece int) {
	const quick = 20 * time.Microsecond
	f := c.Frame(w)
	begin, end := c.Piece(c.Count, piece)
	for stride, last := 1, w.Yield(); begin < end; begin = f.End {
		f.Begin, f.End = begin, min(begin+stride, end)
		g.loop(f)
		t := w.Yield()
		if t-last < quick {
			stride *= 2
		}
		last = t
	}
}
