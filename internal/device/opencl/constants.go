package opencl

// Each constant has the name that Khronos's headers give it beside it, and a test compares the two.
const (
	statusDeviceNotFound   = -1    // CL_DEVICE_NOT_FOUND
	statusNoDeviceMemory   = -4    // CL_MEM_OBJECT_ALLOCATION_FAILURE
	statusOutOfResources   = -5    // CL_OUT_OF_RESOURCES
	statusNoHostMemory     = -6    // CL_OUT_OF_HOST_MEMORY
	statusPlatformNotFound = -1001 // CL_PLATFORM_NOT_FOUND_KHR

	platformVersion = 0x0901 // CL_PLATFORM_VERSION
	platformName    = 0x0902 // CL_PLATFORM_NAME
	contextPlatform = 0x1084 // CL_CONTEXT_PLATFORM

	typeCPU = 1 << 1     // CL_DEVICE_TYPE_CPU
	typeGPU = 1 << 2     // CL_DEVICE_TYPE_GPU
	typeAll = 0xFFFFFFFF // CL_DEVICE_TYPE_ALL

	deviceType              = 0x1000 // CL_DEVICE_TYPE
	deviceVendorID          = 0x1001 // CL_DEVICE_VENDOR_ID
	deviceComputeUnits      = 0x1002 // CL_DEVICE_MAX_COMPUTE_UNITS
	deviceMaxGroupSize      = 0x1004 // CL_DEVICE_MAX_WORK_GROUP_SIZE
	deviceMaxItemSizes      = 0x1005 // CL_DEVICE_MAX_WORK_ITEM_SIZES
	deviceMaxAllocation     = 0x1010 // CL_DEVICE_MAX_MEM_ALLOC_SIZE
	deviceAlignmentBits     = 0x1019 // CL_DEVICE_MEM_BASE_ADDR_ALIGN
	deviceFloatConfig       = 0x101B // CL_DEVICE_SINGLE_FP_CONFIG
	deviceCacheSize         = 0x101E // CL_DEVICE_GLOBAL_MEM_CACHE_SIZE
	deviceMemorySize        = 0x101F // CL_DEVICE_GLOBAL_MEM_SIZE
	deviceLocalMemorySize   = 0x1023 // CL_DEVICE_LOCAL_MEM_SIZE
	deviceTimerResolution   = 0x1025 // CL_DEVICE_PROFILING_TIMER_RESOLUTION
	deviceLittleEndian      = 0x1026 // CL_DEVICE_ENDIAN_LITTLE
	deviceAvailable         = 0x1027 // CL_DEVICE_AVAILABLE
	deviceCompilerAvailable = 0x1028 // CL_DEVICE_COMPILER_AVAILABLE
	deviceName              = 0x102B // CL_DEVICE_NAME
	deviceVendor            = 0x102C // CL_DEVICE_VENDOR
	deviceDriverVersion     = 0x102D // CL_DRIVER_VERSION
	deviceVersion           = 0x102F // CL_DEVICE_VERSION
	deviceExtensions        = 0x1030 // CL_DEVICE_EXTENSIONS
	deviceUnifiedMemory     = 0x1035 // CL_DEVICE_HOST_UNIFIED_MEMORY
	deviceSVMCapabilities   = 0x1053 // CL_DEVICE_SVM_CAPABILITIES
	deviceMaxSubGroups      = 0x105C // CL_DEVICE_MAX_NUM_SUB_GROUPS
	deviceUUID              = 0x106A // CL_DEVICE_UUID_KHR
	devicePCIAddress        = 0x410F // CL_DEVICE_PCI_BUS_INFO_KHR
	deviceWarpSizeNV        = 0x4003 // CL_DEVICE_WARP_SIZE_NV
	deviceWavefrontWidthAMD = 0x4043 // CL_DEVICE_WAVEFRONT_WIDTH_AMD
	deviceFreeMemoryAMD     = 0x4039 // CL_DEVICE_GLOBAL_FREE_MEMORY_AMD
	deviceTopologyAMD       = 0x4037 // CL_DEVICE_TOPOLOGY_AMD
	deviceSubGroupSizes     = 0x4108 // CL_DEVICE_SUB_GROUP_SIZES_INTEL
	deviceIPVersion         = 0x4250 // CL_DEVICE_IP_VERSION_INTEL
	deviceID                = 0x4251 // CL_DEVICE_ID_INTEL
	deviceSlices            = 0x4252 // CL_DEVICE_NUM_SLICES_INTEL
	deviceSubSlicesPerSlice = 0x4253 // CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL

	subnormals       = 1 << 0 // CL_FP_DENORM
	correctlyRounded = 1 << 7 // CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
	svmCoarseGrain   = 1 << 0 // CL_DEVICE_SVM_COARSE_GRAIN_BUFFER

	queueProperties     = 0x1093 // CL_QUEUE_PROPERTIES
	queueProfiling      = 1 << 1 // CL_QUEUE_PROFILING_ENABLE
	queuePriority       = 0x1096 // CL_QUEUE_PRIORITY_KHR
	queuePriorityHigh   = 1 << 0 // CL_QUEUE_PRIORITY_HIGH_KHR
	queuePriorityMedium = 1 << 1 // CL_QUEUE_PRIORITY_MED_KHR
	queuePriorityLow    = 1 << 2 // CL_QUEUE_PRIORITY_LOW_KHR

	memReadWrite = 1 << 0 // CL_MEM_READ_WRITE
	memOnHost    = 1 << 4 // CL_MEM_ALLOC_HOST_PTR
	mapRead      = 1 << 0 // CL_MAP_READ
	mapWrite     = 1 << 1 // CL_MAP_WRITE
	bufferRegion = 0x1220 // CL_BUFFER_CREATE_TYPE_REGION

	programBinarySizes = 0x1165 // CL_PROGRAM_BINARY_SIZES
	programBinaries    = 0x1166 // CL_PROGRAM_BINARIES
	programBuildLog    = 0x1183 // CL_PROGRAM_BUILD_LOG
	kernelArgCount     = 0x1191 // CL_KERNEL_NUM_ARGS
	kernelMaxGroupSize = 0x11B0 // CL_KERNEL_WORK_GROUP_SIZE

	eventStatus  = 0x11D3 // CL_EVENT_COMMAND_EXECUTION_STATUS
	eventEndTime = 0x1283 // CL_PROFILING_COMMAND_END
	complete     = 0      // CL_COMPLETE
)

var statusNames = map[int32]string{
	-1: "CL_DEVICE_NOT_FOUND", -2: "CL_DEVICE_NOT_AVAILABLE", -3: "CL_COMPILER_NOT_AVAILABLE",
	-4: "CL_MEM_OBJECT_ALLOCATION_FAILURE", -5: "CL_OUT_OF_RESOURCES", -6: "CL_OUT_OF_HOST_MEMORY",
	-7: "CL_PROFILING_INFO_NOT_AVAILABLE", -8: "CL_MEM_COPY_OVERLAP", -11: "CL_BUILD_PROGRAM_FAILURE",
	-12: "CL_MAP_FAILURE", -13: "CL_MISALIGNED_SUB_BUFFER_OFFSET", -14: "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
	-30: "CL_INVALID_VALUE", -32: "CL_INVALID_PLATFORM", -33: "CL_INVALID_DEVICE", -34: "CL_INVALID_CONTEXT",
	-35: "CL_INVALID_QUEUE_PROPERTIES", -36: "CL_INVALID_COMMAND_QUEUE", -38: "CL_INVALID_MEM_OBJECT",
	-42: "CL_INVALID_BINARY", -43: "CL_INVALID_BUILD_OPTIONS", -44: "CL_INVALID_PROGRAM",
	-45: "CL_INVALID_PROGRAM_EXECUTABLE", -46: "CL_INVALID_KERNEL_NAME", -48: "CL_INVALID_KERNEL",
	-49: "CL_INVALID_ARG_INDEX", -50: "CL_INVALID_ARG_VALUE", -51: "CL_INVALID_ARG_SIZE", -52: "CL_INVALID_KERNEL_ARGS",
	-54: "CL_INVALID_WORK_GROUP_SIZE", -55: "CL_INVALID_WORK_ITEM_SIZE", -57: "CL_INVALID_EVENT_WAIT_LIST",
	-58: "CL_INVALID_EVENT", -59: "CL_INVALID_OPERATION", -61: "CL_INVALID_BUFFER_SIZE",
	-63: "CL_INVALID_GLOBAL_WORK_SIZE", -1001: "CL_PLATFORM_NOT_FOUND_KHR",
}
