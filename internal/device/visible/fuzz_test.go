package visible

import (
	"slices"
	"strings"
	"testing"
)

// FuzzMasks requires of every vendor's grammar that a narrowed mask shows the device that was chosen.
func FuzzMasks(f *testing.F) {
	for _, value := range []string{"", "2,0,1", "1, 1", "-1", "+1x,0", "GPU-ab,GPU-cd", "MIG-GPU-cd/1/0", "0.1,0.0,2", "0,GPU-CD", "ab000000-0000-0000-0000-000000000000,cd-"} {
		f.Add(value, uint8(1))
	}
	uuids := []string{"GPU-ab000000-0000-0000-0000-000000000000", "", "GPU-cd-1", "GPU-ce"}
	backends := []Backend{{Name: "cuda"}, {Name: "hip"}, {Name: "xpu"}, {Name: "mlu"}, {"other", []string{"OTHER"}}}
	f.Fuzz(func(t *testing.T, value string, choice uint8) {
		for _, b := range backends {
			for _, s := range b.stages() {
				environment := []string{s.variables[0] + "=" + value}
				for _, mask := range b.Masks(environment) {
					passed := mask.Apply(uuids)
					if sorted := slices.Compact(slices.Sorted(slices.Values(passed))); len(sorted) != len(passed) || len(sorted) > 0 && (sorted[0] < 0 || slices.Max(sorted) >= len(uuids)) {
						t.Fatalf("%s passes %v of %d devices", mask, passed, len(uuids))
					}
					entries, index := mask.Entries(), int(choice)
					narrowed, err := b.Narrow(environment, index)
					if isShort := err != nil && b.Name == "mlu" && strings.Contains(err.Error(), "write it in full"); (err == nil || isShort) != (index < len(entries)) {
						t.Fatalf("narrowing %s to %d gives %v", mask, index, err)
					}
					if after := b.Masks(narrowed); err == nil && len(after) == 1 && !slices.Equal(after[0].Entries(), entries[index:index+1]) {
						t.Fatalf("%s narrowed to %d is %s, which shows %q", mask, index, after[0], after[0].Entries())
					}
				}
			}
		}
	})
}
