package driver

// LimitReporter is implemented by a [Device] that can tell what its kernels may use. accel then plans each built-in
// operation for that device, and refuses a kernel that exceeds a limit before the backend sees it.
type LimitReporter interface {
	// Limits is called as the device is opened, and its answer is kept.
	Limits() Limits
}

// Limits are the bounds and features of a device's kernels. The zero value is that of a device which does not tell.
// Any other has a GroupSize, and no negative number, or the device does not open.
type Limits struct {
	GroupSize    int `json:"group_size"`    // the most items in a group; the built-in kernels need 64
	SharedMemory int `json:"shared_memory"` // the most bytes in a group's shared arrays, or 0 for no bound of the device's own
	SubgroupSize int `json:"subgroup_size"` // the items that run in step, as a warp does, or 0 if there is no fixed number

	// SerialGroups is true if one thread runs all the items of a group, as on a CPU.
	SerialGroups bool `json:"serial_groups"`

	// Atomics32 covers the atomic functions of package kernel on types of 32 bits, and Atomics64 those on types of 64.
	Atomics32 bool `json:"atomics32"`
	Atomics64 bool `json:"atomics64"`
}
