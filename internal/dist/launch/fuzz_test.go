package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/internal/dist/rankenv"
	. "github.com/accel/accel/internal/testing/testenv"
)

// inert is what no launcher, ssh or shell makes anything of.
var inert = regexp.MustCompile(`^(\w[\w.-]*)?@[\w:][\w.:%-]*$`)

func FuzzWholeHostfile(f *testing.F) {
	f.Add("\ufeffu@a slots = 2 max_slots=4 # x\r\nb:3\rc")
	f.Add("[fe80::1%eth0]:4\n::2 slots=1\n")
	f.Add("\xff\xfea\x00:\x002\x00")
	f.Add("[::1%$(x);`y`]:2")
	name := filepath.Join(f.TempDir(), "hosts")
	parse := func(t *testing.T, text string) ([]node, error) {
		OK(t, os.WriteFile(name, []byte(text), 0o600))
		return readHostfile(name, func(string) {})
	}
	f.Fuzz(func(t *testing.T, text string) {
		nodes, err := parse(t, text)
		if err != nil {
			return
		}
		var clean strings.Builder
		for _, n := range nodes {
			if !inert.MatchString(n.User+"@"+n.Host) || len(n.Slots) == 0 {
				t.Fatalf("%q gives %+v", text, n)
			}
			host := n.Host
			if strings.Contains(host, ":") {
				host = "[" + host + "]"
			}
			fmt.Fprintf(&clean, "%s slots=%d\n", strings.TrimPrefix(n.User+"@"+host, "@"), len(n.Slots))
		}
		if again, err := parse(t, clean.String()); !reflect.DeepEqual(again, nodes) || (&Job{Nodes: nodes}).size() > rankenv.MaxRanks {
			t.Fatalf("%q, written plainly as %q, gives %v, %v", text, clean.String(), again, err)
		}
	})
}

// FuzzFilter requires --include and --exclude to share out the slots between them.
func FuzzFilter(f *testing.F) {
	for _, items := range []string{"k", "k:0,2@ana@node-i", " NODE-I : 1", "fe80::1:1@k:1", "k:3", "fe80::1"} {
		f.Add(items)
	}
	all := []node{{"k", "", []int{0, 1, 2}}, {"node-i", "ana", []int{0, 1}}, {"fe80::1", "", []int{0, 1}}}
	f.Fuzz(func(t *testing.T, items string) {
		kept, err := filter(slices.Clone(all), "--include", items, true)
		left, otherErr := filter(slices.Clone(all), "--include", items, false)
		if fmt.Sprint(err) != fmt.Sprint(otherErr) || err == nil && (&Job{Nodes: kept}).size() == 0 {
			t.Fatalf("%q gives %v, %v and %v", items, kept, err, otherErr)
		}
		for i := range kept {
			if both := slices.Sorted(slices.Values(slices.Concat(kept[i].Slots, left[i].Slots))); !slices.Equal(both, all[i].Slots) {
				t.Fatalf("%q keeps %v and leaves %v", items, kept, left)
			}
		}
	})
}

func TestALongHostfileIsNotCutShort(t *testing.T) {
	utf16 := "\xff\xfea\x00 \x00#\x00" + strings.Repeat("x\x00", maxHostfile/2) + "\n\x00b\x00"
	Fails(t, ErrorOf(read(t, utf16)), nil, "over 16 MiB")
}
