//go:build !arm64 && !windows

package mem

// On x86-64 the instruction cache follows what is written.
func flushInstructions([]byte) error { return nil }
