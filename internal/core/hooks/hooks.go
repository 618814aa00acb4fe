// Package hooks lets the module's packages above accel reach what it does not export. Package accel sets each
// variable as it is initialised.
package hooks

import "github.com/accel/accel/driver"

// Device is an *accel.Device.
type Device interface{ Limits() driver.Limits }

// DriverOf returns the backend's side of a device, so that a planner can ask it for an optional interface.
var DriverOf func(Device) driver.Device
