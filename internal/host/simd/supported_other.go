//go:build !amd64 && !arm64

package simd

// Supported returns the sets that this CPU can run, fastest first.
func Supported() []*Set { return []*Set{Generic} }
