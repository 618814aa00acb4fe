package kernels

import "github.com/accel/accel/kernel"

// Rotary turns pairs of elements in the rows of x, which have depth elements. It runs once for each pair of each row,
// and turns pair j by position*frequencies[j], or leaves it if there is no such frequency. A pair is two neighbours if
// they are interleaved, and otherwise has an element from each half of those that turn.
//
//accel:elementwise uniform=depth,interleaved wide=W
func Rotary[T kernel.StoredFloat, W kernel.Float](i kernel.Index, out, x []T, positions []int64, frequencies []W, depth int, interleaved bool) {
	row, pair := int(i)/(depth/2), int(i)%(depth/2)
	if pair >= len(frequencies) {
		at := row*depth + 2*pair
		out[at], out[at+1] = x[at], x[at+1]
		return
	}
	first, second := row*depth+pair, row*depth+pair+len(frequencies)
	if interleaved {
		first, second = row*depth+2*pair, row*depth+2*pair+1
	}
	angle := W(positions[row/(len(x)/depth/len(positions))]) * frequencies[pair]
	sin, cos := kernel.Sin(angle), kernel.Cos(angle)
	a, b := kernel.Convert[W](x[first]), kernel.Convert[W](x[second])
	out[first], out[second] = kernel.Convert[T](a*cos-b*sin), kernel.Convert[T](b*cos+a*sin)
}

// WriteCache stores values, seen as [batches, heads, rows, width], in a cache that has room for capacity rows in each head.
// The positions are [batches, rows], and name the cache's rows. Those are contiguous, and it has strides for the rest.
//
//accel:elementwise uniform=heads,rows,width,capacity,batchStride,headStride,rowStride wide=W
func WriteCache[T kernel.StoredFloat, W kernel.Float](i kernel.Index, cache []T, value W, positions []int64, heads, rows, width, capacity, batchStride, headStride, rowStride int) {
	line, column := int(i)/width, int(i)%width
	batch, head := line/rows/heads, line/rows%heads
	to := batch*batchStride + head*headStride + kernel.Bound(int(positions[batch*rows+line%rows]), capacity)*rowStride + column
	_ = cache[to] // an array that is never read would count as overwritten
	cache[to] = kernel.Convert[T](value)
}
