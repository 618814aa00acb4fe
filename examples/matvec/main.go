// Matvec multiplies a vector by a matrix that is stored in 8-bit blocks, with kernels whose helpers come from another
// package.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/examples/matvec/kernels"
	"github.com/accel/accel/examples/matvec/q8"
	"github.com/accel/accel/tensor"
)

func main() {
	device := flag.String("device", "", "the device, such as cpu or opencl:1 (default: the best one)")
	rows := flag.Int("rows", 2048, "rows in the matrix")
	blocks := flag.Int("blocks", 64, "blocks of 32 numbers in each row")
	flag.Parse()
	log.SetFlags(0)

	dev, err := accel.OpenDevice(*device)
	if err != nil {
		log.Fatal(err)
	}
	relativeError, err := compare(context.Background(), dev.DefaultStream(), *rows, *blocks*q8.BlockLen)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("on %s the 8-bit product is within %.2f%% of the 32-bit one\n", dev, 100*relativeError)
}

// compare multiplies random numbers both ways, and returns the length of the difference over that of the product.
func compare(ctx context.Context, s *accel.Stream, rows, columns int) (relativeError float32, err error) {
	err = tensor.Do(s, func(t *tensor.Scope) {
		matrix, x := t.Normal(t.Empty(dtype.F32, rows, columns), 0, 1), t.Normal(t.Empty(dtype.F32, columns), 0, 1)
		product := t.Empty(dtype.F32, rows)
		t.Fail(kernels.LaunchMatVec(t, product.Shape(), tensor.As[float32](product), quantise(t, matrix), quantise(t, x)))

		exact := t.MatMul(matrix, x)
		difference := t.Sub(product, exact)
		ratio := t.Sqrt(t.Div(t.MatMul(difference, difference), t.MatMul(exact, exact)))
		relativeError, err = tensor.Item[float32](ctx, s, ratio)
		t.Fail(err)
	})
	return relativeError, err
}

func quantise(t *tensor.Scope, x *tensor.Tensor) accel.Typed[uint8] {
	blocks := x.Len() / q8.BlockLen
	out := tensor.As[uint8](t.Empty(dtype.U8, blocks*q8.BlockSize))
	t.Fail(kernels.LaunchQuantise(t, []int{blocks}, out, tensor.As[float32](x)))
	return out
}
