package accel

import (
	"fmt"

	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/core/alloc"
)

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
	holdsTooMuch := e.Cause == CauseDemand || e.Cause == CauseFragmentation && e.crowding() != ""
	if holdsTooMuch && e.Allocated > e.Requested && !h.allocator.KeepsStacks() {
		e.Advice += ". Set " + historyVariable + "=state to see which calls hold the memory"
	}
	for _, observe := range d.observers.all() {
		(*observe)(e)
	}
	return e
}

// room returns how much more could have been reserved.
func (e *OutOfMemoryError) room() int { return max(min(e.Free, e.Limit-e.Reserved), 0) }

func (e *OutOfMemoryError) crowding() string {
	return alloc.Crowding(int64(e.Allocated+e.Requested), int64(e.Reserved+e.room()))
}

// diagnose finds the first thing that, if mended, would have let the request succeed.
func (h *heap) diagnose(e *OutOfMemoryError, capped bool, padding int) (OutOfMemoryCause, string) {
	if e.Pinned {
		return CauseDemand, "The host can pin no more; free pinned buffers, or use Upload and Download, which pin little"
	}
	var (
		settings  = h.allocator.Settings()
		room      = e.room()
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
		advice := h.adviseOnFragments(settings)
		if crowding := e.crowding(); crowding != "" {
			return CauseFragmentation, "There is barely enough, and not in one piece: " + crowding + ". Failing that, " + advice
		}
		return CauseFragmentation, "There is enough, but not in one piece; " + advice
	case capped && e.Free+cached >= e.Requested:
		return CauseCap, fmt.Sprintf("The device has room, but the cap does not; hold less, or raise per_process_memory_fraction from %.4g to at least %v",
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
	case h.allocator.Policy() == alloc.PyTorch && h.allocator.PagesByDefault():
		return "policy:paged in " + allocConfVariable + " would give back the unused pages"
	case h.allocator.Policy() == alloc.PyTorch && settings.MaxSplitSize == 0:
		return "max_split_size_mb in " + allocConfVariable + " keeps large blocks from being split"
	}
	return "allocate long-lived buffers before short-lived ones, or from a MemoryPool, so that they lie together"
}
