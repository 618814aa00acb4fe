package accel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/base/plural"
	"github.com/accel/accel/internal/core/alloc"
)

// Holder is the buffers that one line of a program has made.
type Holder struct {
	Site           string // as "dir/file.go:line"; empty if unknown
	Bytes, Buffers int
}

// holders sums buffers by call site.
type holders map[string]Holder

func (h holders) add(site string, bytes, buffers int) {
	h[site] = Holder{site, h[site].Bytes + bytes, h[site].Buffers + buffers}
}

func (h holders) largestFirst() []Holder {
	return slices.SortedFunc(maps.Values(h), func(a, b Holder) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Site, b.Site))
	})
}

func holdersOf(survey alloc.Survey) []Holder {
	bySite := holders{}
	for stack, holding := range survey.Holders {
		bySite.add(stack.Site(), holding.Bytes, holding.Blocks)
	}
	return bySite.largestFirst()
}

// shownHolders is how many call sites a message has room for.
const shownHolders = 3

func describeHolders(holders []Holder) string {
	var parts []string
	for _, h := range holders[:min(len(holders), shownHolders)] {
		parts = append(parts, fmt.Sprintf("%s in %s from %s", bytesize.Format(h.Bytes), plural.Count(h.Buffers, "buffer"), cmp.Or(h.Site, "an unknown place")))
	}
	if more := len(holders) - shownHolders; more > 0 {
		parts = append(parts, "and "+plural.Count(more, "more site"))
	}
	return strings.Join(parts, ", ")
}
