package cpu

import (
	"bytes"
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// attention is kernels.Attention or kernels.CachedAttention, computed in T.
//
// The queries of all the heads that share a head of keys are taken together, so those keys are read once. A unit of
// work is a band of such queries, which goes over the keys a block at a time: as a panel, or in a scan if they are few.
type attention[T kernel.Float] struct {
	loops  *simd.Attention[T]
	matrix *simd.Matrix[T]
	halves *simd.Halves
	lowest []T // a panel's width of -Inf

	scans  []simd.Scan[T]
	widens bool // the scans take only T

	argsOf func(*exec.Call) attentionArgs
}

type attentionArgs = kernels.CachedAttentionArgs[*exec.Arg]

func newAttention(set *simd.Set, element dtype.DType) exec.Runner {
	noLengths := new(exec.Arg)
	return attentionFor(set, element, func(c *exec.Call) attentionArgs {
		args := kernels.AttentionArgsOf(c.Args, exec.Bits)
		return kernels.WithLengths(&args, noLengths)
	})
}

func newCachedAttention(set *simd.Set, element dtype.DType) exec.Runner {
	return attentionFor(set, element, func(c *exec.Call) attentionArgs { return kernels.CachedAttentionArgsOf(c.Args, exec.Bits) })
}

// attentionFor takes the type of the keys and values.
func attentionFor(set *simd.Set, element dtype.DType, argsOf func(*exec.Call) attentionArgs) exec.Runner {
	if element == dtype.F64 {
		return attentionOf(&set.AttentionF64, &set.F64, &set.Halves, element, argsOf)
	}
	return attentionOf(&set.AttentionF32, &set.F32, &set.Halves, element, argsOf)
}

func attentionOf[T kernel.Float](loops *simd.Attention[T], matrix *simd.Matrix[T], halves *simd.Halves, element dtype.DType,
	argsOf func(*exec.Call) attentionArgs,
) *attention[T] {
	a := &attention[T]{
		argsOf: argsOf,
		loops:  loops, matrix: matrix, halves: halves,
		lowest: slices.Repeat([]T{-kernel.Inf[T]()}, panelWidth(matrix)),
		scans:  loops.Scans[element],
	}
	if a.scans == nil {
		a.scans, a.widens = loops.Scans[element.Wide()], true
	}
	return a
}

// widestBand is the most queries in a band.
const widestBand = 64

// attentionWork is a call, and the band that is being computed.
type attentionWork[T kernel.Float] struct {
	*attention[T]
	attentionArgs
	worker       *workers.Worker
	out, q, k, v floatsOf[T]

	kAt, vAt int
	room     []T // what is left of the band's memory
}

// query is where one's rows begin, and how many keys it reaches. Those of a band reach ever more.
type query struct{ outAt, qAt, maskAt, reach int }

func (a *attention[T]) takes(c *exec.Call) bool {
	args := a.argsOf(c)
	return args.Keys > 0 && args.Depth > 0
}

// Split sets Step[1] to the queries in a band.
func (a *attention[T]) Split(c *exec.Call, threads int) int {
	const (
		pieceTerms   = 1 << 18
		fewestPanels = 4 // not the threads, since a panel's queries decide which masked keys it skips
	)
	args := a.argsOf(c)
	queries := args.Share * args.Queries
	keyHeads := args.Out.Len / (queries * args.Width)
	step, most, units := a.matrix.Lanes, panelWidth(a.matrix), fewestPanels
	if a.prefersScan(&args) {
		step, most, units = a.scanHeight(queries), queries, threads
	}
	band := min(step*ceilDiv(queries, step*ceilDiv(units, keyHeads)), most)
	c.Step[1] = band
	return c.SplitEvenly(keyHeads*ceilDiv(queries, band), pieceTerms/(max(band, 4)*args.Keys*(args.Depth+args.Width)))
}

func (a *attention[T]) Run(w *workers.Worker, c *exec.Call, piece int) {
	args := a.argsOf(c)
	work := attentionWork[T]{
		attention: a, attentionArgs: args, worker: w,
		out: floatsOf[T]{args.Out, a.halves}, q: floatsOf[T]{args.Q, a.halves},
		k: floatsOf[T]{args.K, a.halves}, v: floatsOf[T]{args.V, a.halves},
	}
	queries, height := args.Share*args.Queries, c.Step[1]
	memory, scans := work.memory(max(height, panelWidth(a.matrix))), a.prefersScan(&args)
	bands := ceilDiv(queries, height)
	begin, end := c.Piece(args.Out.Len/(queries*args.Width)*bands, piece)
	var all [widestBand]query
	for unit := begin; unit < end; unit++ {
		top := (bands - 1 - unit%bands) * height // the last queries see the most keys, and so start first
		band := all[:min(height, queries-top)]
		work.locate(band, unit/bands*args.Share, top)
		work.room = memory
		if scans {
			work.attendInScan(band)
		} else {
			work.attendInPanel(band)
		}
	}
}

// locate fills a band with the queries from top, of the heads from one that is counted through the batches.
func (a *attentionWork[T]) locate(band []query, firstHead, top int) {
	batch, first := firstHead/a.Heads, firstHead%a.Heads
	a.kAt = batch*a.KBatch + first/a.Share*a.KHead
	a.vAt = batch*a.VBatch + first/a.Share*a.VHead
	row, head, keys := top/a.Share, first+top%a.Share, keysOf(&a.attentionArgs, batch)
	for i := range band {
		band[i] = query{
			outAt:  batch*a.Heads*a.Queries*a.Width + head*a.OutHead + row*a.OutRow,
			qAt:    batch*a.QBatch + head*a.QHead + row*a.QRow,
			maskAt: batch*a.MaskBatch + head*a.MaskHead + row*a.MaskRow,
			reach:  min(keys, max(row+1+a.Reach-(a.Keys-keys), 0)),
		}
		head++
		if head == first+a.Share {
			row, head = row+1, first
		}
	}
}

// keysOf returns those that a batch uses.
func keysOf(args *attentionArgs, batch int) int {
	if args.Lengths.Len == 0 {
		return args.Keys
	}
	return kernel.Bound(int(exec.Slice[int64](args.Lengths)[batch]), args.Keys+1)
}

// memory returns enough for a band of so many queries. It is scratch memory, unless a head has thousands of elements.
func (a *attentionWork[T]) memory(queries int) []T {
	head := max(a.Depth, a.Width, simd.ScanKeys) + 16
	need := (4*queries + max(keyBlock, simd.ScanKeys)) * head
	if scratch := scratchOf[T](a.worker.Scratch()); need <= len(scratch) {
		return scratch
	}
	return make([]T, need)
}

// take returns n elements of the room, which start on a cache line.
func (a *attentionWork[T]) take(n int) []T {
	part := a.room[:n:n]
	a.room = a.room[(n+15)&^15:]
	return part
}

// stage copies the queries into rows that are a stride apart, and scales them.
func (a *attentionWork[T]) stage(rows []T, stride int, band []query) {
	for i, q := range band {
		row := rows[i*stride:][:a.Depth]
		a.loops.Scale(row, a.q.get(q.qAt, a.Depth, row), exec.Uniform[T](a.Scale))
	}
}

// visible returns how many of n keys from start are left once those at their end that the mask hides from the whole
// band are dropped.
func (a *attentionWork[T]) visible(band []query, start, n int) (most int) {
	keep, bias, lowest := exec.Slice[uint8](a.Keep), exec.Slice[T](a.Bias), a.lowest[0]
	for i := len(band) - 1; i >= 0 && most < n; i-- {
		at, left := band[i].maskAt+start, n
		if len(keep) > 0 && bytes.IndexByte(keep[at+most:at+n], 1) < 0 {
			continue
		}
		for len(keep) > 0 && keep[at+left-1] == 0 {
			left--
		}
		for len(bias) > 0 && left > most && bias[at+left-1] == lowest {
			left--
		}
		most = left
	}
	return most
}

// isMasked reports whether the mask may change any of a band's scores for n keys from start.
func (a *attentionWork[T]) isMasked(band []query, start, n int) bool {
	keep := exec.Slice[uint8](a.Keep)
	if len(keep) == 0 {
		return a.Bias.Len > 0
	}
	return slices.ContainsFunc(band, func(q query) bool { return bytes.IndexByte(keep[q.maskAt+start:][:n], 0) >= 0 })
}

// mask applies the mask to a query's scores for the keys from start.
func (a *attentionWork[T]) mask(scores []T, q query, start int) {
	switch {
	case a.Keep.Len > 0:
		a.loops.Hide(scores, exec.Slice[bool](a.Keep)[q.maskAt+start:][:len(scores)])
	case a.Bias.Len > 0:
		a.loops.Add(scores, exec.Slice[T](a.Bias)[q.maskAt+start:][:len(scores)])
	}
}

// finish stores a query's result, and may overwrite mixed. One that saw no key gives zeros.
func (a *attentionWork[T]) finish(q query, mixed []T, sum T) {
	if sum != 0 {
		sum = 1 / sum
	}
	out := a.out.room(q.outAt, a.Width, mixed)
	a.loops.Scale(out, mixed, sum)
	a.out.put(q.outAt, out)
}
