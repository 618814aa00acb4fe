// Package view is "accel mem view": a snapshot as one HTML page that needs no network.
//
// The page's parts are in the folder page. Its scripts share one scope and only declare things, so they are joined in
// any order and followed by a call of main. There, "tsc" checks their types.
package view

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"io/fs"
	"strings"

	"github.com/accel/accel/internal/base/printable"
	"github.com/accel/accel/snapshot"
)

var (
	//go:embed page/page.html
	markup string
	//go:embed page/page.css
	style string
	//go:embed page/*.js
	scripts embed.FS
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

// sees reports whether something that one event made and another ended is there at some moment of the window,
// counting the moment before its first event.
func (w Window) sees(born, died int) bool { return born < w.To && died >= w.From }

// Options say what a page shows.
type Options struct {
	Title    string
	Window   Window
	Capacity int64 // stands in for the device's size, if it is above 0
}

// Write writes the page for a snapshot's devices. A policy in it lets no script run but its own, and nothing load.
func Write(w io.Writer, s *snapshot.Snapshot, options Options) error {
	page, err := template.New("page").Parse(markup)
	if err != nil {
		return err
	}
	script, err := joinScripts()
	if err != nil {
		return err
	}
	digest := sha256.Sum256([]byte(script))
	return page.Execute(w, struct {
		Title, Digest string
		Style         template.CSS
		Script        template.JS
		Data          data
	}{
		Title: printable.Line(options.Title), Digest: base64.StdEncoding.EncodeToString(digest[:]),
		Style: template.CSS(style), Script: template.JS(script), Data: newData(s, options),
	})
}

func joinScripts() (string, error) {
	names, err := fs.Glob(scripts, "page/*.js")
	if err != nil {
		return "", err
	}
	parts := []string{`"use strict";`}
	for _, name := range names {
		source, err := scripts.ReadFile(name)
		if err != nil {
			return "", err
		}
		parts = append(parts, string(source))
	}
	return strings.Join(append(parts, "main();"), "\n"), nil
}
