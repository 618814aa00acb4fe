package cpu

import (
	"unsafe"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// rows stands in for a float32 kernel that gives a group to each row.
type rows struct {
	set *simd.Set
	do  func(row)
}

// bands is rows for a kernel that can take short ones many at a time.
type bands struct {
	rows
	short func(band)
}

func (t *bands) Split(c *exec.Call, threads int) int {
	if widthOf(c) > shortRow {
		return t.rows.Split(c, threads)
	}
	return c.SplitEvenly(c.Count, grain/4/shortRow)
}

func (t *bands) Run(w *workers.Worker, c *exec.Call, piece int) {
	if widthOf(c) > shortRow {
		t.rows.Run(w, c, piece)
		return
	}
	begin, end := c.Piece(c.Count, piece)
	t.short(band{row{Call: c, set: t.set, worker: w, index: begin}, end - begin, widthOf(c)})
}

func widthOf(c *exec.Call) int { return max(c.Args[0].Len, c.Args[1].Len) / c.Count }

// argRows is rows for kernels.ArgReduce, whose groups are not its rows. The portable kernel
// does the other axes.
type argRows struct {
	rows
	portable exec.Runner
}

func (t *argRows) Split(c *exec.Call, threads int) int {
	if c.Args[4].Int() != 1 {
		return t.portable.Split(c, threads)
	}
	c.Count = c.Args[0].Len
	return t.rows.Split(c, threads)
}

func (t *argRows) Run(w *workers.Worker, c *exec.Call, piece int) {
	if c.Args[4].Int() != 1 {
		t.portable.Run(w, c, piece)
	} else {
		t.rows.Run(w, c, piece)
	}
}

func (t *rows) Split(c *exec.Call, _ int) int {
	const shortest = 256 // a row costs as much as this many elements, however short
	return c.SplitEvenly(c.Count, grain/2/max(widthOf(c), shortest))
}

func (t *rows) Run(w *workers.Worker, c *exec.Call, piece int) {
	begin, end := c.Piece(c.Count, piece)
	for index := begin; index < end; index++ {
		t.do(row{Call: c, set: t.set, worker: w, index: index})
	}
	if t.set.Fence != nil {
		t.set.Fence()
	}
}

func softmaxRow(r row) {
	width, logarithm := r.Args[2].Int(), r.Args[3].Int() != 0
	out, x := r.of(0, width), r.of(1, width)
	work, last := out, r
	if width <= grain && r.set.Streams(unsafe.Pointer(&out[0]), 4*r.Args[0].Len) {
		work, last = scratchOf[float32](r.worker.Scratch())[:width], row{set: r.set, streaming: true}
	}
	peak := r.peak(x)
	sum := r.expSum(work, x, -peak)
	if logarithm {
		r.affine(work, x, -peak, 1)
		last.affine(out, work, -kernel.Log(sum), 1)
	} else {
		last.affine(out, work, 0, 1/sum)
	}
}

func softmaxBackwardRow(r row) {
	width, logarithm := r.Args[3].Int(), r.Args[4].Int() != 0
	out, grad, y := r.of(0, width), r.of(1, width), r.of(2, width)
	if logarithm {
		r.expSum(out, y, 0)
		r.affine(out, out, 0, -r.sum(grad))
		r.add(out, out, grad)
	} else {
		r.affine(out, grad, -r.dot(grad, y), 1)
		r.mul(out, out, y)
	}
}

func crossEntropyRow(r row) {
	width := r.Args[3].Int()
	logits, unused := r.of(1, width), scratchOf[float32](r.worker.Scratch())[:grain]
	peak, sum := r.peak(logits), float32(0)
	for rest := logits; len(rest) > 0; {
		n := min(len(rest), len(unused))
		sum += r.expSum(unused[:n], rest, -peak)
		if rest = rest[n:]; len(rest) > 0 {
			r.worker.Yield()
		}
	}
	r.of(0, 1)[0] = kernel.Log(sum) - (logits[r.label(2, width)] - peak)
}

func crossEntropyBackwardRow(r row) {
	width := r.Args[4].Int()
	out, logits, label := r.of(0, width), r.of(2, width), r.label(3, width)
	scale := exec.Slice[float32](&r.Args[1])[0] / float32(r.Count)
	sum := r.expSum(out, logits, -r.peak(logits))
	right := (out[label]/sum - 1) * scale
	r.affine(out, out, 0, scale/sum)
	out[label] = right
}

// moments returns a row's mean, and the factor that brings its variance to 1.
func (r row) moments(x []float32, epsilon float32) (mean, scale float32) {
	mean = r.sum(x) / float32(len(x))
	return mean, 1 / kernel.Sqrt(r.deviation(x, mean)/float32(len(x))+epsilon)
}

func layerNormRow(r row) {
	width := r.Args[4].Int()
	out, x := r.of(0, width), r.of(1, width)
	mean, scale := r.moments(x, r.Args[5].Float32())
	r.affine(out, x, -mean, scale)
	if weight := exec.Slice[float32](&r.Args[2]); len(weight) > 0 {
		r.mul(out, out, weight[:width])
	}
	if bias := exec.Slice[float32](&r.Args[3]); len(bias) > 0 {
		r.add(out, out, bias[:width])
	}
}

func layerNormBackwardRow(r row) {
	width := r.Args[3].Int()
	out, grad, x := r.of(0, width), r.of(1, width), r.of(2, width)
	mean, scale := r.moments(x, r.Args[4].Float32())
	r.affine(out, x, -mean, scale)
	r.affine(out, out, 0, -r.dot(grad, out)/float32(width))
	r.add(out, out, grad)
	r.affine(out, out, -r.sum(grad)/float32(width), scale)
}

// argExtremeRow is kernels.ArgReduce for one contiguous row.
func argExtremeRow(r row) {
	x, extreme := r.of(1, r.Args[3].Int()), float32(0)
	if r.Args[2].Int() != 0 {
		extreme = r.peak(x)
	} else {
		extreme = r.trough(x)
	}
	found := false
	r.inRuns(len(x), func(begin, end int) {
		for i := begin; i < end && !found; i++ {
			if found = x[i] == extreme || kernel.IsNaN(x[i]); found {
				exec.Slice[int64](&r.Args[0])[r.index] = int64(i)
			}
		}
	})
}
