package main

import (
	_ "embed"
	"fmt"
	"math"
	"text/template"
)

//go:embed chart.svg.tmpl
var drawingText string

var drawing = template.Must(template.New("chart").Parse(drawingText))

// Lengths are in pixels.
const (
	margin      = 20
	headerRoom  = 84
	columnWidth = 450
	rowHeight   = 18
	panelGap    = 62  // from one panel's last row to the next one's first
	parity      = 242 // from a column's left edge to the ratio 1
	doubling    = 36  // the axis is logarithmic, so that half as fast is as long a bar as twice as fast
	labelGap    = 5

	leastRatio, greatestRatio = 0.45, 20 // for which a bar has room
)

type chart struct {
	Width, Height int
	Panels        []panel
}

// A panel is one comparison. Its parts are placed relative to the top of its line of parity.
type panel struct {
	Title        string
	X, Y, Height int
	Left         int // where its title and the names of its bars begin
	Ticks        []tick
	Bars         []bar
}

type tick struct {
	Ratio float64
	X     int
}

type bar struct {
	result
	X, Y, Width, LabelX int
}

func layOut(page string) (chart, error) {
	c := chart{Width: margin + len(comparisons)*columnWidth}
	for i, column := range comparisons {
		y := margin + headerRoom
		for _, comparison := range column {
			results, err := readResults(page, comparison.heading)
			if err != nil {
				return chart{}, err
			}
			p, err := newPanel(comparison.title, results)
			if err != nil {
				return chart{}, err
			}
			p.X, p.Y = margin+i*columnWidth+parity, y
			c.Panels = append(c.Panels, p)
			c.Height = max(c.Height, y+p.Height+margin)
			y += p.Height + panelGap
		}
	}
	return c, nil
}

func newPanel(title string, results []result) (panel, error) {
	p := panel{Title: title, Height: len(results) * rowHeight, Left: -parity}
	for ratio := 0.5; ratio < greatestRatio; ratio *= 2 {
		p.Ticks = append(p.Ticks, tick{ratio, position(ratio)})
	}
	for i, r := range results {
		if !(r.Ratio >= leastRatio && r.Ratio <= greatestRatio) {
			return panel{}, fmt.Errorf("the ratio %.2f of %q is off the axis, which needs widening", r.Ratio, r.Work)
		}
		end := position(r.Ratio)
		left, right := min(end, 0), max(end, 0)
		p.Bars = append(p.Bars, bar{result: r, X: left, Y: i * rowHeight, Width: right - left, LabelX: right + labelGap})
	}
	return p, nil
}

func position(ratio float64) int { return int(math.Round(doubling * math.Log2(ratio))) }
