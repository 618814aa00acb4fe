/* The HIP runtime, hiprtc, rocBLAS and ROCTx in one library. It is compiled against the headers of HIP 5.2, the
 * latest that Debian has. What came later, and rocBLAS, follow AMD's documentation. */
#define _GNU_SOURCE
#include "core.h"

#define __HIP_PLATFORM_AMD__
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const hipError_t codes[STATUSES] = {
    hipSuccess, hipErrorNotReady, hipErrorInvalidValue, hipErrorOutOfMemory, hipErrorNotInitialized,
    hipErrorNoDevice, hipErrorInvalidDevice, hipErrorInvalidContext, hipErrorInvalidHandle, hipErrorInvalidImage,
    hipErrorNotFound, hipErrorStreamCaptureUnjoined, hipErrorPeerAccessAlreadyEnabled, hipErrorIllegalAddress,
    hipErrorStreamCaptureInvalidated};

/* The first three are in the source of AMD's runtime. ROCm 7.2 has the last. */
const rules vendor = {.wait_locks_event = 1, .forks_nest = 1, .free_waits = 1, .range_holds_pages = 1};

#define GIVE(result) return codes[result]
#define GIVE_IF(condition, result) return codes[(condition) ? (result) : BAD_VALUE]

enum { LEAST_PRIORITY = 1, GREATEST_PRIORITY = -1, ATTRIBUTE_VIRTUAL_MEMORY = 89 };

static int major(void) { return setting("STANDIN_ROCM", 7); }

hipError_t hipDrvGetErrorString(hipError_t code, const char **text) {
  for (int i = 0; i < STATUSES; i++) {
    if (codes[i] == code) return *text = status_names[i], hipSuccess;
  }
  GIVE(BAD_VALUE);
}

hipError_t hipDrvGetErrorName(hipError_t code, const char **text) { return hipDrvGetErrorString(code, text); }
hipError_t hipInit(unsigned flags) { GIVE_IF(!flags, start("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")); }
hipError_t hipRuntimeGetVersion(int *version) { *version = major() * 10000000 + 51831; GIVE(OK); }
hipError_t hipGetDeviceCount(int *count) { GIVE(count_devices(count)); }
hipError_t hipDeviceGet(hipDevice_t *device, int ordinal) { GIVE(check_device(*device = ordinal)); }
hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) { GIVE(device_name(name, size, device)); }
hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device) { GIVE(device_uuid(uuid, device)); }
hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) { *bytes = CAPACITY; GIVE(check_device(device)); }
hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) { *can = device != peer; GIVE(check_device(peer)); }

hipError_t hipGetDevicePropertiesR0600(char *properties, int device) {
  enum { SIZE = 1472, GCN_ARCH_NAME = 1160 };
  strcpy((char *)memset(properties, 0, SIZE) + GCN_ARCH_NAME, "gfx942:sramecc+:xnack-");
  GIVE(check_device(device));
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
  if (check_device(device)) GIVE(BAD_DEVICE);
  switch ((int)attribute) {
  case hipDeviceAttributeMaxGridDimX: *value = INT32_MAX; break;
  case hipDeviceAttributeComputeCapabilityMajor: *value = 9; break;
  case hipDeviceAttributeComputeCapabilityMinor: case hipDeviceAttributeMultiprocessorCount: *value = 4; break;
  case hipDeviceAttributeMaxThreadsPerBlock: *value = MAX_ITEMS; break;
  case hipDeviceAttributeMaxSharedMemoryPerBlock: *value = 64 << 10; break;
  case hipDeviceAttributeWarpSize: *value = 64; break;
  case hipDeviceAttributePciBusId: *value = 0x20 + card_of(device); break;
  case ATTRIBUTE_VIRTUAL_MEMORY: *value = 1; break;
  default: *value = 0;
  }
  GIVE(OK);
}

hipError_t hipSetDevice(int device) { return injected() ?: codes[set_device(device)]; }
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) { GIVE_IF(!flags, enable_peer(peer)); }

hipError_t hipDeviceGetStreamPriorityRange(int *least, int *greatest) {
  *least = LEAST_PRIORITY, *greatest = GREATEST_PRIORITY;
  GIVE(current_device(&(int){0}));
}

#define ADDRESS(pointer) ((uintptr_t)(pointer))

hipError_t hipMemGetInfo(size_t *free, size_t *total) { GIVE(memory_info(free, total)); }
hipError_t hipMalloc(void **address, size_t size) { GIVE(allocate(address, size, 0)); }
hipError_t hipFree(void *address) { GIVE(deallocate(ADDRESS(address), 0)); }
hipError_t hipHostMalloc(void **address, size_t size, unsigned flags) { GIVE_IF(flags == hipHostMallocPortable, allocate(address, size, 1)); }
hipError_t hipHostFree(void *address) { GIVE(deallocate(ADDRESS(address), 1)); }

hipError_t hipPointerGetAttribute(void *value, hipPointer_attribute attribute, hipDeviceptr_t address) {
  GIVE_IF(attribute == HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, owner_of(ADDRESS(address), 1, value));
}

/* hipMemAllocationProp as ROCm 6 has it. */
typedef struct { hipMemAllocationType type; int handle_types; hipMemLocation location; void *win32; uint8_t flags[4]; } page_properties;

static const page_properties *on_a_device(const void *properties) {
  const page_properties *p = properties;
  return p->type == hipMemAllocationTypePinned && !p->handle_types && p->location.type == hipMemLocationTypeDevice && !p->win32 ? p : 0;
}

hipError_t hipMemGetAllocationGranularity(size_t *size, const hipMemAllocationProp *p, hipMemAllocationGranularity_flags option) {
  *size = 4096;
  GIVE_IF(on_a_device(p) && option == hipMemAllocationGranularityMinimum, OK);
}

hipError_t hipMemAddressReserve(void **address, size_t size, size_t alignment, void *wanted, unsigned long long flags) {
  GIVE_IF(!flags, reserve(address, size));
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t *page, size_t size, const hipMemAllocationProp *p, unsigned long long flags) {
  GIVE_IF(on_a_device(p) && !flags, create_page(page, size, on_a_device(p)->location.id));
}

hipError_t hipMemMap(void *address, size_t size, size_t offset, hipMemGenericAllocationHandle_t page, unsigned long long flags) {
  GIVE_IF(!offset && !flags, map_page(ADDRESS(address), size, ADDRESS(page)));
}

hipError_t hipMemSetAccess(void *address, size_t size, const hipMemAccessDesc *access, size_t count) {
  for (; count--; access++) {
    const int is_sound = access->location.type == hipMemLocationTypeDevice && access->flags == hipMemAccessFlagsProtReadWrite;
    if (!is_sound || allow(ADDRESS(address), size, access->location.id)) GIVE(BAD_VALUE);
  }
  GIVE(OK);
}

hipError_t hipMemAddressFree(void *address, size_t size) { GIVE(unreserve(ADDRESS(address), size)); }
hipError_t hipMemRelease(hipMemGenericAllocationHandle_t page) { GIVE(release_page(ADDRESS(page))); }
hipError_t hipMemUnmap(void *address, size_t size) { GIVE(unmap_page(ADDRESS(address), size)); }

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t s) {
  GIVE_IF(kind == hipMemcpyDefault, copy(ADDRESS(to), ADDRESS(from), size, s, 0));
}

/* ROCm 6 takes each mapped page for an allocation of its own. */
static status memset_async(hipDeviceptr_t to, uint32_t value, int width, size_t count, hipStream_t s) {
  REQUIRE(major() > 6 || !crosses_pages(ADDRESS(to), width * count), BAD_VALUE);
  return fill(ADDRESS(to), value, width, count, s);
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t count, hipStream_t s) { GIVE(memset_async(to, value, 1, count, s)); }
hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, size_t count, hipStream_t s) { GIVE(memset_async(to, value, 2, count, s)); }
hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t s) { GIVE(memset_async(to, value, 4, count, s)); }

hipError_t hipStreamCreateWithPriority(hipStream_t *s, unsigned flags, int priority) {
  GIVE_IF(flags == hipStreamNonBlocking, create_stream(s, priority, LEAST_PRIORITY, GREATEST_PRIORITY));
}

hipError_t hipStreamDestroy(hipStream_t s) { GIVE(destroy(s, STREAM)); }
hipError_t hipStreamQuery(hipStream_t s) { GIVE(query_stream(s)); }
hipError_t hipStreamWaitEvent(hipStream_t s, hipEvent_t e, unsigned flags) { GIVE_IF(!flags, wait_in_stream(s, e)); }

/* A wait keeps a core busy unless its event has just the flag hipEventBlockingSync. */
static _Atomic int has_spinning_events, spinning_waits;

int standin_spinning_waits(void) { return spinning_waits; }

hipError_t hipEventCreateWithFlags(hipEvent_t *e, unsigned flags) {
  has_spinning_events |= flags != hipEventBlockingSync;
  GIVE_IF(!(flags & ~(hipEventBlockingSync | hipEventDisableTiming)), create_event(e, !(flags & hipEventDisableTiming)));
}

hipError_t hipEventRecord(hipEvent_t e, hipStream_t s) { GIVE(record(e, s)); }
hipError_t hipEventQuery(hipEvent_t e) { GIVE(query_event(e)); }
hipError_t hipEventSynchronize(hipEvent_t e) { spinning_waits += has_spinning_events; GIVE(await_event(e)); }
hipError_t hipEventDestroy(hipEvent_t e) { GIVE(destroy(e, EVENT)); }
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t end) { GIVE(elapsed(milliseconds, start, end)); }

hipError_t hipStreamBeginCapture(hipStream_t s, hipStreamCaptureMode mode) { GIVE_IF(mode == hipStreamCaptureModeRelaxed, begin_capture(s)); }
hipError_t hipStreamEndCapture(hipStream_t s, hipGraph_t *g) { GIVE(end_capture(s, g)); }
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *e, hipGraph_t g, unsigned long long flags) { GIVE_IF(!flags, instantiate(e, g)); }
hipError_t hipGraphLaunch(hipGraphExec_t e, hipStream_t s) { GIVE(launch_graph(e, s)); }
hipError_t hipGraphDestroy(hipGraph_t g) { GIVE(destroy(g, GRAPH)); }
hipError_t hipGraphExecDestroy(hipGraphExec_t e) { GIVE(destroy_executable(e)); }

hipError_t hipModuleLoadData(hipModule_t *m, const void *image) { GIVE(load_module(m, image, 0, 0)); }
hipError_t hipModuleGetFunction(hipFunction_t *f, hipModule_t m, const char *name) { GIVE(find_function(f, m, name)); }
hipError_t hipModuleUnload(hipModule_t m) { GIVE(destroy(m, MODULE)); }

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t f) {
  GIVE_IF(attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, max_items(value, f));
}

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned x, unsigned y, unsigned z, unsigned items_x, unsigned items_y, unsigned items_z,
                                 unsigned shared, hipStream_t s, void **params, void **extra) {
  GIVE_IF((uint64_t)x * items_x <= UINT32_MAX && z * items_y * items_z == 1 && !shared && !extra, launch(f, x, y, items_x, s, params));
}

#define PROGRAM ((program *)p)

const char *hiprtcGetErrorString(hiprtcResult result) { return result == HIPRTC_ERROR_COMPILATION ? "HIPRTC_ERROR_COMPILATION" : "HIPRTC_ERROR"; }
hiprtcResult hiprtcVersion(int *major, int *minor) { return *major = 9, *minor = 0, HIPRTC_SUCCESS; }
hiprtcResult hiprtcDestroyProgram(hiprtcProgram *p) { return free_program((program *)*p), HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram p, size_t *size) { return *size = strlen(PROGRAM->log), HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetProgramLog(hiprtcProgram p, char *log) { return memcpy(log, PROGRAM->log, strlen(PROGRAM->log)), HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetCodeSize(hiprtcProgram p, size_t *size) { return *size = PROGRAM->image_size, HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetCode(hiprtcProgram p, char *image) { return memcpy(image, PROGRAM->image, PROGRAM->image_size), HIPRTC_SUCCESS; }

hiprtcResult hiprtcCreateProgram(hiprtcProgram *p, const char *source, const char *name, int count, const char **headers, const char **names) {
  *p = (hiprtcProgram)new_program(source);
  return count ? HIPRTC_ERROR_INVALID_INPUT : HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram p, int count, const char **options) {
  while (count && strcmp(options[count - 1], "--offload-arch=gfx942:sramecc+:xnack-")) count--;
  return !count ? HIPRTC_ERROR_INVALID_OPTION : build(PROGRAM, "cuda") ? HIPRTC_SUCCESS : HIPRTC_ERROR_COMPILATION;
}

enum { INVALID_VALUE = 11, TRANSPOSE = 112, TYPE_F16 = 150, TYPE_F32, TYPE_F64, TYPE_BF16 = 168 };

static int blas_code(status s) { return s ? INVALID_VALUE : 0; }

const char *rocblas_status_to_string(int code) { return "rocblas_status_invalid_value"; }
int rocblas_create_handle(blas **h) { return blas_code(create(h, BLAS, sizeof(blas))); }
int rocblas_destroy_handle(blas *h) { return blas_code(destroy(h, BLAS)); }
int rocblas_set_stream(blas *h, hipStream_t s) { return h->stream = s, blas_code(check_own(s, STREAM)); }
int rocblas_set_atomics_mode(blas *h, int allowed) { return blas_code(check_own(h, BLAS)); }

static element element_of(int type) { return type == TYPE_F32 ? F32 : type == TYPE_F64 ? F64 : type == TYPE_F16 ? F16 : type == TYPE_BF16 ? BF16 : NO_TYPE; }

/* rocBLAS aborts the process at its first product if it has no file of kernels for the card. */
static void load_kernels(void) {
  char path[4096];
  Dl_info self;
  dladdr(load_kernels, &self);
  const char *chosen = getenv("ROCBLAS_TENSILE_LIBPATH"), *file = "TensileLibrary_lazy_gfx942.dat";
  if (chosen) snprintf(path, sizeof path, "%s/%s", chosen, file);
  else snprintf(path, sizeof path, "%.*s/rocblas/library/%s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname, file);
  if (access(path, R_OK)) abort();
}

int rocblas_gemm_strided_batched_ex(blas *h, int op_a, int op_b, int m, int n, int k, const void *alpha,
    const void *a, int a_type, int lda, int64_t a_stride, const void *b, int b_type, int ldb, int64_t b_stride, const void *beta,
    const void *c, int type, int ldc, int64_t c_stride, void *d, int d_type, int ldd, int64_t d_stride,
    int batches, int sums, int algorithm, int32_t solution, uint32_t flags) {
  load_kernels();
  const element e = element_of(a_type);
  const int is_in_place = c == d && ldc == ldd && c_stride == d_stride;
  if (b_type != a_type || d_type != type || !is_in_place || sums != (e == F64 ? TYPE_F64 : TYPE_F32) || algorithm || solution || flags) {
    return INVALID_VALUE;
  }
  return blas_code(multiply(h, e, element_of(type), m, n, k, batches, alpha, (matrix){a, op_a == TRANSPOSE, lda, a_stride},
                            (matrix){b, op_b == TRANSPOSE, ldb, b_stride}, beta, (matrix){d, 0, ldd, d_stride}));
}

uint64_t roctxRangeStartA(const char *name) { return begin_range(name); }
void roctxRangeStop(uint64_t range) { end_range(range); }
