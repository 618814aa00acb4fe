package tensor_test

import (
	"context"
	"fmt"
	"log"

	"github.com/accel/accel"
	"github.com/accel/accel/tensor"
)

func ExampleDo() {
	dev, err := accel.OpenDevice("") // the best one present, or a name such as "cpu:0"
	if err != nil {
		log.Fatal(err)
	}
	s := dev.DefaultStream()

	var y *tensor.Tensor
	err = tensor.Do(s, func(t *tensor.Scope) { // frees its temporaries, and keeps the first error
		x := tensor.Upload(t, []float32{1, 2, 3, 4}, 2, 2)
		y = t.Keep(t.ReLU(t.Sub(t.MatMul(x, x.T()), tensor.Scalar(10))))
	})
	if err != nil {
		log.Fatal(err)
	}
	defer y.Free()
	fmt.Println(tensor.Read[float32](context.Background(), s, y)) // the only line that waits
	// Output: [0 1 1 15] <nil>
}

func ExampleScope_Capture() {
	dev, err := accel.OpenDevice("")
	if err != nil {
		log.Fatal(err)
	}
	s := dev.DefaultStream()

	err = tensor.Do(s, func(t *tensor.Scope) {
		x := tensor.Upload(t, []float32{0, 1}, 2)
		g := t.Capture(accel.GraphOptions{Fuse: true}, func(t *tensor.Scope) { // runs nothing
			t.Into(x).Add(t.Mul(x, tensor.Scalar(2)), tensor.Scalar(1))
		})
		defer g.Close()
		for range 3 {
			t.Replay(g)
		}
		fmt.Println(tensor.Read[float32](context.Background(), s, x))
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [7 15] <nil>
}
