package kernel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	stencil "github.com/accel/accel/examples/stencil/kernels"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// The stencil example has this kernel, for which "accel gen" has written LaunchDiffuse:
//
//	//accel:elementwise uniform=w
//	func Diffuse(at kernel.Index3, now []float32, w Weights) float32
//
// Here it runs for every cell of a box on a device, and then for the middle cell as plain Go.
func Example() {
	dev, err := accel.OpenDevice("")
	if err != nil {
		log.Fatal(err)
	}
	const middle = 13 // of 3 by 3 by 3 cells
	heat := make([]float32, 27)
	heat[middle], heat[middle+1] = 8, 16
	weights := stencil.Weights{Centre: 0.25, Neighbour: 0.125}

	err = tensor.Do(dev.DefaultStream(), func(t *tensor.Scope) {
		now := tensor.Upload(t, heat)
		next := t.Empty(dtype.F32, 3, 3, 3)
		t.Fail(stencil.LaunchDiffuse(t, next.Shape(), tensor.As[float32](next), tensor.As[float32](now), weights))
		cells, err := tensor.Read[float32](context.Background(), t.Stream(), next)
		if err != nil {
			t.Fail(err)
			return
		}
		fmt.Println("on the device:", cells[middle])
	})
	if err != nil {
		log.Fatal(err)
	}

	at := kernel.Index3{Z: 1, Y: 1, X: 1, Depth: 3, Height: 3, Width: 3}
	fmt.Println("as plain Go:", stencil.Diffuse(at, heat, weights))
	// Output:
	// on the device: 4
	// as plain Go: 4
}

// Each item opens the stream with its own number, so its draws do not depend on the order in which items run.
func ExampleRandom_Stream() {
	random := accel.NewGenerator(42).Random() // a launch would pass this
	draw := func(i kernel.Index, random kernel.Random) int32 {
		r := random.Stream(int(i))
		return int32(r.IntN(100))
	}
	fmt.Println(draw(0, random), draw(1, random), draw(2, random))
	fmt.Println(draw(2, random), draw(1, random), draw(0, random))
	// Output:
	// 86 12 76
	// 76 12 86
}

// The 16-bit floats only store a number, so a kernel widens one to compute with it.
func ExampleConvert() {
	stored := kernel.Convert[dtype.BFloat16](float32(3.14159))
	fmt.Println(2 * kernel.Convert[float32](stored))
	// Output: 6.28125
}
