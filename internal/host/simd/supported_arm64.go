package simd

// neon needs only what every arm64 CPU has. Where it has no loop of its own, it has that of [Generic].
var neon = func() *Set {
	set := *Generic
	set.Name = "neon"
	return &set
}()

// Supported returns the sets that this CPU can run, fastest first.
func Supported() []*Set { return []*Set{neon, Generic} }
