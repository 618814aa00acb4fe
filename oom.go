package accel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/core/alloc"
)

// OutOfMemoryError is an allocation that failed even after the cache was emptied
// and leaked buffers were collected. Sizes are in bytes.
type OutOfMemoryError struct {
	Requested int
	Needed    int  // what the driver would have had to give for it
	Pinned    bool // all but Total and Free is of pinned memory

	Total, Free int // of the device, according to its driver
	Limit       int // the cap on Reserved, or else Total

	Allocated   int // held by the program
	Reserved    int // that and the cache
	LargestFree int // block in the cache, on any stream
	InPools     int // the part of the cache that open private pools keep

	// Holders are the call sites of the live buffers, largest first. Without history there
	// are none; see [Device.RecordMemoryHistory].
	Holders []Holder

	Cause  OutOfMemoryCause
	Advice string // what would help, as things stood
}

// Holder is the buffers that one line of a program has made.
type Holder struct {
	Site           string // as "dir/file.go:queue"; empty if unknown
	Bytes, Buffers int
}

// OutOfMemoryCause is why an allocation failed.
type OutOfMemoryCause string

// The causes.
const (
	CauseDemand         OutOfMemoryCause = "demand"          // the program needs more than the device has
	CauseCap            OutOfMemoryCause = "cap"             // the device has room, but the cap forbids it
	CausePrivatePools   OutOfMemoryCause = "private pools"   // they keep the free memory
	CauseFragmentation  OutOfMemoryCause = "fragmentation"   // there is enough, but not in one piece
	CauseOtherProcesses OutOfMemoryCause = "other processes" // or anything else outside this allocator
)

// shownHolders is how many call sites a message has room for.
const shownHolders = 3

func (e *OutOfMemoryError) Error() string {
	var text strings.Builder
	if e.Pinned {
		fmt.Fprintf(&text, "out of memory: tried to pin %s", bytesize.Format(e.Requested))
	} else {
		fmt.Fprintf(&text, "out of memory: tried to allocate %s, with %s free of %s", bytesize.Format(e.Requested), bytesize.Format(e.Free), bytesize.Format(e.Total))
	}
	if e.Limit < e.Total {
		fmt.Fprintf(&text, " and %s allowed", bytesize.Format(e.Limit))
	}
	fmt.Fprintf(&text, "; the program holds %s", bytesize.Format(e.Allocated))
	if len(e.Holders) > 0 {
		fmt.Fprintf(&text, " (%s)", describeHolders(e.Holders))
	}
	if cached := e.Reserved - e.Allocated; cached > 0 {
		fmt.Fprintf(&text, ", and %s more is cached in pieces of at most %s", bytesize.Format(cached), bytesize.Format(e.LargestFree))
	} else {
		text.WriteString(", and no free block is cached")
	}
	if e.Advice != "" {
		text.WriteString(". " + e.Advice)
	}
	return text.String()
}

// Unwrap returns [ErrOutOfMemory].
func (e *OutOfMemoryError) Unwrap() error { return ErrOutOfMemory }

func describeHolders(holders []Holder) string {
	var parts []string
	for _, h := range holders[:min(len(holders), shownHolders)] {
		parts = append(parts, fmt.Sprintf("%s in %s from %s", bytesize.Format(h.Bytes), plural(h.Buffers, "buffer"), cmp.Or(h.Site, "an unknown place")))
	}
	if more := len(holders) - shownHolders; more > 0 {
		parts = append(parts, "and "+plural(more, "more site"))
	}
	return strings.Join(parts, ", ")
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

// holders sums buffers by call site.
type holders map[string]Holder

func (h holders) add(site string, bytes, buffers int) {
	h[site] = Holder{site, h[site].Bytes + bytes, h[site].Buffers + buffers}
}

func (h holders) largestFirst() []Holder {
	return slices.SortedFunc(maps.Values(h), func(a, b Holder) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Site, b.Site))
	})
}

func holdersOf(survey alloc.Survey) []Holder {
	bySite := holders{}
	for stack, holding := range survey.Holders {
		bySite.add(stack.Site(), holding.Bytes, holding.Blocks)
	}
	return bySite.largestFirst()
}

// outOfMemory explains a failure, and tells the observers.
func (h *heap) outOfMemory(size int, failed *alloc.Exhausted) *OutOfMemoryError {
	d, survey := h.device, h.allocator.Survey()
	e := &OutOfMemoryError{
		Requested: size, Needed: failed.Needed, Pinned: h.isPinned,
		Total: d.properties.TotalMemory, Free: failed.Free, Limit: min(survey.Limit, d.properties.TotalMemory),
		Allocated: survey.Allocated, Reserved: survey.Reserved, LargestFree: survey.LargestFree,
		InPools: survey.FreeInPrivatePools, Holders: holdersOf(survey),
	}
	e.Cause, e.Advice = h.diagnose(e, failed.Capped, survey.Padding)
	if leaks := d.Leaks(); len(leaks) > 0 {
		e.Advice += ". Buffers have been dropped without Free: " + describeHolders(leaks)
	}
	if e.Cause == CauseDemand && e.Allocated > e.Requested && !h.allocator.KeepsStacks() {
		e.Advice += ". Set " + historyVariable + "=state to see which calls hold the memory"
	}
	for _, observe := range d.observers.all() {
		(*observe)(e)
	}
	return e
}

// diagnose finds the first thing that, if mended, would have let the request succeed.
func (h *heap) diagnose(e *OutOfMemoryError, capped bool, padding int) (OutOfMemoryCause, string) {
	if e.Pinned {
		return CauseDemand, "The host can pin no more; free pinned buffers, or use Upload and Download, which pin little"
	}
	var (
		settings  = h.allocator.Settings()
		room      = max(min(e.Free, e.Limit-e.Reserved), 0)
		cached    = e.Reserved - e.Allocated
		elsewhere = e.Total - e.Free - e.Reserved
		excess    = e.Allocated + e.Requested - e.Total
	)
	switch {
	case e.Requested > e.Total:
		return CauseDemand, "The request alone is larger than the device; check its size, or work in parts"
	case settings.Divisions != [16]int{} && room+cached < e.Requested && room+cached+padding >= e.Requested:
		return CauseFragmentation, fmt.Sprintf("Rounding takes %s of that; try without roundup_power2_divisions", bytesize.Format(padding))
	case excess > 0:
		return CauseDemand, fmt.Sprintf("The program needs %s more than the device has; free buffers sooner, or use smaller ones", bytesize.Format(excess))
	case capped && settings.FailAtCap && room+cached >= e.Requested:
		return CauseCap, "The cache was left as it is because of throw_on_cudamalloc_oom; call Device.EmptyCache and try again"
	case room+e.InPools >= e.Requested && e.InPools > 0:
		return CausePrivatePools, fmt.Sprintf("Private pools keep %s that is free; close them, or make them with LendWhenFull", bytesize.Format(e.InPools))
	case room+cached >= e.Requested && room < e.Needed:
		return CauseFragmentation, "There is enough, but not in one piece; " + h.adviseOnFragments(settings)
	case capped && e.Free+cached >= e.Requested:
		return CauseCap, fmt.Sprintf("The device has room, but the cap does not; raise per_process_memory_fraction from %v to at least %v",
			h.device.MemoryFraction(), min(float64((e.Reserved+e.Needed)*100/e.Total+1)/100, 1))
	case e.Free >= e.Needed:
		return CauseOtherProcesses, fmt.Sprintf("The driver refused %s although it reports that much free; another process, or a limit on this one, may be in the way", bytesize.Format(e.Needed))
	}
	return CauseOtherProcesses, fmt.Sprintf("It would fit but for %s that other processes, or other parts of this one, are using; stop them, or use another device", bytesize.Format(elsewhere))
}

func (h *heap) adviseOnFragments(settings alloc.Settings) string {
	switch {
	case settings.Divisions != [16]int{}:
		return "roundup_power2_divisions makes blocks larger, so try without it"
	case h.allocator.Policy() == alloc.PyTorch && h.allocator.CanPage():
		return "policy:paged in " + allocConfVariable + " would give back the unused pages"
	case h.allocator.Policy() == alloc.PyTorch && settings.MaxSplitSize == 0:
		return "max_split_size_mb in " + allocConfVariable + " keeps large blocks from being split"
	}
	return "allocate long-lived buffers before short-lived ones, or from a MemoryPool, so that they lie together"
}

// observers are a device's functions to call when it runs out of memory.
type observers struct {
	mu   sync.Mutex
	list []*func(*OutOfMemoryError)
}

func (o *observers) all() []*func(*OutOfMemoryError) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.list)
}

// OnOutOfMemory has observe called whenever an allocation of device or pinned memory fails,
// until stop is. Observers run in the order in which they were added, on the goroutine that
// allocated, before it gets the error, which they must not change. No lock is held, so they
// may take a snapshot or free buffers.
func (d *Device) OnOutOfMemory(observe func(*OutOfMemoryError)) (stop func()) {
	if d.check() != nil || observe == nil {
		return func() {}
	}
	o := &d.observers
	o.mu.Lock()
	defer o.mu.Unlock()
	o.list = append(o.list, &observe)
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.list = slices.DeleteFunc(o.list, func(other *func(*OutOfMemoryError)) bool { return other == &observe })
	}
}
