// Package hooks lets the module's packages reach what accel and tensor do not export. Those two set the variables as
// they are initialised.
package hooks

import (
	"os"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/fallback"
)

// Device is an *accel.Device.
type Device interface{ Limits() driver.Limits }

// Stream is an *accel.Stream.
type Stream interface{ IsCapturing() bool }

// Buffer is an *accel.Buffer.
type Buffer interface{ Address() uint64 }

// Tensor is a *tensor.Tensor.
type Tensor interface{ Rank() int }

// Scope is a *tensor.Scope.
type Scope interface{ Err() error }

// PlanFor has a scope, and those within it, plan their operations as for a device with other limits.
var PlanFor func(Scope, driver.Limits)

// DriverOf returns the backend's side of a device, so that a planner can ask it for an optional interface.
var DriverOf func(Device) driver.Device

// FallbacksOf returns the log behind the Fallbacks method of an open device.
var FallbacksOf func(Device) *fallback.Log

// MapFile returns a buffer of the stream's device that is some of a file's bytes where they lie, for the caller to free.
// It outlives the file's handle, and is unmapped once it is freed and its work has finished. Writes to it leave the
// file as it is. If it reports false, the caller should upload a copy.
var MapFile func(s Stream, file *os.File, offset, size int) (Buffer, bool)

// OwnBuffer makes a new result of tensor.FromBuffer the owner of its buffer, which must not be a view.
var OwnBuffer func(Tensor)
