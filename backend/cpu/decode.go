package cpu

import (
	"unsafe"

	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/kernel"
)

// prefersScan reports whether so few queries share their keys, as in decoding, that a panel would leave too many of its
// lanes idle. A scan adds up the lanes of each score, which matters less the longer the keys are.
func (a *attention[T]) prefersScan(args *attentionArgs) bool {
	most := len(a.scans) * min(2+args.Depth/16, 8)
	if a.widens { // which each query would do again
		most = 1
	}
	return min(args.Depth, args.Width) >= a.matrix.Lanes && args.Share*args.Queries <= most
}

// scanHeight returns how many of the queries that share their keys are scanned at a time.
func (a *attention[T]) scanHeight(queries int) int {
	return ceilDiv(queries, ceilDiv(queries, len(a.scans)))
}

// scanned is some queries' state in a scan. Each has a row of queries and of mixed, and a vector of peaks and of sums.
type scanned[T kernel.Float] struct {
	queries, mixed, peaks, sums []T
	depth, width                int // of those rows, which are whole vectors
}

// attendInScan gives each block of keys to a few of the band's queries at a time.
func (a *attentionWork[T]) attendInScan(band []query) {
	lanes := a.matrix.Lanes
	s := scanned[T]{depth: lanes * ceilDiv(a.Depth, lanes), width: lanes * ceilDiv(a.Width, lanes)}
	s.queries, s.mixed = a.take(len(band)*s.depth), a.take(len(band)*s.width)
	s.peaks, s.sums = a.take(len(band)*lanes), a.take(len(band)*lanes)
	scores := a.take(len(a.scans) * simd.ScanKeys)

	a.stage(s.queries, s.depth, band)
	clear(s.mixed)
	clear(s.sums)
	for i := range band {
		copy(s.peaks[i*lanes:][:lanes], a.lowest)
	}

	height := a.scanHeight(a.Share * a.Queries)
	for start := 0; start < band[len(band)-1].reach; start += simd.ScanKeys {
		for first := 0; first < len(band); first += height {
			a.scanBlock(&s, scores, band[first:min(first+height, len(band))], first, start)
		}
		a.worker.Yield()
	}

	for i, q := range band {
		var sum T
		for _, part := range s.sums[i*lanes:][:lanes] {
			sum += part
		}
		mixed := s.mixed[i*s.width:][:s.width]
		copy(mixed[a.Width-lanes:], mixed[s.width-lanes:])
		a.finish(q, mixed[:a.Width], sum)
	}
}

// scanBlock takes a few queries, which are the band's from first, over the block of keys from start.
func (a *attentionWork[T]) scanBlock(s *scanned[T], scores []T, few []query, first, start int) {
	n := a.visible(few, start, min(simd.ScanKeys, few[len(few)-1].reach-start))
	if n <= 0 {
		return
	}
	scan, lanes, size := a.scans[len(few)-1], a.matrix.Lanes, sizeOf[T]()
	vectors := ceilDiv(n, lanes)

	keys, stride, ahead := a.rowsToScan(a.k, a.kAt+start*a.KRow, n, a.Depth, a.KRow, first == 0)
	scan.Score(&scores[0], &s.queries[first*s.depth], keys, n, a.Depth, s.depth*size, stride, ahead)
	for i, q := range few {
		line, at := scores[i*simd.ScanKeys:][:vectors*lanes], first+i
		reached := max(min(n, q.reach-start), 0)
		a.mask(line[:reached], q, start)
		for key := reached; key < len(line); key++ {
			line[key] = a.lowest[0]
		}
		a.loops.Absorb(&line[0], &s.mixed[at*s.width], &s.peaks[at*lanes], &s.sums[at*lanes], vectors, s.width/lanes, lanes*size, true)
	}
	values, stride, ahead := a.rowsToScan(a.v, a.vAt+start*a.VRow, n, a.Width, a.VRow, first == 0)
	scan.Mix(&scores[0], &s.mixed[first*s.width], values, n, a.Width, s.width*size, stride, ahead)
}

// rowsToScan returns some rows of an argument as a [simd.Scan] takes them.
func (a *attentionWork[T]) rowsToScan(arg floatsOf[T], begin, rows, cols, row int, prefetch bool) (first *byte, stride, ahead int) {
	const distance = 4 << 10 // bytes of rows
	if a.widens {
		wide, wideRow := arg.matrix(begin, rows, cols, row, a.room)
		return (*byte)(unsafe.Pointer(&wide[0])), wideRow * sizeOf[T](), 0
	}
	kernel.Bound(begin+(rows-1)*row+cols-1, arg.Len)
	size := arg.DType.Size()
	if prefetch {
		ahead = ceilDiv(distance, cols*size) * row * size
	}
	return (*byte)(unsafe.Add(arg.Data, begin*size)), row * size, ahead
}
