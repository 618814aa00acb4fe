// Package view is "accel mem view": a snapshot as one HTML page that needs no network.
package view

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"

	"github.com/accel/accel/internal/base/printable"
	"github.com/accel/accel/internal/memtools/report"
	"github.com/accel/accel/snapshot"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.js
	script string
	//go:embed page.css
	style string

	page = template.Must(template.New("").Parse(pageSource))
)

// MaxEvents is how many events of a device a page can show and stay quick.
const MaxEvents = 1_000_000

// Window is the events from one index up to another.
type Window struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// Within returns the part of the window that a history has. If that is over MaxEvents, it is the end of it.
func (w Window) Within(events int) Window {
	to := min(w.To, events)
	return Window{max(min(w.From, to), to-MaxEvents), to}
}

// data is what the script reads. Stacks, frames and sites are stored once, and referred to by index.
type data struct {
	Devices []device `json:"devices"`
	Stacks  []stack  `json:"stacks"`
	Frames  []string `json:"frames"`
	Sites   []string `json:"sites"`

	sites      *report.Sites
	stackIndex map[*snapshot.Stack]int
	frameIndex map[*snapshot.Frame]int
	siteIndex  map[report.Site]int
}

type stack struct {
	Site   int   `json:"site"`
	Frames []int `json:"frames"`
}

// intern returns a key's index in a list, to which it adds the key's value the first time.
func intern[K comparable, V any](index map[K]int, list *[]V, key K, value func() V) int {
	at, known := index[key]
	if !known {
		v := value()
		at = len(*list)
		*list = append(*list, v)
		index[key] = at
	}
	return at
}

func (d *data) stack(s *snapshot.Stack) int {
	return intern(d.stackIndex, &d.Stacks, s, func() stack {
		site := d.sites.Of(s)
		out := stack{Site: intern(d.siteIndex, &d.Sites, site, func() string { return printable.Line(site.String()) }), Frames: []int{}}
		for i := 0; s != nil && i < len(s.Frames); i++ {
			f := s.Frames[i]
			out.Frames = append(out.Frames, intern(d.frameIndex, &d.Frames, f, func() string {
				return printable.Line(f.Function) + "\n" + printable.Line(fmt.Sprintf("%s:%d", f.File, f.Line))
			}))
		}
		return out
	})
}

// Write writes the page for a snapshot's devices. A policy in it lets no script run but its own, and nothing load.
func Write(w io.Writer, title string, s *snapshot.Snapshot, window Window) error {
	d := &data{
		Devices: []device{}, sites: report.NewSites(),
		stackIndex: map[*snapshot.Stack]int{}, frameIndex: map[*snapshot.Frame]int{}, siteIndex: map[report.Site]int{},
	}
	for i := range s.Devices {
		summary := report.Summarize(&s.Devices[i], s.Backend != "", 0)
		d.Devices = append(d.Devices, d.device(&s.Devices[i], &summary, window.Within(summary.Events)))
	}
	digest := sha256.Sum256([]byte(script))
	return page.Execute(w, struct {
		Title, Digest string
		Style         template.CSS
		Script        template.JS
		Data          *data
	}{printable.Line(title), base64.StdEncoding.EncodeToString(digest[:]), template.CSS(style), template.JS(script), d})
}
