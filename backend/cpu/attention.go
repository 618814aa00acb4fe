package cpu

import (
	"slices"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// attention is kernels.Attention, computed in float32.
//
// It takes a panel of one head's queries over the keys a block at a time, and keeps the scores and the
// result transposed, with a lane for each query. So the softmax needs no step across lanes, and k and v
// are the left operands of both products, which are read where they lie.
type attention struct{ set *simd.Set }

const (
	keyBlock     = 96   // the scores of a panel then stay in the first-level cache
	longKeyBlock = 1024 // for a lone query
	longestHead  = 512  // the depth and width that scratch memory has room for

	attentionPieceTerms = 1 << 18
)

var (
	minusInfinity   = -kernel.Inf[float32]()
	minusInfinities = slices.Repeat([]float32{minusInfinity}, 1024)
)

// strides are those of an argument that is seen as [batches, heads, rows, columns].
type strides struct{ batch, head, row int }

func stridesAt(args []exec.Arg) strides {
	return strides{args[0].Int(), args[1].Int(), args[2].Int()}
}

// mask is the two arguments of which at most one is not empty.
type mask struct {
	keep []bool
	bias []float32
	strides
}

func maskAt(args []exec.Arg, s strides) mask {
	return mask{exec.Slice[bool](&args[0]), exec.Slice[float32](&args[1]), s}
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

// attentionWork is a call, and the head that is being computed.
type attentionWork struct {
	row
	out, q, k, v floats
	mask         mask

	heads, share, queries, keys, depth, width, reach int
	scale                                            float32
	outStrides, qStrides, kStrides, vStrides         strides

	outAt, qAt, kAt, vAt, maskAt int
}

func attentionFits(c *exec.Call) bool {
	keys, depth, width := c.Args[9].Int(), c.Args[10].Int(), c.Args[11].Int()
	return keys > 0 && depth > 0 && max(depth, width) <= longestHead
}

func (a *attention) work(w *workers.Worker, c *exec.Call) attentionWork {
	arg, halves := c.Args, &a.set.Halves
	heads, queries, width := arg[6].Int(), arg[8].Int(), arg[11].Int()
	return attentionWork{
		row: row{Call: c, set: a.set, worker: w},
		out: floats{&arg[0], halves}, q: floats{&arg[1], halves}, k: floats{&arg[2], halves}, v: floats{&arg[3], halves},
		mask:  maskAt(arg[4:], stridesAt(arg[25:])),
		heads: heads, share: arg[7].Int(), queries: queries, keys: arg[9].Int(), depth: arg[10].Int(), width: width,
		reach: arg[12].Int(), scale: arg[13].Float32(),
		outStrides: strides{heads * queries * width, arg[14].Int(), arg[15].Int()},
		qStrides:   stridesAt(arg[16:]), kStrides: stridesAt(arg[19:]), vStrides: stridesAt(arg[22:]),
	}
}

// panels returns those in a head, and in the whole call.
func (a *attentionWork) panels() (each, all int) {
	each = ceilDiv(a.queries, panelWidth(&a.set.F32))
	return each, each * (a.out.Len / (a.queries * a.width))
}

func (a *attention) Split(c *exec.Call, _ int) int {
	work := a.work(nil, c)
	_, all := work.panels()
	lanes := min(max(work.queries, 4), panelWidth(&a.set.F32))
	return c.SplitEvenly(all, attentionPieceTerms/(lanes*work.keys*(work.depth+work.width)))
}

func (a *attention) Run(w *workers.Worker, c *exec.Call, piece int) {
	work, width, lanes := a.work(w, c), panelWidth(&a.set.F32), a.set.F32.Lanes
	each, all := work.panels()
	begin, end := c.Piece(all, piece)
	for unit := begin; unit < end; unit++ {
		work.selectHead(unit/each/work.heads, unit/each%work.heads)
		top := (each - 1 - unit%each) * width // the last queries see the most keys, and so start first
		count := min(width, work.queries-top)
		if count > max(lanes/8, 1) || work.width%lanes != 0 {
			work.attendPanel(top, count)
			continue
		}
		for query := top; query < top+count; query++ {
			work.attendAlone(query)
		}
	}
}

func (a *attentionWork) selectHead(batch, head int) {
	start := func(s strides, head int) int { return batch*s.batch + head*s.head }
	a.outAt, a.qAt, a.maskAt = start(a.outStrides, head), start(a.qStrides, head), start(a.mask.strides, head)
	a.kAt, a.vAt = start(a.kStrides, head/a.share), start(a.vStrides, head/a.share)
}

// attendPanel computes count queries from top.
func (a *attentionWork) attendPanel(top, count int) {
	loops, room := &a.set.F32, arenaOf(a.worker)
	lanes, stride := loops.Lanes, panelWidth(loops)
	p := panel{loops, ceilDiv(count, lanes)}
	queries, scores, mixed := room.take(a.depth*stride), room.take(keyBlock*stride), room.take(a.width*stride)
	peaks, sums, spare := room.take(stride), room.take(stride), []float32(room)

	if count < stride {
		clear(queries)
	}
	q, qRow := a.q.matrix(a.qAt+top*a.qStrides.row, count, a.depth, a.qStrides.row, spare)
	transpose(loops, queries, q, stride, qRow, count, a.depth)
	a.set.Affine(queries, queries, 0, a.scale)
	copy(peaks, minusInfinities)
	clear(sums)

	seen := min(a.keys, top+count+a.reach)
	for start := 0; start < seen; start += keyBlock {
		if start > 0 {
			a.worker.Yield()
		}
		n := min(keyBlock, seen-start)
		k, kRow := a.k.matrix(a.kAt+start*a.kStrides.row, n, a.depth, a.kStrides.row, spare)
		p.multiply(scores, k, queries, n, a.depth, kRow, 1, false)
		a.maskPanel(scores, spare, top, count, start, n)
		for lane := 0; lane < count; lane += lanes {
			a.set.Absorb(&scores[lane], &mixed[lane], &peaks[lane], &sums[lane], n, kernel.Select(start > 0, a.width, 0), 4*stride)
		}
		v, vRow := a.v.matrix(a.vAt+start*a.vStrides.row, n, a.width, a.vStrides.row, spare)
		p.multiply(mixed, v, scores, a.width, n, 1, vRow, start > 0)
	}

	transpose(loops, spare, mixed, a.width, stride, a.width, p.vectors*lanes)
	for i := range count {
		a.finish(top+i, spare[i*a.width:][:a.width], sums[i])
	}
}

// maskPanel masks the scores of n keys from start, for count queries from top.
func (a *attentionWork) maskPanel(scores, spare []float32, top, count, start, n int) {
	loops, stride := &a.set.F32, panelWidth(&a.set.F32)
	if len(a.mask.keep)+len(a.mask.bias) > 0 {
		// A mask's rows run along the keys, so the scores are turned to meet them, and back.
		transpose(loops, spare, scores, keyBlock, stride, n, count)
		for i := range count {
			line := spare[i*keyBlock:][:n]
			a.mask.apply(a.row, line, line, a.maskAt+(top+i)*a.mask.row+start)
		}
		transpose(loops, scores, spare, stride, keyBlock, count, n)
	}
	for key := max(start, top+a.reach+1); key < start+n; key++ {
		copy(scores[(key-start)*stride:][:key-a.reach-top], minusInfinities)
	}
}

// attendAlone computes one query, as in decoding, where a panel would leave most of its lanes idle. The
// width is whole vectors.
func (a *attentionWork) attendAlone(query int) {
	loops, room := &a.set.F32, arenaOf(a.worker)
	q, scores, mixed, spare := room.take(a.depth), room.take(longKeyBlock), room.take(a.width), []float32(room)
	a.set.Affine(q, a.q.get(a.qAt+query*a.qStrides.row, a.depth, spare), 0, a.scale)
	clear(mixed)
	peak, sum := minusInfinity, float32(0)
	seen := min(a.keys, query+1+a.reach)
	for start := 0; start < seen; start += longKeyBlock {
		a.worker.Yield()
		line := scores[:min(longKeyBlock, seen-start)]
		k, kRow := a.k.matrix(a.kAt+start*a.kStrides.row, len(line), a.depth, a.kStrides.row, spare)
		for i := range line {
			line[i] = a.set.Dot(q, k[i*kRow:][:a.depth])
		}
		a.mask.apply(a.row, line, line, a.maskAt+query*a.mask.row+start)
		before := peak
		peak = max(peak, a.set.Max(line))
		decay := kernel.Exp(before - finiteShift(peak))
		sum = float32(sum*decay) + a.set.ExpSum(line, line, -finiteShift(peak))
		a.set.Affine(mixed, mixed, 0, decay)
		v, vRow := a.v.matrix(a.vAt+start*a.vStrides.row, len(line), a.width, a.vStrides.row, spare)
		for col := 0; col < a.width; col += panelWidth(loops) {
			tile := loops.Tiles[0][min(panelWidth(loops), a.width-col)/loops.Lanes-1]
			tile(&mixed[col], &line[0], &v[col], len(line), 0, 0, 4, 4*vRow, true)
		}
	}
	a.finish(query, mixed, sum)
}

// finish stores a query's result, and may overwrite mixed.
func (a *attentionWork) finish(query int, mixed []float32, sum float32) {
	at := a.outAt + query*a.outStrides.row
	out := a.out.room(at, a.width, mixed)
	a.set.Affine(out, mixed, 0, reciprocal(sum))
	a.out.put(at, out)
}

// finiteShift and reciprocal make a row that has no score left give zeros.
func finiteShift(peak float32) float32 { return kernel.Select(peak == minusInfinity, 0, peak) }
func reciprocal(sum float32) float32   { return kernel.Select(sum == 0, 0, 1/sum) }
