package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// attention is kernels.Attention, computed in float32.
//
// It takes a panel of one head's queries over the keys a block at a time, and keeps the scores and the
// result transposed, with a lane for each query. So the softmax needs no step across lanes, and k and v
// are the left operands of both products, which are read where they lie.
type attention struct{ set *simd.Set }

func newAttention(set *simd.Set, element dtype.DType) exec.Runner {
	if element.Wide() != dtype.F32 {
		return nil
	}
	return &attention{set}
}

const (
	keyBlock     = 96   // the scores of a panel then stay in the first-level cache
	longKeyBlock = 1024 // for a lone query
	longestHead  = 512  // the depth and width that scratch memory has room for

	attentionPieceTerms = 1 << 18
)

// attentionWork is a call, and the head that is being computed.
type attentionWork struct {
	kernels.AttentionArgs[*exec.Arg]
	row
	out, q, k, v floats
	mask         mask
	scale        float32

	outAt, qAt, kAt, vAt, maskAt int
}

func (*attention) takes(c *exec.Call) bool {
	args := kernels.AttentionArgsOf(c.Args, exec.Bits)
	return args.Keys > 0 && args.Depth > 0 && max(args.Depth, args.Width) <= longestHead
}

func (a *attention) work(w *workers.Worker, c *exec.Call) attentionWork {
	args, halves := kernels.AttentionArgsOf(c.Args, exec.Bits), &a.set.Halves
	return attentionWork{
		AttentionArgs: args,
		row:           row{set: a.set, worker: w},
		out:           floats{args.Out, halves}, q: floats{args.Q, halves}, k: floats{args.K, halves}, v: floats{args.V, halves},
		mask:  maskOf(args.Keep, args.Bias, strides{args.MaskBatch, args.MaskHead, args.MaskRow}),
		scale: exec.Uniform[float32](args.Scale),
	}
}

// panels returns those in a head, and in the whole call.
func (a *attentionWork) panels() (each, all int) {
	each = ceilDiv(a.Queries, panelWidth(&a.set.F32))
	return each, each * (a.out.Len / (a.Queries * a.Width))
}

func (a *attention) Split(c *exec.Call, _ int) int {
	work := a.work(nil, c)
	_, all := work.panels()
	lanes := min(max(work.Queries, 4), panelWidth(&a.set.F32))
	return c.SplitEvenly(all, attentionPieceTerms/(lanes*work.Keys*(work.Depth+work.Width)))
}

func (a *attention) Run(w *workers.Worker, c *exec.Call, piece int) {
	work, width, lanes := a.work(w, c), panelWidth(&a.set.F32), a.set.F32.Lanes
	each, all := work.panels()
	begin, end := c.Piece(all, piece)
	for unit := begin; unit < end; unit++ {
		work.selectHead(unit/each/work.Heads, unit/each%work.Heads)
		top := (each - 1 - unit%each) * width // the last queries see the most keys, and so start first
		count := min(width, work.Queries-top)
		if count > max(lanes/8, 1) || work.Width%lanes != 0 {
			work.attendPanel(top, count)
			continue
		}
		for query := top; query < top+count; query++ {
			work.attendAlone(query)
		}
	}
}

func (a *attentionWork) selectHead(batch, head int) {
	a.outAt = batch*a.Heads*a.Queries*a.Width + head*a.OutHead
	a.qAt = batch*a.QBatch + head*a.QHead
	a.kAt = batch*a.KBatch + head/a.Share*a.KHead
	a.vAt = batch*a.VBatch + head/a.Share*a.VHead
	a.maskAt = batch*a.MaskBatch + head*a.MaskHead
}

// attendPanel computes count queries from top.
func (a *attentionWork) attendPanel(top, count int) {
	loops, room := &a.set.F32, arenaOf(a.worker)
	lanes, stride := loops.Lanes, panelWidth(loops)
	p := panel{loops, ceilDiv(count, lanes)}
	queries, scores, mixed := room.take(a.Depth*stride), room.take(keyBlock*stride), room.take(a.Width*stride)
	peaks, sums, spare := room.take(stride), room.take(stride), []float32(room)

	if count < stride {
		clear(queries)
	}
	q, qRow := a.q.matrix(a.qAt+top*a.QRow, count, a.Depth, a.QRow, spare)
	transpose(loops, queries, q, stride, qRow, count, a.Depth)
	a.set.Affine(queries, queries, 0, a.scale)
	copy(peaks, minusInfinities)
	clear(sums)

	seen := min(a.Keys, top+count+a.Reach)
	for start := 0; start < seen; start += keyBlock {
		if start > 0 {
			a.worker.Yield()
		}
		n := min(keyBlock, seen-start)
		k, kRow := a.k.matrix(a.kAt+start*a.KRow, n, a.Depth, a.KRow, spare)
		p.multiply(scores, k, queries, n, a.Depth, kRow, 1, false)
		a.maskPanel(scores, spare, top, count, start, n)
		rescaled := 0 // rows of mixed, which the first block has yet to write
		if start > 0 {
			rescaled = a.Width
		}
		for lane := 0; lane < count; lane += lanes {
			a.set.Absorb(&scores[lane], &mixed[lane], &peaks[lane], &sums[lane], n, rescaled, 4*stride)
		}
		v, vRow := a.v.matrix(a.vAt+start*a.VRow, n, a.Width, a.VRow, spare)
		p.multiply(mixed, v, scores, a.Width, n, 1, vRow, start > 0)
	}

	transpose(loops, spare, mixed, a.Width, stride, a.Width, p.vectors*lanes)
	for i := range count {
		a.finish(top+i, spare[i*a.Width:][:a.Width], sums[i])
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
	for key := max(start, top+a.Reach+1); key < start+n; key++ {
		copy(scores[(key-start)*stride:][:key-a.Reach-top], minusInfinities)
	}
}

// attendAlone computes one query, as in decoding, where a panel would leave most of its lanes idle. The
// width is whole vectors.
func (a *attentionWork) attendAlone(query int) {
	loops, room := &a.set.F32, arenaOf(a.worker)
	q, scores, mixed, spare := room.take(a.Depth), room.take(longKeyBlock), room.take(a.Width), []float32(room)
	a.set.Affine(q, a.q.get(a.qAt+query*a.QRow, a.Depth, spare), 0, a.scale)
	clear(mixed)
	peak, sum := minusInfinity, float32(0)
	seen := min(a.Keys, query+1+a.Reach)
	for start := 0; start < seen; start += longKeyBlock {
		a.worker.Yield()
		line := scores[:min(longKeyBlock, seen-start)]
		k, kRow := a.k.matrix(a.kAt+start*a.KRow, len(line), a.Depth, a.KRow, spare)
		for i := range line {
			line[i] = a.set.Dot(q, k[i*kRow:][:a.Depth])
		}
		a.mask.apply(a.row, line, line, a.maskAt+query*a.mask.row+start)
		before := peak
		peak = max(peak, a.set.Max(line))
		decay := kernel.Exp(before - finiteShift(peak))
		sum = float32(sum*decay) + a.set.ExpSum(line, line, -finiteShift(peak))
		a.set.Affine(mixed, mixed, 0, decay)
		v, vRow := a.v.matrix(a.vAt+start*a.VRow, len(line), a.Width, a.VRow, spare)
		for col := 0; col < a.Width; col += panelWidth(loops) {
			tile := loops.Tiles[0][min(panelWidth(loops), a.Width-col)/loops.Lanes-1]
			tile(&mixed[col], &line[0], &v[col], len(line), 0, 0, 4, 4*vRow, true)
		}
	}
	a.finish(query, mixed, sum)
}

// finish stores a query's result, and may overwrite mixed.
func (a *attentionWork) finish(query int, mixed []float32, sum float32) {
	at := a.outAt + query*a.OutRow
	out := a.out.room(at, a.Width, mixed)
	a.set.Affine(out, mixed, 0, reciprocal(sum))
	a.out.put(at, out)
}
