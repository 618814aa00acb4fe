package cpu

// keyBlock is how many keys a panel takes at a time. Its scores then stay in the first-level cache.
const keyBlock = 96

// attendInPanel keeps the scores and the result transposed, with a lane for each query. So the softmax needs no step
// across lanes, and k and v are the left operands of both products, which are read where they lie.
func (a *attentionWork[T]) attendInPanel(band []query) {
	lanes, stride := a.matrix.Lanes, panelWidth(a.matrix)
	p := panelOf[T]{a.matrix, ceilDiv(len(band), lanes)}
	queries, scores, mixed := a.take(a.Depth*stride), a.take(keyBlock*stride), a.take(a.Width*stride)
	peaks, sums, spare := a.take(stride), a.take(stride), a.room

	a.stage(spare, a.Depth, band)
	clear(spare[len(band)*a.Depth : p.vectors*lanes*a.Depth])
	transpose(a.matrix, queries, spare, stride, a.Depth, p.vectors*lanes, a.Depth)
	copy(peaks, a.lowest)
	clear(sums)

	reach, begun := band[len(band)-1].reach, false
	for start := 0; start < reach; start += keyBlock {
		if start > 0 {
			a.worker.Yield()
		}
		n := a.visible(band, start, min(keyBlock, reach-start))
		if n == 0 {
			continue
		}
		k, kRow := a.k.matrix(a.kAt+start*a.KRow, n, a.Depth, a.KRow, spare)
		p.multiply(scores, k, queries, n, a.Depth, kRow, 1, false)
		a.maskPanel(scores, spare, band, start, n)
		rescaled := 0 // rows of mixed, which the first block has yet to write
		if begun {
			rescaled = a.Width
		}
		for lane := 0; lane < len(band); lane += lanes {
			a.loops.Absorb(&scores[lane], &mixed[lane], &peaks[lane], &sums[lane], n, rescaled, stride*sizeOf[T](), false)
		}
		v, vRow := a.v.matrix(a.vAt+start*a.VRow, n, a.Width, a.VRow, spare)
		p.multiply(mixed, v, scores, a.Width, n, 1, vRow, begun)
		begun = true
	}
	if !begun {
		clear(mixed)
	}

	transpose(a.matrix, spare, mixed, a.Width, stride, a.Width, p.vectors*lanes)
	for i, q := range band {
		a.finish(q, spare[i*a.Width:][:a.Width], sums[i])
	}
}

// maskPanel masks the scores of n keys from start.
func (a *attentionWork[T]) maskPanel(scores, spare []T, band []query, start, n int) {
	stride := panelWidth(a.matrix)
	if a.isMasked(band, start, n) {
		// A mask's rows run along the keys, so the scores are turned to meet them, and back.
		transpose(a.matrix, spare, scores, keyBlock, stride, n, len(band))
		for i, q := range band {
			a.mask(spare[i*keyBlock:][:n], q, start)
		}
		transpose(a.matrix, scores, spare, stride, keyBlock, len(band), n)
	}
	short := 0 // queries that do not reach the key
	for key := max(start, band[0].reach); key < start+n; key++ {
		for band[short].reach <= key {
			short++
		}
		copy(scores[(key-start)*stride:][:short], a.lowest)
	}
}
