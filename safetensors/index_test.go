package safetensors

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
)

func FuzzIndex(f *testing.F) {
	f.Add(`{"metadata":{"total_size":1},"weight_map":{"a":"one","b":"below/./../two"}}`)
	f.Add("\uFEFF" + `{"weight_map":{"a":"..\u002fone","a":null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		shardOf, err := parseIndex([]byte(text))
		if err != nil {
			Fails(t, err, accel.ErrInvalid)
			return
		}
		for _, path := range shardOf {
			if !strings.HasPrefix(filepath.ToSlash(filepath.Join("folder", path))+"/", "folder/") || filepath.IsAbs(path) {
				t.Fatalf("the shard %q leaves the folder", path)
			}
		}
	})
}
