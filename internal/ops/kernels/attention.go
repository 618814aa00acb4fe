package kernels

import "github.com/accel/accel/kernel"

// The kernels of this file take a mask as keep, which is false where a score is left out, or as
// bias, which is added to it. One or both are empty. A row with nothing left gives zeros.

func masked[W kernel.Float](score W, keep []bool, bias []W, at int) W {
	if len(keep) > 0 && !keep[at] {
		return -kernel.Inf[W]()
	}
	if len(bias) > 0 {
		return score + bias[at]
	}
	return score
}

// finiteShift returns what to take from scores whose largest is peak, so that none overflows.
func finiteShift[W kernel.Float](peak W) W { return kernel.Select(peak == -kernel.Inf[W](), 0, peak) }

// reciprocal returns 1/sum, or 0 for the sum of a row with nothing left.
func reciprocal[W kernel.Float](sum W) W { return kernel.Select(sum == 0, 0, 1/sum) }

// MaskedSoftmax computes the softmax of each row of x, seen as [batches, heads, rows, width]. The mask
// has strides for the first three.
//
//accel:group size=32 wide=W
func MaskedSoftmax[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x []T, keep []bool, bias []W, heads, rows, width, maskBatch, maskHead, maskRow int) {
	var peaks, sums [rowItems]W
	begin, mask := g.Index*width, g.Index/rows/heads*maskBatch+g.Index/rows%heads*maskHead+g.Index%rows*maskRow
	for item := range g.Size {
		peaks[item] = -kernel.Inf[W]()
		for i := item; i < width; i += rowItems {
			peaks[item] = max(peaks[item], masked(kernel.Convert[W](x[begin+i]), keep, bias, mask+i))
		}
	}
	shift := finiteShift(kernel.GroupMax(g, peaks[:]))
	for item := range g.Size {
		for i := item; i < width; i += rowItems {
			sums[item] += kernel.Exp(masked(kernel.Convert[W](x[begin+i]), keep, bias, mask+i) - shift)
		}
	}
	scale := reciprocal(kernel.GroupSum(g, sums[:]))
	for item := range g.Size {
		for i := item; i < width; i += rowItems {
			out[begin+i] = kernel.Convert[T](kernel.Exp(masked(kernel.Convert[W](x[begin+i]), keep, bias, mask+i)-shift) * scale)
		}
	}
}

// A group of [Attention] computes so many columns for so many queries, from so many keys at a time.
const (
	attentionColumns = 128
	attentionQueries = 8
	attentionKeys    = 64
)

// AttentionGroups returns the groups to launch for that many heads in all the batches.
func AttentionGroups(heads, queries, width int) int {
	return heads * ((queries + attentionQueries - 1) / attentionQueries) * ((width + attentionColumns - 1) / attentionColumns)
}

// Attention computes softmax(scale * q * k^T) * v for each batch and head, without storing the scores. In a
// head, q is queries by depth, k is keys by depth, and v is keys by width. Each head of k and v serves share
// heads of q, and query i sees the keys up to i+reach. Rows are contiguous, and so are the batches of out.
//
//accel:group size=64 wide=W
func Attention[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, q, k, v []T, keep []bool, bias []W,
	heads, share, queries, keys, depth, width, reach int, scale W, outHead, outRow int,
	qBatch, qHead, qRow, kBatch, kHead, kRow, vBatch, vHead, vRow, maskBatch, maskHead, maskRow int,
) {
	attend(g, out, q, k, v, keep, bias, heads, share, queries, keys, depth, width, reach, scale, outHead, outRow,
		qBatch, qHead, qRow, kBatch, kHead, kRow, vBatch, vHead, vRow, maskBatch, maskHead, maskRow)
}

// CachedAttention is [Attention] for queries of the type that it is computed in. Unless lengths is empty, it has the
// number of keys that each batch uses, up to keys. Those that are left out are then taken off reach too.
//
//accel:group size=64 wide=W
func CachedAttention[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, q []W, k, v []T, keep []bool, bias []W, lengths []int64,
	heads, share, queries, keys, depth, width, reach int, scale W, outHead, outRow int,
	qBatch, qHead, qRow, kBatch, kHead, kRow, vBatch, vHead, vRow, maskBatch, maskHead, maskRow int,
) {
	used := keys
	if len(lengths) > 0 {
		used = kernel.Bound(int(lengths[g.Index/AttentionGroups(heads, queries, width)]), keys+1)
	}
	attend(g, out, q, k, v, keep, bias, heads, share, queries, used, depth, width, reach-(keys-used), scale, outHead, outRow,
		qBatch, qHead, qRow, kBatch, kHead, kRow, vBatch, vHead, vRow, maskBatch, maskHead, maskRow)
}

func attend[Q, T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, q []Q, k, v []T, keep []bool, bias []W,
	heads, share, queries, keys, depth, width, reach int, scale W, outHead, outRow int,
	qBatch, qHead, qRow, kBatch, kHead, kRow, vBatch, vHead, vRow, maskBatch, maskHead, maskRow int,
) {
	var weights [attentionQueries * attentionKeys]W
	var mixed [attentionQueries * attentionColumns]W
	var peaks, sums, decays [attentionQueries]W // over the keys so far; a decay rescales what those gave
	down, across := (queries+attentionQueries-1)/attentionQueries, (width+attentionColumns-1)/attentionColumns
	batch, head := g.Index/(down*across)/heads, g.Index/(down*across)%heads
	top, side := g.Index/across%down*attentionQueries, g.Index%across*attentionColumns
	rows, columns := min(attentionQueries, queries-top), min(attentionColumns, width-side)
	qAt, maskAt := batch*qBatch+head*qHead+top*qRow, batch*maskBatch+head*maskHead+top*maskRow
	kAt, vAt := batch*kBatch+head/share*kHead, batch*vBatch+head/share*vHead+side

	seen := min(keys, top+rows+reach)
	for start := 0; start < seen; start += attentionKeys {
		count := min(attentionKeys, seen-start)
		for item := range g.Size {
			for row := 0; row < rows && item < count; row++ {
				key, score := start+item, -kernel.Inf[W]()
				if key <= top+row+reach {
					score = masked(scale*dot[W](q, k, qAt+row*qRow, kAt+key*kRow, depth), keep, bias, maskAt+row*maskRow+key)
				}
				weights[row*attentionKeys+item] = score
			}
		}
		for row := range g.Size {
			if row < rows {
				before := kernel.Select(start == 0, -kernel.Inf[W](), peaks[row])
				peak := before
				for i := range count {
					peak = max(peak, weights[row*attentionKeys+i])
				}
				peaks[row], decays[row] = peak, kernel.Exp(before-finiteShift(peak))
			}
		}
		for item := range g.Size {
			for row := 0; row < rows && item < count; row++ {
				weights[row*attentionKeys+item] = kernel.Exp(weights[row*attentionKeys+item] - finiteShift(peaks[row]))
			}
		}
		for item := range g.Size {
			for at := item; at < rows*columns; at += g.Size {
				row, column := at/columns, at%columns
				var mix, sum W
				for i := range count {
					mix += weights[row*attentionKeys+i] * kernel.Convert[W](v[vAt+(start+i)*vRow+column])
					sum += weights[row*attentionKeys+i]
				}
				mixed[at] = mixed[at]*decays[row] + mix
				if column == 0 {
					sums[row] = sums[row]*decays[row] + sum
				}
			}
		}
	}
	for item := range g.Size {
		for at := item; at < rows*columns; at += g.Size {
			row, column := at/columns, at%columns
			out[batch*heads*queries*width+head*outHead+(top+row)*outRow+side+column] = kernel.Convert[Q](mixed[at] * reciprocal(sums[row]))
		}
	}
}

func dot[W kernel.Float, A, B kernel.StoredFloat](a []A, b []B, aAt, bAt, count int) W {
	var sum W
	for i := range count {
		sum += kernel.Convert[W](a[aAt+i]) * kernel.Convert[W](b[bAt+i])
	}
	return sum
}
