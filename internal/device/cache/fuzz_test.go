package cache

import (
	"bytes"
	"os"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

// FuzzEntry writes an entry, and then lays the damage over it. What is read must be what was written, or nothing.
func FuzzEntry(f *testing.F) {
	f.Add("Add\n[f32]", "cc 14", []byte("\x7fELF\n\n"), uint8(0), []byte(nil), false)
	f.Add("", "", []byte("x"), uint8(79), []byte("\n"), true)
	c := &Cache{Dir: f.TempDir(), Limit: defaultLimit}
	key := new(Build).key()
	f.Fuzz(func(t *testing.T, kernel, target string, binary []byte, at uint8, damage []byte, cut bool) {
		err := c.write(key, &Build{Kernel: kernel, Target: target}, binary)
		if len(binary) == 0 {
			Fails(t, err, nil, "no binary")
			return
		}
		sound := Must(os.ReadFile(c.path(key)))
		file := append(bytes.Clone(sound[:min(int(at), len(sound))]), damage...)
		if !cut {
			file = append(file, sound[min(len(file), len(sound)):]...)
		}
		OK(t, os.WriteFile(c.path(key), file, 0o600))
		if !bytes.Equal(file, sound) {
			kernel, binary = "", nil
		}
		if got, listed := c.read(key), Must(c.Entries()); !bytes.Equal(got, binary) || listed[0].Kernel != strings.ReplaceAll(kernel, "\n", " ") {
			t.Fatalf("%q was read as %q, and listed as %+v", file, got, listed)
		}
	})
}
