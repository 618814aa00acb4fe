package cpu

// SharesHostMemory implements driver.HostSharer.
func (*device) SharesHostMemory() bool { return true }
