package growth

import (
	"context"
	"flag"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	. "github.com/accel/accel/internal/testing/testenv"
)

var scale = flag.Float64("scale", 1, "multiplies the size of every case")

func TestMain(m *testing.M) {
	// A second for each case would be minutes in all. The command line is parsed later, and so overrides this.
	if err := flag.Set("test.benchtime", "3x"); err != nil {
		panic(err)
	}
	debug.SetMemoryLimit(2 << 30) // for a case that makes much garbage while the collector is off
	os.Exit(m.Run())
}

// growthCase is a job that has a size.
type growthCase struct {
	name string
	n    int
	want factors
	run  func(r *trial, n int)
}

// factors are how much more time, device memory and allocation on Go's heap a job needs at ten times the size. What
// it leaves on Go's heap may always grow tenfold, since a device keeps its queues and nodes for reuse.
type factors struct{ time, memory, heap float64 }

var (
	linear    = factors{time: 10, memory: 10, heap: 10}
	streaming = factors{time: 10, memory: 1, heap: 10}
	constant  = factors{time: 1, memory: 1, heap: 1}
	allPairs  = factors{time: 100, memory: 10, heap: 100}
)

func allCases() []growthCase {
	return slices.Concat(streamCases, bufferCases, allocatorCases(), scopeCases, graphCases, libraryCases, operationCases)
}

// tiny is the size at which a case is tested, and at which it loads its kernels before it is measured.
const tiny = 4

func BenchmarkGrowth(b *testing.B) {
	for _, c := range allCases() {
		b.Run(c.name, func(b *testing.B) {
			n := max(int(float64(c.n)**scale), tiny)
			var smalls, larges []cost
			for b.Loop() {
				smalls = append(smalls, c.measure(b, n))
				larges = append(larges, c.measure(b, 10*n))
			}
			small, large := least(smalls), least(larges)
			ratio := func(small, large, floor int64) float64 {
				return float64(max(large, floor)) / float64(max(small, floor))
			}
			b.ReportMetric(float64(large.time), "ns/op")
			b.ReportMetric(ratio(small.time, large.time, int64(200*time.Microsecond))/c.want.time, "time")
			b.ReportMetric(ratio(small.heap, large.heap, 64<<10)/c.want.heap, "heap")
			b.ReportMetric(ratio(small.left, large.left, 1<<20)/10, "left")
			b.ReportMetric(ratio(small.device, large.device, 64<<10)/c.want.memory, "device")
			b.ReportMetric(ratio(small.reserved, large.reserved, 32<<20)/c.want.memory, "reserved")
		})
	}
}

func TestEveryCaseRunsAndFreesItsMemory(t *testing.T) {
	for _, c := range allCases() {
		t.Run(c.name, func(t *testing.T) {
			r := newTrial(t)
			r.perform(c, tiny)
			Equal(t, r.dev.MemoryStats().AllocatedBytes.All.Current, 0, "bytes still allocated")
			Equal(t, r.dev.StreamStats().Open, 1, "open streams")
		})
	}
}

// cost is in nanoseconds and bytes.
type cost struct{ time, heap, left, device, reserved int64 }

// least returns the lowest of each figure, which noise can only raise.
func least(costs []cost) cost {
	l := costs[0]
	for _, c := range costs[1:] {
		l = cost{min(l.time, c.time), min(l.heap, c.heap), min(l.left, c.left), min(l.device, c.device), min(l.reserved, c.reserved)}
	}
	return l
}

func (c growthCase) measure(tb testing.TB, n int) cost {
	r := newTrial(tb)
	r.perform(c, tiny)
	before := liveHeap()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // or only the larger size would pay for collections
	r.perform(c, n)
	OK(r, r.dev.EmptyCache(r.ctx))
	r.cost.left = liveHeap() - before
	runtime.KeepAlive(r.dev)
	return r.cost
}

func liveHeap() int64 {
	runtime.GC()
	return int64(heapStats().HeapAlloc)
}

func heapStats() (stats runtime.MemStats) {
	runtime.ReadMemStats(&stats)
	return stats
}

// trial is a device on which a case runs, and what that has cost.
type trial struct {
	testing.TB
	ctx context.Context
	dev *accel.Device
	s   *accel.Stream

	base, cost cost
	stopped    bool
}

func newTrial(tb testing.TB) *trial {
	dev := Must(accel.NewAccelerator(cpu.New("")).Device(0))
	return &trial{TB: tb, ctx: tb.Context(), dev: dev, s: dev.DefaultStream()}
}

func (r *trial) perform(c growthCase, n int) {
	r.start()
	c.run(r, n)
	r.stop()
	r.wait()
}

// start leaves all that the case has done so far out of its cost.
func (r *trial) start() {
	r.wait()
	r.dev.ResetPeakMemoryStats()
	memory := r.dev.MemoryStats()
	r.base = cost{
		heap:     int64(heapStats().TotalAlloc),
		device:   memory.ActiveBytes.All.Current,
		reserved: memory.ReservedBytes.All.Current,
		time:     int64(clock()),
	}
	r.stopped = false
}

// stop waits for the device, and leaves all that the case does from now on out of its cost.
func (r *trial) stop() {
	if r.stopped {
		return
	}
	r.wait()
	r.cost.time = int64(clock()) - r.base.time
	r.cost.heap = int64(heapStats().TotalAlloc) - r.base.heap
	memory := r.dev.MemoryStats()
	r.cost.device = memory.ActiveBytes.All.Peak - r.base.device
	r.cost.reserved = memory.ReservedBytes.All.Peak - r.base.reserved
	r.stopped = true
}

func (r *trial) wait() { OK(r, r.dev.Synchronize(r.ctx)) }

// many returns the results of n calls.
func many[T any](n int, f func(i int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = f(i)
	}
	return all
}

func freeAll[T interface{ Free() }](all []T) {
	for _, x := range all {
		x.Free()
	}
}

func closeAll[T interface{ Close() }](all []T) {
	for _, x := range all {
		x.Close()
	}
}
