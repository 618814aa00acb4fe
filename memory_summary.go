package accel

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/base/plural"
)

// summaryHolders is how many call sites each list of a summary has.
const summaryHolders = 10

// MemorySummary returns the device's statistics as text for people, with the call sites that
// hold memory if history is on, and any leaks. Its layout may change.
func (d *Device) MemorySummary() string {
	if d.check() != nil {
		return ""
	}
	var text strings.Builder
	s, survey := d.MemoryStats(), d.memory.allocator.Survey()
	fmt.Fprintf(&text, "Memory of %s: %s\n", d, d.AllocatorReport())
	if free, total, err := d.driver.MemoryInfo(); err == nil {
		fmt.Fprintf(&text, "The driver has %s free of %s. ", bytesize.Format(free), bytesize.Format(total))
	}
	fmt.Fprintf(&text, "The largest cached block is %s.\n\n", bytesize.Format(survey.LargestFree))

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "%-22s\tnow\tpeak\ttaken\treturned\t\n", "")
	sizes := func(name string, stat Stat) { writeStat(table, name, stat, bytesize.Format) }
	counts := func(name string, stat Stat) {
		writeStat(table, name, stat, func(n int64) string { return strconv.FormatInt(n, 10) })
	}
	sizes("Requested", s.RequestedBytes.All)
	sizes("Allocated", s.AllocatedBytes.All)
	sizes("  in small blocks", s.AllocatedBytes.Small)
	sizes("Active", s.ActiveBytes.All)
	sizes("Reserved", s.ReservedBytes.All)
	sizes("  for small blocks", s.ReservedBytes.Small)
	for _, id := range slices.Sorted(maps.Keys(s.ReservedBytesByPool)) {
		sizes(fmt.Sprint("  by private pool ", id), s.ReservedBytesByPool[id].All)
	}
	sizes("Pinned", d.PinnedMemoryStats().ReservedBytes.All)
	counts("Buffers", s.Allocation.All)
	if s.Segment.All.Peak > 0 {
		counts("Segments", s.Segment.All)
		sizes("Free in split segments", s.InactiveSplitBytes.All)
	}
	_ = table.Flush() // to a builder, which cannot fail

	fmt.Fprintf(&text, "\nDriver calls: %d to take memory, %d to return it. Retries: %d. Failures: %d.\n", s.DeviceAllocs, s.DeviceFrees, s.AllocRetries, s.OOMs)
	writeHolders(&text, "Held by", holdersOf(survey))
	writeHolders(&text, "Dropped without Free", d.Leaks())
	return text.String()
}

func writeStat(w io.Writer, name string, s Stat, format func(int64) string) {
	fmt.Fprintf(w, "%-22s\t%s\t%s\t%s\t%s\t\n", name, format(s.Current), format(s.Peak), format(s.Allocated), format(s.Freed))
}

func writeHolders(w io.Writer, title string, holders []Holder) {
	if len(holders) > 0 {
		fmt.Fprintf(w, "\n%s:\n", title)
	}
	for _, h := range holders[:min(len(holders), summaryHolders)] {
		fmt.Fprintf(w, "%13s  %s, %s\n", bytesize.Format(h.Bytes), cmp.Or(h.Site, "an unknown place"), plural.Count(h.Buffers, "buffer"))
	}
	if more := len(holders) - summaryHolders; more > 0 {
		fmt.Fprintf(w, "%13s  and %s\n", "", plural.Count(more, "more site"))
	}
}
