package view

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/memtools/report"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

func TestPendingBlocksAndPrivatePools(t *testing.T) {
	weights, batch := calls("model.py:1:weights"), calls("data.py:2:batch")
	r := record().reserve(0, 64).reserveIn(3, 100, 32).alloc(0, 8, weights).alloc(8, 20, batch).abandon(8)
	r.alloc(100, 24, weights).complete(8).alloc(8, 12, batch).abandon(8)
	withHistory := r.device()
	without := snapshot.Device{Index: 1, Segments: withHistory.Segments}
	p := holdEachDevice(t, &snapshot.Snapshot{Devices: []snapshot.Device{withHistory, without}})

	p.shows("#notes", "no trace of events", "32.00 MiB reserved in a private pool", "8.00 MiB is free")
	p.showsOnly("#history", "")
	p.shows("#figures", "Allocated 32.00 MiB", "Pending 12.00 MiB", "Private pools 32.00 MiB 8.00 MiB is free")
	p.showsOnly("#holders", "32.00 MiB model.py:1 weights ×2 12.00 MiB (freed, but in use by a stream) ×1")
	p.click("#holders button:last-child")
	p.shows("#details", "Freed, but still in use by a stream.", "data.py:2")
	p.press(kb.Escape)
	p.clickAt(p.at("#map", "4", fmt.Sprint(p.painted("#map", "fragmented").Bottom-20))) // above the last segment's bar
	p.shows("#details", "Segment of 32.00 MiB", "Private pool (0, 3)")

	p.follow("#device=0")
	p.showsOnly("#holders", "32.00 MiB model.py:1 weights ×2 20.00 MiB (freed, but in use by a stream) ×1")
	p.click("#holders button:last-child")
	p.shows("#details", "Allocated at event 3. Freed at event 4, and a stream finished with it at event 6.")
	p.shows("#matches", "At this moment: 20.00 MiB in 1 block", "Over the events: 32.00 MiB in 2 blocks")
}

func TestWhatHistoryCannotTellIsLeftOut(t *testing.T) {
	r := record().reserve(0, 8).alloc(0, 2, calls("a.py:1:f")).reserve(8, 8).churn(8, 3).release(8)
	skipping := func(index int, action snapshot.Action) snapshot.Device {
		d := r.device()
		d.Index, d.Events = index, slices.DeleteFunc(slices.Clone(d.Events), func(e snapshot.Event) bool { return e.Action == action })
		return d
	}
	s := &snapshot.Snapshot{Devices: []snapshot.Device{skipping(0, snapshot.SegmentFree), skipping(1, snapshot.Alloc)}, Unread: []string{"host_traces"}}
	p := openWith(t, s, Options{})
	p.shows("#notes", "History is missing its segment_free events", report.UnreadNote(s))
	p.showsOnly("#peak-text", "The peak is 3.00 MiB in use, at event 3.")
	p.showsOnly("#figures dt", "In use Pending")
	p.showsOnly("#segments", "")

	p.nextDevice()
	p.shows("#notes", "History is missing its alloc events")
	p.showsOnly("#history", "")
	p.shows("#figures", "Allocated 2.00 MiB", "Reserved 8.00 MiB")
}

func TestEveryFailureHasABanner(t *testing.T) {
	r := record().reserve(0, 16).alloc(0, 4, nil).alloc(4, 4, nil).alloc(8, 4, nil).free(4)
	for line := range 5 {
		r.fail(int64(6+4*line), calls("/usr/lib/python3.12/site-packages/torch/nn/linear.py:9:forward", fmt.Sprintf("train.py:%d:step", 10+line), "main.py:1:main"))
	}
	d := r.device()
	p := open(t, d)
	p.showsOnly("#failure-count", "5 requests failed")
	p.showsOnly("#moment", "At event 10")
	for i, f := range report.Summarize(&d, false, 0).OOMs {
		banner := fmt.Sprintf("#failure-list button:nth-child(%d)", i+1)
		p.shows(banner, f.Headline(), fmt.Sprintf("at train.py:%d step", 10+i), f.VerdictText())
		p.click(banner)
		p.showsOnly("#moment", fmt.Sprint("At event ", f.Event))
		p.shows("#details", fmt.Sprintf("1 other frame step train.py:%d main main.py:1", 10+i))
	}
	p.shows("#failures", "give --capacity")
	p.press("o")
	p.shows("#failures [aria-pressed=true]", "at event 6", "Verdict: fragmentation")
	p.shows("#timeline-legend", "out of memory")

	for range 100 {
		r.fail(22, nil)
	}
	p.settle()
	p = openWith(t, &snapshot.Snapshot{Devices: []snapshot.Device{r.device()}}, Options{Capacity: 20 * mib})
	p.showsOnly("#failure-count", "105 requests failed. The last 100:")
	p.shows("#failures", "Verdict: demand: the program needed 10.00 MiB more than the device's 20.00 MiB.")
	p.shows("#timeline-legend", "the device, 20 MiB")
}

func TestNumbersAreWrittenAsTheCommandWritesThem(t *testing.T) {
	p := open(t)
	p.showsOnly("body", "No device has segments or events.")
	var sizes []int64
	for _, unit := range []int64{1, 1 << 7, 1 << 17, 1 << 27, 1 << 40} {
		for n := range int64(40) { // eighths of a unit are ties
			sizes = append(sizes, n*unit, n*unit+1, n*unit*1023)
		}
	}
	for i, got := range eval[[]string](p, "%s.map((n) => sizeText(n) + percentText(n %% 2000, 2000))", encode(sizes)) {
		Equal(t, got, fmt.Sprintf("%s%.1f%%", bytesize.Format(sizes[i]), 100*(float64(sizes[i]%2000)/2000)))
	}
}
