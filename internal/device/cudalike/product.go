package cudalike

import (
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// productProgram is kernels.MatMul through the vendor's BLAS. The portable kernel takes the calls that BLAS
// cannot express, and is compiled only if there is one.
type productProgram struct {
	*generatedProgram
	blas *BLAS
}

func (d *device) blasFor(k *kernel.Kernel) *BLAS {
	if d.avoidsBLAS || !slices.Contains(kernels.MatMulKernel, k) {
		return nil
	}
	if element := k.Params()[0].DType; element.IsFloat() {
		if blas := d.backend.blas(); blas != nil && (blas.Takes == nil || blas.Takes(d.card, element)) {
			return blas
		}
	}
	return nil
}

func (d *device) UsesLibrary(k *kernel.Kernel) bool { return d.blasFor(k) != nil }

func (p *productProgram) Prepare(calls []driver.Call) error {
	for i := range calls {
		if !describeProduct(&Product{}, &calls[i]) {
			return p.generatedProgram.Prepare(calls)
		}
	}
	return nil
}

// The scalars of a product.
var (
	narrowOne float32 = 1
	wideOne   float64 = 1
	zero      float64
)

// describeProduct reports whether BLAS can do a call. A row-major C = A·B is the column-major Cᵀ = Bᵀ·Aᵀ.
func describeProduct(p *Product, call *driver.Call) bool {
	args := call.Args
	value := func(i int) int { return int(args[i].Bits) }
	m, n, k, element := value(3), value(4), value(5), args[0].DType
	if min(m, n, k) < 1 {
		return false
	}
	batches := element.Count(args[0].Size) / (m * n)
	*p = Product{
		Type: element, M: uintptr(n), N: uintptr(m), K: uintptr(k), Batches: uintptr(batches),
		C:   Matrix{Address: addressOf(args[0].Span), Leading: uintptr(n), Batch: uintptr(m * n)},
		One: uintptr(unsafe.Pointer(&narrowOne)), Zero: uintptr(unsafe.Pointer(&zero)),
	}
	if element == dtype.F64 {
		p.One = uintptr(unsafe.Pointer(&wideOne))
	}
	return max(m, n, k, batches) <= math.MaxInt32 &&
		p.A.describe(args[2].Span, k, n, value(9), value(10), value(11)) &&
		p.B.describe(args[1].Span, m, k, value(6), value(7), value(8))
}

// describe takes a row-major matrix with its strides, and reports whether BLAS can step through its transpose.
func (x *Matrix) describe(span driver.Span, rows, cols, batch, row, col int) bool {
	var leading int
	switch {
	case (col == 1 || cols == 1) && (row >= cols || rows == 1):
		leading = kernel.Select(rows == 1, cols, row)
	case (row == 1 || rows == 1) && (col >= rows || cols == 1):
		leading, x.Transposed = kernel.Select(cols == 1, rows, col), true
	default:
		return false
	}
	x.Address, x.Leading, x.Batch = addressOf(span), uintptr(leading), uintptr(batch)
	return leading <= math.MaxInt32
}

// prepareBLAS gives the stream a handle of its own, since a handle's workspace serves one stream at a time.
func (s *stream) prepareBLAS(blas *BLAS) error {
	if s.blas != 0 {
		return nil
	}
	handle, err := blas.Create.Get()
	if err != nil {
		return err
	}
	if err = blas.SetStream.DoQuick(handle, s.handle); err == nil && blas.Configure != nil {
		err = blas.Configure(handle)
	}
	if err != nil {
		return errors.Join(err, blas.Destroy.DoQuick(handle))
	}
	s.blas = handle
	return nil
}

func (s *stream) multiply(blas *BLAS) error {
	if err := s.prepareBLAS(blas); err != nil {
		return err
	}
	return blas.Multiply(s.blas, &s.product)
}
