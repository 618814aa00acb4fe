package sim_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
)

// A test can see what a program does when its device goes away.
func ExampleDevice_Lose() {
	machine := sim.New(sim.Config{})
	dev, err := accel.NewAccelerator(machine).Device(0)
	if err != nil {
		log.Panic(err)
	}
	machine.Device(0).Lose()
	_, err = dev.DefaultStream().Alloc(1 << 20)
	fmt.Println(errors.Is(err, accel.ErrDeviceLost))
	// Output: true
}
