package cpu

import (
	"slices"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/kernel"
)

var (
	minusInfinity   = -kernel.Inf[float32]()
	minusInfinities = slices.Repeat([]float32{minusInfinity}, 1024)
)

// strides are those of an argument that is seen as [batches, heads, rows, columns].
type strides struct{ batch, head, row int }

// mask is the two arguments of which at most one is not empty.
type mask struct {
	keep []bool
	bias []float32
	strides
}

func maskOf(keep, bias *exec.Arg, s strides) mask {
	return mask{exec.Slice[bool](keep), exec.Slice[float32](bias), s}
}

// apply masks a run of scores, into out. It returns out, or the scores if there is no mask.
func (m *mask) apply(r row, out, scores []float32, at int) []float32 {
	switch {
	case len(m.bias) > 0:
		r.add(out, scores, m.bias[at:][:len(scores)])
	case len(m.keep) > 0:
		for i := 0; i < len(scores); i += len(minusInfinities) {
			n := min(len(minusInfinities), len(scores)-i)
			r.set.Select(out[i:][:n], scores[i:], minusInfinities, m.keep[at+i:][:n])
		}
	default:
		return scores
	}
	return out
}

// finiteShift returns what to take from scores whose largest is peak. With reciprocal, it makes a row that has no
// score left give zeros.
func finiteShift(peak float32) float32 {
	if peak == minusInfinity {
		return 0
	}
	return peak
}

func reciprocal(sum float32) float32 {
	if sum == 0 {
		return 0
	}
	return 1 / sum
}
