package cpu

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// sortRows is kernels.SortRuns for whole rows, by the digits of their keys. It sorts words that have the leading bits of
// an element's key above its index, and keeps them in the two arrays of indices.
type sortRows[T kernel.AnyNumber] struct{}

func newSort(_ *simd.Set, element dtype.DType) exec.Runner {
	return map[dtype.DType]exec.Runner{
		dtype.F32: sortRows[float32]{}, dtype.F64: sortRows[float64]{},
		dtype.I32: sortRows[int32]{}, dtype.I64: sortRows[int64]{}, dtype.U64: sortRows[uint64]{},
	}[element]
}

func (sortRows[T]) takes(c *exec.Call) bool {
	args := kernels.SortRunsArgsOf(c.Args, exec.Bits)
	return args.Run == args.Width && args.Width <= math.MaxUint32
}

func (sortRows[T]) Split(c *exec.Call, _ int) int {
	args := kernels.SortRunsArgsOf(c.Args, exec.Bits)
	return c.SplitEvenly(args.X.Len/args.Width, grain/4/args.Width)
}

func (sortRows[T]) Run(w *workers.Worker, c *exec.Call, piece int) {
	args := kernels.SortRunsArgsOf(c.Args, exec.Bits)
	width := args.Width
	begin, end := c.Piece(args.X.Len/width, piece)
	s := rowSorter[T]{worker: w, counts: scratchOf[uint32](w.Scratch()), indexBits: bits.Len(uint(width - 1))}
	if args.Descending {
		s.reverse = math.MaxUint64
	}
	spare := exec.Slice[uint64](args.SpareIndices)[begin*width:][:width]
	for row := begin; row < end; row++ {
		s.x = exec.Slice[T](args.X)[row*width:][:width]
		words := exec.Slice[uint64](args.Indices)[row*width:][:width]
		for at := 0; at < width; at = nextStretch(w, at, width) {
			for i := range stretch(words, at) {
				words[at+i] = uint64(at + i)
			}
		}
		s.sort(words, spare)
		values := exec.Slice[T](args.Values)[row*width:][:width]
		for at := 0; at < width; at = nextStretch(w, at, width) {
			s.unpack(stretch(values, at), stretch(words, at))
		}
	}
}

// stretch returns the elements from at that a worker takes before it gives way.
func stretch[T any](x []T, at int) []T { return x[at:min(at+grain, len(x))] }

// nextStretch returns where the one after begins, and gives way if there is one.
func nextStretch(w *workers.Worker, at, length int) int {
	if at+grain < length {
		w.Yield()
	}
	return at + grain
}

// rowSorter sorts the indices of a row.
type rowSorter[T kernel.AnyNumber] struct {
	worker    *workers.Worker
	counts    []uint32 // scratch
	x         []T
	reverse   uint64 // all ones to sort downwards
	indexBits int
}

// sort orders words, whose low bits are rising indices, by their elements. It takes only as many leading bits of the
// keys as part most of them, and then sorts each run that those leave equal.
func (s *rowSorter[T]) sort(words, spare []uint64) {
	const surplusBits = 8 // floats crowd into a few of their exponents
	low, high := uint64(math.MaxUint64), uint64(0)
	for at := 0; at < len(words); at = nextStretch(s.worker, at, len(words)) {
		low, high = s.findKeys(stretch(spare, at), stretch(words, at), low, high)
	}
	spanBits, keyBits := bits.Len64(high-low), 64-s.indexBits
	if len(words) > fewEntries {
		keyBits = min(keyBits, bits.Len(uint(len(words)))+surplusBits)
	}
	dropped := max(spanBits-keyBits, 0)
	if spanBits == 0 {
		return
	}
	for at := 0; at < len(words); at = nextStretch(s.worker, at, len(words)) {
		pack(stretch(words, at), stretch(spare, at), low, dropped, s.indexBits)
	}
	if len(words) <= fewEntries {
		insertWords(words)
	} else {
		s.sortByDigits(words, spare, spanBits-dropped)
	}
	if dropped > 0 {
		s.sortTies(words, spare)
	}
}

// findKeys gives the key of each word's element, and widens a range to hold them.
func (s *rowSorter[T]) findKeys(keys, words []uint64, low, high uint64) (lowest, highest uint64) {
	x, reverse, mask := s.x, s.reverse, uint64(1)<<s.indexBits-1
	keys = keys[:len(words)]
	for i, word := range words {
		key := sortKey(x[word&mask]) ^ reverse
		keys[i] = key
		low, high = min(low, key), max(high, key)
	}
	return low, high
}

// sortKey returns a key that orders elements as kernels.Precedes does, smallest first, in no more bits than they have.
func sortKey[T kernel.AnyNumber](x T) uint64 {
	if isFloat32 := T(1)/2 != 0 && unsafe.Sizeof(x) == 4; !isFloat32 {
		return keyOf(x)
	}
	const infinity = 0x7f80_0000
	pattern := math.Float32bits(float32(x))
	magnitude := int64(pattern &^ (1 << 31))
	sign := int64(int32(pattern) >> 31)
	key := magnitude ^ sign - sign
	if magnitude > infinity {
		key = infinity + 1
	}
	return uint64(key + infinity)
}

// pack puts the leading bits of each key, less low, above its word's index.
func pack(words, keys []uint64, low uint64, dropped, indexBits int) {
	mask := uint64(1)<<indexBits - 1
	for i, key := range keys[:len(words)] {
		words[i] = (key-low)>>(dropped&63)<<(indexBits&63) | words[i]&mask
	}
}

// unpack leaves only the indices in words, and gives their elements.
func (s *rowSorter[T]) unpack(values []T, words []uint64) {
	x, mask := s.x, uint64(1)<<s.indexBits-1
	values = values[:len(words)]
	for i, word := range words {
		words[i] = word & mask
		values[i] = x[word&mask]
	}
}

// insertWords is an insertion sort that has no branch to mispredict.
func insertWords(words []uint64) {
	for i, word := range words {
		for j, earlier := range words[:i] {
			words[j], word = min(earlier, word), max(earlier, word)
		}
		words[i] = word
	}
}

// sortByDigits sorts by so many bits above the index, the lowest digit first.
func (s *rowSorter[T]) sortByDigits(words, spare []uint64, keyBits int) {
	const widestDigit = 11
	passes := ceilDiv(keyBits, min(bits.Len(uint(len(words)))+1, widestDigit))
	width := ceilDiv(keyBits, passes)
	starts := s.counts[:1<<width]
	from, to := words, spare
	for pass := range passes {
		shift := s.indexBits + pass*width
		clear(starts)
		for at := 0; at < len(from); at = nextStretch(s.worker, at, len(from)) {
			countDigits(starts, stretch(from, at), shift)
		}
		var before uint32
		for digit, count := range starts {
			starts[digit] = before
			before += count
		}
		for at := 0; at < len(from); at = nextStretch(s.worker, at, len(from)) {
			dealByDigit(to, stretch(from, at), starts, shift)
		}
		from, to = to, from
	}
	for at := 0; passes%2 == 1 && at < len(words); at = nextStretch(s.worker, at, len(words)) {
		copy(stretch(words, at), spare[at:])
	}
}

func countDigits(counts []uint32, words []uint64, shift int) {
	for _, word := range words {
		counts[word>>(shift&63)&uint64(len(counts)-1)]++
	}
}

//go:noinline
func dealByDigit(to, words []uint64, starts []uint32, shift int) {
	for _, word := range words {
		start := &starts[word>>(shift&63)&uint64(len(starts)-1)]
		to[*start] = word
		*start++
	}
}

// sortTies sorts each run of words that differ only in their indices.
func (s *rowSorter[T]) sortTies(words, spare []uint64) {
	apart := uint64(1) << s.indexBits
	for begin, yielded := 0, 0; begin < len(words); {
		end := begin + 1
		for end < len(words) && words[end]^words[begin] < apart {
			end++
		}
		if end-begin > 1 {
			s.sort(words[begin:end], spare[begin:end])
		}
		if begin = end; begin-yielded > grain {
			s.worker.Yield()
			yielded = begin
		}
	}
}
