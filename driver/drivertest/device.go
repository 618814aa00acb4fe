package drivertest

import (
	"regexp"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

var deviceCases = []testCase{
	{"device/identity", func(t *trial) {
		a := t.dev.Accelerator()
		t.require(a.IsBuilt() && a.IsAvailable() && a.IsInitialized(), "an open device's accelerator must be built, available and initialised")
		equal(t, "the device opened again", must(a.Device(t.dev.Index())), t.dev)
		equal(t, "name", t.dev.String(), accel.DeviceName{Backend: a.Name(), Index: t.dev.Index()}.String())
		t.fails(errorOf(a.Device(a.DeviceCount())), accel.ErrInvalid, "out of range")
	}},

	{"device/properties", func(t *trial) {
		p := t.dev.Properties()
		t.require(p.Name != "" && p.TotalMemory > 0 && p.ComputeUnits > 0, "the properties lack a name, memory or compute units: %+v", p)
		t.require(p.HighestPriority <= 0 && p.LowestPriority >= 0, "the priorities %d to %d leave out 0", p.HighestPriority, p.LowestPriority)
		t.require(regexp.MustCompile(`^(|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$`).MatchString(p.UUID), "malformed UUID %q", p.UUID)
		for _, needed := range []dtype.DType{dtype.F32, dtype.I64, dtype.I32, dtype.U8, dtype.Bool} {
			t.require(t.dev.Supports(needed), "every device must support %s", needed)
		}
		t.require(t.dev.Supports(dtype.I16) || !t.dev.Supports(dtype.U16), "a device that supports u16 must support i16")
	}},

	{"device/dtypes", func(t *trial) {
		for _, element := range dtype.All() {
			var got []float32
			err := tensor.Do(t.s, func(s *tensor.Scope) {
				converted := s.Cast(s.Cast(tensor.Upload(s, []float32{0, 1}), element), dtype.F32)
				got, _ = tensor.Read[float32](t.ctx, t.s, converted) // a failure shows as no values
			})
			if t.dev.Supports(element) {
				t.ok(err)
				same(t, "through "+element.String(), got, []float32{0, 1})
			} else {
				t.fails(err, accel.ErrInvalid, element.String())
			}
		}
	}},

	{"device/memory-info", func(t *trial) {
		t.alloc(t.s, 1<<20)
		free, total, err := t.dev.MemoryInfo()
		t.ok(err)
		equal(t, "total memory", total, t.dev.Properties().TotalMemory)
		t.require(free >= 0 && free < total, "%d bytes of %d are free while a buffer is held", free, total)
		equal(t, "available memory", t.dev.AvailableMemory(), total-int(t.dev.MemoryStats().AllocatedBytes.All.Current))
	}},

	{"device/synchronize", func(t *trial) {
		streams := []*accel.Stream{t.s, t.stream(t.dev), t.dev.DefaultStream()}
		for _, s := range streams {
			t.delay(s)
		}
		t.ok(t.dev.Synchronize(t.ctx))
		for _, s := range streams {
			t.require(must(s.Query()), "%s is busy after its device was synchronised", s)
		}
	}},

	{"device/isolation", func(t *trial) {
		other := t.otherDevice()
		equal(t, "peer access in both directions", t.dev.CanAccessPeer(other), other.CanAccessPeer(t.dev))
		before := other.MemoryStats().AllocatedBytes.All
		here := t.alloc(t.s, 4096)
		equal(t, "the other device's allocated bytes", other.MemoryStats().AllocatedBytes.All, before)
		s := t.stream(other)
		t.require(t.alloc(s, 4096).Address() != here.Address(), "two devices gave out the address %#x", here.Address())
		t.fails(step(s, here, 1, 1), accel.ErrInvalid, t.dev.String(), other.String())
	}},
}
