package simd

import "golang.org/x/sys/cpu"

// neon needs only what every arm64 CPU has, but for quantised weights. Where it has no loop of its own, it has that of [Generic].
var neon = func() *Set {
	set := *Generic
	set.Name = "neon"
	set.Halves = neonHalves
	set.F32, set.F64 = neonF32, neonF64
	set.AttentionF32, set.AttentionF64 = neonAttentionF32, neonAttentionF64
	if cpu.ARM64.HasASIMDDP {
		set.Quantized = neonQuantized
	}
	return &set
}()

// Supported returns the sets that this CPU can run, fastest first.
func Supported() []*Set { return []*Set{neon, Generic} }
