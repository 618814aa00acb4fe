package hip

// Each comment is the name in AMD's headers, against which a test checks the value.
const (
	notReady           = 600 // hipErrorNotReady
	peerAlreadyEnabled = 704 // hipErrorPeerAccessAlreadyEnabled

	portable       = 1 // hipHostMallocPortable
	nonBlocking    = 1 // hipStreamNonBlocking
	disableTiming  = 2 // hipEventDisableTiming
	relaxedCapture = 2 // hipStreamCaptureModeRelaxed
	anyDirection   = 4 // hipMemcpyDefault
	pointerOrdinal = 9 // HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL

	integrated           = 16 // hipDeviceAttributeIntegrated
	l2CacheSize          = 19 // hipDeviceAttributeL2CacheSize
	capabilityMajor      = 23 // hipDeviceAttributeComputeCapabilityMajor
	maxGridX             = 29 // hipDeviceAttributeMaxGridDimX
	maxThreadsPerBlock   = 56 // hipDeviceAttributeMaxThreadsPerBlock
	capabilityMinor      = 61 // hipDeviceAttributeComputeCapabilityMinor
	multiprocessors      = 63 // hipDeviceAttributeMultiprocessorCount
	pciBus               = 67 // hipDeviceAttributePciBusId
	pciDevice            = 68 // hipDeviceAttributePciDeviceId
	pciDomain            = 69 // hipDeviceAttributePciDomainID
	sharedMemoryPerBlock = 74 // hipDeviceAttributeMaxSharedMemoryPerBlock
	warpSize             = 87 // hipDeviceAttributeWarpSize
	virtualMemory        = 89 // hipDeviceAttributeMemoryPoolsSupported + 1
)
