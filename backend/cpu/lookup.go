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
	for at := begin; at < end; {
		table, pick, within := x[at/row/len(index)*args.Size*row:], at/row%len(index), at%row
		rows := (end - at) / row
		if within > 0 || rows == 0 {
			at += copy(out[at:end], table[kernel.Bound(int(index[pick]), args.Size)*row:][within:row])
			continue
		}
		picks, tables := index[pick:min(pick+rows, len(index))], 1
		if len(picks) == len(index) {
			tables = rows / len(index)
		}
		n := tables * len(picks) * row
		s.lookUp(out[at:][:n], table[:tables*args.Size*row], picks, args.Size, row)
		at += n
	}
}

// lookUp fills out with the rows that an index names, from each table in turn. A table has so many rows of so many bytes.
func (s indexSelect) lookUp(out, tables []byte, index []int64, rows, bytes int) {
	switch {
	case bytes < 2:
		lookUpShort[uint8](out, tables, index, rows, bytes)
	case bytes < 4:
		lookUpShort[uint16](out, tables, index, rows, bytes)
	case bytes < 8:
		lookUpShort[uint32](out, tables, index, rows, bytes)
	case bytes < 16:
		lookUpShort[uint64](out, tables, index, rows, bytes)
	case bytes < simd.LookupBytes:
		lookUpShort[[16]byte](out, tables, index, rows, bytes)
	default:
		for ; len(out) > 0; out, tables = out[len(index)*bytes:], tables[rows*bytes:] {
			s.lookUpLong(out, tables, index, rows, bytes)
		}
	}
}

// lookUpLong takes one table. Its own loop meets any index that the set's stopped at.
func (s indexSelect) lookUpLong(out, table []byte, index []int64, rows, bytes int) {
	done := 0
	if s.set.Lookup != nil {
		done = s.set.Lookup(&out[0], unsafe.SliceData(table), index, rows, bytes)
	}
	for i := done; i < len(index); i++ {
		copy(out[i*bytes:][:bytes], table[kernel.Bound(int(index[i]), rows)*bytes:])
	}
}

// lookUpShort moves each row as one word, or as two that overlap.
func lookUpShort[Word uint8 | uint16 | uint32 | uint64 | [16]byte](out, tables []byte, index []int64, rows, bytes int) {
	word := func(x []byte, at int) *Word { return (*Word)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(x)), at)) }
	rest := bytes - int(unsafe.Sizeof(*new(Word)))
	for to, table := 0, 0; to < len(out); table += rows * bytes {
		for _, pick := range index {
			from := table + kernel.Bound(int(pick), rows)*bytes
			*word(out, to) = *word(tables, from)
			if rest > 0 {
				*word(out, to+rest) = *word(tables, from+rest)
			}
			to += bytes
		}
	}
}
