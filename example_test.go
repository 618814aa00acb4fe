package accel_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
)

// Work on two streams that touches the same memory runs in the order in which it was queued.
func ExampleDevice_NewStream() {
	dev, err := accel.OpenDevice("cpu")
	if err != nil {
		log.Panic(err)
	}
	writer := dev.DefaultStream()
	reader, err := dev.NewStream(accel.StreamOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer reader.Close()
	b, err := writer.Alloc(4)
	if err != nil {
		log.Panic(err)
	}
	defer b.Free()

	got := make([]byte, 4)
	err = errors.Join(writer.Fill(b, []byte{'a'}), reader.Download(context.Background(), got, b))
	fmt.Println(string(got), err)
	// Output: aaaa <nil>
}

// A simulated machine lets a test see what a program does when memory runs out.
func ExampleNewAccelerator() {
	dev, err := accel.NewAccelerator(sim.New(sim.Config{Capacity: 64 << 20})).Device(1)
	if err != nil {
		log.Panic(err)
	}
	_, err = dev.DefaultStream().Alloc(1 << 30)
	fmt.Println(dev, errors.Is(err, accel.ErrOutOfMemory))
	// Output: sim:1 true
}
