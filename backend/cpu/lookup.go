package cpu

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// indexSelect is kernels.IndexSelect, for a contiguous result. It sees each slice as a row of bytes.
type indexSelect struct{ set *simd.Set }

func newIndexSelect(set *simd.Set, _ dtype.DType) exec.Runner { return indexSelect{set} }

func (indexSelect) takes(c *exec.Call) bool {
	return kernels.IndexSelectArgsOf(c.Args, exec.Bits).Result.Strides == nil
}

// Split cuts the result's bytes, between rows unless they are very long.
func (indexSelect) Split(c *exec.Call, _ int) int {
	const pieceBytes = 8 * grain
	args := kernels.IndexSelectArgsOf(c.Args, exec.Bits)
	size := args.X.DType.Size()
	row := args.Inner * size
	if row > pieceBytes {
		return c.SplitEvenly(c.Count*size, pieceBytes)
	}
	return c.SplitEvenly(c.Count*size, row*min(pieceBytes/row, grain))
}

func rawBytes(arg *exec.Arg) []byte { return unsafe.Slice((*byte)(arg.Data), arg.Len*arg.DType.Size()) }

func (s indexSelect) Run(_ *workers.Worker, c *exec.Call, piece int) {
	args := kernels.IndexSelectArgsOf(c.Args, exec.Bits)
	out, index, x := rawBytes(args.Result), exec.Slice[int64](args.Index), rawBytes(args.X)
	row := args.Inner * args.X.DType.Size()
	begin, end := c.Piece(len(out), piece)
	out = out[begin:end]
	outer, pick, within := begin/row/len(index), begin/row%len(index), begin%row
	for ; len(out) > 0; within = 0 {
		table, count := x[outer*args.Size*row:][:args.Size*row], len(index)-pick
		if len(out) < count*row {
			count = len(out) / row
		}
		if within > 0 || count == 0 {
			count = 1
			out = out[copy(out, table[kernel.Bound(int(index[pick]), args.Size)*row:][within:row]):]
		} else {
			s.lookUp(out[:count*row], table, index[pick:][:count], args.Size, row)
			out = out[count*row:]
		}
		pick += count
		if pick == len(index) {
			outer, pick = outer+1, 0
		}
	}
}

// lookUp copies the rows that an index names, from a table of so many.
func (s indexSelect) lookUp(out, table []byte, index []int64, rows, bytes int) {
	to, from := unsafe.SliceData(out), unsafe.SliceData(table)
	switch {
	case bytes < 2:
		lookUpShort[uint8](to, from, index, rows, bytes)
	case bytes < 4:
		lookUpShort[[2]byte](to, from, index, rows, bytes)
	case bytes < 8:
		lookUpShort[[4]byte](to, from, index, rows, bytes)
	case bytes < 16:
		lookUpShort[[8]byte](to, from, index, rows, bytes)
	case bytes < simd.LookupBytes:
		lookUpShort[[16]byte](to, from, index, rows, bytes)
	default:
		done := 0
		if s.set.Lookup != nil {
			done = s.set.Lookup(to, from, index, rows, bytes)
		}
		for i := done; i < len(index); i++ {
			copy(out[i*bytes:][:bytes], table[kernel.Bound(int(index[i]), rows)*bytes:])
		}
	}
}

// lookUpShort moves each row as one word, or as two that overlap.
func lookUpShort[Word any](out, table *byte, index []int64, rows, bytes int) {
	at := func(first *byte, offset int) *Word { return (*Word)(unsafe.Add(unsafe.Pointer(first), offset)) }
	rest := bytes - int(unsafe.Sizeof(*at(out, 0)))
	for i, pick := range index {
		to, from := i*bytes, kernel.Bound(int(pick), rows)*bytes
		*at(out, to) = *at(table, from)
		if rest > 0 {
			*at(out, to+rest) = *at(table, from+rest)
		}
	}
}
