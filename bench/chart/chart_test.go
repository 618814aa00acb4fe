package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/accel/accel/internal/testing/testenv"
)

func TestTheChartIsCurrent(t *testing.T) {
	drawn := filepath.Join(t.TempDir(), "chart.svg")
	OK(t, run("../../docs/performance.md", drawn))
	if string(Must(os.ReadFile(drawn))) != string(Must(os.ReadFile("../../docs/performance.svg"))) {
		t.Error("docs/performance.svg is out of date; run go generate ./docs")
	}
}

func TestReadingResults(t *testing.T) {
	const page = `
## Speeds
| Work | accel | Speed ratio |
| --- | --- | --- |
| a | | **0.5** |

| Work | Speed ratio |
| --- | --- |
| later | 3 |

## Prose

## Times
| Work | Time ratio |
| --- | --- |
| b | 0.25 |

## Ranges
| Work | Speed ratio |
| --- | --- |
| c | 1 to 2 |

## Ragged
| Work | Speed ratio |
| --- | --- |
| d |

## Sizes
| Work | Bytes |
| --- | --- |
| e | 1 |
`
	Equal(t, cmp.Diff(Must(readResults(page, "Speeds")), []result{{"a", 0.5}}), "")
	Equal(t, cmp.Diff(Must(readResults(page, "Times")), []result{{"b", 4}}), "")
	for heading, want := range map[string]string{
		"Absent": "no table", "Prose": "no table", "Ranges": `the ratio of "c"`, "Ragged": "1 cells", "Sizes": "no column",
	} {
		Contains(t, ErrorOf(readResults(page, heading)).Error(), want)
	}
}

func TestBarsGrowFromParity(t *testing.T) {
	bars := Must(newPanel("", []result{{"faster", 4}, {"slower", 0.5}})).Bars
	Equal(t, [4]int{bars[0].X, bars[0].Width, bars[1].X, bars[1].Width}, [4]int{0, 2 * doubling, -doubling, doubling})
	Contains(t, ErrorOf(newPanel("", []result{{"far slower", 0.1}})).Error(), "off the axis")
}
