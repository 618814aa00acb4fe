package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/accel/accel/internal/testing/testenv"
)

var requests = flag.Int("requests", 0, "how many the load test makes under each policy (default: 768, or 2560 with ACCEL_TEST_ALL)")

func TestUnderLoad(t *testing.T) {
	const clients, stages = 64, 4
	total := cmp.Or(*requests, Effort(768, 2560))
	for _, policy := range []string{"paged", "pytorch"} {
		t.Run(policy, func(t *testing.T) {
			dev := newCPU()
			OK(t, dev.ConfigureAllocator("policy:"+policy))
			server := serve(t, newModel(t, dev, 2048))
			url, weights := server.URL+"/forward", dev.MemoryStats().AllocatedBytes.All.Current
			var bodies, alone []string
			for _, count := range []int{1, 2, 3, 5, 8, 13, 21, 55} {
				_, text, err := ask(t.Context(), server.Client(), url, bodyOf(someTokens(count)))
				OK(t, err)
				bodies, alone = append(bodies, bodyOf(someTokens(count))), append(alone, text)
			}

			client := func(random *rand.Rand) {
				for range total / clients / stages {
					i, ctx, cancel := random.IntN(len(bodies)), t.Context(), func() {}
					body, wantStatus := bodies[i], http.StatusOK
					switch random.IntN(10) {
					case 0:
						body, wantStatus = `{"tokens": [1, 999]}`, http.StatusBadRequest
					case 1: // it hangs up
						ctx, cancel = context.WithTimeout(ctx, time.Duration(random.IntN(20_000))*time.Microsecond)
					}
					status, text, err := ask(ctx, server.Client(), url, body)
					if hungUp := err != nil && ctx.Err() != nil; !hungUp && (status != wantStatus || status == http.StatusOK && text != alone[i]) {
						t.Errorf("%s gives %d, %.100s, %v", body, status, text, err)
					}
					cancel()
				}
			}
			var reserved, heap [stages]int64
			for stage := range stages {
				var all sync.WaitGroup
				for i := range clients {
					all.Go(func() { client(rand.New(rand.NewPCG(uint64(stage), uint64(i)))) })
				}
				all.Wait()
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				reserved[stage], heap[stage] = dev.MemoryStats().ReservedBytes.All.Current+dev.PinnedMemoryStats().ReservedBytes.All.Current, int64(stats.HeapAlloc)
			}
			server.Close() // which waits for the handlers
			stats := dev.MemoryStats()
			t.Logf("KiB after each quarter: reserved %v, Go's heap %v", inKiB(reserved[:]), inKiB(heap[:]))
			if stats.AllocatedBytes.All.Current != weights || stats.Leaks > 0 {
				t.Errorf("%d bytes are allocated beside the weights, and %d buffers leaked", stats.AllocatedBytes.All.Current-weights, stats.Leaks)
			}
			// What the cache holds follows the most streams that were ever at work at once, not the count of requests.
			if reserved[stages-1] > 3*clients*(2<<20) || heap[stages-1] > heap[0]+8<<20 {
				t.Error("memory has grown")
			}
		})
	}
}

func inKiB(sizes []int64) (kib []int64) {
	for _, size := range sizes {
		kib = append(kib, size>>10)
	}
	return kib
}

func quantile(samples []time.Duration, share float64) float64 {
	slices.Sort(samples)
	return samples[int(share*float64(len(samples)))].Seconds()
}

func timed(count int, f func()) (samples []time.Duration) {
	for range count {
		start := time.Now()
		f()
		samples = append(samples, time.Since(start))
	}
	return samples
}

// ACCEL_BENCH_PYTHON is the command of a Python that has PyTorch. Each side keeps its best median.
func BenchmarkForwardAgainstPyTorch(b *testing.B) {
	python := strings.Fields(os.Getenv("ACCEL_BENCH_PYTHON"))
	if len(python) == 0 {
		b.Skip("ACCEL_BENCH_PYTHON is not set")
	}
	m := newModel(b, newCPU(), 256)
	for _, count := range []int{16, 512} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			tokens, ours, theirs := someTokens(count), 1.0, 1.0
			for b.Loop() {
				ours = min(ours, quantile(timed(300, func() { Must(m.forward(b.Context(), tokens)) }), 0.5))
				output := Must(exec.CommandContext(b.Context(), python[0], append(python[1:], "-B", "reference.py", "time", fmt.Sprint(count))...).Output())
				theirs = min(theirs, Must(strconv.ParseFloat(strings.TrimSpace(string(output)), 64)))
			}
			b.ReportMetric(ours*1e6, "µs")
			b.ReportMetric(theirs/ours, "times-as-fast")
		})
	}
}

func BenchmarkTrivialHandlerWhileSaturated(b *testing.B) {
	m := newModel(b, newCPU(), 256)
	server := serve(b, m)
	ping := func() (samples []time.Duration) {
		for range 500 {
			time.Sleep(time.Millisecond)
			samples = append(samples, timed(1, func() {
				_, _, err := ask(b.Context(), server.Client(), server.URL+"/healthz", "")
				OK(b, err)
			})...)
		}
		return samples
	}
	var idle, busy []time.Duration
	for b.Loop() {
		idle = append(idle, ping()...)
		ctx, stop := context.WithCancel(b.Context())
		var load sync.WaitGroup
		for range 2 * runtime.GOMAXPROCS(0) {
			load.Go(func() {
				for tokens := someTokens(512); ctx.Err() == nil; {
					Must(m.forward(b.Context(), tokens))
				}
			})
		}
		busy = append(busy, ping()...)
		stop()
		load.Wait()
	}
	b.ReportMetric(quantile(idle, 0.99)*1e6, "idle-p99-µs")
	b.ReportMetric(quantile(busy, 0.99)*1e6, "busy-p99-µs")
}
