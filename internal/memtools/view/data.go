package view

import (
	"cmp"
	"strings"

	"github.com/accel/accel/internal/memtools/report"
	"github.com/accel/accel/internal/memtools/trace"
	"github.com/accel/accel/snapshot"
)

// data is what the page's script reads, and page/data.js describes each field. Whatever a summary also says comes
// from that summary, in its words.
type data struct {
	Devices []device `json:"devices"`
	*stackTable
}

type device struct {
	Index  int `json:"index"`
	Events int `json:"events"`
	Window

	History       *memory   `json:"history"`
	KnowsSegments bool      `json:"knowsSegments"`
	Snapshot      *memory   `json:"snapshot"`
	Releases      []release `json:"releases"`
	Capacity      int64     `json:"capacity"`
	Limit         int64     `json:"limit"`

	Totals       report.Totals `json:"totals"`
	Notes        []string      `json:"notes"`
	PeakEvent    int           `json:"peakEvent"`
	PeakText     string        `json:"peakText"`
	Failures     []failure     `json:"failures"`
	FailuresText string        `json:"failuresText"`
	FailedEvents []int         `json:"failedEvents"`
	Summary      string        `json:"summary"`
}

type failure struct {
	Event    int    `json:"event"`
	Headline string `json:"headline"`
	Verdict  string `json:"verdict"`
	Stack    int    `json:"stack"`
}

// release is a run of events that give memory back to the driver, as emptying the cache does.
type release struct {
	Event int   `json:"event"` // the last
	Bytes int64 `json:"bytes"`
}

// summarySites is how many sites the page's copy of the summary lists, which is the command's default.
const summarySites = 10

func newData(s *snapshot.Snapshot, options Options) data {
	d := data{Devices: []device{}, stackTable: newStackTable()}
	for i := range s.Devices {
		summary := report.Summarize(&s.Devices[i], s.Backend != "", options.Capacity)
		out := newDevice(&s.Devices[i], &summary, options, d.stackTable)
		if note := report.UnreadNote(s); note != "" {
			out.Notes = append(out.Notes, "In this file, "+note+".")
		}
		d.Devices = append(d.Devices, out)
	}
	return d
}

func newDevice(d *snapshot.Device, summary *report.Summary, options Options, stacks *stackTable) device {
	var text strings.Builder
	summary.Print(&text, summarySites)
	window := options.Window.Within(len(d.Events))
	out := device{
		Index: d.Index, Events: len(d.Events), Window: window, KnowsSegments: summary.KnowsSegments(),
		Releases: releases(d, window), Capacity: cmp.Or(options.Capacity, d.TotalBytes), Limit: d.LimitBytes,
		Totals: summary.Totals, Notes: summary.Notes(), PeakEvent: summary.PeakEvent, PeakText: summary.PeakText(),
		Failures: []failure{}, FailuresText: summary.FailuresText(len(summary.OOMs)), FailedEvents: []int{}, Summary: text.String(),
	}
	for _, f := range summary.OOMs {
		stack := stacks.add(d.Events[f.Event].Stack)
		out.Failures = append(out.Failures, failure{f.Event, f.Headline(), f.VerdictText(), stack})
	}
	for i := window.From; i < window.To; i++ {
		if d.Events[i].Action == snapshot.OutOfMemory {
			out.FailedEvents = append(out.FailedEvents, i)
		}
	}

	history, last := lifetimes(d, summary, window)
	out.Snapshot = newMemory(last, stacks)
	if summary.KnowsBlocks() {
		out.History = newMemory(history, stacks)
	}
	return out
}

func releases(d *snapshot.Device, w Window) []release {
	runs := []release{}
	for i := w.From; i < w.To; i++ {
		bytes := -trace.Growth(&d.Events[i])
		if bytes <= 0 {
			continue
		}
		if last := len(runs) - 1; last >= 0 && runs[last].Event == i-1 {
			runs[last] = release{i, runs[last].Bytes + bytes}
		} else {
			runs = append(runs, release{i, bytes})
		}
	}
	return runs
}
