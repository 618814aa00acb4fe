package optim_test

import (
	"context"
	"fmt"
	"log"

	"github.com/accel/accel"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

// This finds the least value of (w - 3)². There is no autograd, so the gradient is written out.
func ExampleNew() {
	dev, err := accel.OpenDevice("")
	if err != nil {
		log.Panic(err)
	}
	s := dev.DefaultStream()
	w, err := tensor.FromSlice(s, []float32{0}, 1)
	if err != nil {
		log.Panic(err)
	}
	defer w.Free()
	opt, err := optim.New(s, []*tensor.Tensor{w}, optim.SGD(0.25))
	if err != nil {
		log.Panic(err)
	}
	defer opt.Free()

	for range 40 {
		if err := tensor.Do(s, func(t *tensor.Scope) {
			opt.Step(t, []*tensor.Tensor{t.Mul(t.Sub(w, tensor.Scalar(3)), tensor.Scalar(2))})
		}); err != nil {
			log.Panic(err)
		}
	}
	fmt.Println(tensor.Item[float32](context.Background(), s, w))
	// Output: 3 <nil>
}
