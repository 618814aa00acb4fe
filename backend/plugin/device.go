package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
)

type device struct {
	*backend
	index      uintptr
	described  cDevice
	properties driver.Properties
	limits     driver.Limits
	loss       launching.Loss
}

func (b *backend) Open(index int) (driver.Device, error) {
	defer dl.KeepSignals()()
	d := &device{backend: b, index: uintptr(index)}
	if err := b.call(&b.openDevice, d.index, uintptr(unsafe.Pointer(&d.described))); err != nil {
		return nil, err
	}
	if err := cmp.Or(d.readDescription(), d.readLimits()); err != nil {
		return nil, fmt.Errorf("the plugin %s describes the device wrongly: %w", b.path, err)
	}
	return d, nil
}

func (d *device) readDescription() error {
	c := &d.described
	d.properties = driver.Properties{
		Name: dl.GoString(c.name), Vendor: dl.GoString(c.vendor), UUID: dl.GoString(c.uuid), Extra: map[string]string{},
		Capability: driver.Capability{Major: int(c.major), Minor: int(c.minor)}, TotalMemory: int(c.totalMemory), ComputeUnits: int(c.computeUnits),
		LowestPriority: int(c.lowestPriority), HighestPriority: int(c.highestPriority),
	}
	for p := (*cProperty)(dl.Pointer(c.extra)); p != nil && p.key != 0; p = (*cProperty)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(*p))) {
		d.properties.Extra[dl.GoString(p.key)] = dl.GoString(p.value)
	}
	names := strings.Fields(dl.GoString(c.dtypes)) // of which a later version may know more
	for _, t := range dtype.All() {
		if slices.Contains(names, t.String()) {
			d.properties.DTypes = append(d.properties.DTypes, t)
		} else if slices.Contains(requiredTypes, t) {
			return fmt.Errorf("its dtypes lack %s", t)
		}
	}
	c.groupItems = cmp.Or(c.groupItems, 256)
	switch {
	case c.totalMemory < 1 || c.groupItems < 1 || c.target == 0:
		return errors.New("total_memory and group_items must be positive, and target is required")
	case c.highestPriority > 0 || c.lowestPriority < 0:
		return errors.New("its priorities do not include 0")
	case c.pageSize != 0 && (c.pageSize < 512 || c.pageSize&(c.pageSize-1) != 0 || d.reserve == 0):
		return fmt.Errorf("page_size is %d, and needs to be a power of two from 512, with virtual memory", c.pageSize)
	}
	return nil
}

// readLimits leaves the zero value if the plugin does not tell.
func (d *device) readLimits() error {
	if d.describeLimits == 0 {
		return nil
	}
	c := &cLimits{size: uint32(unsafe.Sizeof(cLimits{}))}
	dl.Func{Address: uintptr(d.describeLimits)}.Call(d.index, uintptr(unsafe.Pointer(c)))
	switch {
	case c.groupSize < d.described.groupItems:
		return fmt.Errorf("group_size is %d, and needs to be at least group_items, which is %d", c.groupSize, d.described.groupItems)
	case c.sharedMemory < 0 || c.subgroupSize < 0:
		return fmt.Errorf("shared_memory is %d and subgroup_size %d, and neither may be negative", c.sharedMemory, c.subgroupSize)
	}
	d.limits = driver.Limits{
		GroupSize: int(c.groupSize), SharedMemory: int(c.sharedMemory), SubgroupSize: int(c.subgroupSize),
		SerialGroups: c.serialGroups != 0, Atomics32: c.atomics32 != 0, Atomics64: c.atomics64 != 0,
	}
	return nil
}

func (d *device) do(f *function, args ...uintptr) error { return d.loss.Note(d.quick(f, args...)) }

// get is for a function that takes the device, a number, and where to put a word.
func (d *device) get(f *function, number int) (result uintptr, err error) {
	err = d.loss.Note(d.call(f, d.index, uintptr(number), uintptr(unsafe.Pointer(&result))))
	return result, err
}

func (d *device) Properties() driver.Properties { return d.properties }

// Limits implements [driver.LimitReporter].
func (d *device) Limits() driver.Limits { return d.limits }

func (d *device) CanAccessPeer(index int) bool {
	return d.canAccessPeer != 0 && int32(d.canAccessPeer.raw(d.index, uintptr(index))) != 0
}

func (d *device) MemoryStats() map[string]int64 {
	if d.statistics == 0 {
		return nil
	}
	for room := 16; ; {
		all := make([]cStatistic, room)
		count := int(int32(dl.Func{Address: uintptr(d.statistics)}.Call(d.index, uintptr(unsafe.Pointer(&all[0])), uintptr(room))))
		if count > room {
			room = count
			continue
		}
		stats := map[string]int64{}
		for _, s := range all[:max(count, 0)] {
			stats[dl.GoString(s.key)] = s.value
		}
		return stats
	}
}

func (d *device) ResetPeakMemoryStats() {
	if d.reset != 0 {
		d.reset.raw(d.index)
	}
}

type memory struct {
	address uintptr
	size    int
	place   int // the device's index, or onHost
}

func (m *memory) Address() uint64 { return uint64(m.address) }

// pinnedMemory is a type of its own so that no device memory has Bytes.
type pinnedMemory struct{ memory }

func (m *pinnedMemory) Bytes() []byte { return unsafe.Slice((*byte)(dl.Pointer(m.address)), m.size) }

func addressOf(s driver.Span) uintptr { return uintptr(s.Memory.Address()) + uintptr(s.Offset) }

func placeOf(m driver.Memory) int {
	if onDevice, ok := m.(*memory); ok {
		return onDevice.place
	}
	return onHost
}

func (d *device) MemoryInfo() (free, total int, err error) {
	err = d.loss.Note(d.call(&d.freeMemory, d.index, uintptr(unsafe.Pointer(&free))))
	return free, d.properties.TotalMemory, err
}

func (d *device) newMemory(f *function, size int) (driver.Memory, error) {
	address, err := d.get(f, size)
	return &memory{address, size, int(d.index)}, err
}

func (d *device) Alloc(size int) (driver.Memory, error)   { return d.newMemory(&d.allocate, size) }
func (d *device) Reserve(size int) (driver.Memory, error) { return d.newMemory(&d.reserve, size) }

func (d *device) AllocPinned(size int) (driver.PinnedMemory, error) {
	address, err := d.get(&d.allocatePinned, size)
	return &pinnedMemory{memory{address, size, onHost}}, err
}

func (d *device) release(f *function, m *memory) error {
	return d.do(f, d.index, m.address, uintptr(m.size))
}

func (d *device) Free(m driver.Memory) error {
	if pinned, ok := m.(*pinnedMemory); ok {
		return d.release(&d.deallocatePinned, &pinned.memory)
	}
	return d.release(&d.deallocate, m.(*memory))
}

func (d *device) PageSize() int                   { return int(d.described.pageSize) }
func (d *device) Unreserve(m driver.Memory) error { return d.release(&d.unreserve, m.(*memory)) }

func (d *device) Map(pages driver.Span) error {
	return d.do(&d.mapPages, d.index, addressOf(pages), uintptr(pages.Size))
}

func (d *device) Unmap(pages driver.Span) error {
	return d.do(&d.unmap, d.index, addressOf(pages), uintptr(pages.Size))
}

// requiredTypes are those that every plugin's device must have. The list cannot grow, or older plugins would not load.
var requiredTypes = []dtype.DType{dtype.F32, dtype.I64, dtype.I32, dtype.U8, dtype.Bool}
