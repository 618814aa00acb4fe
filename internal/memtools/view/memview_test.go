package view

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

const markup = `</script><img src=x onerror="document.title='run'"><!--`

// history has a segment that is given back, and then one in which the block with the odd name is the first half.
func history() *snapshot.Snapshot {
	const base, mib = 1<<63 + 1<<20, 1 << 20
	stack := &snapshot.Stack{Frames: []*snapshot.Frame{{Function: markup, File: "model.py", Line: 3}, {Function: "main", File: "main.py", Line: 9}}}
	events := []snapshot.Event{
		{Action: snapshot.SegmentFree, Address: mib, Size: 2 * mib},
		{Action: snapshot.SegmentAlloc, Address: base, Size: 8 * mib},
		{Action: snapshot.Alloc, Address: base, Size: 4 * mib, Stack: stack},
	}
	for range 50 {
		events = append(events, snapshot.Event{Action: snapshot.Alloc, Address: base + 4*mib, Size: mib}, snapshot.Event{Action: snapshot.FreeCompleted, Address: base + 4*mib, Size: mib})
	}
	events = append(events, snapshot.Event{Action: snapshot.OutOfMemory, Size: 5 * mib, Detail: &snapshot.Detail{DeviceFree: mib}})
	blocks := []snapshot.Block{{Address: base, Size: 4 * mib, State: snapshot.Allocated, Stack: stack}, {Address: base + 4*mib, Size: 4 * mib}}
	return &snapshot.Snapshot{Devices: []snapshot.Device{{Events: events, Segments: []snapshot.Segment{{Address: base, Size: 8 * mib, Blocks: blocks}}}}}
}

func TestPageInABrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	Need(t, err)
	var page bytes.Buffer
	OK(t, Write(&page, markup, history(), Window{To: 1000}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" && r.URL.Path != "/favicon.ico" {
			t.Errorf("the page fetched %s", r.URL)
		}
		_, _ = w.Write(page.Bytes())
	}))
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser), chromedp.NoSandbox,
		chromedp.WindowSize(1300, 900), chromedp.WSURLReadTimeout(2*time.Minute), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	OK(t, chromedp.Do(ctx, chromedp.Navigate(server.URL)))

	shows := func(selector, want string) {
		t.Helper()
		if got := Must(chromedp.Run(ctx, chromedp.Evaluate[string]("document.querySelector('"+selector+"').textContent"))); !strings.Contains(got, want) {
			t.Errorf("%s shows %q, want %q", selector, got, want)
		}
	}
	corner := func(id string) []float64 {
		return Must(chromedp.Run(ctx, chromedp.Evaluate[[]float64]("(r => [r.x, r.y])(document.getElementById('"+id+"').getBoundingClientRect())")))
	}
	shows("title", markup)
	shows("#failures", "Verdict: fragmentation")
	shows("#moment", "after 4 events: 5.00 MiB in use in 2 blocks, of 8.00 MiB reserved in 1 segments")
	shows("#sites", "4.00 MiBmodel.py:3 "+markup)

	at := corner("map")
	OK(t, chromedp.Do(ctx, chromedp.MouseClickXY(at[0]+50, at[1]+5)))
	shows("#block", "4.00 MiB at 0x8000000000100000")
	shows("#stack", markup+"model.py:3mainmain.py:9")

	at = corner("timeline")
	OK(t, chromedp.Do(ctx, chromedp.MouseClickXY(at[0]+10, at[1]+100)))
	shows("#moment", "after 0 events: 0 bytes in use in 0 blocks, of 2.00 MiB reserved in 1 segments")

	shows("#range", "Events 0 to 104 of 104")
	Must(chromedp.Run(ctx, chromedp.Evaluate[bool]("document.getElementById('timeline').dispatchEvent(new WheelEvent('wheel', {deltaY: -1}))")))
	shows("#range", "Events 0 to 73 of 104")
}

func TestAWindowIsClipped(t *testing.T) {
	for _, c := range []struct {
		asked, want Window
		events      int
	}{{Window{5, 99}, Window{5, 10}, 10}, {Window{50, 99}, Window{10, 10}, 10}, {Window{0, 1 << 30}, Window{7, MaxEvents + 7}, MaxEvents + 7}} {
		if got := c.asked.Within(c.events); got != c.want {
			t.Errorf("%v of %d events is %v", c.asked, c.events, got)
		}
	}
}
