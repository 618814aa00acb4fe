// Package histories makes memory histories for tests, by running the real allocator on a simulated device.
package histories

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

// Policies are settings for each way in which segments come and go.
var Policies = []string{"policy:pytorch", "policy:pytorch,expandable_segments:True", "policy:paged"}

// Random allocates, frees and empties the cache in a seeded order, and returns a snapshot from after each step.
func Random(t testing.TB, settings string) (snapshots []*snapshot.Device) {
	dev := Must(accel.NewAccelerator(sim.New(sim.Config{Capacity: 4 << 30})).Device(0))
	OK(t, dev.ConfigureAllocator(settings))
	OK(t, dev.RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryFull}))
	random := rand.New(rand.NewPCG(1, 2))
	var held []*accel.Buffer
	for range 200 {
		switch choice := random.IntN(20); {
		case choice == 0:
			OK(t, dev.EmptyCache(t.Context()))
		case choice < 10 && len(held) > 0:
			i := random.IntN(len(held))
			held[i].Free()
			held = slices.Delete(held, i, i+1)
		default:
			size := 1 + random.IntN(1<<(19+random.IntN(6)))
			held = append(held, Must(dev.DefaultStream().Alloc(size)))
		}
		snapshots = append(snapshots, &Must(dev.MemorySnapshot()).Devices[0])
	}
	for _, b := range held {
		b.Free()
	}
	return snapshots
}
