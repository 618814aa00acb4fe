package mem

import (
	"io/fs"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
)

// Budget counts the memory that a process takes outside Go's heap, and refuses more than it
// can have. The system itself would promise it, and kill the process when it is touched.
// Any goroutine may call it.
type Budget struct {
	total  int
	files  fs.FS
	groups []cgroup // those with a limit below the machine's memory
	goHeap func() (now, growth int)

	held atomic.Int64
}

// NewBudget returns that of this process. On Linux it finds its control groups in root, which
// is the root of the file system.
func NewBudget(root fs.FS) (*Budget, error) {
	_, total, err := machineMemory()
	if err != nil {
		return nil, err
	}
	if runtime.GOOS != "linux" {
		return &Budget{total: total}, nil
	}
	return newBudget(total, root, goHeap), nil
}

func newBudget(machine int, files fs.FS, goHeap func() (now, growth int)) *Budget {
	b := &Budget{total: machine, files: files, goHeap: goHeap}
	for _, g := range findCgroups(files) {
		if limit, ok := g.limit(); ok && limit < machine {
			b.groups = append(b.groups, g)
			b.total = min(b.total, limit-margin(limit))
		}
	}
	return b
}

// margin is left below a limit for page tables, code, and whatever grows between two looks.
func margin(limit int) int { return min(max(limit/16, 64<<20), limit/4) }

// goHeap returns what Go's runtime holds, and how much more it may take before its next
// collection. With the collector off that has no bound, and is taken to be a doubling.
func goHeap() (now, growth int) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/goal:bytes"},
	}
	metrics.Read(samples)
	objects := samples[2].Value.Uint64()
	goal := samples[3].Value.Uint64()
	return int(samples[0].Value.Uint64() - samples[1].Value.Uint64()), int(min(max(goal, objects)-objects, objects))
}

// Total returns the most that could ever be taken.
func (b *Budget) Total() int { return b.total }

// Held returns the bytes that have been taken and not returned.
func (b *Budget) Held() int { return int(b.held.Load()) }

// Free returns what is left. It counts all that is held as used, although the system does
// so only once it is touched.
func (b *Budget) Free() (int, error) {
	available, _, err := machineMemory()
	held := b.Held()
	return max(min(available, b.ceiling(held)-held), 0), err
}

// Take counts size bytes as held, if there is room for them.
func (b *Budget) Take(size int) bool {
	if held := int(b.held.Add(int64(size))); held > b.ceiling(held-size) {
		b.Return(size)
		return false
	}
	return true
}

// Return undoes a Take.
func (b *Budget) Return(size int) { b.held.Add(-int64(size)) }

// ceiling returns the most that may be held, given what else is in the process's groups.
func (b *Budget) ceiling(held int) int {
	ceiling := b.total
	if len(b.groups) == 0 {
		return ceiling
	}
	// A group's usage has only the touched part of what is held, so that is not taken from
	// it: the process's own use is, and its other parts are added back.
	kibibytes, _ := number(valueOf(readText(b.files, "proc/self/status"), "RssAnon:"))
	heap, growth := b.goHeap()
	resident := kibibytes << 10
	own := max(heap, resident-held) + growth
	for _, g := range b.groups {
		if limit, ok := g.limit(); ok {
			others := max(g.used()-resident, 0)
			ceiling = min(ceiling, limit-margin(limit)-others-own)
		}
	}
	return ceiling
}
