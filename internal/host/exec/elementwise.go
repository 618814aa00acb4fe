package exec

import (
	"unsafe"

	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

const (
	// A tile of each operand stays in the first-level cache.
	tileLen   = 1024
	tileBytes = tileLen * 8

	// Rows at least this long are passed to the loop where they lie. Shorter
	// ones are gathered, several to a tile.
	directRow = 64
)

// Elementwise runs a loop that knows only contiguous arrays of its own types.
// An operand that is strided, broadcast, a value or stored narrow is brought to
// that form a tile at a time, so one loop serves every layout.
type Elementwise struct {
	Params []kernel.Param
	Loop   func(*kernel.Frame)
	Grain  int       // elements in a piece
	Set    *simd.Set // for the conversions
}

// Split implements [Runner].
func (e *Elementwise) Split(c *Call, _ int) int { return c.SplitEvenly(c.Count, e.Grain) }

// Run implements [Runner].
func (e *Elementwise) Run(w *workers.Worker, c *Call, piece int) {
	f := c.Frame(w)
	f.Begin, f.End = c.Piece(c.Count, piece)
	for i := range c.Args {
		if e.needsTile(c, i) {
			e.runTiles(w, c, f)
			return
		}
		if e.Params[i].Role == kernel.Element {
			arg := &c.Args[i]
			f.Args[i].Data, f.Args[i].Len = unsafe.Add(arg.Data, f.Begin*arg.DType.Size()), f.End-f.Begin
		}
	}
	e.Loop(f)
}

func (e *Elementwise) needsTile(c *Call, i int) bool {
	p, arg := &e.Params[i], &c.Args[i]
	return p.Role == kernel.Element && (arg.Data == nil || arg.Strides != nil || arg.DType != p.DType)
}

// ScratchFor returns the bytes of scratch memory that an [Elementwise] with so many arguments needs.
// The padding keeps their tiles in different cache sets.
func ScratchFor(args int) int { return args * (2*tileBytes + 320) }

// tiles returns argument i's two buffers: for its elements as the loop takes
// them, and as they are stored.
func tiles(scratch []byte, i int) (computed, stored unsafe.Pointer) {
	pair := scratch[ScratchFor(i):ScratchFor(i+1)]
	return unsafe.Pointer(&pair[0]), unsafe.Pointer(&pair[tileBytes])
}

func (e *Elementwise) runTiles(w *workers.Worker, c *Call, f *kernel.Frame) {
	scratch, end := w.Scratch(), f.End
	for i := range c.Args {
		if arg := &c.Args[i]; e.Params[i].Role == kernel.Element && arg.Data == nil {
			f.Args[i].Data, _ = tiles(scratch, i)
			fill(f.Args[i].Data, min(tileLen, end-f.Begin), arg.Bits, arg.DType.Size())
		}
	}

	at := cursor{shape: c.Shape}
	at.advance(f.Begin)
	for ; f.Begin < end; f.Begin = f.End {
		n := min(tileLen, end-f.Begin)
		if at.rowLen() >= directRow {
			n = min(n, at.leftInRow())
		}
		f.End = f.Begin + n
		for i := range c.Args {
			if p := &e.Params[i]; p.Role == kernel.Element {
				f.Args[i].Len = n
				if c.Args[i].Data != nil {
					f.Args[i].Data = e.load(p, &c.Args[i], &at, n, scratch, i)
				}
			}
		}
		e.Loop(f)
		for i := range c.Args {
			if p := &e.Params[i]; p.Role == kernel.Element && p.Write {
				e.store(p, &c.Args[i], &at, n, scratch, i)
			}
		}
		at.advance(n)
	}
}

// load returns where the loop finds the next n elements of argument i.
func (e *Elementwise) load(p *kernel.Param, arg *Arg, at *cursor, n int, scratch []byte, i int) unsafe.Pointer {
	data := at.contiguous(arg, n)
	if data != nil && arg.DType == p.DType {
		return data
	}
	computed, stored := tiles(scratch, i)
	if data == nil {
		data = stored
		if p.Read {
			at.move(arg, stored, n, gather)
		}
	}
	if arg.DType == p.DType {
		return data
	}
	if p.Read {
		e.Set.Halves.Widen(unsafe.Slice((*float32)(computed), n), data, arg.DType)
	}
	return computed
}

// store moves what the loop wrote to where it belongs, if it is not there.
func (e *Elementwise) store(p *kernel.Param, arg *Arg, at *cursor, n int, scratch []byte, i int) {
	computed, stored := tiles(scratch, i)
	data := at.contiguous(arg, n)
	inPlace := data != nil
	if !inPlace {
		data = stored
	}
	if arg.DType != p.DType {
		e.Set.Halves.Narrow(data, unsafe.Slice((*float32)(computed), n), arg.DType)
	}
	if !inPlace {
		at.move(arg, stored, n, scatter)
	}
}
