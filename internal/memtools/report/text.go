package report

import (
	"fmt"
	"io"

	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/base/plural"
	"github.com/accel/accel/internal/base/printable"
)

func size(n int64) string { return bytesize.Format(n) }

func sizeIfKnown(n int64) string {
	if n == unknown {
		return "an unknown amount"
	}
	return size(n)
}

func signed(n int64) string {
	if n < 0 {
		return "-" + size(-n)
	}
	return "+" + size(n)
}

// shownFailures is how many out-of-memory events the text has room for.
const shownFailures = 5

// Print writes the summary for people, with up to top sites in each list.
func (s *Summary) Print(w io.Writer, top int) {
	fmt.Fprintf(w, "Device %d: %s, %s\n", s.Device, plural.Count(s.Segments, "segment"), plural.Count(s.Events, "event"))
	fmt.Fprintf(w, "  reserved   %12s\n", size(s.Reserved))
	fmt.Fprintf(w, "  allocated  %12s  of which %s is rounding\n", size(s.Allocated), size(max(s.Allocated-s.Requested, 0)))
	if s.PendingFree > 0 {
		fmt.Fprintf(w, "  pending    %12s  freed, but in use by a stream\n", size(s.PendingFree))
	}
	fmt.Fprintf(w, "  free       %12s  in blocks of at most %s\n", size(s.Free), size(s.LargestFree))
	fmt.Fprintf(w, "  fragmented %12s  %.1f%% of reserved: free, in segments that cannot be given back\n", size(s.Fragmented), 100*s.Fragmentation)
	for _, note := range s.Notes() {
		fmt.Fprintf(w, "\n%s\n", note)
	}
	if s.KnowsBlocks() {
		fmt.Fprintf(w, "\n%s\n", s.PeakText())
		printHolders(w, s.PeakSites, top, size)
	}
	if s.History != "off" && len(s.Sites) > 0 {
		fmt.Fprintln(w, "\nIn use when the snapshot was taken:")
		printHolders(w, s.Sites, top, size)
	}
	if s.OOMCount > shownFailures {
		fmt.Fprintf(w, "\n%s\n", s.FailuresText(shownFailures))
	}
	for _, f := range s.OOMs[max(len(s.OOMs)-shownFailures, 0):] {
		fmt.Fprintf(w, "\n%s\n  at %s\n  %s\n", f.Headline(), printable.Line(f.Site.String()), f.VerdictText())
	}
}

func printHolders(w io.Writer, list []Holder, top int, format func(int64) string) {
	row := func(h Holder, name string) {
		fmt.Fprintf(w, "  %13s %7d %-6s  %s\n", format(h.Bytes), h.Blocks, plural.Noun(h.Blocks, "block"), name)
	}
	var rest Holder
	for i, h := range list {
		if i < top {
			row(h, printable.Line(h.String()))
		} else {
			rest.Bytes, rest.Blocks = rest.Bytes+h.Bytes, rest.Blocks+h.Blocks
		}
	}
	if len(list) > top {
		row(rest, plural.Count(len(list)-top, "other site"))
	}
}

// Print writes the difference for people, with up to top sites.
func (d *Difference) Print(w io.Writer, top int) {
	fmt.Fprintf(w, "Device %d: %s, then %d\n", d.Device, plural.Count(d.Before.Segments, "segment"), d.After.Segments)
	row := func(name string, before, after int64) {
		fmt.Fprintf(w, "  %-10s %12s  to %12s  %13s\n", name, size(before), size(after), signed(after-before))
	}
	row("reserved", d.Before.Reserved, d.After.Reserved)
	row("allocated", d.Before.Allocated, d.After.Allocated)
	row("fragmented", d.Before.Fragmented, d.After.Fragmented)
	if len(d.Sites) == 0 {
		fmt.Fprintln(w, "\nNo call site holds more or less.")
		return
	}
	fmt.Fprintln(w, "\nChanges by call site:")
	printHolders(w, d.Sites, top, signed)
}
