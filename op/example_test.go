package op_test

import (
	"context"
	"fmt"
	"log"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/op"
	"github.com/accel/accel/tensor"
)

// An op is found by DeepSpeed's name for it, and compiled on first use.
func ExampleLoad() {
	dev, err := accel.OpenDevice("cpu")
	if err != nil {
		log.Panic(err)
	}
	adagrad, err := op.Load[*op.Adagrad](op.Lookup("cpu_adagrad"), dev)
	if err != nil {
		log.Panic(err)
	}
	err = tensor.Do(dev.DefaultStream(), func(t *tensor.Scope) {
		params := []*tensor.Tensor{tensor.Upload(t, []float32{1, 2}, 2)}
		grads := []*tensor.Tensor{tensor.Upload(t, []float32{4, -4}, 2)}
		adagrad.Step(t, op.AdagradStep{LR: 0.5, Epsilon: 1e-10}, params, grads, []*tensor.Tensor{t.Zeros(dtype.F32, 2)})
		fmt.Println(tensor.Read[float32](context.Background(), t.Stream(), params[0]))
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: [0.5 2.5] <nil>
}
