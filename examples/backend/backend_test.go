package backend

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/driver/drivertest"
)

func TestConformance(t *testing.T) {
	dev, err := accel.OpenDevice("inline")
	if err != nil {
		t.Fatal(err)
	}
	drivertest.Run(t, dev)
}
