package metrics_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/metrics"
)

const mib = 1 << 20

// scrape returns each series' value, by its name and its label values.
func scrape(t *testing.T, c prometheus.Collector) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	OK(t, registry.Register(c))
	families := Must(registry.Gather())
	for _, problem := range Must(promlint.NewWithMetricFamilies(families).Lint()) {
		t.Errorf("%s: %s", problem.Metric, problem.Text)
	}
	series := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			key := strings.TrimPrefix(family.GetName(), "accel_")
			for _, label := range m.GetLabel() {
				key += " " + label.GetValue()
			}
			series[key] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	return series
}

func expect(t *testing.T, series, want map[string]float64) {
	t.Helper()
	for key, value := range want {
		if got, found := series[key]; !found || got != value {
			t.Errorf("%s is %v (found: %v), want %v", key, got, found, value)
		}
	}
}

func newDevice() (*accel.Device, *sim.Device) {
	backend := sim.New(sim.Config{Capacity: 64 * mib})
	return Must(accel.NewAccelerator(backend).Device(0)), backend.Device(0)
}

func TestMemory(t *testing.T) {
	d, _ := newDevice()
	OK(t, d.SetMemoryFraction(0.5-1e-12)) // the limit is the nearest byte, as the allocator has it
	s := d.DefaultStream()
	Must(s.Alloc(8 * mib)).Free()
	defer Must(s.Alloc(4*mib - 100)).Free()
	defer Must(d.AllocPinned(t.Context(), 1000)).Free()
	Fails(t, ErrorOf(s.Alloc(30*mib)), accel.ErrOutOfMemory)

	expect(t, scrape(t, metrics.NewCollector(d, nil, d)), map[string]float64{
		"device_capacity_bytes sim:0":                64 * mib,
		"device_limit_bytes sim:0":                   32 * mib,
		"device_free_bytes sim:0":                    60 * mib,
		"memory_requested_bytes sim:0 device":        4*mib - 100,
		"memory_allocated_bytes sim:0 device":        4 * mib,
		"memory_reserved_bytes sim:0 device":         4 * mib,
		"memory_allocated_peak_bytes sim:0 device":   8 * mib,
		"memory_allocation_bytes_total sim:0 device": 12 * mib,
		"memory_buffers sim:0 device":                1,
		"memory_allocations_total sim:0 device":      2,
		"memory_ooms_total sim:0 device":             1,
		"memory_ooms_total sim:0 pinned":             0,
		"memory_allocated_bytes sim:0 pinned":        1024,
	})
}

func TestStreamsAreScrapedWithoutWaiting(t *testing.T) {
	d, control := newDevice()
	first, second := Must(d.NewStream(accel.StreamOptions{})), Must(d.NewStream(accel.StreamOptions{}))
	defer second.Close()
	b := Must(first.Alloc(64))
	defer b.Free()
	release := control.HoldNext()
	defer release()
	OK(t, first.Fill(b, []byte{1}))
	OK(t, second.Fill(b, []byte{2}))
	first.Close()

	c := metrics.NewCollector(d)
	expect(t, scrape(t, c), map[string]float64{
		"streams_open sim:0": 2, "streams_opened_total sim:0": 3, "streams_busy sim:0": 2,
		"stream_operations_total sim:0": 3, "stream_inserted_waits_total sim:0": 1,
	})
	release()
	OK(t, d.Synchronize(t.Context()))
	expect(t, scrape(t, c), map[string]float64{"streams_busy sim:0": 0})
}

func TestScrapingHidesNoRace(t *testing.T) {
	d, _ := newDevice()
	d.SetStrict(true)
	other := Must(d.NewStream(accel.StreamOptions{}))
	defer other.Close()
	b := Must(other.Alloc(64))
	defer b.Free()
	OK(t, other.Fill(b, []byte{1}))
	for busy := 1.0; busy > 0; {
		busy = scrape(t, metrics.NewCollector(d))["streams_busy sim:0"]
	}
	Fails(t, d.DefaultStream().Fill(b, []byte{2}), accel.ErrRace)
}

func TestLostDeviceKeepsItsCounters(t *testing.T) {
	d, control := newDevice()
	Must(d.DefaultStream().Alloc(1)).Free()
	control.Lose()
	expect(t, scrape(t, metrics.NewCollector(d)), map[string]float64{"memory_allocations_total sim:0 device": 1})
}

func TestFallbacksComeWithTheirCauses(t *testing.T) {
	a := accel.NewAccelerator(sim.New(sim.Config{NoPeerAccess: true}))
	d := Must(a.Device(0))
	dst, src := Must(d.DefaultStream().Alloc(4)), Must(Must(a.Device(1)).DefaultStream().Alloc(4))
	defer dst.Free()
	defer src.Free()
	Equal(t, len(d.Fallbacks()), 0)
	OK(t, d.DefaultStream().Copy(dst, src))
	expect(t, scrape(t, metrics.NewCollector(d)), map[string]float64{
		"fallback_info its streams cannot copy directly from sim:1 to sim:0 sim:0 copy_through_host": 1,
	})
}

func TestDevicesAppearOnceOpen(t *testing.T) {
	c := metrics.NewCollector()
	scrape(t, c)
	if Must(accel.LookupAccelerator("sim")).IsInitialized() {
		t.Error("a scrape started a backend")
	}
	d := Must(accel.OpenDevice("cpu"))
	expect(t, scrape(t, c), map[string]float64{
		"device_info cpu:0 " + d.Properties().Name + " " + string(d.AllocatorReport().Policy): 1,
		"streams_open cpu:0": 1,
	})
}

func TestEachMetricIsDocumented(t *testing.T) {
	d, _ := newDevice()
	page := string(Must(os.ReadFile(filepath.Join(Root(), "docs", "metrics.md"))))
	for key := range scrape(t, metrics.NewCollector(d)) {
		if name, _, _ := strings.Cut(key, " "); !strings.Contains(page, "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
}
