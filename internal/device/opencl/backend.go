package opencl

import (
	"fmt"
	"os"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/visible"
	"github.com/accel/accel/kernel"
)

// Backend is a [driver.Backend] over some of the cards.
type Backend struct {
	Name       string
	Preference int
	Traits     driver.Traits
	Remedy     string // what to install if there is no device

	// Choose picks the backend's cards from all of them, or says why none will do.
	Choose func([]*Card) ([]*Card, error)

	// Memory returns the model to use, or "" for the best that a card has.
	Memory func() (string, error)

	// Describe returns the properties that go under the backend's own keys.
	Describe func(*Card) map[string]string
}

// Info implements [driver.Backend].
func (b *Backend) Info() driver.Info {
	return driver.Info{Name: b.Name, Preference: b.Preference, CompileBackends: []string{"opencl"}, Dialect: kernel.OpenCLC, Traits: b.Traits}
}

func (b *Backend) cards() ([]*Card, error) {
	cards, err := Cards()
	if err == nil {
		cards, err = b.Choose(cards)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, visible.Backend{Name: b.Name}.Remedy(os.Environ(), b.Remedy))
	}
	return cards, nil
}

// Count implements [driver.Backend].
func (b *Backend) Count() (int, error) {
	cards, err := b.cards()
	return len(cards), err
}

// Devices implements [driver.Enumerator].
func (b *Backend) Devices() []driver.Identity {
	cards, _ := b.cards() // Count tells why there is none
	identities := make([]driver.Identity, len(cards))
	for i, c := range cards {
		identities[i] = c.Identity()
	}
	return identities
}

// Init implements [driver.Backend].
func (b *Backend) Init() error {
	_, err := b.Memory()
	return err
}

// Open implements [driver.Backend].
func (b *Backend) Open(index int) (driver.Device, error) {
	cards, err := b.cards()
	if err != nil {
		return nil, err
	}
	if index >= len(cards) {
		return nil, fmt.Errorf("only %d devices are left", len(cards))
	}
	model, err := b.Memory()
	if err != nil {
		return nil, err
	}
	return open(cards[index], model, b.Describe(cards[index]))
}
