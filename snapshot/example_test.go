package snapshot_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/snapshot"
)

// Read takes PyTorch's snapshots too.
func ExampleRead() {
	dev, err := accel.NewAccelerator(sim.New(sim.Config{})).Device(0)
	if err != nil {
		log.Panic(err)
	}
	b, err := dev.DefaultStream().Alloc(1000)
	if err != nil {
		log.Panic(err)
	}
	defer b.Free()
	var file bytes.Buffer
	taken, err := dev.MemorySnapshot()
	if err == nil {
		err = taken.Write(&file)
	}
	if err != nil {
		log.Panic(err)
	}

	read, err := snapshot.Read(&file)
	if err != nil {
		log.Panic(err)
	}
	block := read.Devices[0].Segments[0].Blocks[0]
	fmt.Println(block.Requested, block.Size, block.State == snapshot.Allocated)
	// Output: 1000 1024 true
}
