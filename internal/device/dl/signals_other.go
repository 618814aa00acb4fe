//go:build !linux

package dl

// KeepSignals does nothing on this system.
func KeepSignals() (restore func()) { return func() {} }
