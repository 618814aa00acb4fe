package workers

// relax leaves the core to its other thread for some tens of nanoseconds. A loop that waits calls it.
func relax()
