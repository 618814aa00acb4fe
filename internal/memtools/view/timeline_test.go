package view

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

// spiky has 12,000 events, many to a pixel. Its peak is at event 2999, and a lower spike is at 9002.
func spiky() snapshot.Device {
	r := record().reserve(0, 64).alloc(0, 8, calls("model.py:1:weights")).churn(8, 999)
	r.alloc(8, 50, calls("model.py:2:peak")).free(8).churn(8, 2000)
	r.alloc(8, 30, calls("model.py:3:spike")).free(8).churn(8, 998)
	return r.reserve(64, 2).device()
}

// bandOf returns the colour of a site that has a band.
func (p *tab) bandOf(site string) string {
	return fmt.Sprint("band-", eval[int](p, "state.course.bandOfSite[data.sites.findIndex((s) => s.name === %s)]", encode(site)))
}

// events returns the range that the timeline says it shows.
func (p *tab) events() (w Window) {
	Must(fmt.Sscanf(p.text("#range"), "Events %d:%d", &w.From, &w.To))
	return w
}

// showsEvents allows for the pointer's place being a whole pixel.
func (p *tab) showsEvents(from, to int) {
	p.t.Helper()
	p.until(func() string {
		if w := p.events(); max(w.From-from, from-w.From, w.To-to, to-w.To) > 20 {
			return fmt.Sprintf("the timeline has events %v, want %d to %d", w, from, to)
		}
		return ""
	})
}

// across returns a point that is some fraction of the way along a chart's plot.
func (p *tab) across(canvas string, fraction float64) point {
	return p.at(canvas, fmt.Sprintf("margin.left + (box.width - margin.left) * %g", fraction), "box.height / 2")
}

func TestAClickOnASpikePicksWhatIsDrawn(t *testing.T) {
	p := open(t, spiky())
	spike := p.painted("#timeline", p.bandOf("model.py:3 spike"))
	if spike.Pixels == 0 || spike.Right-spike.Left > 1 {
		t.Fatalf("the spike is drawn as %+v, and should be a pixel or two wide", spike)
	}
	for _, miss := range []int{0, -2} {
		p.press(kb.Home)
		p.showsOnly("#moment", "Before the first event")
		at := p.at("#timeline", fmt.Sprint(spike.Left+miss), fmt.Sprint(spike.Top+1))
		p.hover(at)
		p.shows("#tip", "At event 9002 38.00 MiB in use of 64.00 MiB reserved 30.00 MiB: model.py:3 spike")
		p.clickAt(at)
		p.showsOnly("#moment", "At event 9002")
		p.shows("#figures", "In use 38.00 MiB")
	}
}

// clicksPickWhatIsDrawn reads the top of each column's bands from the pixels, and holds it against the moment there.
func clicksPickWhatIsDrawn(p *tab) {
	p.t.Helper()
	misses := eval[[]float64](p, `{
		const plot = new Plot(), pen = clearedPen("timeline"), {course} = state;
		pen.stroke = () => {}; // so that only the bands are opaque
		drawAreas(pen, plot);
		delete pen.stroke;
		const pixels = pen.getImageData(margin.left, 0, plot.width, plot.floor).data;
		Array.from({length: plot.width}, (_, x) => {
			let top = 0;
			while (top < plot.floor && pixels[4 * (top * plot.width + x) + 3] < 255) top++;
			return Math.abs(top - plot.yOf(course.inUse[plot.momentAt(margin.left + x, top) - course.start]));
		});
	}`)
	if worst := slices.Max(misses); worst > 1 {
		p.t.Errorf("in column %d, a click picks a moment that is %.1f pixels from what is drawn", slices.Index(misses, worst), worst)
	}
}

func TestGoingToThePeakMovesAZoomedTimeline(t *testing.T) {
	p := open(t, spiky())
	p.drag(p.across("#timeline", 0.5), p.across("#timeline", 0.6).X-p.across("#timeline", 0.5).X)
	p.showsEvents(6000, 7200)
	p.clickAt(p.across("#timeline", 0.5))
	p.click("#peak")
	p.showsOnly("#moment", "At event 2999")
	p.showsEvents(2400, 3600)
	p.click("#reset")
	p.showsOnly("#range", "Events 0:12000 of 12000")
}

func TestZoomFollowsTheScrollAndTheTimelinePans(t *testing.T) {
	p := open(t, spiky())
	middle := p.across("#timeline", 0.5)
	width := p.across("#timeline", 1).X - p.across("#timeline", 0).X
	p.scroll(middle, 0, -6) // a touch of a trackpad
	p.showsEvents(83, 11917)
	p.scroll(middle, 0, -594) // 600 pixels in all halve the range twice
	p.showsEvents(4500, 7500)

	p.scroll(middle, width/2, 0)
	p.showsEvents(6000, 9000)
	p.drag(middle, width/3, chromedp.ModifierShift)
	p.showsEvents(5000, 8000)
	p.drag(p.across("#overview", 0.5), -width/4)
	p.showsEvents(2000, 5000)
	p.scroll(middle, -5*width, 0)
	p.showsEvents(0, 3000)
	p.scroll(middle, 0, 5000)
	p.showsOnly("#range", "Events 0:12000 of 12000")
}

func TestTheKeyboard(t *testing.T) {
	p := open(t, spiky())
	p.press(kb.ArrowRight + kb.ArrowRight)
	p.showsOnly("#moment, #happened", "At event 3001 freed 50.00 MiB from model.py:2 peak")
	p.press(kb.ArrowLeft)
	p.showsOnly("#moment", "At event 3000")
	p.press("+++-")
	p.showsEvents(2250, 5250)
	p.press(kb.ArrowRight, chromedp.ModifierShift)
	p.showsEvents(3000, 6000)
	p.press(kb.End)
	p.showsOnly("#moment", "When the snapshot was taken")
	p.showsEvents(9000, 12000)
	p.press(kb.ArrowLeft)
	p.showsOnly("#moment, #happened", "At event 11999 reserved 2.00 MiB from the driver")
	p.press("0p]]")
	p.showsEvents(0, 12000)
	p.shows("#details", "Block of 50.00 MiB")
	p.press("[")
	p.shows("#details", "Block of 8.00 MiB")

	p.search("spike 0" + kb.Backspace + kb.Enter) // in the box, keys are only text
	p.shows("#matches", "Over the events: 30.00 MiB in 1 block")
	p.press(kb.Escape)
	p.showsOnly("#matches", "")
	p.press("?")
	p.shows("#keys", "Go to the peak")
}

func TestScalesAreSteady(t *testing.T) {
	r := record().reserve(0, 8).alloc(0, 8, calls("model.py:1:weights")).reserve(8, 2).churn(8, 20)
	p := open(t, r.reserve(10, 200).alloc(10, 150, calls("model.py:2:peak")).device())
	band := p.bandOf("model.py:1 weights")
	inMap, inTimeline := p.painted("#map", band).Pixels, p.painted("#timeline", band).Top
	if inMap == 0 {
		t.Fatal("the block is not drawn")
	}
	p.follow("#event=10&from=5&to=25")
	p.shows("#figures", "Reserved 10.00 MiB")
	Equal(t, p.painted("#map", band).Pixels, inMap, "the pixels of a block")
	Equal(t, p.painted("#timeline", band).Top, inTimeline, "the top of a band")

	p.click("#fit")
	if top := p.painted("#timeline", band).Top; top > inTimeline/2 {
		t.Errorf("with the height fitted, the band's top is at %d", top)
	}
	p.showsOnly("#scale", "A row is 64 MiB")
	p.click("#larger")
	p.showsOnly("#scale", "A row is 32 MiB")
	Near(t, float64(p.painted("#map", band).Pixels), float64(2*inMap), 0.02, 0)
}

func TestFragmentationSegmentsAndAnEmptiedCache(t *testing.T) {
	stack := calls("model.py:1:weights")
	r := record().reserve(0, 20).reserve(20, 10).reserve(30, 10).alloc(0, 4, stack).alloc(4, 5, stack).alloc(9, 3, stack).free(4)
	p := open(t, r.release(20).release(30).churn(4, 2).device())
	p.press(kb.ArrowRight + kb.ArrowRight)
	p.shows("#figures", "Reserved 40.00 MiB in 3 segments Free 33.00 MiB largest 10.00 MiB Fragmented 13.00 MiB 32.5% of reserved")
	p.shows("#map-legend", "blocks, by call site", "pending", "fragmented", "wholly free")
	p.showsOnly("#timeline-legend", "in use, by call site reserved ▼ peak ◆ cache emptied")

	gap := p.painted("#map", "fragmented")
	at := p.at("#map", fmt.Sprint(gap.FirstX+10), fmt.Sprint(gap.Top+2))
	p.hover(at)
	p.showsOnly("#tip", "Segment of 20.00 MiB, of which 13.00 MiB is free")
	p.clickAt(at)
	p.shows("#details", "Segment of 20.00 MiB at 0x8000000000100000", "2 blocks, and 13.00 MiB free in pieces of at most 8.00 MiB", "Reserved at event 0")

	p.clickAt(p.on("#timeline", "release"))
	p.showsOnly("#moment, #happened", "At event 9 the cache was emptied: 20.00 MiB went back to the driver")
	p.shows("#figures", "Fragmented 13.00 MiB 65.0% of reserved")
}

func TestAChangeOfThemeRedraws(t *testing.T) {
	p := open(t, spiky())
	seen := map[string]bool{}
	for _, theme := range []string{"light", "dark"} {
		Must(chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
		}))
		for canvas, colour := range map[string]string{"#timeline": "band-0", "#overview": "muted", "#map": "fragmented"} {
			seen[eval[string](p, "themed(%s)", encode(colour))] = true
			p.until(func() string {
				if p.painted(canvas, colour).Pixels == 0 {
					return fmt.Sprintf("%s is not in the %s theme", canvas, theme)
				}
				return ""
			})
		}
	}
	Equal(t, len(seen), 6, "different colours")
}
