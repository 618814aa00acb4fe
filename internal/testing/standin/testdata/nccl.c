/* NCCL, and RCCL, which has its names and numbers. Beside cuda.c it is compiled against NVIDIA's header. */
#include "core.h"

#include <stdlib.h>

#if __has_include(<nccl.h>)
#include <nccl.h>
#else
typedef struct { char internal[128]; } ncclUniqueId;
typedef void *ncclComm_t, *cudaStream_t;
typedef int ncclRedOp_t;
typedef enum { ncclSuccess, ncclInvalidArgument = 4, ncclInProgress = 7 } ncclResult_t;
typedef struct { size_t size; unsigned magic, version; int blocking; } ncclConfig_t;
typedef enum { ncclInt8, ncclUint8, ncclInt32, ncclUint32, ncclInt64, ncclUint64, ncclFloat16, ncclFloat32, ncclFloat64, ncclBfloat16 } ncclDataType_t;
enum { ncclSum, ncclProd, ncclMax, ncclMin, ncclAvg };
#endif

_Static_assert(ncclSum == 0 && ncclProd == 1 && ncclMax == 2 && ncclMin == 3 && ncclAvg == 4 && sizeof(ncclUniqueId) == ID_SIZE, "");

static ncclResult_t code(status s) { return s == NOT_READY ? ncclInProgress : s ? ncclInvalidArgument : ncclSuccess; }

static ncclResult_t add(verb v, const void *from, void *to, size_t count, ncclDataType_t t, int op, int peer, ncclComm_t c, cudaStream_t s) {
  const element e = t == ncclFloat32 ? F32 : t == ncclFloat64 ? F64 : t == ncclFloat16 ? F16 : t == ncclBfloat16 ? BF16
                  : t == ncclInt32 ? I32 : t == ncclInt64 ? I64 : t == ncclUint8 ? U8
                  : t == ncclInt8 ? I8 : t == ncclUint32 ? U32 : t == ncclUint64 ? U64 : NO_TYPE;
  return code(add_step(c, s, (step){v, from, to, count, e, op, peer}));
}

#define TAIL ncclComm_t c, cudaStream_t s

const char *ncclGetErrorString(ncclResult_t result) { return "invalid argument"; }
ncclResult_t ncclGetUniqueId(ncclUniqueId *id) { return new_id(id->internal), ncclSuccess; }
ncclResult_t ncclCommInitRank(ncclComm_t *c, int size, ncclUniqueId id, int rank) { return code(connect_rank(c, id.internal, rank, size, 1)); }
ncclResult_t ncclCommFinalize(ncclComm_t c) { return code(check_any(c, COMMUNICATOR)); }
ncclResult_t ncclCommDestroy(ncclComm_t c) { return code(close_communicator(c)); }
ncclResult_t ncclCommAbort(ncclComm_t c) { return code(abort_communicator(c)); }
ncclResult_t ncclCommGetAsyncError(ncclComm_t c, ncclResult_t *result) { return *result = code(poll_communicator(c)), code(check_any(c, COMMUNICATOR)); }
ncclResult_t ncclGroupStart(void) { return code(begin_group()); }
ncclResult_t ncclGroupEnd(void) { return code(end_group()); }
ncclResult_t ncclAllReduce(const void *from, void *to, size_t n, ncclDataType_t t, ncclRedOp_t op, TAIL) { return add(ALL_REDUCE, from, to, n, t, op, 0, c, s); }
ncclResult_t ncclReduce(const void *from, void *to, size_t n, ncclDataType_t t, ncclRedOp_t op, int root, TAIL) { return add(REDUCE, from, to, n, t, op, root, c, s); }
ncclResult_t ncclReduceScatter(const void *from, void *to, size_t n, ncclDataType_t t, ncclRedOp_t op, TAIL) { return add(REDUCE_SCATTER, from, to, n, t, op, 0, c, s); }
ncclResult_t ncclBroadcast(const void *from, void *to, size_t n, ncclDataType_t t, int root, TAIL) { return add(BROADCAST, from, to, n, t, 0, root, c, s); }
ncclResult_t ncclAllGather(const void *from, void *to, size_t n, ncclDataType_t t, TAIL) { return add(ALL_GATHER, from, to, n, t, 0, 0, c, s); }
ncclResult_t ncclSend(const void *from, size_t n, ncclDataType_t t, int peer, TAIL) { return add(SEND, from, 0, n, t, 0, peer, c, s); }
ncclResult_t ncclRecv(void *to, size_t n, ncclDataType_t t, int peer, TAIL) { return add(RECEIVE, 0, to, n, t, 0, peer, c, s); }

/* NCCL reads as much of the configuration as its size says, and only the fields that its version had. */
ncclResult_t ncclCommInitRankConfig(ncclComm_t *c, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
  if (config->size < offsetof(ncclConfig_t, blocking) + sizeof(int) || config->magic != 0xcafebeef) return ncclInvalidArgument;
  const char *override = getenv("NCCL_COMM_BLOCKING");
  const int blocks = override && *override ? atoi(override) : config->version < 21400 || config->blocking;
  return code(connect_rank(c, id.internal, rank, size, blocks));
}
