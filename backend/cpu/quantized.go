package cpu

import (
	"unsafe"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/ops/quant"
)

// quantizedProduct is kernels.QuantizedProduct, with x rounded to 8 bits.
//
// A few rows take dot products with the weights where they lie. More rows pay for unpacking the weights into panels.
// Each piece rounds the rows that it needs, which costs less than a wait between two launches would.
type quantizedProduct struct {
	formats simd.QuantizedFormats
	matrix  *simd.Matrix[float32]
}

func newQuantizedProduct(set *simd.Set) exec.Runner {
	if set.Quantized == nil {
		return nil
	}
	return &quantizedProduct{set.Quantized, &set.F32}
}

const (
	mostDotRows  = 16
	dotTerms     = 12 << 10 // of all the rows that are taken together, which then stay in the first-level cache
	panelTerms   = 768      // likewise for a panel
	mostTileRows = 252      // in a piece, which then stay in the second-level cache
	dotBand      = 64       // columns that stay there for each few rows
)

// Split sets Step to the rows and columns in a piece.
func (q *quantizedProduct) Split(c *exec.Call, threads int) int {
	args := kernels.QuantizedProductArgsOf(c.Args, exec.Bits)
	loops := q.formats[quant.Format(args.Format)]
	cycles := (args.M + 3) * args.N * args.K / (2 * loops.StepLen() / 3)
	pieces, unit := piecesFor(cycles, threads), 8
	rows := args.M
	if args.M > mostDotRows {
		unit = simd.PanelVectors * loops.Lanes
		down := ceilDiv(args.M, mostTileRows)
		if args.M > args.N/pieces { // pieces that are nearly square repeat the least
			down = max(down, min(pieces, args.M*pieces/(args.M+args.N)))
		}
		if down > 1 {
			down = roundUp(down, min(threads, pieces))
		}
		rows = roundUp(ceilDiv(args.M, down), loops.TileRows)
	}
	down := ceilDiv(args.M, rows)
	cols := roundUp(ceilDiv(args.N, ceilDiv(pieces, down)), unit)
	c.Step = [2]int{rows, cols}
	return down * ceilDiv(args.N, cols)
}

// quantizedWork is a piece, and the terms of it that are being multiplied.
type quantizedWork struct {
	*simd.Quantized
	worker *workers.Worker
	format quant.Format

	out        block[float32]
	rows, cols int

	weights []byte // from the first of those terms, to the end of the array
	stride  int
	terms   int

	x    []byte // rounded
	xRow int
	room arena
}

func (q *quantizedProduct) Run(w *workers.Worker, c *exec.Call, piece int) {
	args := kernels.QuantizedProductArgsOf(c.Args, exec.Bits)
	format, across := quant.Format(args.Format), ceilDiv(args.N, c.Step[1])
	top, left := piece/across*c.Step[0], piece%across*c.Step[1]
	work := quantizedWork{
		Quantized: q.formats[format], worker: w, format: format, stride: format.Size(args.K),
		rows: min(c.Step[0], args.M-top), cols: min(c.Step[1], args.N-left),
		out: block[float32]{exec.Slice[float32](args.Out), args.N, 1}.from(top, left),
	}
	most := panelTerms
	if args.M <= mostDotRows {
		most = dotTerms / min(args.M, len(work.Dots))
	}
	run := roundUp(ceilDiv(args.K, ceilDiv(args.K, most)), max(work.StepLen(), format.BlockLen()))
	for start := 0; start < args.K; start += run {
		work.room, work.terms = arenaOf(w), min(run, args.K-start)
		work.weights = exec.Slice[uint8](args.Blocks)[left*work.stride+format.Size(start):]
		work.round(block[float32]{exec.Slice[float32](args.X), args.K, 1}.from(top, start))
		if args.M <= mostDotRows {
			work.multiplyDots(start > 0)
		} else {
			work.multiplyPanels(q.matrix, start > 0)
		}
	}
}

func (qw *quantizedWork) takeBytes(n int) []byte {
	words := qw.room.take(ceilDiv(n, 4))
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), n)
}

// round fills x. It has room for whole tiles, and a short last step is padded with zeros.
func (qw *quantizedWork) round(x block[float32]) {
	stepLen, stepSize := qw.StepLen(), simd.RoundedVectors*4*qw.Lanes
	whole := qw.terms / stepLen
	qw.xRow = ceilDiv(qw.terms, stepLen)*stepSize + 64 // rows a power of two apart would share their sets of the cache
	qw.x = qw.takeBytes(roundUp(qw.rows, qw.TileRows) * qw.xRow)
	padded := qw.room.take(stepLen)
	clear(padded)
	for row := range qw.rows {
		from, to := x.data[row*x.row:][:qw.terms], qw.x[row*qw.xRow:]
		if whole > 0 {
			qw.Round(&to[0], &from[0], whole)
		}
		if copy(padded, from[whole*stepLen:]) > 0 {
			qw.Round(&to[whole*stepSize], &padded[0], 1)
		}
	}
}

// weightBand is some columns' weights, with room after them for the loops to read.
type weightBand struct {
	first        *byte
	cols, stride int
}

// band returns up to most columns from col, and lets the loops read on to a multiple of unit. Those at the very end
// of the array are copied.
func (qw *quantizedWork) band(col, most, unit int) weightBand {
	size, rest := qw.format.Size(qw.terms), qw.weights[col*qw.stride:]
	cols := min(most, qw.cols-col)
	readable := max(len(rest)-size-simd.Overread+qw.stride, 0) / qw.stride
	if inPlace := min(cols, readable/unit*unit); inPlace > 0 {
		return weightBand{&rest[0], inPlace, qw.stride}
	}
	room := qw.room
	padded := qw.takeBytes(roundUp(cols, unit)*size + simd.Overread)
	qw.room = room
	for i := range cols {
		copy(padded[i*size:], rest[i*qw.stride:][:size])
	}
	return weightBand{&padded[0], cols, size}
}

// ahead returns the bytes from what is read to what is prefetched, which is in a later column.
func (qw *quantizedWork) ahead() int {
	const distance = 6 << 10
	return roundUp(ceilDiv(distance, qw.format.Size(qw.terms)), 2) * qw.stride
}

// touch readies the pages that are read, or prefetched, for so many columns from col.
func (qw *quantizedWork) touch(col, cols int) {
	cols = min(cols+qw.ahead()/qw.stride, qw.cols-col)
	touchPages(unsafe.Pointer(&qw.weights[col*qw.stride]), cols, qw.format.Size(qw.terms), qw.stride)
}

func (qw *quantizedWork) multiplyDots(accumulate bool) {
	height, ahead := ceilDiv(qw.rows, ceilDiv(qw.rows, len(qw.Dots))), qw.ahead()
	width := dotBand
	if height == qw.rows {
		width = max(roundUp(streamRun/qw.terms, 2), dotBand)
	}
	sums := block[float32]{qw.room.take(qw.rows * (width + 16)), width + 16, 1}
	for col := 0; col < qw.cols; {
		if col > 0 {
			qw.worker.Yield()
		}
		b := qw.band(col, width, 2)
		qw.touch(col, b.cols)
		for row := range qw.rows {
			line := sums.data[row*sums.row:][:roundUp(b.cols, 2)]
			clear(line)
			if accumulate {
				copy(line[:b.cols], qw.out.from(row, col).data)
			}
		}
		for top := 0; top < qw.rows; top += height {
			dots := qw.Dots[min(height, qw.rows-top)-1]
			dots(&sums.data[top*sums.row], &qw.x[top*qw.xRow], b.first, qw.terms/simd.GroupLen, roundUp(b.cols, 2), 4*sums.row, qw.xRow, b.stride, ahead)
		}
		copyElements(qw.out.from(0, col).data, sums.data, qw.out.row, sums.row, 1, qw.rows, b.cols)
		col += b.cols
	}
}

func (qw *quantizedWork) multiplyPanels(matrix *simd.Matrix[float32], accumulate bool) {
	width, groups, ahead := simd.PanelVectors*qw.Lanes, qw.terms/simd.GroupLen, qw.ahead()
	words := roundUp(ceilDiv(qw.terms, qw.StepLen())*simd.UnpackedVectors*qw.Lanes, 8)
	unpacked := block[float32]{qw.room.take(width * (words + 16)), words + 16, 1}
	panel, edge := qw.room.take(words*width), qw.room.take(qw.TileRows*width)
	clear(qw.x[qw.rows*qw.xRow:]) // what the memory held might be subnormal, and slow
	clear(edge)
	for col := 0; col < qw.cols; col += width {
		cols := min(width, qw.cols-col)
		qw.touch(col, cols)
		for done := 0; done < cols; {
			b := qw.band(col+done, cols-done, 1)
			qw.Unpack(&unpacked.data[done*unpacked.row], b.first, groups, b.cols, 4*unpacked.row, b.stride, ahead)
			done += b.cols
		}
		clear(unpacked.data[cols*unpacked.row:])
		transpose(matrix, panel, unpacked.data, width, unpacked.row, width, words)

		for top := 0; top < qw.rows; top += qw.TileRows {
			c, rows := qw.out.from(top, col), min(qw.TileRows, qw.rows-top)
			if rows == qw.TileRows && cols == width {
				qw.Tile(&c.data[:(rows-1)*c.row+cols][0], &qw.x[top*qw.xRow], &panel[0], groups, 4*c.row, qw.xRow, accumulate)
				continue
			}
			if accumulate {
				copyElements(edge, c.data, width, c.row, 1, rows, cols)
			}
			qw.Tile(&edge[0], &qw.x[top*qw.xRow], &panel[0], groups, 4*width, qw.xRow, accumulate)
			copyElements(c.data, edge, c.row, width, 1, rows, cols)
		}
		qw.worker.Yield()
	}
}
