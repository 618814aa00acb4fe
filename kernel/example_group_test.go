package kernel_test

import (
	"fmt"

	"github.com/accel/accel/kernel"
)

const width = 4

// Shares divides each row of x by its sum. It takes a group for each row, and an item for each column.
//
//accel:group size=width
func Shares(g kernel.Group, x []float32) {
	var row [width]float32 // shared by the group
	for item := range g.Size {
		row[item] = x[g.Index*width+item]
	}
	sum := kernel.GroupSum(g, row[:])
	for item := range g.Size {
		x[g.Index*width+item] = row[item] / sum
	}
}

// A group kernel is plain Go too. To test one without a device, call it once for each group.
func ExampleGroup() {
	x := []float32{1, 1, 2, 4, 5, 5, 5, 5}
	rows := len(x) / width
	for row := range rows {
		Shares(kernel.Group{Index: row, Count: rows, Size: width}, x)
	}
	fmt.Println(x)
	// Output: [0.125 0.125 0.25 0.5 0.25 0.25 0.25 0.25]
}
