package gguf_test

import (
	"fmt"
	"log"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/gguf"
	"github.com/accel/accel/tensor"
)

func ExampleFile_Map() {
	dev, err := accel.OpenDevice("cpu")
	if err != nil {
		log.Panic(err)
	}
	file, err := gguf.Open("testdata/python.gguf")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = file.Close() }() // nothing was written

	weights, err := file.Map(dev.DefaultStream(), "Q4_K")
	if err != nil {
		log.Panic(err)
	}
	defer weights.Free()
	err = tensor.Do(dev.DefaultStream(), func(t *tensor.Scope) {
		x := t.Full(dtype.F32, 1, 2, 512)
		fmt.Println(weights)
		fmt.Println(t.Linear(x, weights, nil))
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// Q4_K[3 512] on cpu:0
	// f32[2 3] on cpu:0
}
