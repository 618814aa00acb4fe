package cpu

import (
	"unsafe"

	"github.com/accel/accel/internal/hostexec"
	"github.com/accel/accel/internal/simd"
	"github.com/accel/accel/internal/workers"
	"github.com/accel/accel/kernel"
)

// rows stands in for a float32 kernel that gives a group to each row.
type rows struct {
	set *simd.Set
	do  func(*simd.Set, row)
}

// row is one row of a call, whose arguments are those of the portable kernel.
type row struct {
	*hostexec.Call
	worker *workers.Worker
	index  int
}

func (r row) of(arg, width int) []float32 {
	return hostexec.Slice[float32](&r.Args[arg])[r.index*width:][:width]
}

func (r row) label(arg, width int) int {
	return kernel.Bound(int(hostexec.Slice[int64](&r.Args[arg])[r.index]), width)
}

func (t *rows) Split(c *hostexec.Call, _ int) int {
	const shortest = 32 // a row costs as much as this many elements, however short
	width := max(c.Args[0].Len, c.Args[1].Len) / c.Count
	return c.SplitEvenly(c.Count, grain/2/max(width, shortest))
}

func (t *rows) Run(w *workers.Worker, c *hostexec.Call, piece int) {
	begin, end := c.Piece(c.Count, piece)
	for index := begin; index < end; index++ {
		t.do(t.set, row{c, w, index})
	}
	if t.set.Fence != nil {
		t.set.Fence()
	}
}

func softmaxRow(set *simd.Set, r row) {
	width, logarithm := r.Args[2].Int(), r.Args[3].Int() != 0
	out, x := r.of(0, width), r.of(1, width)
	work, last := out, &set.Writers
	if width <= grain && set.Streams(unsafe.Pointer(&out[0]), 4*r.Args[0].Len) {
		work, last = scratchOf[float32](r.worker.Scratch())[:width], set.Streaming
	}
	peak := set.Max(x)
	sum := set.ExpSum(work, x, -peak)
	if logarithm {
		set.Affine(work, x, -peak, 1)
		last.Affine(out, work, -kernel.Log(sum), 1)
	} else {
		last.Affine(out, work, 0, 1/sum)
	}
}

func softmaxBackwardRow(set *simd.Set, r row) {
	width, logarithm := r.Args[3].Int(), r.Args[4].Int() != 0
	out, grad, y := r.of(0, width), r.of(1, width), r.of(2, width)
	if logarithm {
		set.ExpSum(out, y, 0)
		set.Affine(out, out, 0, -set.Sum(grad))
		set.Add(out, out, grad)
	} else {
		set.Affine(out, grad, -set.Dot(grad, y), 1)
		set.Mul(out, out, y)
	}
}

func crossEntropyRow(set *simd.Set, r row) {
	width := r.Args[3].Int()
	logits, unused := r.of(1, width), scratchOf[float32](r.worker.Scratch())[:grain]
	peak, sum := set.Max(logits), float32(0)
	for rest := logits; len(rest) > 0; {
		n := min(len(rest), len(unused))
		sum += set.ExpSum(unused[:n], rest, -peak)
		rest = rest[n:]
	}
	r.of(0, 1)[0] = kernel.Log(sum) - (logits[r.label(2, width)] - peak)
}

func crossEntropyBackwardRow(set *simd.Set, r row) {
	width := r.Args[4].Int()
	out, logits, label := r.of(0, width), r.of(2, width), r.label(3, width)
	scale := hostexec.Slice[float32](&r.Args[1])[0] / float32(r.Count)
	sum := set.ExpSum(out, logits, -set.Max(logits))
	right := (out[label]/sum - 1) * scale
	set.Affine(out, out, 0, scale/sum)
	out[label] = right
}

// moments returns a row's mean, and the factor that brings its variance to 1.
func moments(set *simd.Set, x []float32, epsilon float32) (mean, scale float32) {
	mean = set.Sum(x) / float32(len(x))
	return mean, 1 / kernel.Sqrt(set.Deviation(x, mean)/float32(len(x))+epsilon)
}

func layerNormRow(set *simd.Set, r row) {
	width := r.Args[4].Int()
	out, x := r.of(0, width), r.of(1, width)
	mean, scale := moments(set, x, r.Args[5].Float32())
	set.Affine(out, x, -mean, scale)
	if weight := hostexec.Slice[float32](&r.Args[2]); len(weight) > 0 {
		set.Mul(out, out, weight[:width])
	}
	if bias := hostexec.Slice[float32](&r.Args[3]); len(bias) > 0 {
		set.Add(out, out, bias[:width])
	}
}

func layerNormBackwardRow(set *simd.Set, r row) {
	width := r.Args[3].Int()
	out, grad, x := r.of(0, width), r.of(1, width), r.of(2, width)
	mean, scale := moments(set, x, r.Args[4].Float32())
	set.Affine(out, x, -mean, scale)
	set.Affine(out, out, 0, -set.Dot(grad, out)/float32(width))
	set.Add(out, out, grad)
	set.Affine(out, out, -set.Sum(grad)/float32(width), scale)
}
