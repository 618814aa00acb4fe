package cudalike

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/internal/device/visible"
)

// Vendor is what makes a [Backend].
type Vendor struct {
	driver.Info
	Maker  string
	Remedy string // what to do if there is no device

	// Load opens the driver, and calls nothing in it.
	Load func() (*API, error)

	// Segments is what the vendor's PyTorch takes from the driver, if that differs from CUDA's.
	Segments *driver.SegmentSizes
}

// Backend is a [driver.Backend] for a vendor.
type Backend struct {
	vendor Vendor

	mu     sync.Mutex
	api    *API
	cards  []*Card
	ranges func() func(name string) (end func())

	opening sync.Mutex
	opened  []*device
}

// NewBackend touches no driver.
func NewBackend(vendor Vendor) *Backend { return &Backend{vendor: vendor} }

// Fresh returns a backend of the same vendor that has loaded nothing, and so reads the environment again.
func (b *Backend) Fresh() *Backend { return NewBackend(b.vendor) }

// Info implements [driver.Backend].
func (b *Backend) Info() driver.Info { return b.vendor.Info }

// discover makes no context, and tries again after a failure.
func (b *Backend) discover() ([]*Card, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cards != nil {
		return b.cards, nil
	}
	defer dl.KeepSignals()()
	api, err := b.vendor.Load()
	if err != nil {
		return nil, fmt.Errorf("its driver is missing (%w); %s", err, b.vendor.Remedy)
	}
	cards, err := listCards(api, b.vendor.Maker)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, visible.Backend{Name: b.vendor.Name}.Remedy(os.Environ(), b.vendor.Remedy))
	}
	b.api = api
	b.cards = cards
	b.ranges = sync.OnceValue(api.Ranges)
	return cards, nil
}

func listCards(api *API, maker string) ([]*Card, error) {
	if err := api.Init.Do(0); err != nil {
		return nil, err
	}
	count, err := api.DeviceCount.Get()
	if err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, errors.New("its driver shows no device")
	}
	cards := make([]*Card, count)
	for i := range cards {
		cards[i] = &Card{Ordinal: i, api: api, Properties: driver.Properties{Vendor: maker, DTypes: dtype.All(), Extra: map[string]string{}}}
		if err := cards[i].describe(); err != nil {
			return nil, fmt.Errorf("device %d: %w", i, err)
		}
	}
	return cards, nil
}

func (c *Card) describe() (err error) {
	api := c.api
	if c.Handle, err = api.DeviceGet.Get(uintptr(c.Ordinal)); err != nil {
		return err
	}
	var name [256]byte
	if err := api.DeviceName.Do(uintptr(unsafe.Pointer(&name)), uintptr(len(name)), c.Handle); err != nil {
		return err
	}
	total, err := api.DeviceMemory.Get(c.Handle)
	if err != nil {
		return err
	}
	c.Name = Text(name[:])
	c.TotalMemory = int(total)
	c.Capability = driver.Capability{Major: c.Attribute(api.CapabilityMajor), Minor: c.Attribute(api.CapabilityMinor)}
	c.Extra["pci_address"] = fmt.Sprintf("%04x:%02x:%02x.0", c.Attribute(api.PCIDomain), c.Attribute(api.PCIBus), c.Attribute(api.PCIDevice))
	var uuid [16]byte
	if api.DeviceUUID.Do(uintptr(unsafe.Pointer(&uuid)), c.Handle) == nil && visible.IsUUID(uuid) {
		c.UUID = launching.FormatUUID(uuid)
	}
	err = api.Describe(c)
	c.Extra["architecture"] = c.Architecture
	return err
}

// Count implements [driver.Backend].
func (b *Backend) Count() (int, error) {
	cards, err := b.discover()
	return len(cards), err
}

// Devices implements [driver.Enumerator].
func (b *Backend) Devices() []driver.Identity {
	cards, _ := b.discover() // Count tells why there is none
	identities := make([]driver.Identity, len(cards))
	for i, c := range cards {
		identities[i] = driver.Identity{IDs: []string{"pci:" + c.Extra["pci_address"]}, Preferred: true}
		if c.UUID != "" {
			identities[i].IDs = append(identities[i].IDs, "uuid:"+c.UUID)
		}
	}
	return identities
}

// Init implements [driver.Backend].
func (b *Backend) Init() error {
	_, err := b.discover()
	return err
}

// Open implements [driver.Backend].
func (b *Backend) Open(index int) (driver.Device, error) {
	cards, err := b.discover()
	if err != nil {
		return nil, err
	}
	d, err := open(b, cards[index])
	if err != nil {
		return nil, err
	}
	if err := b.introduce(d); err != nil {
		return nil, err
	}
	if b.vendor.Segments != nil {
		return sizedDevice{d}, nil
	}
	return d, nil
}

// introduce lets a new device and those of its peers that are open reach each other's pages. A grant maps the page on
// the peer too, so a process that uses one card of several makes none.
func (b *Backend) introduce(d *device) error {
	b.opening.Lock()
	defer b.opening.Unlock()
	for _, other := range b.opened {
		if !d.peers[other.card.Ordinal] {
			continue
		}
		if err := d.grantPages(other); err != nil {
			return err
		}
		// A peer that is lost takes no other device with it.
		if err := other.grantPages(d); err != nil && !errors.Is(err, driver.ErrDeviceLost) {
			return err
		}
	}
	b.opened = append(b.opened, d)
	return nil
}

// BeginRange implements [driver.Profiler].
func (b *Backend) BeginRange(name string) (end func()) {
	if begin := b.ranges(); begin != nil {
		return begin(name)
	}
	return nil
}

// NumberedRanges is [API.Ranges] for a library in which start takes a name and gives the number that end takes.
func NumberedRanges(toolkit Toolkit, files Files, start, end string) func(name string) func() {
	library, err := toolkit.Open(files, nil)
	if err != nil {
		return nil
	}
	first, last := library.Func(start), library.Func(end)
	if first.Address == 0 || last.Address == 0 {
		return nil
	}
	return func(name string) func() {
		id := first.Call(uintptr(unsafe.Pointer(dl.CString(name))))
		return func() { last.Quick(id) }
	}
}
