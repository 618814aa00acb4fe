package stress

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	_ "github.com/accel/accel/backend/opencl"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
)

var (
	operations = flag.Int("operations", 20_000, "how many to run on each backend")
	seed       = flag.Uint64("seed", 1, "chooses the operations and the delays")
)

const (
	goroutines = 200
	rounds     = 4
)

// step queues x = x*factor + term on each word of b.
func step(s *accel.Stream, b *accel.Buffer, factor, term uint32) error {
	return s.Launch(testkernels.StepKernel, []int{b.Size() / 4}, accel.Array(b, dtype.I32), accel.Value(int(factor)), accel.Value(int(term)))
}

// site is a device with what all the goroutines share on it.
type site struct {
	*accel.Device
	streams []*accel.Stream
	tally   *accel.Buffer     // which all add to, on any stream
	pool    *accel.MemoryPool // which most graphs share
	weights *accel.Buffer     // which all write and read whole

	stalling sync.Mutex
}

// part is device memory beside the words that it would hold if every operation ran in order.
type part struct {
	*site
	buffer *accel.Buffer
	want   []uint32
}

func (p part) check(ctx context.Context, s *accel.Stream) error {
	bytes, got := make([]byte, p.buffer.Size()), make([]uint32, len(p.want))
	if err := s.Download(ctx, bytes, p.buffer); err != nil {
		return err
	}
	Must(binary.Decode(bytes, binary.LittleEndian, got))
	if !slices.Equal(got, p.want) {
		return fmt.Errorf("%v holds %v, want %v", p.Device, got, p.want)
	}
	return nil
}

func (p part) expectStep(factor, term uint32) {
	for i := range p.want {
		p.want[i] = p.want[i]*factor + term
	}
}

// user is one goroutine.
type user struct {
	*rand.Rand
	sites []*site
	owned [3]part
	added map[*site]uint32
}

func (u *user) stream(on *site) *accel.Stream { return on.streams[u.IntN(len(on.streams))] }

func (u *user) allocate() (p part, err error) {
	p = part{site: u.sites[u.IntN(len(u.sites))], want: make([]uint32, 16<<u.IntN(9))}
	if p.buffer, err = u.stream(p.site).Alloc(4 * len(p.want)); err != nil {
		return p, err
	}
	return p, u.stream(p.site).Fill(p.buffer, []byte{0})
}

func (u *user) view(of part, words int) part {
	at := u.IntN(min(len(of.want), 40) - words + 1)
	return part{of.site, Must(of.buffer.View(4*at, 4*words)), of.want[at : at+words]}
}

func (u *user) act(ctx context.Context) (err error) {
	slot, term := u.IntN(len(u.owned)), u.Uint32N(1000)
	p := u.view(u.owned[slot], 1+u.IntN(16))
	s := u.stream(p.site)
	switch u.IntN(19) {
	case 0:
		if u.IntN(8) > 0 { // or else the handle is dropped
			u.owned[slot].buffer.Free()
		}
		u.owned[slot], err = u.allocate()
		return err
	case 1:
		return p.check(ctx, s)
	case 2: // a read that is given up
		ctx, cancel := context.WithTimeout(ctx, time.Duration(term)*time.Microsecond/10)
		defer cancel()
		if err := p.check(ctx, s); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		return nil
	case 3:
		e := Must(s.RecordEvent())
		defer e.Close()
		return u.stream(u.sites[u.IntN(len(u.sites))]).WaitEvent(e)
	case 4: // a stream that ends while its work is queued
		s = Must(p.NewStream(accel.StreamOptions{}))
		defer s.Close()
	case 5:
		return u.replay(s, p, term)
	case 6:
		u.added[p.site] += term
		return step(s, p.tally, 1, term)
	case 7, 8, 9:
		from := u.view(u.owned[(slot+1)%len(u.owned)], len(p.want))
		copy(p.want, from.want)
		return s.Copy(p.buffer, from.buffer)
	case 10:
		for i := range p.want {
			p.want[i] = u.Uint32()
		}
		return s.Upload(p.buffer, Must(binary.Append(nil, binary.LittleEndian, p.want)))
	case 11:
		if term == 0 {
			runtime.GC()
			return p.EmptyCache(ctx)
		}
	case 12:
		return u.stepOnHost(ctx, p, term)
	case 13:
		if term < 5 {
			return u.stallOnHugeFree(ctx, p.site)
		}
		if term < 100 {
			return u.transferWeights(ctx, p.site)
		}
	case 14:
		return u.abandonSteps(ctx, p, term)
	}
	p.expectStep(3, term)
	return step(s, p.buffer, 3, term)
}

// replay takes a step twice by way of a graph's temporary, and closes the graph without waiting.
func (u *user) replay(s *accel.Stream, p part, term uint32) error {
	options := accel.GraphOptions{Pool: p.pool}
	if u.IntN(8) == 0 {
		options.Pool = nil
	}
	g, err := s.Capture(options, func(s *accel.Stream) error {
		temporary := Must(s.Alloc(p.buffer.Size()))
		defer temporary.Free()
		return errors.Join(s.Copy(temporary, p.buffer), step(s, temporary, 5, term), s.Copy(p.buffer, temporary))
	})
	if err != nil {
		return err
	}
	defer g.Close()
	p.expectStep(5, term)
	p.expectStep(5, term)
	return errors.Join(s.Replay(g), u.stream(p.site).Replay(g))
}

func (u *user) run(ctx context.Context, count int) (err error) {
	for i := range u.owned {
		u.owned[i] = Must(u.allocate())
	}
	for i := 0; i < count && err == nil; i++ {
		err = u.act(ctx)
	}
	for _, p := range u.owned {
		err = errors.Join(err, p.check(ctx, u.stream(p.site)))
		p.buffer.Free()
	}
	return err
}

// settle waits for the devices, logs what they have held, and returns the live bytes of Go's heap.
func settle(t *testing.T, sites []*site) int {
	var peak int64
	for _, on := range sites {
		OK(t, on.Synchronize(t.Context()))
		peak += on.MemoryStats().ReservedBytes.All.Peak
		on.ResetPeakMemoryStats()
	}
	runtime.GC()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	t.Logf("Go's heap holds %d MiB, and the devices' peaks add up to %d MiB", heap.HeapAlloc>>20, peak>>20)
	return int(heap.HeapAlloc)
}

func stress(t *testing.T, a *accel.Accelerator) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent()) // with no goroutine left, an idle process has nothing to run
	var sites []*site
	for i := range a.DeviceCount() {
		d := Must(a.Device(i))
		s := d.DefaultStream()
		on := &site{Device: d, streams: []*accel.Stream{s}, tally: Must(s.Alloc(4)), weights: Must(s.Alloc(weightsSize))}
		on.pool = Must(d.NewMemoryPool(accel.MemoryPoolOptions{}))
		for range 3 {
			on.streams = append(on.streams, Must(d.NewStream(accel.StreamOptions{})))
		}
		OK(t, s.Fill(on.tally, []byte{0}))
		OK(t, s.Fill(on.weights, []byte{0}))
		sites = append(sites, on)
	}

	users := make([]*user, goroutines)
	for i := range users {
		users[i] = &user{Rand: rand.New(rand.NewPCG(*seed, uint64(i))), sites: sites, added: map[*site]uint32{}}
	}
	var heaps [rounds]int
	for round := range rounds {
		var running sync.WaitGroup
		for i, u := range users {
			running.Go(func() {
				if err := u.run(t.Context(), *operations/goroutines/rounds); err != nil {
					t.Errorf("goroutine %d: %v", i, err)
				}
			})
		}
		running.Wait()
		heaps[round] = settle(t, sites)
	}
	// Queues and their logs grow to the most that was ever asked of them, so early rounds may see less.
	if heaps[rounds-1] > 2*heaps[1]+4<<20 {
		t.Errorf("Go's heap goes on growing: %v bytes", heaps)
	}

	for _, on := range sites {
		tally := part{on, on.tally, []uint32{0}}
		for _, u := range users {
			tally.want[0] += u.added[on]
		}
		OK(t, tally.check(t.Context(), on.streams[0]))
		on.tally.Free()
		on.weights.Free()
		on.pool.Close()
		OK(t, on.Synchronize(t.Context()))
	}
	for _, on := range sites {
		wantEmpty(t, on.Device)
	}
}

// wantEmpty gives the collector some rounds to find the dropped handles.
func wantEmpty(t *testing.T, d *accel.Device) {
	t.Helper()
	for round := 0; ; round++ {
		OK(t, d.EmptyCache(t.Context()))
		held := d.MemoryStats().ReservedBytes.All.Current + d.PinnedMemoryStats().ReservedBytes.All.Current
		if held == 0 {
			return
		} else if round == 200 {
			t.Fatalf("%d bytes are still held\n%s", held, d.MemorySummary())
		}
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
}

func TestGoroutinesMatchASequentialModel(t *testing.T) {
	t.Run("sim", func(t *testing.T) {
		stress(t, accel.NewAccelerator(sim.New(sim.Config{Devices: 3, MaxDelay: 20 * time.Microsecond, Seed: *seed})))
	})
	t.Run("cpu", func(t *testing.T) { stress(t, accel.NewAccelerator(cpu.New(""))) })
	t.Run("opencl", func(t *testing.T) {
		t.Setenv("POCL_DEVICES", "pthread pthread")
		a := accel.NewAccelerator(Registered("opencl"))
		Need(t, a.Unavailable())
		stress(t, a)
	})
}
