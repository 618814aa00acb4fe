package mem

import (
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

func TestAnArenaUsesTheFirstGapThatFits(t *testing.T) {
	a := arena{memory: make([]byte, 512)}
	takeAt := func(size int, want uint64) []byte {
		t.Helper()
		room := a.take(size)
		Equal(t, len(room), size)
		Equal(t, address(room)-address(a.memory), want)
		return room
	}
	first, second := takeAt(1, 0), takeAt(100, 64)
	takeAt(64, 192)
	a.giveBack(second)
	takeAt(129, 256)
	Equal(t, a.take(129) == nil, true, "no gap is so long")
	a.giveBack(first)
	takeAt(192, 0)
	takeAt(64, 448)
	Equal(t, a.take(1) == nil, true, "it is full")
}
