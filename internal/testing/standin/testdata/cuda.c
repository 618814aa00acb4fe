/* The driver, NVRTC, cuBLAS and NVTX in one library. It is compiled against NVIDIA's own headers, which supply
 * every signature, versioned name, constant and struct. */
#include "core.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>
#include <string.h>

static const CUresult codes[STATUSES] = {
    CUDA_SUCCESS, CUDA_ERROR_NOT_READY, CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_NOT_INITIALIZED,
    CUDA_ERROR_NO_DEVICE, CUDA_ERROR_INVALID_DEVICE, CUDA_ERROR_INVALID_CONTEXT, CUDA_ERROR_INVALID_HANDLE, CUDA_ERROR_INVALID_IMAGE,
    CUDA_ERROR_NOT_FOUND, CUDA_ERROR_STREAM_CAPTURE_UNJOINED, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_STREAM_CAPTURE_INVALIDATED};

const rules vendor = {.free_waits = 1};

#define GIVE(result) return codes[result]
#define GIVE_IF(condition, result) return codes[(condition) ? (result) : BAD_VALUE]

enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5, MAX_COLUMNS = 100 /* so few that launches fold into rows */ };

static int capability(void) { return setting("STANDIN_CAPABILITY", 90); }

CUresult cuGetErrorString(CUresult code, const char **text) {
  for (int i = 0; i < STATUSES; i++) {
    if (codes[i] == code) return *text = status_names[i], CUDA_SUCCESS;
  }
  GIVE(BAD_VALUE);
}

CUresult cuGetErrorName(CUresult code, const char **text) { return cuGetErrorString(code, text); }
CUresult cuInit(unsigned flags) { GIVE_IF(!flags, start("CUDA_VISIBLE_DEVICES", 0)); }
CUresult cuDriverGetVersion(int *version) { *version = CUDA_VERSION; GIVE(OK); }
CUresult cuDeviceGetCount(int *count) { GIVE(count_devices(count)); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { GIVE(check_device(*device = ordinal)); }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { GIVE(device_name(name, size, device)); }
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { GIVE(device_uuid(uuid, device)); }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) { *bytes = CAPACITY; GIVE(check_device(device)); }
CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) { *can = device != peer; GIVE(check_device(peer)); }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  if (check_device(device)) GIVE(BAD_DEVICE);
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: *value = MAX_COLUMNS; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capability() / 10; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capability() % 10; break;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 4; break;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = MAX_ITEMS; break;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: *value = 48 << 10; break;
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE: *value = 32; break;
  case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: *value = 0x10 + card_of(device); break;
  case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: *value = 1; break;
  default: *value = 0;
  }
  GIVE(OK);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { GIVE(context_of(context, device)); }
CUresult cuCtxSetCurrent(CUcontext context) { return injected() ?: codes[set_context(context)]; }

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  *least = LEAST_PRIORITY, *greatest = GREATEST_PRIORITY;
  GIVE(current_device(&(int){0}));
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  int device;
  GIVE_IF(!flags && !device_of_context(peer, &device), enable_peer(device));
}

CUresult cuMemGetInfo(size_t *free, size_t *total) { GIVE(memory_info(free, total)); }
CUresult cuMemAlloc(CUdeviceptr *address, size_t size) { GIVE(allocate(address, size, 0)); }
CUresult cuMemFree(CUdeviceptr address) { GIVE(deallocate(address, 0)); }
CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) { GIVE_IF(flags == CU_MEMHOSTALLOC_PORTABLE, allocate(address, size, 1)); }
CUresult cuMemFreeHost(void *address) { GIVE(deallocate((uintptr_t)address, 1)); }

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  GIVE_IF(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, owner_of(address, 1, value));
}

static int is_on_a_device(const CUmemAllocationProp *p) {
  const CUmemAllocationProp plain = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = p->location.id}};
  return !memcmp(p, &plain, sizeof plain);
}

CUresult cuMemGetAllocationGranularity(size_t *size, const CUmemAllocationProp *p, CUmemAllocationGranularity_flags option) {
  *size = PAGE;
  GIVE_IF(is_on_a_device(p) && option == CU_MEM_ALLOC_GRANULARITY_MINIMUM, OK);
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr wanted, unsigned long long flags) {
  GIVE_IF(!flags, reserve(address, size));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *page, size_t size, const CUmemAllocationProp *p, unsigned long long flags) {
  GIVE_IF(is_on_a_device(p) && !flags, create_page(page, size, p->location.id));
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle page, unsigned long long flags) {
  GIVE_IF(!offset && !flags, map_page(address, size, page));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count) {
  for (; count--; access++) {
    const int is_sound = access->location.type == CU_MEM_LOCATION_TYPE_DEVICE && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    if (!is_sound || allow(address, size, access->location.id)) GIVE(BAD_VALUE);
  }
  GIVE(OK);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) { GIVE(unreserve(address, size)); }
CUresult cuMemRelease(CUmemGenericAllocationHandle page) { GIVE(release_page(page)); }
CUresult cuMemUnmap(CUdeviceptr address, size_t size) { GIVE(unmap_page(address, size)); }
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream s) { GIVE(copy(to, from, size, s, 0)); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream s) { GIVE(fill(to, value, 1, count, s)); }
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream s) { GIVE(fill(to, value, 2, count, s)); }
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream s) { GIVE(fill(to, value, 4, count, s)); }

CUresult cuStreamCreateWithPriority(CUstream *s, unsigned flags, int priority) {
  GIVE_IF(flags == CU_STREAM_NON_BLOCKING, create_stream(s, priority, LEAST_PRIORITY, GREATEST_PRIORITY));
}

CUresult cuStreamDestroy(CUstream s) { GIVE(destroy(s, STREAM)); }
CUresult cuStreamQuery(CUstream s) { GIVE(query_stream(s)); }
CUresult cuStreamGetCtx(CUstream s, CUcontext *context) { GIVE(check_any(s, STREAM) ?: context_of(context, ((handle *)s)->device)); }
CUresult cuStreamWaitEvent(CUstream s, CUevent e, unsigned flags) { GIVE_IF(!flags, wait_in_stream(s, e)); }

CUresult cuEventCreate(CUevent *e, unsigned flags) {
  GIVE_IF(!(flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)), create_event(e, !(flags & CU_EVENT_DISABLE_TIMING)));
}

CUresult cuEventRecord(CUevent e, CUstream s) { GIVE(record(e, s)); }
CUresult cuEventQuery(CUevent e) { GIVE(query_event(e)); }
CUresult cuEventSynchronize(CUevent e) { GIVE(await_event(e)); }
CUresult cuEventDestroy(CUevent e) { GIVE(destroy(e, EVENT)); }
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) { GIVE(elapsed(milliseconds, start, end)); }

CUresult cuStreamBeginCapture(CUstream s, CUstreamCaptureMode mode) { GIVE_IF(mode == CU_STREAM_CAPTURE_MODE_RELAXED, begin_capture(s)); }
CUresult cuStreamEndCapture(CUstream s, CUgraph *g) { GIVE(end_capture(s, g)); }
CUresult cuGraphInstantiateWithFlags(CUgraphExec *e, CUgraph g, unsigned long long flags) { GIVE_IF(!flags, instantiate(e, g)); }
CUresult cuGraphLaunch(CUgraphExec e, CUstream s) { GIVE(launch_graph(e, s)); }
CUresult cuGraphDestroy(CUgraph g) { GIVE(destroy(g, GRAPH)); }
CUresult cuGraphExecDestroy(CUgraphExec e) { GIVE(destroy_executable(e)); }

CUresult cuModuleLoadDataEx(CUmodule *m, const void *image, unsigned count, CUjit_option *options, void **values) {
  const int has_log = count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER && options[1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES;
  GIVE_IF(has_log, load_module(m, image, values[0], (size_t)values[1]));
}

CUresult cuModuleGetFunction(CUfunction *f, CUmodule m, const char *name) { GIVE(find_function(f, m, name)); }
CUresult cuModuleUnload(CUmodule m) { GIVE(destroy(m, MODULE)); }
CUresult cuFuncGetParamInfo(CUfunction f, size_t index, size_t *offset, size_t *size) { GIVE(parameter(f, index, offset, size)); }

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction f) {
  GIVE_IF(attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, max_items(value, f));
}

CUresult cuLaunchKernel(CUfunction f, unsigned x, unsigned y, unsigned z, unsigned items_x, unsigned items_y, unsigned items_z,
                        unsigned shared, CUstream s, void **params, void **extra) {
  GIVE_IF(x <= MAX_COLUMNS && z * items_y * items_z == 1 && !shared && !extra, launch(f, x, y, items_x, s, params));
}

#define PROGRAM ((program *)p)

const char *nvrtcGetErrorString(nvrtcResult result) { return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION" : "NVRTC_ERROR"; }
nvrtcResult nvrtcVersion(int *major, int *minor) { return *major = CUDA_VERSION / 1000, *minor = 0, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetNumSupportedArchs(int *count) { return *count = 2, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetSupportedArchs(int *list) { return list[0] = 90, list[1] = 100, NVRTC_SUCCESS; }
nvrtcResult nvrtcDestroyProgram(nvrtcProgram *p) { return free_program((program *)*p), NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t *size) { return *size = strlen(PROGRAM->log) + 1, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram p, char *log) { return strcpy(log, PROGRAM->log), NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t *size) { return *size = PROGRAM->image_size, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram p, char *image) { return memcpy(image, PROGRAM->image, PROGRAM->image_size), NVRTC_SUCCESS; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram *p, const char *source, const char *name, int count, const char *const *headers, const char *const *names) {
  *p = (nvrtcProgram)new_program(source);
  return count ? NVRTC_ERROR_INVALID_INPUT : NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram p, int count, const char *const *options) {
  if (!count || strcmp(options[0], "--gpu-architecture=sm_90")) return NVRTC_ERROR_INVALID_OPTION;
  return build(PROGRAM, "cuda") ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

static cublasStatus_t blas_code(status s) { return s ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS; }

const char *cublasGetStatusString(cublasStatus_t code) { return "an unsupported value or parameter was passed"; }
cublasStatus_t cublasCreate(cublasHandle_t *h) { return capability() < 75 ? CUBLAS_STATUS_ARCH_MISMATCH : blas_code(create(h, BLAS, sizeof(blas))); }
cublasStatus_t cublasSetStream(cublasHandle_t h, cudaStream_t s) { return ((blas *)h)->stream = s, blas_code(check_own(s, STREAM)); }
cublasStatus_t cublasSetMathMode(cublasHandle_t h, cublasMath_t mode) { return blas_code(mode != CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION); }

cublasStatus_t cublasDestroy(cublasHandle_t h) {
  synchronize_device(((handle *)h)->device);
  return blas_code(destroy(h, BLAS));
}

static element element_of(cudaDataType type) {
  return type == CUDA_R_32F ? F32 : type == CUDA_R_64F ? F64 : type == CUDA_R_16F ? F16 : type == CUDA_R_16BF ? BF16 : NO_TYPE;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t h, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
    const void *alpha, const void *a, cudaDataType a_type, int lda, long long a_stride, const void *b, cudaDataType b_type, int ldb, long long b_stride,
    const void *beta, void *c, cudaDataType type, int ldc, long long c_stride, int batches, cublasComputeType_t sums, cublasGemmAlgo_t algorithm) {
  const element e = element_of(a_type);
  if (b_type != a_type || sums != (e == F64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F) || algorithm != CUBLAS_GEMM_DEFAULT) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  return blas_code(multiply((blas *)h, e, element_of(type), m, n, k, batches, alpha, (matrix){a, op_a == CUBLAS_OP_T, lda, a_stride},
                            (matrix){b, op_b == CUBLAS_OP_T, ldb, b_stride}, beta, (matrix){c, 0, ldc, c_stride}));
}

uint64_t nvtxRangeStartA(const char *name) { return begin_range(name); }
void nvtxRangeEnd(uint64_t range) { end_range(range); }
