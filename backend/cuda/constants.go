package cuda

// Each comment is the name in NVIDIA's headers, against which a test checks the value.
const (
	notReady            = 600 // CUDA_ERROR_NOT_READY
	peerAlreadyEnabled  = 704 // CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
	contained           = 226 // CUDA_ERROR_CONTAINED
	tensorMemoryLeak    = 721 // CUDA_ERROR_TENSOR_MEMORY_LEAK
	mpsClientTerminated = 810 // CUDA_ERROR_MPS_CLIENT_TERMINATED
	externalDevice      = 911 // CUDA_ERROR_EXTERNAL_DEVICE

	portable       = 1 // CU_MEMHOSTALLOC_PORTABLE
	nonBlocking    = 1 // CU_STREAM_NON_BLOCKING
	blockingSync   = 1 // CU_EVENT_BLOCKING_SYNC
	disableTiming  = 2 // CU_EVENT_DISABLE_TIMING
	relaxedCapture = 2 // CU_STREAM_CAPTURE_MODE_RELAXED
	pointerOrdinal = 9 // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
	errorLog       = 5 // CU_JIT_ERROR_LOG_BUFFER
	errorLogSize   = 6 // CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES

	maxThreadsPerBlock   = 1   // CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK
	maxGridX             = 5   // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X
	sharedMemoryPerBlock = 8   // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK
	warpSize             = 10  // CU_DEVICE_ATTRIBUTE_WARP_SIZE
	multiprocessors      = 16  // CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
	integrated           = 18  // CU_DEVICE_ATTRIBUTE_INTEGRATED
	pciBus               = 33  // CU_DEVICE_ATTRIBUTE_PCI_BUS_ID
	pciDevice            = 34  // CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID
	l2CacheSize          = 38  // CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
	pciDomain            = 50  // CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID
	capabilityMajor      = 75  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
	capabilityMinor      = 76  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
	virtualMemory        = 102 // CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED

	blasAllocFailed  = 3          // CUBLAS_STATUS_ALLOC_FAILED
	asItIs           = 0          // CUBLAS_OP_N
	transposed       = 1          // CUBLAS_OP_T
	defaultAlgorithm = 0xffffffff // (unsigned)CUBLAS_GEMM_DEFAULT
	sumAtFullWidth   = 16         // CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
	sumInF32         = 68         // CUBLAS_COMPUTE_32F
	sumInF64         = 70         // CUBLAS_COMPUTE_64F
	typeF32          = 0          // CUDA_R_32F
	typeF64          = 1          // CUDA_R_64F
	typeF16          = 2          // CUDA_R_16F
	typeBF16         = 14         // CUDA_R_16BF
)
