package accel

import (
	"slices"

	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/snapshot"
)

// MemorySnapshot returns the device's segments and blocks at this moment, and the events
// that history has kept. Its WriteFile saves it for "accel mem" and for PyTorch's tools. It
// does not wait for the device, and an out-of-memory observer may call it.
func (d *Device) MemorySnapshot() (*snapshot.Snapshot, error) {
	return d.snapshot("Device.MemorySnapshot", true)
}

// MemoryState is [Device.MemorySnapshot] without the events, which is cheaper with a long history.
func (d *Device) MemoryState() (*snapshot.Snapshot, error) {
	return d.snapshot("Device.MemoryState", false)
}

func (d *Device) snapshot(op string, withEvents bool) (*snapshot.Snapshot, error) {
	if err := d.check(); err != nil {
		return nil, failure(op, d.String(), err)
	}
	a := d.memory.allocator
	device, settings, policy := a.Snapshot(withEvents), a.Settings(), a.Policy()
	device.Index = d.index
	s := &snapshot.Snapshot{Devices: []snapshot.Device{device}, Backend: d.accelerator.Name(), Settings: snapshot.Settings{
		Conf: settings.String(), Policy: string(policy), ExpandableSegments: true, RoundupDivisions: settings.Divisions,
	}}
	if policy == alloc.PyTorch {
		s.Settings.ExpandableSegments = settings.ExpandableSegments && a.CanPage()
		s.Settings.MaxSplitBytes = int64(settings.MaxSplitSize)
		s.Settings.GarbageCollectionThreshold = settings.GarbageCollectionThreshold
	}
	return s, nil
}

// MemorySnapshot is [Device.MemorySnapshot] of each open device in turn, with the settings
// of the first.
func (a *Accelerator) MemorySnapshot() (*snapshot.Snapshot, error) {
	if a == nil {
		return nil, failure("Accelerator.MemorySnapshot", "", errNil("accelerator"))
	}
	all := &snapshot.Snapshot{Backend: a.Name()}
	for _, d := range slices.Backward(a.OpenedDevices()) {
		one, err := d.snapshot("Accelerator.MemorySnapshot", true)
		if err != nil {
			return nil, err
		}
		all.Devices = append(one.Devices, all.Devices...)
		all.Settings = one.Settings
	}
	return all, nil
}
