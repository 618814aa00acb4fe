package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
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
	keyBlock = 96 // the scores of a panel then stay in the first-level cache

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
	return args.Keys > 0 && args.Depth > 0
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

// room returns memory for so many queries at a time. It is scratch memory, unless a head has thousands of elements.
func (a *attentionWork) room(queries int) arena {
	head := max(a.Depth, a.Width, keyBlock) + 16
	need := (4*queries+keyBlock)*head + longKeyBlock
	if room := arenaOf(a.worker); need <= len(room) {
		return room
	}
	return make(arena, need)
}

// visible returns how many of n keys from start are left once those at their end that no query sees are dropped.
func (a *attentionWork) visible(top, count, start, n int) (most int) {
	for query := top + count - 1; query >= top && most < n; query-- {
		most += a.mask.visible(a.maskAt+query*a.mask.row+start+most, n-most)
	}
	return most
}

// attendPanel computes count queries from top.
func (a *attentionWork) attendPanel(top, count int) {
	loops := &a.set.F32
	lanes, stride := loops.Lanes, panelWidth(loops)
	room := a.room(stride)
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

	seen, begun := min(a.Keys, top+count+a.Reach), false
	for start := 0; start < seen; start += keyBlock {
		if start > 0 {
			a.worker.Yield()
		}
		n := a.visible(top, count, start, min(keyBlock, seen-start))
		if n == 0 {
			continue
		}
		k, kRow := a.k.matrix(a.kAt+start*a.KRow, n, a.Depth, a.KRow, spare)
		p.multiply(scores, k, queries, n, a.Depth, kRow, 1, false)
		a.maskPanel(scores, spare, top, count, start, n)
		rescaled := 0 // rows of mixed, which the first block has yet to write
		if begun {
			rescaled = a.Width
		}
		for lane := 0; lane < count; lane += lanes {
			a.set.Absorb(&scores[lane], &mixed[lane], &peaks[lane], &sums[lane], n, rescaled, 4*stride)
		}
		v, vRow := a.v.matrix(a.vAt+start*a.VRow, n, a.Width, a.VRow, spare)
		p.multiply(mixed, v, scores, a.Width, n, 1, vRow, begun)
		begun = true
	}
	if !begun {
		clear(mixed)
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

// finish stores a query's result, and may overwrite mixed.
func (a *attentionWork) finish(query int, mixed []float32, sum float32) {
	at := a.outAt + query*a.OutRow
	out := a.out.room(at, a.Width, mixed)
	a.set.Affine(out, mixed, 0, reciprocal(sum))
	a.out.put(at, out)
}
