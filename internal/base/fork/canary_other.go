//go:build !linux

package fork

import "runtime"

// newCanary returns one that never changes on Windows, which has no fork.
func newCanary() *byte {
	if runtime.GOOS != "windows" {
		return nil
	}
	alive := byte(1)
	return &alive
}
