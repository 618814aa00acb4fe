package replay

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/accel/accel/internal/core/alloc"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

// With -v this prints the figures of docs/performance.md.
func TestRealTraces(t *testing.T) {
	dir := Shared(t, "data/snapshots")
	var expected map[string][]struct {
		Device    int `json:"device"`
		Requested int `json:"peak_requested_bytes"`
		Reserved  int `json:"pytorch_peak_reserved_bytes"`
	}
	OK(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(dir, "expected.json"))), &expected))

	peaks, fits := map[alloc.Policy][]float64{}, map[alloc.Policy][]float64{}
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		devices := Must(snapshot.ReadFile(filepath.Join(dir, name))).Devices
		for _, want := range expected[name] {
			trace := Must(NewTrace(&devices[slices.IndexFunc(devices, func(d snapshot.Device) bool { return d.Index == want.Device })]))
			if want.Requested != 0 && trace.PeakRequested() != want.Requested {
				t.Errorf("%s: the requested peak is %d, want %d", name, trace.PeakRequested(), want.Requested)
			}
			for _, policy := range []alloc.Policy{alloc.PyTorch, alloc.Paged} {
				r := Must(trace.Replay(t.Context(), Options{Settings: alloc.Settings{Policy: policy}, Fit: true}))
				peak, fit := float64(r.PeakReserved)/float64(trace.PeakRequested()), float64(*r.MinCapacity)/float64(trace.PeakRequested())
				t.Logf("%-40s %-8s peak %.4f  fit %.4f (exact: %v)", name, policy, peak, fit, *r.MinCapacityExact)
				if !r.Finished || policy == alloc.PyTorch && want.Reserved != 0 && math.Abs(float64(r.PeakReserved)/float64(want.Reserved)-1) > 0.01 {
					t.Errorf("%s: %s reserves %d, and PyTorch %d", name, policy, r.PeakReserved, want.Reserved)
				}
				if want.Requested > 256<<20 {
					peaks[policy], fits[policy] = append(peaks[policy], peak), append(fits[policy], fit)
				}
			}
		}
	}
	for policy := range peaks {
		t.Logf("%s over %d traces: peak %.4f (geometric mean), %.4f (worst); fit %.4f (worst)",
			policy, len(peaks[policy]), geometricMean(peaks[policy]), slices.Max(peaks[policy]), slices.Max(fits[policy]))
	}
	if peak, fit := geometricMean(peaks[alloc.Paged]), slices.Max(fits[alloc.Paged]); peak > 1.03 || fit > 1.04 {
		t.Errorf("paged peaks at %.4f of what is requested, and needs up to %.4f", peak, fit)
	}
}

func geometricMean(ratios []float64) float64 {
	product := 1.0
	for _, ratio := range ratios {
		product *= ratio
	}
	return math.Pow(product, 1/float64(len(ratios)))
}
