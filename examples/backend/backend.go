// Package backend is a small accel backend, to read before writing a real one.
//
// Its one device keeps its memory in Go's heap and does each piece of work in the call that queues it.
// Importing the package registers it, after which accel.OpenDevice("inline") opens the device.
package backend

import "github.com/accel/accel/driver"

func init() { driver.Register(backend{}) }

type backend struct{}

func (backend) Info() driver.Info {
	return driver.Info{
		Name:            "inline",
		Preference:      -1,             // used only when named
		CompileBackends: []string{"go"}, // runs the kernels' Go loops
		Traits:          driver.Traits{Synchronous: true, HostTimers: true},
	}
}

func (backend) Count() (int, error) { return 1, nil }

func (backend) Init() error { return nil }

func (backend) Open(int) (driver.Device, error) { return &device{}, nil }
