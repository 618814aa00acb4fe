package rankenv

import (
	"strings"
	"testing"
)

// FuzzRead takes the values of the variables, between commas.
func FuzzRead(f *testing.F) {
	names := []string{DeviceVariable}
	for _, c := range conventions {
		names = append(names, c.rank, c.localRanks[0])
		if c.size != "" {
			names = append(names, c.size)
		}
	}
	for _, values := range []string{"", ",1,0,2", "3, 0 ,,1,2,0,4", ",,,,,,,5,1,8,0,0,2", ",,,,,,,,,,,,,7,1", ",1,,65537", ",,,,,,,,,,,,,65536"} {
		f.Add(values)
	}
	f.Fuzz(func(t *testing.T, values string) {
		environment := map[string]string{}
		for _, name := range names {
			environment[name], values, _ = strings.Cut(values, ",")
		}
		p, err := Read(func(name string) string { return environment[name] })
		if err == nil && (min(p.Rank, p.LocalRank, p.Device) < 0 || p.Rank >= p.Size || p.Size > MaxRanks || p.Source == "" && !p.IsAlone()) {
			t.Fatalf("%q gives %+v", environment, p)
		}
	})
}
