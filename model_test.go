package accel_test

import (
	"context"
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
)

// Whatever streams a program spreads its work over, and however they are delayed, it gets the
// results of doing that work in order.
func TestStreamsMatchASequentialModel(t *testing.T) {
	const words = 24
	rapid.Check(t, func(t *rapid.T) {
		ctx := context.Background()
		m := newMachine(sim.Config{MaxDelay: 300 * time.Microsecond, Seed: rapid.Uint64().Draw(t, "seed"), NoPeerAccess: rapid.Bool().Draw(t, "relay")})
		streams := [2][]*accel.Stream{{m.stream(0), m.stream(0), m.stream(0)}, {m.stream(1), m.stream(1)}}
		streamOf := func(device int) *accel.Stream { return rapid.SampledFrom(streams[device]).Draw(t, "stream") }

		var buffers [4]*accel.Buffer
		var model [4][]uint32
		renew := func(i int) {
			buffers[i].Free()
			buffers[i], model[i] = Must(streamOf(i/3).Alloc(4*words)), make([]uint32, words)
			OK(t, streamOf(i/3).Fill(buffers[i], []byte{0}))
		}
		part := func(length int) (i int, b *accel.Buffer, want []uint32) {
			i, at := rapid.IntRange(0, 3).Draw(t, "buffer"), rapid.IntRange(0, words-length).Draw(t, "at")
			return i, Must(buffers[i].View(4*at, 4*length)), model[i][at : at+length]
		}
		check := func(i int, b *accel.Buffer, want []uint32) {
			bytes, got := make([]byte, b.Size()), make([]uint32, len(want))
			OK(t, streamOf(i/3).Download(ctx, bytes, b))
			Must(binary.Decode(bytes, binary.LittleEndian, got))
			if !slices.Equal(got, want) {
				t.Fatalf("buffer %d has %v, want %v", i, got, want)
			}
		}

		for i := range buffers {
			renew(i)
		}
		for n := range 60 {
			length := rapid.IntRange(1, 6).Draw(t, "length")
			i, b, want := part(length)
			switch rapid.IntRange(0, 19).Draw(t, "action") {
			case 0:
				renew(i)
			case 1:
				check(i, b, want)
			case 2:
				OK(t, streamOf(0).WaitStream(streamOf(i/3)))
			case 3, 4, 5, 6, 7, 8:
				if j, src, from := part(length); j != i {
					OK(t, streamOf(i/3).Copy(b, src))
					copy(want, from)
				}
			default:
				OK(t, step(streamOf(i/3), b, 3, n))
				for at := range want {
					want[at] = want[at]*3 + uint32(n)
				}
			}
		}
		for i, b := range buffers {
			check(i, b, model[i])
			b.Free()
		}
		for device := range 2 {
			OK(t, Must(m.Device(device)).EmptyCache(ctx))
			Equal(t, m.backend.Device(device).MemoryInUse(), 0)
		}
	})
}
