package view

import (
	"github.com/accel/accel/internal/base/printable"
	"github.com/accel/accel/internal/memtools/report"
	"github.com/accel/accel/snapshot"
)

// stackTable stores each stack, frame and site once, for the rest to refer to by index.
type stackTable struct {
	Stacks      []stack `json:"stacks"`
	Frames      []frame `json:"frames"`
	Sites       []site  `json:"sites"`
	PendingSite int     `json:"pendingSite"`

	finder     *report.Sites
	stackIndex map[*snapshot.Stack]int
	frameIndex map[snapshot.Frame]int
	siteIndex  map[report.Site]int
}

type stack struct {
	Site   int   `json:"site"`
	Frames []int `json:"frames"`
}

type frame struct {
	report.Site
	Origin report.Origin `json:"origin"`
}

type site struct {
	report.Site
	Name string `json:"name"`
}

func newStackTable() *stackTable {
	t := &stackTable{
		Stacks: []stack{}, Frames: []frame{}, finder: report.NewSites(),
		stackIndex: map[*snapshot.Stack]int{}, frameIndex: map[snapshot.Frame]int{}, siteIndex: map[report.Site]int{},
	}
	t.PendingSite = t.addSite(report.PendingSite)
	return t
}

// add returns the index of a stack, which may be nil.
func (t *stackTable) add(s *snapshot.Stack) int {
	return intern(t.stackIndex, &t.Stacks, s, func() stack {
		out := stack{Site: t.addSite(t.finder.Of(s)), Frames: []int{}}
		if s != nil {
			for _, f := range s.Frames {
				out.Frames = append(out.Frames, t.addFrame(f))
			}
		}
		return out
	})
}

func (t *stackTable) addFrame(f *snapshot.Frame) int {
	return intern(t.frameIndex, &t.Frames, *f, func() frame {
		return frame{printableSite(f.File, f.Line, f.Function), t.finder.Origin(f)}
	})
}

func (t *stackTable) addSite(s report.Site) int {
	return intern(t.siteIndex, &t.Sites, s, func() site {
		return site{printableSite(s.File, s.Line, s.Function), printable.Line(s.String())}
	})
}

func printableSite(file string, line int, function string) report.Site {
	return report.Site{File: printable.Line(file), Line: line, Function: printable.Line(function)}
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
