/* CNDrv, CNRTC and CNPX in one library. No package has their headers, so this follows public copies of cn_api.h
 * 2.15, cnrtc.h 0.5 and cnpx.h. */
#include "core.h"

#include <stdlib.h>
#include <string.h>

typedef uint64_t CNdev, CNaddr;

static const int codes[STATUSES] = {
    [NOT_READY] = 1, [NOT_STARTED] = 100002, [NO_DEVICE] = 100004, [BAD_DEVICE] = 100005, [BAD_VALUE] = 100006, [BAD_HANDLE] = 100006,
    [NO_MEMORY] = 100100, [LOST] = 100124, [BAD_CONTEXT] = 100201, [NOT_FOUND] = 100301, [UNJOINED] = 100364, [BAD_IMAGE] = 101315, [PEER_ENABLED] = -1,
    [INVALIDATED] = 100361};

const rules vendor = {.copies_on_owner = 1};

#define GIVE(result) return codes[result]
#define GIVE_IF(condition, result) return codes[(condition) ? (result) : BAD_VALUE]

/* A CNdev is not an ordinal, and does not fit in 32 bits. */
#define FIRST_DEVICE (UINT64_C(7) << 32)
#define ORDINAL(device) ((int64_t)((device) - FIRST_DEVICE))

enum { LEAST_PRIORITY = 7, GREATEST_PRIORITY = 0, TIMED_OUT = 100052 };

static int waits_across_contexts(void) { return setting("STANDIN_WAITS_ACROSS", 1); }

int cnGetErrorString(int code, const char **text) {
  for (int i = 0; i < STATUSES; i++) {
    if (codes[i] == code) return *text = status_names[i], 0;
  }
  GIVE(BAD_VALUE);
}

int cnGetErrorName(int code, const char **text) { return cnGetErrorString(code, text); }
int cnInit(unsigned flags) { GIVE_IF(!flags, start(getenv("CN_VISIBLE_DEVICES") ? "CN_VISIBLE_DEVICES" : "MLU_VISIBLE_DEVICES", 0)); }
int cnGetLibVersion(int *major, int *minor, int *patch) { *major = 2, *minor = 15, *patch = 5; GIVE(OK); }
int cnDeviceGetCount(int *count) { GIVE(count_devices(count)); }
int cnDeviceGet(CNdev *device, int ordinal) { *device = FIRST_DEVICE + ordinal; GIVE(check_device(ordinal)); }
int cnDeviceGetName(char *name, unsigned size, CNdev device) { GIVE(device_name(name, size, ORDINAL(device))); }
int cnDeviceGetUuid(void *uuid, CNdev device) { GIVE(device_uuid(uuid, ORDINAL(device))); }
int cnDeviceTotalMem(uint64_t *bytes, CNdev device) { *bytes = CAPACITY; GIVE(check_device(ORDINAL(device))); }
int cnDeviceCanPeerAble(int *can, CNdev device, CNdev peer) { *can = device != peer; GIVE(check_device(ORDINAL(peer))); }

int cnDeviceGetAttribute(int *value, int attribute, CNdev device) {
  if (check_device(ORDINAL(device))) GIVE(BAD_DEVICE);
  switch (attribute) {
  case 0x1: *value = 5; break;     /* the major version */
  case 0x4: case 0x7: *value = 1; break; /* f16 and bf16 */
  case 0x109: *value = waits_across_contexts(); break;
  case 0x201: *value = 65535; break;
  case 0x205: *value = 3; break;   /* clusters */
  case 0x206: *value = 4; break;   /* cores in each */
  case 0x20a: *value = 592; break; /* the instruction set */
  case 0x302: *value = 512 << 10; break; /* the NRAM of a core */
  case 0x406: *value = 0x30 + card_of(ORDINAL(device)); break;
  default: *value = 0;
  }
  GIVE(OK);
}

int cnSharedContextAcquire(void **context, CNdev device) { GIVE(context_of(context, ORDINAL(device))); }
int cnCtxSetCurrent(void *context) { return injected() ?: codes[set_context(context)]; }

int cnCtxGetQueuePriorityRange(int *min, int *max) {
  *min = LEAST_PRIORITY, *max = GREATEST_PRIORITY;
  GIVE(current_device(&(int){0}));
}

int cnMemGetInfo(uint64_t *free, uint64_t *total) { GIVE(memory_info(free, total)); }
int cnMalloc(CNaddr *address, uint64_t size) { GIVE(allocate(address, size, 0)); }
int cnFree(CNaddr address) { GIVE(deallocate(address, 0)); }
int cnMallocHost(void **address, uint64_t size) { GIVE(allocate(address, size, 1)); }
int cnFreeHost(void *address) { GIVE(deallocate((uintptr_t)address, 1)); }
int cnGetMemAttribute(void *value, int attribute, CNaddr address) { GIVE_IF(attribute == 7, owner_of(address, 1, value)); }
int cnMemcpyAsync_V3(CNaddr to, CNaddr from, uint64_t size, void *q) { GIVE(copy(to, from, size, q, 0)); }

static int is_in(void *context, CNaddr address) {
  int device, owner;
  return !device_of_context(context, &device) && !owner_of(address, 1, &owner) && device == owner;
}

int cnMemcpyPeerAsync(CNaddr to, void *to_context, CNaddr from, void *from_context, uint64_t size, void *q) {
  GIVE_IF(is_in(to_context, to) && is_in(from_context, from), copy(to, from, size, q, 1));
}

/* Nothing says that these take host memory. */
static status fill_device(CNaddr to, uint32_t value, int width, uint64_t count, void *q) {
  return check_own_memory(to, width * count) ?: fill(to, value, width, count, q);
}

int cnMemsetD8Async(CNaddr to, unsigned char value, uint64_t count, void *q) { GIVE(fill_device(to, value, 1, count, q)); }
int cnMemsetD16Async(CNaddr to, unsigned short value, uint64_t count, void *q) { GIVE(fill_device(to, value, 2, count, q)); }
int cnMemsetD32Async(CNaddr to, unsigned value, uint64_t count, void *q) { GIVE(fill_device(to, value, 4, count, q)); }

int cnCreateQueueWithPriority(void **q, unsigned flags, int priority) { GIVE_IF(!flags, create_stream(q, priority, LEAST_PRIORITY, GREATEST_PRIORITY)); }
int cnDestroyQueue(void *q) { GIVE(destroy(q, STREAM)); }
int cnQueryQueue(void *q) { GIVE(query_stream(q)); }
int cnQueueWaitNotifier(void *q, void *n) { GIVE((waits_across_contexts() ? OK : check_own(n, EVENT)) ?: wait_in_stream(q, n)); }

int cnCreateNotifier(void **n, unsigned flags) { GIVE_IF(flags == 0 || flags == 2 || flags == 4, create_event(n, flags == 0)); }
int cnPlaceNotifier(void *n, void *q) { GIVE(record(n, q)); }
int cnQueryNotifier(void *n) { GIVE(query_event(n)); }
int cnDestroyNotifier(void *n) { GIVE(destroy(n, EVENT)); }
int cnNotifierElapsedTime(float *milliseconds, void *start, void *end) { GIVE(elapsed(milliseconds, start, end)); }

/* A wait may give up on work that is still running. Every other one of these does. */
static _Atomic int waits, timeouts;

int standin_timeouts(void) { return timeouts; }

int cnWaitNotifier(void *n) {
  if (query_event(n) != NOT_READY || waits++ % 2) GIVE(await_event(n));
  timeouts++;
  return TIMED_OUT;
}

int cnQueueBeginCapture(void *q, int mode) { GIVE_IF(mode == 2, begin_capture(q)); }
int cnQueueEndCapture(void *q, void **topo) { GIVE(end_capture(q, topo)); }
int cnTaskTopoInstantiate(void **entity, void *topo, void **node, char *log, size_t size) { GIVE_IF(!node && !log && !size, instantiate(entity, topo)); }
int cnTaskTopoEntityInvoke(void *entity, void *q) { GIVE(launch_graph(entity, q)); }
int cnTaskTopoDestroy(void *topo) { GIVE(destroy(topo, GRAPH)); }
int cnTaskTopoEntityDestroy(void *entity) { GIVE(destroy_executable(entity)); }

int cnModuleLoadFatBinary(const void *image, void **m) { GIVE(load_module(m, image, 0, 0)); }
int cnModuleGetKernel(void *m, const char *name, void **k) { GIVE(find_function(k, m, name)); }
int cnModuleUnload(void *m) { GIVE(destroy(m, MODULE)); }

int cnInvokeKernel(void *k, unsigned x, unsigned y, unsigned z, int class, unsigned reserved, void *q, void **params, void **extra) {
  GIVE_IF(x <= 65535 && y == 1 && z == 1 && class == 1 && !reserved && !extra, launch(k, x, 1, 1, q, params));
}

const char *cnrtcTransStatusToString(int code) { return "CNRTC_COMPILE_ERROR"; }
int cnrtcVersion(int *major, int *minor) { return *major = 0, *minor = 5, 0; }
int cnrtcDestroyCode(program **p) { return free_program(*p), 0; }
int cnrtcGetCompilationLogSize(program *p, uint32_t *size) { return *size = strlen(p->log) + 1, 0; }
int cnrtcGetCompilationLog(program *p, char *log) { return strcpy(log, p->log), 0; }
int cnrtcGetFatBinarySize(program *p, uint32_t *size) { return *size = p->image_size, 0; }
int cnrtcGetFatBinary(program *p, void *image) { return memcpy(image, p->image, p->image_size), 0; }

int cnrtcCreateCode(program **p, const char *source, const char *name, int count, const char **headers, const char **names) {
  *p = new_program(source);
  return count != 0;
}

int cnrtcCompileCode(program *p, int count, const char **options) {
  int found = 0;
  while (count--) found += !strcmp(options[count], "--bang-mlu-arch=mtp_592") + !strcmp(options[count], "--bang-fatbin-only");
  return found != 2 || !build(p, "bang");
}

/* A profiler fills in the table of functions that cnpx.h would call. */
typedef struct {
  uint32_t state, version;
  void *init, *mark, *push, *pop, *name_thread, *name_queue;
  int (*range_start)(const char *, void **);
  void (*range_end)(void *);
  void *later[20];
} cnpx_table;

static int range_start(const char *name, void **range) { return *range = (void *)begin_range(name), 0; }
static void range_end(void *range) { end_range((uint64_t)range); }

void cnpxInitInternal(cnpx_table *table) {
  if (table->version == 5) *table = (cnpx_table){table->state, table->version, .range_start = range_start, .range_end = range_end};
}

/* CNCL 1.25, which has neither f64 nor a mean. */
typedef struct { char data[ID_SIZE]; uint64_t hash; } clique;
enum { HASH = 0x5eed, ASYNC_IN_PROGRESS = 6 };

static int cncl(verb v, const void *from, void *to, size_t count, int type, int op, int peer, void *c, void *q) {
  const element e = type == 0x10 ? F16 : type == 0x11 ? BF16 : type == 0x12 ? F32 : type == 0x22 ? I32 : type == 0x23 ? I64 : type == 0x30 ? U8
                  : type == 0x20 ? I8 : type == 0x21 ? I16 : type == 0x31 ? U16 : type == 0x32 ? U32 : type == 0x33 ? U64 : NO_TYPE;
  return op > 3 ? BAD_VALUE : add_step(c, q, (step){v, from, to, count, e, op, peer});
}

const char *cnclGetErrorStr(int code) { return status_names[code]; }
int cnclGetCliqueId(clique *id) { return new_id(id->data), id->hash = HASH, 0; }
int cnclFreeComm(void *c) { return close_communicator(c); }
int cnclAbortComm(void *c) { return abort_communicator(c); }
int cnclGetCommAsyncError(void *c) { return query_communicator(c) == NOT_READY ? ASYNC_IN_PROGRESS : check_any(c, COMMUNICATOR); }
int cnclGroupStart(void) { return begin_group(); }
int cnclGroupEnd(void) { return end_group(); }
int cnclAllReduce(const void *from, void *to, size_t n, int type, int op, void *c, void *q) { return cncl(ALL_REDUCE, from, to, n, type, op, 0, c, q); }
int cnclReduce(const void *from, void *to, size_t n, int type, int op, int root, void *c, void *q) { return cncl(REDUCE, from, to, n, type, op, root, c, q); }
int cnclReduceScatter(const void *from, void *to, size_t n, int type, int op, void *c, void *q) { return cncl(REDUCE_SCATTER, from, to, n, type, op, 0, c, q); }
int cnclBroadcast(const void *from, void *to, size_t n, int type, int root, void *c, void *q) { return cncl(BROADCAST, from, to, n, type, 0, root, c, q); }
int cnclAllGather(const void *from, void *to, size_t n, int type, void *c, void *q) { return cncl(ALL_GATHER, from, to, n, type, 0, 0, c, q); }
int cnclSend(void *from, size_t n, int type, int peer, void *c, void *q) { return cncl(SEND, from, 0, n, type, 0, peer, c, q); }
int cnclRecv(void *to, size_t n, int type, int peer, void *c, void *q) { return cncl(RECEIVE, 0, to, n, type, 0, peer, c, q); }

int cnclInitComms(void **c, int count, const int *devices, const int *ranks, int size, const clique *id) {
  int device;
  TRY(current_device(&device));
  return count != 1 || *devices != device || id->hash != HASH ? BAD_VALUE : connect_rank(c, id->data, *ranks, size, 1);
}
