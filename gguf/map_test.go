package gguf_test

import (
	"bytes"
	"fmt"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestMapAllocatesNothing(t *testing.T) {
	const size = 72 << 10
	header := start(2, 0) + described("plain", f32, 32, 288, 64) + described("quantised", q40, 64+size, 1024, 128)
	f := open(t, save(t, fileOf(header, 64+2*size)))
	for name, want := range map[string]string{"plain": "f32[64 288] on cpu:0", "quantised": "Q4_0[128 1024] on cpu:0"} {
		before := stream.Device().MemoryStats().Allocation.All.Current
		w := Must(f.Map(stream, name))
		Equal(t, stream.Device().MemoryStats().Allocation.All.Current, before, "the allocations")
		Equal(t, fmt.Sprint(w), want)
		if !bytes.Equal(Must(tensor.ReadBytes(t.Context(), stream, storageOf(w))), Must(f.Bytes(name))) {
			t.Errorf("%s has other bytes when it is mapped", name)
		}
		w.Free()
	}
}
