package view

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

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

func TestTextStaysText(t *testing.T) {
	const name = `</script><img src=x onerror="document.title='run'"><!--`
	stack := calls(name+".py:3:"+name, "main.py:9:\u202emain")
	d := record().reserve(0, 8).alloc(0, 4, stack).fail(5, stack).device()
	p := openWith(t, &snapshot.Snapshot{Devices: []snapshot.Device{d}}, Options{Title: name})
	Equal(t, eval[string](p, "document.title"), name+" · accel mem")
	p.hover(p.on("#map", "band-0"))
	for _, selector := range []string{"h1", "#failures", "#holders", "#details", "#tip"} {
		p.shows(selector, name)
	}
	p.click("#holders button")
	p.shows("#matches", name)
	p.shows("#details", "Block of 4.00 MiB at 0x8000000000100000", `\u202emain`)
	p.click("[popovertarget=summary]")
	p.shows("#summary", name)
	Equal(t, eval[int](p, "document.images.length"), 0)
}

func TestSwitchingDevicesAndGoingBack(t *testing.T) {
	first := record().reserve(0, 8).alloc(0, 4, calls("first.py:1:f")).churn(4, 3).device()
	second := record().reserve(0, 16).alloc(0, 6, calls("second.py:1:g")).device()
	second.Index = 3
	p := open(t, first, second)
	showsDevice := func(index int, holder string) {
		t.Helper()
		p.shows("#holders", holder)
		Equal(t, eval[string](p, `byId("device").selectedOptions[0].text`), fmt.Sprint("Device ", index))
	}
	p.press(kb.End + "]")
	p.shows("#details", "first.py:1")
	p.nextDevice()
	showsDevice(3, "second.py")
	p.showsOnly("#details", "Click a call site, a block or a segment to see its stack.")

	p.do(chromedp.Navigate(p.url+"elsewhere"), chromedp.NavigateBack())
	showsDevice(3, "second.py")
	eval[int](p, "history.back(), 0")
	showsDevice(0, "first.py")
	p.showsOnly("#moment", "When the snapshot was taken")
	eval[int](p, "history.forward(), 0")
	showsDevice(3, "second.py")

	p.follow("#device=9&event=-50&from=x&to=1e999&site=77&search=first")
	showsDevice(0, "Nothing at this moment")
	p.showsOnly("#moment", "Before the first event")
}

func TestSearch(t *testing.T) {
	const layer = `\v\site-packages\torch\nn\Linear.py:7:forward`
	r := record().reserve(0, 64).alloc(0, 8, calls(layer, "model.py:1:encode", "main.py:5:train")).alloc(8, 4, calls("data.py:2:load", "main.py:6:train"))
	r.alloc(12, 16, calls(layer, "model.py:3:decode", "model.py:1:encode")).free(12).alloc(12, 2, calls(layer, "model.py:3:decode"))
	p := open(t, r.alloc(14, 20, calls("main.py:8:evaluate")).device())
	Equal(t, p.painted("#map", "match").Pixels+p.painted("#timeline", "match").Pixels, 0, "marked pixels")
	marksShare := func(share float64) {
		t.Helper()
		marked, others := p.painted("#map", "match").Pixels, p.painted("#map", "muted").Pixels
		Near(t, float64(marked)/float64(marked+others), share, 0, 0.02, "the share of the blocks that is marked")
		if p.painted("#timeline", "match").Pixels == 0 {
			t.Error("the timeline marks nothing")
		}
	}

	p.search("nn/LINEAR") // a file, in a frame that is no block's site
	p.shows("#matches", "At this moment: 10.00 MiB in 2 blocks, 29.4% of all. Over the events: 26.00 MiB in 3 blocks. Most at once: 24.00 MiB, at event 3.")
	p.showsOnly("#holders", "8.00 MiB model.py:1 encode ×1 2.00 MiB model.py:3 decode ×1")
	marksShare(10.0 / 34)
	p.clickAt(p.on("#map", "match"))
	p.shows("#details .found", "Linear.py:7")
	p.search("train") // a function, in an outer frame
	p.shows("#matches", "At this moment: 12.00 MiB in 2 blocks")
	p.press("ing")
	p.shows("#matches", "At this moment: 0 bytes in 0 blocks")

	p.press(kb.Escape)
	p.click("#holders button:nth-child(2)") // another site's stack has this line too, and does not count
	p.shows("#matches", "model.py:1 encode", "At this moment: 8.00 MiB in 1 block", "Over the events: 8.00 MiB in 1 block.")
	p.shows("#details", "Block of 8.00 MiB")
	p.click("#last") // the same blocks, with none outlined
	marksShare(8.0 / 34)
	p.click("[data-key=fullest]")
	p.showsOnly("#moment", "At event 1")
	p.click("#holders button")
	p.showsOnly("#matches", "")
}

func TestOwnFramesStandOutAndTheRestAreFolded(t *testing.T) {
	frames := slices.Concat(slices.Repeat([]string{"CUDACachingAllocator.cpp:0:malloc"}, 38), []string{"model.py:3:forward"},
		slices.Repeat([]string{"/v/site-packages/torch/nn/module.py:1:_call_impl"}, 16), []string{"main.py:9:main"})
	r := record().reserve(0, 8).alloc(0, 4, calls(frames...)).alloc(4, 1, calls(frames[30:38]...)).alloc(5, 1, calls(frames[37], frames[39]))
	p := open(t, r.device())
	p.press("]")
	p.showsOnly(".stack", "38 other frames forward model.py:3 16 other frames main main.py:9")
	p.showsOnly(".own .function", "forward main")
	p.click(".stack summary")
	p.press(kb.ArrowLeft) // which leaves it open
	p.shows(".stack", "38 other frames malloc CUDACachingAllocator.cpp:0")

	p.press("p]") // with none of the user's own, the nearest to that show
	p.showsOnly(".stack summary", "")
	p.press("]")
	p.showsOnly(".stack", "1 other frame _call_impl /v/site-packages/torch/nn/module.py:1")
}

// What the page makes and draws is bounded, however many sites and segments there are, and all can be reached.
func TestManySitesAndSegments(t *testing.T) {
	const count = 3000
	r := record()
	for i := range int64(count) {
		r.reserve(2*i, 2).alloc(2*i, 1, calls(fmt.Sprintf("model.py:%d:layer", i)))
	}
	p := open(t, r.device())
	p.shows("#holders", "model.py:9 layer ×1 2.92 GiB 2990 other sites")
	p.click("[data-key=others]")
	p.shows("#holders", "model.py:509 layer ×1 2.43 GiB 2490 other sites")
	if elements, height := eval[int](p, `document.querySelectorAll("*").length`), eval[int](p, `byId("map").height`); elements > 4000 || height > 1200 {
		t.Errorf("the page has %d elements, and a map %d pixels high", elements, height)
	}

	p.click("#larger")
	p.search(":2999" + kb.Enter + "]")
	p.shows("#details", fmt.Sprintf("Block of 1024.00 KiB at %#x", address(2*(count-1))))
	p.until(func() string {
		if found := p.painted("#map", "ink"); found.Pixels == 0 || eval[int](p, `Math.round(byId("map-window").scrollTop)`) == 0 {
			return "the map has not scrolled to the block"
		}
		return ""
	})
}
