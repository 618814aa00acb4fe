package main

import (
	"fmt"
	"testing"

	"github.com/accel/accel/internal/memtools/replay"
	"github.com/accel/accel/internal/memtools/view"
)

// FuzzFlags covers --events and --capacity.
func FuzzFlags(f *testing.F) {
	for _, text := range []string{"500:9000", ":", "7:", "3:3", "-1:2", "80GiB", "0", "4097t"} {
		f.Add(text, uint32(1000))
	}
	f.Fuzz(func(t *testing.T, text string, events uint32) {
		window, size := windowFlag(allEvents), sizeFlag(0)
		if err := size.Set(text); (err == nil) != (size > 0) || size < 0 || size > replay.MaxCapacity {
			t.Fatalf("the size %q is %d, %v", text, size, err)
		}
		if err := window.Set(text); err != nil && window != windowFlag(allEvents) {
			t.Fatalf("the window is %v after %v", window, err)
		}
		var again windowFlag
		err := again.Set(fmt.Sprint(window.From, ":", window.To))
		if again != window {
			t.Fatalf("%v is read as %v, %v", window, again, err)
		}
		if w := view.Window(window).Within(int(events)); w.From < 0 || w.From > w.To || w.To > int(events) || w.To-w.From > view.MaxEvents {
			t.Fatalf("%q of %d events is %v", text, events, w)
		}
	})
}
