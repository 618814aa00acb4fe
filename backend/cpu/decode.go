package cpu

import (
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/kernel"
)

// longKeyBlock is how many keys a lone query takes at a time.
const longKeyBlock = 1024

// attendAlone computes one query, as in decoding, where a panel would leave most of its lanes idle. The
// width is whole vectors.
func (a *attentionWork) attendAlone(query int) {
	room := a.room(1)
	q, scores, mixed, spare := room.take(a.Depth), room.take(longKeyBlock), room.take(a.Width), []float32(room)
	a.set.Affine(q, a.q.get(a.qAt+query*a.QRow, a.Depth, spare), 0, a.scale)
	clear(mixed)
	peak, sum := minusInfinity, float32(0)
	seen := min(a.Keys, query+1+a.Reach)
	for start := 0; start < seen; start += longKeyBlock {
		a.worker.Yield()
		line := scores[:a.visible(query, 1, start, min(longKeyBlock, seen-start))]
		if len(line) == 0 {
			continue
		}
		a.score(line, q, spare, start)
		a.mask.apply(a.row, line, line, a.maskAt+query*a.mask.row+start)
		before := peak
		peak = max(peak, a.set.Max(line))
		decay := kernel.Exp(before - finiteShift(peak))
		sum = float32(sum*decay) + a.set.ExpSum(line, line, -finiteShift(peak))
		a.set.Affine(mixed, mixed, 0, decay)
		a.mix(mixed, line, spare, start)
	}
	a.finish(query, mixed, sum)
}

// score fills a line with the products of q and the keys from start.
func (a *attentionWork) score(line, q, spare []float32, start int) {
	keys, streamed := operand{a.K, a.kAt + start*a.KRow, 1, a.KRow}, 0
	if canStream(&a.set.F32, keys, a.Depth) && len(line) >= simd.StreamColumns {
		streamed = len(line) - len(line)%simd.StreamColumns
		clear(line)
		streamerFor(&a.set.F32, keys, a.worker).add(rowOf(line), rowOf(q), keys, 1, a.Depth, streamed)
	}
	for i := streamed; i < len(line); i++ {
		line[i] = a.set.Dot(q, a.k.get(a.kAt+(start+i)*a.KRow, a.Depth, spare))
	}
}

// mix adds to mixed the values from start, each times its weight.
func (a *attentionWork) mix(mixed, weights, spare []float32, start int) {
	loops, values := &a.set.F32, operand{a.V, a.vAt + start*a.VRow, a.VRow, 1}
	if canStream(loops, values, len(weights)) {
		streamerFor(loops, values, a.worker).add(rowOf(mixed), rowOf(weights), values, 1, len(weights), a.Width)
		return
	}
	for first := 0; first < len(weights); first += keyBlock {
		n := min(keyBlock, len(weights)-first)
		v, vRow := a.v.matrix(values.from(first, 0).offset, n, a.Width, a.VRow, spare)
		for col := 0; col < a.Width; col += panelWidth(loops) {
			tile := loops.Tiles[0][min(panelWidth(loops), a.Width-col)/loops.Lanes-1]
			tile(&mixed[col], &weights[first], &v[col], n, 0, 0, 4, 4*vRow, true)
		}
	}
}

func rowOf(x []float32) block[float32] { return block[float32]{x, len(x), 1} }
