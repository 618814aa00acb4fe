package cpu

import (
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/kernels"
)

// product is a call of kernels.MatMul, or a part of one.
type product struct {
	a, b, c        operand
	m, n, k        int
	aBatch, bBatch int
}

func productOf(call *exec.Call) product {
	return newProduct(kernels.MatMulArgsOf(call.Args, exec.Bits))
}

func mixedProductOf(call *exec.Call) product {
	return newProduct(kernels.MixedMatMulArgsOf(call.Args, exec.Bits).AsMatMul(func(a *exec.Arg) bool { return a.Len == 0 }))
}

func newProduct(args kernels.MatMulArgs[*exec.Arg]) product {
	return product{
		m: args.M, n: args.N, k: args.K, aBatch: args.ABatch, bBatch: args.BBatch,
		c: operand{Arg: args.C, row: args.N, col: 1},
		a: operand{Arg: args.A, row: args.ARow, col: args.ACol},
		b: operand{Arg: args.B, row: args.BRow, col: args.BCol},
	}
}

func (p *product) batches() int { return p.c.Len / (p.m * p.n) }

// transpose makes it the product of the transposes in the other order, which has the same results.
func (p *product) transpose() {
	p.a, p.b, p.c = p.b.transposed(), p.a.transposed(), p.c.transposed()
	p.m, p.n = p.n, p.m
	p.aBatch, p.bBatch = p.bBatch, p.aBatch
}

// part returns a block of one matrix of the batch.
func (p *product) part(batch, top, left, rows, cols int) product {
	part := product{a: p.a.from(top, 0), b: p.b.from(0, left), c: p.c.from(top, left), m: rows, n: cols, k: p.k}
	part.a.offset += batch * p.aBatch
	part.b.offset += batch * p.bBatch
	part.c.offset += batch * p.m * p.n
	return part
}

// method is a way to multiply.
type method int

const (
	byBlocks  method = iota // of b, packed to stay in the cache while a passes over them
	byStacks                // of small matrices, each of which takes a few tiles
	bySlices                // of a few rows of a tall matrix, which make a stack
	byRows                  // of b, each read once for a few rows of a
	byColumns               // likewise, as dot products
)

// plan is how a product is computed. The order of each sum follows from it, so it depends on the sizes and strides alone.
type plan struct {
	product
	method     method
	transposed bool // the product is the transpose of the call's
}

func (p *plan) transpose() {
	p.product.transpose()
	p.transposed = !p.transposed
}

func (p *plan) by(m method) plan { return plan{p.product, m, p.transposed} }

func (mm *matMul[T]) plan(call *exec.Call) plan {
	var p plan
	if mm.isMixed {
		p.product = mixedProductOf(call)
	} else {
		p.product = productOf(call)
	}
	p.a, p.b = p.a.sized(p.m, p.k), p.b.sized(p.k, p.n)
	other := p
	other.transpose()
	wide := &p // the one whose b is the larger operand
	if p.m > p.n {
		wide = &other
	}
	switch {
	case mm.suitsDots(&wide.product):
		return wide.by(byColumns)
	case p.isSmall():
		return p.by(byStacks)
	case mm.suitsRows(wide):
		return wide.by(byRows)
	case p.isThin():
		return p.by(bySlices)
	case mm.blockCycles(&other.product) < mm.blockCycles(&p.product):
		return other.by(byBlocks)
	}
	return p.by(byBlocks)
}

// suitsRows reports whether b's rows are contiguous and long, and a has too few to pay for packing them. A small b stays
// in the cache, where tiles take it as it lies.
func (mm *matMul[T]) suitsRows(p *plan) bool {
	if mm.streamsFor(p.b) == nil || p.b.col != 1 || p.m > simd.TileRows || p.n <= mm.tileCols()/2 {
		return false
	}
	return p.transposed || !mm.isDirect(p.b, p.k)
}

// suitsDots reports whether b's columns are contiguous, and a has too few rows to pay for turning either operand.
func (mm *matMul[T]) suitsDots(p *product) bool {
	const setUp = 1024 // elements of b that a stack takes in the time that a stream takes to begin
	if mm.streamsFor(p.b) == nil || p.b.row != 1 || p.k*(p.n+8) < setUp && p.isSmall() {
		return false
	}
	mostRows := 4 * simd.TileRows
	if mm.pairs != nil && p.a.col == 1 {
		mostRows *= 2
	}
	termsPerRow := 8 // with fewer, adding up the lanes costs more than turning does
	if 3*p.m <= 2*mm.loops.Lanes {
		termsPerRow = 4 // since tiles would leave many lanes idle
	}
	return p.m <= mostRows && p.k >= max(termsPerRow*p.m, mm.streamsFor(p.b).Step)
}

// blockCycles estimates the time that one matrix takes by blocks.
func (mm *matMul[T]) blockCycles(p *product) float64 {
	const (
		copying = 0.02 // cycles for each byte
		turning = 0.1
		waiting = 0.1 // for a large b to arrive, which nothing hides while it is turned
	)
	m, n, k, size := float64(p.m), float64(p.n), float64(p.k)/float64(mm.packing()), float64(mm.size())
	cycles := max(m, simd.TileRows) * k * max(float64(ceilDiv(p.n, mm.loops.Lanes))/2, 0.7)
	if p.a.col != 1 {
		cycles += copying * size * m * k * float64(ceilDiv(p.n, mm.blockCols()))
	}
	if p.b.col != 1 {
		times := 1.0
		if p.m > p.n { // pieces lie above one another
			times = max(m/turnedRows, 2)
		}
		cycles += times * turning * size * k * n
		if size*k*n > directSpan {
			cycles += waiting * size * k * n
		}
	}
	if p.c.col != 1 {
		cycles += 2 * turning * size * m * n
	}
	return cycles
}

// cycles is a rough time for one matrix, by any method.
func (mm *matMul[T]) cycles(p *product) int {
	const overhead = 32 // cycles
	lanes := mm.loops.Lanes
	return overhead + p.m*ceilDiv(p.n, lanes)*p.k/2 + 4*(p.m*p.k+p.k*p.n+p.m*p.n)/lanes
}
