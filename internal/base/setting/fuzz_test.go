package setting

import (
	"strconv"
	"strings"
	"testing"
)

func FuzzParseSize(f *testing.F) {
	for _, text := range []string{"0", "512MiB", " 1.5 GB ", "2g", "1e3k", "-1", "nan", "4194304t", "3 bib"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, ok := ParseSize(text)
		if other, otherOK := ParseSize("\t" + strings.ToLower(text) + "\r\n"); ok != otherOK || ok && other != size {
			t.Fatalf("%q is %d, and with space around it %d", text, size, other)
		}
		if again, isSize := ParseSize(strconv.FormatInt(size, 10) + " B"); ok && (size < 0 || !isSize || again != size) {
			t.Fatalf("%q is %d, which is read as %d", text, size, again)
		}
	})
}
