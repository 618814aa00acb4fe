package safetensors_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/accel/accel"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

func ExampleWrite() {
	dev, err := accel.OpenDevice("cpu")
	if err != nil {
		log.Panic(err)
	}
	var saved bytes.Buffer
	err = tensor.Do(dev.DefaultStream(), func(t *tensor.Scope) {
		weights := map[string]*tensor.Tensor{"weight": tensor.Upload(t, []float32{1, 2, 3, 4, 5, 6}, 2, 3)}
		t.Fail(safetensors.Write(context.Background(), t.Stream(), &saved, safetensors.Contents{Tensors: weights}))
	})
	if err != nil {
		log.Panic(err)
	}

	file, err := safetensors.Parse(saved.Bytes())
	if err != nil {
		log.Panic(err)
	}
	weight, err := file.Tensor(dev.DefaultStream(), "weight")
	if err != nil {
		log.Panic(err)
	}
	defer weight.Free()
	fmt.Println(file.Names(), weight.Shape(), file.Close())
	// Output: [weight] [2 3] <nil>
}
