// Package metrics gives Prometheus the memory and stream figures of accel's devices.
//
//	prometheus.MustRegister(metrics.NewCollector())
//	http.Handle("/metrics", promhttp.Handler())
package metrics

import (
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/accel/accel"
)

// NewCollector returns a collector for the devices given. With none, each scrape covers all the
// devices of registered backends that are open by then.
//
// A scrape opens no device and waits for no work, and between scrapes the collector costs nothing.
// If a driver cannot say how much is free, only those series are left out.
func NewCollector(devices ...*accel.Device) prometheus.Collector {
	if len(devices) == 0 {
		return collector{openDevices}
	}
	var distinct []*accel.Device
	for _, d := range devices {
		if d != nil && !slices.Contains(distinct, d) {
			distinct = append(distinct, d)
		}
	}
	return collector{func() []*accel.Device { return distinct }}
}

func openDevices() (open []*accel.Device) {
	for _, a := range accel.Accelerators() {
		open = append(open, a.OpenedDevices()...)
	}
	return open
}

type collector struct{ devices func() []*accel.Device }

func (collector) Describe(out chan<- *prometheus.Desc) {
	out <- deviceInfo
	out <- fallbackInfo
	describe(out, driverFamilies)
	describe(out, memoryFamilies)
	describe(out, streamFamilies)
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, d := range c.devices() {
		name := d.String()
		out <- sample(deviceInfo, prometheus.GaugeValue, 1, name, d.Properties().Name, string(d.AllocatorReport().Policy))
		for _, f := range d.Fallbacks() {
			out <- sample(fallbackInfo, prometheus.GaugeValue, 1, name, f.Kind, f.Cause)
		}
		if free, total, err := d.MemoryInfo(); err == nil {
			collect(out, driverFamilies, &driverStats{int64(free), int64(total), d.MemoryFraction()}, name)
		}
		collect(out, memoryFamilies, new(d.MemoryStats()), name, "device")
		collect(out, memoryFamilies, new(d.PinnedMemoryStats()), name, "pinned")
		collect(out, streamFamilies, new(d.StreamStats()), name)
	}
}

func describe[S any](out chan<- *prometheus.Desc, families []family[S]) {
	for _, f := range families {
		out <- f.desc
	}
}

func collect[S any](out chan<- prometheus.Metric, families []family[S], stats *S, labels ...string) {
	for _, f := range families {
		out <- sample(f.desc, f.kind, f.read(stats), labels...)
	}
}

// sample mends labels that are not UTF-8, as a driver's name for a device may be.
func sample(desc *prometheus.Desc, kind prometheus.ValueType, value int64, labels ...string) prometheus.Metric {
	valid := make([]string, len(labels))
	for i, label := range labels {
		valid[i] = strings.ToValidUTF8(label, "\uFFFD")
	}
	return prometheus.MustNewConstMetric(desc, kind, float64(value), valid...)
}
