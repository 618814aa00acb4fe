package view

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

// patience is how long a test waits for the browser, which only a failure uses up.
const patience = 2 * time.Minute

var stopBrowser = func() {}

func TestMain(m *testing.M) {
	m.Run()
	stopBrowser()
}

// browser starts the Chromium whose one tab the tests use in turn.
var browser = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Must(exec.LookPath("chromium"))), chromedp.NoSandbox,
		chromedp.DisableGPU, chromedp.WindowSize(1200, 1000), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-back-forward-cache", true), // which a page from a file never has
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopProcess := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	stopBrowser = func() {
		closeTab()
		stopProcess()
	}
	if err := chromedp.Do(ctx); err != nil {
		return nil, err
	}
	return ctx, ErrorOf(chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: `var thrown = []; addEventListener("error", (e) => thrown.push(e.error?.stack ?? e.message))`,
	}))
})

// tab is a page in the browser. Its methods act as a user would, and end the test if they cannot.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string
}

func needBrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("the browser is slow to start, so this runs only without -short")
	}
	NeedPrograms(t, "chromium")
}

func open(t *testing.T, devices ...snapshot.Device) *tab {
	return openWith(t, &snapshot.Snapshot{Devices: devices}, Options{})
}

// openWith shows a snapshot's page, with all its events unless the options have a window.
// The test fails if the page fetches anything, or its script throws.
func openWith(t *testing.T, s *snapshot.Snapshot, options Options) *tab {
	needBrowser(t)
	if options.Window == (Window{}) {
		options.Window.To = math.MaxInt
	}
	var html bytes.Buffer
	OK(t, Write(&html, s, options))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			_, _ = w.Write(html.Bytes())
		case "/elsewhere", "/favicon.ico":
			fmt.Fprint(w, "<p>Another page")
		default:
			t.Errorf("the page fetched %s", r.URL)
		}
	}))
	t.Cleanup(server.Close)

	ctx, cancel := context.WithTimeout(Must(browser()), patience)
	t.Cleanup(cancel)
	p := &tab{t, ctx, server.URL + "/"}
	p.do(chromedp.Navigate(p.url))
	t.Cleanup(func() { Equal(t, eval[string](p, `thrown.join("\n")`), "", "the page threw") })
	t.Cleanup(p.settle)
	return p
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	OK(p.t, chromedp.Do(p.ctx, steps...))
}

func eval[T any](p *tab, format string, args ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	OK(p.t, err)
	return value
}

func encode[T any](value T) string { return string(Must(json.Marshal(value))) }

// until waits for a check to return no complaint, since the browser may handle input after it has taken it.
func (p *tab) until(check func() string) {
	p.t.Helper()
	deadline := time.Now().Add(patience / 4)
	for complaint := check(); complaint != ""; complaint = check() {
		if time.Now().After(deadline) {
			p.t.Fatal(complaint)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// text returns what a user can read in the elements that a selector finds, with single spaces.
func (p *tab) text(selector string) string {
	p.t.Helper()
	const read = `[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility()).map((e) => e.innerText).join(" ")`
	return strings.Join(strings.Fields(eval[string](p, read, encode(selector))), " ")
}

func (p *tab) shows(selector string, fragments ...string) {
	p.t.Helper()
	for _, want := range fragments {
		p.until(func() string {
			if got := p.text(selector); !strings.Contains(got, want) {
				return fmt.Sprintf("%s shows %q, want %q in it", selector, got, want)
			}
			return ""
		})
	}
}

func (p *tab) showsOnly(selector, want string) {
	p.t.Helper()
	p.until(func() string {
		if got := p.text(selector); got != want {
			return fmt.Sprintf("%s shows %q, want %q", selector, got, want)
		}
		return ""
	})
}

// point is in the window.
type point struct{ X, Y float64 }

// at returns a point that a script finds within an element.
func (p *tab) at(selector, x, y string) point {
	p.t.Helper()
	return eval[point](p, `{
		const target = document.querySelector(%s);
		target.scrollIntoView({block: "nearest"});
		const box = target.getBoundingClientRect();
		({X: box.x + %s, Y: box.y + %s});
	}`, encode(selector), x, y)
}

func (p *tab) middle(selector string) point { return p.at(selector, "box.width / 2", "box.height / 2") }

func (p *tab) click(selector string) { p.clickAt(p.middle(selector)) }

func (p *tab) clickAt(at point) { p.do(chromedp.MouseClickXY(at.X, at.Y)) }

func (p *tab) hover(at point) { p.do(chromedp.MouseEvent(chromedp.MouseMoved, at.X, at.Y)) }

func (p *tab) press(keys string, modifiers ...chromedp.Modifier) {
	p.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

// search presses the key for the search box, and types over what it has.
func (p *tab) search(keys string) {
	Must(chromedp.Call(p.ctx, input.DispatchKeyEvent, *kb.Encode('/')[0])) // press would type it even though the page takes it
	p.press(keys)
}

func (p *tab) drag(from point, pixels float64, modifiers ...chromedp.Modifier) {
	held := []chromedp.MouseOption{chromedp.ButtonLeft, chromedp.ButtonModifiers(modifiers...)}
	p.do(chromedp.MouseEvent(chromedp.MousePressed, from.X, from.Y, held...),
		chromedp.MouseEvent(chromedp.MouseMoved, from.X+pixels, from.Y, held...),
		chromedp.MouseEvent(chromedp.MouseReleased, from.X+pixels, from.Y, held...))
}

func (p *tab) scroll(at point, across, down float64) {
	const nearlyZero = 1e-9 // the library leaves out a zero, and the browser wants both
	p.do(chromedp.MouseEvent(chromedp.MouseWheel, at.X, at.Y, func(e *input.DispatchMouseEventParams) {
		e.DeltaX, e.DeltaY = across+nearlyZero, down+nearlyZero
	}))
}

// patch is where a canvas has one colour, in its own pixels.
type patch struct{ Pixels, Left, Right, Top, Bottom, FirstX int }

// painted finds the pixels of a canvas that have one of the theme's colours.
func (p *tab) painted(canvas, colour string) patch {
	p.t.Helper()
	return eval[patch](p, `{
		const canvas = document.querySelector(%s);
		const wanted = parseInt(getComputedStyle(canvas).getPropertyValue(%s).slice(1), 16) * 256 + 255;
		const pixels = new DataView(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
		const found = {Pixels: 0, Left: canvas.width, Right: 0, Top: canvas.height, Bottom: 0};
		for (let i = 0; i < canvas.width * canvas.height; i++) {
			if (pixels.getUint32(4 * i) !== wanted) continue;
			const x = i %% canvas.width, y = Math.floor(i / canvas.width);
			found.Pixels++;
			found.FirstX ??= x;
			found.Left = Math.min(found.Left, x);
			found.Right = Math.max(found.Right, x);
			found.Top = Math.min(found.Top, y);
			found.Bottom = y;
		}
		found;
	}`, encode(canvas), encode("--"+colour))
}

// on returns a point just inside where a colour begins.
func (p *tab) on(canvas, colour string) point {
	p.t.Helper()
	found := p.painted(canvas, colour)
	if found.Pixels == 0 {
		p.t.Fatalf("%s has nothing in the colour %s", canvas, colour)
	}
	return p.at(canvas, fmt.Sprint(found.FirstX+2), fmt.Sprint(found.Top+2))
}

func decode[T any](text string) (value T) {
	Must(0, json.Unmarshal([]byte(text), &value))
	return value
}

// settle keeps the page from changing its address later, which could be taken for the end of the next navigation.
func (p *tab) settle() { eval[int](p, "clearTimeout(saveTimer), 0") }

// follow goes to another address within the page.
func (p *tab) follow(fragment string) { eval[string](p, "location.hash = %s", encode(fragment)) }

// nextDevice chooses it in the menu.
func (p *tab) nextDevice() {
	p.do(chromedp.Focus("#device"))
	p.press(kb.ArrowDown)
	p.do(chromedp.Blur("#device"))
}
