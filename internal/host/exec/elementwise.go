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
// that form a tile at a time, so one tuned loop serves every layout.
type Elementwise struct {
	Params []kernel.Param
	Loop   func(*kernel.Frame)
	Grain  int       // elements in a piece
	Set    *simd.Set // for the conversions

	// Streaming, if set, is Loop through Set.Streaming. The first argument is
	// then the only one written.
	Streaming func(*kernel.Frame)
}

// Split implements [Runner].
func (e *Elementwise) Split(c *Call, _ int) int {
	if e.streams(c) { // each piece then ends with a wait for memory
		return c.SplitEvenly(c.Count, 4*e.Grain)
	}
	return c.SplitEvenly(c.Count, e.Grain)
}

// Run implements [Runner].
func (e *Elementwise) Run(w *workers.Worker, c *Call, piece int) {
	f := c.Frame(w)
	f.Begin, f.End = c.Piece(c.Count, piece)
	loop := e.Loop
	if e.streams(c) {
		loop = e.Streaming
		defer e.Set.Fence()
	}
	for i := range c.Args {
		if e.needsTile(c, i) {
			e.runTiles(w, c, f, loop)
			return
		}
		if e.Params[i].Role == kernel.Element {
			arg := &c.Args[i]
			f.Args[i].Data, f.Args[i].Len = unsafe.Add(arg.Data, f.Begin*arg.DType.Size()), f.End-f.Begin
		}
	}
	loop(f)
}

// IsDirect reports whether the loop takes a call's arguments where they lie, or stores its result past the cache.
func (e *Elementwise) IsDirect(c *Call) bool {
	for i := range c.Args {
		if e.needsTile(c, i) {
			return e.streams(c)
		}
	}
	return true
}

func (e *Elementwise) needsTile(c *Call, i int) bool {
	p, arg := &e.Params[i], &c.Args[i]
	return p.Role == kernel.Element && (arg.Data == nil || arg.Strides != nil || arg.DType != p.DType)
}

// streams reports whether every tile of the output can be stored past the cache,
// and would not be in the cache already as one of the inputs.
func (e *Elementwise) streams(c *Call) bool {
	if e.Streaming == nil {
		return false
	}
	out := &c.Args[0]
	if !e.Set.Streams(out.Data, c.Count*out.DType.Size()) {
		return false
	}
	for i := range c.Args[1:] {
		if c.Args[1+i].Data == out.Data {
			return false
		}
	}
	return out.Strides == nil && out.DType == e.Params[0].DType && (len(c.Shape) == 1 || c.Shape[len(c.Shape)-1]%64 == 0)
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

func (e *Elementwise) runTiles(w *workers.Worker, c *Call, f *kernel.Frame, loop func(*kernel.Frame)) {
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
		loop(f)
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
