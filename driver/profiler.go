package driver

// Profiler is implemented by a [Backend] whose vendor has a profiler that shows named ranges.
type Profiler interface {
	// BeginRange is called only after Init. Its result is called once, perhaps on another thread, and is nil if
	// the vendor's library is absent.
	BeginRange(name string) (end func())
}
