// Package report explains memory snapshots: it is "accel mem summary" and "accel mem diff".
package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/accel/accel/snapshot"
)

// Site is the call that some memory is put down to. The zero Site is for memory with no stack.
type Site struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function"`
}

// PendingSite stands for the sites of blocks that have been freed, and that only a stream's unfinished work holds.
var PendingSite = Site{Function: "(freed, but in use by a stream)"}

// String names the site with the last two parts of its path. The text is the file's, unescaped.
func (s Site) String() string {
	switch {
	case s == Site{}:
		return "(no stack recorded)"
	case s.File == "":
		return s.Function
	}
	parts := strings.Split(slashed(s.File), "/")
	return strings.TrimSpace(fmt.Sprintf("%s:%d %s", strings.Join(parts[max(len(parts)-2, 0):], "/"), s.Line, s.Function))
}

func slashed(path string) string { return strings.ReplaceAll(path, `\`, "/") }

// Holder is the live blocks of one site.
type Holder struct {
	Site
	Bytes  int64 `json:"bytes"` // as requested
	Blocks int   `json:"blocks"`
}

// Origin is whose code a frame is. A stack's site is its innermost frame of the highest origin.
type Origin uint8

const (
	native    Origin = iota // the unwinder, the allocator, the interpreter
	backward                // a node of autograd, whose thread has no other frames that tell anything
	framework               // PyTorch, accel, or the language's own library
	library
	own
)

var (
	scriptPath    = regexp.MustCompile(`\.(py|pyx|ipynb|go)$|^<(stdin|ipython|python-input|cell)`)
	frameworkPath = regexp.MustCompile(`(^|/)torch(_[a-z]+)?/(nn|_\w+|autograd|optim|cuda|utils|distributed|amp)/|-packages/torch(_[a-z]+)?/|/pytorch/torch/|/accel/accel@`)
	libraryPath   = regexp.MustCompile(`(^|/)(site-packages|dist-packages|vendor|pkg/mod)/|@v\d+\.\d+\.\d+|/torchinductor_`)
	standardPath  = regexp.MustCompile(`(?i)/lib(64)?/python\d[\d.]*t?/|(python|cpython|conda|envs/)[^/]*/lib/[^/]+(/[^/]+)?\.py$`)
	standardGo    = regexp.MustCompile(`^(runtime|testing|reflect|sync|iter|slices|maps|net/http)\.`)
	backwardNode  = regexp.MustCompile(`\w+Backward\d*::apply`)
)

func originOf(f *snapshot.Frame) Origin {
	switch path := slashed(f.File); {
	case !scriptPath.MatchString(path) && backwardNode.MatchString(f.Function):
		return backward
	case !scriptPath.MatchString(path):
		return native
	case frameworkPath.MatchString(path) || isAccels(path, f.Function):
		return framework
	case libraryPath.MatchString(path):
		return library
	case standardPath.MatchString(path) || strings.HasSuffix(path, ".go") && standardGo.MatchString(f.Function):
		return framework
	}
	return own
}

// isAccels knows accel's code by its functions' names, since its files may be in a checkout or a folder of vendored code.
func isAccels(path, function string) bool {
	const module = "github.com/accel/accel"
	inModule := strings.HasPrefix(function, module+".") || strings.HasPrefix(function, module+"/")
	return inModule && !strings.HasPrefix(function, module+"/examples/") && !strings.HasSuffix(path, "_test.go")
}

// Sites finds the sites of stacks, looking at each stack and frame once.
type Sites struct {
	ofStack map[*snapshot.Stack]Site
	origins map[*snapshot.Frame]Origin
}

// NewSites returns an empty table.
func NewSites() *Sites {
	return &Sites{map[*snapshot.Stack]Site{nil: {}}, map[*snapshot.Frame]Origin{}}
}

// Of returns the innermost frame of the user's own code, or failing that of a library's.
func (s *Sites) Of(stack *snapshot.Stack) Site {
	site, known := s.ofStack[stack]
	if known || len(stack.Frames) == 0 {
		return site
	}
	site, best := Site{Function: "(native code only)"}, native
	for _, f := range stack.Frames {
		switch o := s.Origin(f); {
		case o <= best:
		case o == backward:
			site = Site{Function: backwardNode.FindString(f.Function)}
			best = o
		default:
			site, best = Site{f.File, f.Line, f.Function}, o
		}
	}
	s.ofStack[stack] = site
	return site
}

// Origin returns whose code a frame is: 0 for native code, and more the nearer it is to the user's own.
func (s *Sites) Origin(f *snapshot.Frame) Origin {
	o, known := s.origins[f]
	if !known {
		o = originOf(f)
		s.origins[f] = o
	}
	return o
}

// holders sums blocks by site.
type holders map[Site]Holder

func (h holders) add(site Site, bytes int64, blocks int) {
	h[site] = Holder{site, h[site].Bytes + bytes, h[site].Blocks + blocks}
}

func (h holders) largestFirst() []Holder {
	list := slices.AppendSeq([]Holder{}, maps.Values(h))
	slices.SortFunc(list, func(a, b Holder) int {
		return cmp.Or(cmp.Compare(max(b.Bytes, -b.Bytes), max(a.Bytes, -a.Bytes)),
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Function, b.Function))
	})
	return list
}
