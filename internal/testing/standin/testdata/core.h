/* What the stand-in drivers share: two devices whose streams are threads of the host, and which refuse the
 * mistakes that a real driver might let pass. Each vendor's file gives these calls its own names and numbers. */
#ifndef CORE_H
#define CORE_H

#include <stddef.h>
#include <stdint.h>

enum { DEVICES = 2, PAGE = 2 << 20, MAX_PARAMS = 40, MAX_ITEMS = 1024 };
#define CAPACITY ((size_t)8 << 30)

typedef enum {
  OK, NOT_READY, BAD_VALUE, NO_MEMORY, NOT_STARTED, NO_DEVICE, BAD_DEVICE, BAD_CONTEXT, BAD_HANDLE, BAD_IMAGE,
  NOT_FOUND, UNJOINED, PEER_ENABLED, LOST, INVALIDATED, STATUSES
} status;

extern const char *const status_names[STATUSES];

/* The rules that only some vendors have. Each vendor's file defines them. */
typedef struct {
  int wait_locks_event;      /* the host's wait holds a lock that every other call on that event takes */
  int forks_nest;            /* ending a capture recurses from each stream into the forks that waited for it */
  int free_waits;            /* for every stream of the device */
  int range_holds_pages;     /* a released page is free only once its range of addresses is */
  int copies_on_owner;       /* a copy needs a stream of its source's device, or from the host, of its destination's */
} rules;

extern const rules vendor;

#define TRY(call) do { const status failed = (call); if (failed) return failed; } while (0)
#define REQUIRE(condition, otherwise) do { if (!(condition)) return otherwise; } while (0)

/* device.c. A device is an ordinal among those that the variables leave visible, and a card is a physical one. */
status start(const char *outer_mask, const char *inner_mask);
status count_devices(int *count);
int setting(const char *variable, int otherwise);
int injected(void); /* the vendor's code that a test wants every call to fail with, or 0 */
status check_device(int64_t device);
int card_of(int device);
status device_name(char *name, int size, int64_t device);
status device_uuid(void *uuid, int64_t device);
status context_of(void *context, int64_t device);
status device_of_context(const void *context, int *device);
status set_context(const void *context);
status set_device(int device);
status current_device(int *device);
status enable_peer(int peer);
int has_peer(int device, int peer);
uint64_t begin_range(const char *name);
void end_range(uint64_t range);

/* A handle starts with one of these. Its memory is never reused, so a destroyed one is always caught. */
typedef enum { DESTROYED, STREAM = 0x5717, EVENT, GRAPH, EXECUTABLE, MODULE, FUNCTION, BLAS, COMMUNICATOR } kind;
typedef struct { _Atomic kind kind; int device; } handle;
status create(void *out, kind, size_t size);
status check_any(const void *handle, kind);
status check_own(const void *handle, kind); /* of the current device */
status destroy(void *handle, kind);

/* memory.c */
enum { HOST = -1 };
status memory_info(size_t *free, size_t *total);
status allocate(void *address, size_t size, int pinned);
status deallocate(uintptr_t address, int pinned);
status owner_of(uintptr_t address, size_t size, int *device); /* with no size, it need not be mapped */
status check_own_memory(uintptr_t address, size_t size);
status check_granted(uintptr_t address, size_t size, int device); /* of another device's memory */
int crosses_pages(uintptr_t address, size_t size);
status reserve(void *address, size_t size);
status unreserve(uintptr_t address, size_t size);
status create_page(void *page, size_t size, int device);
status release_page(uint64_t page);
status map_page(uintptr_t address, size_t size, uint64_t page);
status unmap_page(uintptr_t address, size_t size);
status allow(uintptr_t address, size_t size, int device);

/* stream.c */
typedef void task(const void *arguments);
status create_stream(void *stream, int priority, int least, int greatest);
status query_stream(void *stream);
void drain(int device); /* waits for each of its streams */
void synchronize_device(int device); /* which also spoils each capture on it */
status enqueue(void *stream, task *, const void *arguments, size_t size); /* copies the arguments */
status copy(uintptr_t to, uintptr_t from, size_t size, void *stream, int crosses_devices);
status fill(uintptr_t to, uint32_t value, int width, size_t count, void *stream);
status create_event(void *event, int has_timing);
status record(void *event, void *stream);
status wait_in_stream(void *stream, void *event);
status query_event(void *event);
status await_event(void *event);
status elapsed(float *milliseconds, void *start, void *end);
status begin_capture(void *stream);
status end_capture(void *stream, void *graph);
status instantiate(void *executable, void *graph);
status destroy_executable(void *executable);
status launch_graph(void *executable, void *stream);

/* kernel.c */
typedef struct { char *source, *log, *image; size_t image_size; } program;
program *new_program(const char *source);
int build(program *, const char *language);
void free_program(program *);
status load_module(void *module, const void *image, char *log, size_t log_size);
status find_function(void *function, void *module, const char *name);
status max_items(int *items, void *function);
status parameter(void *function, size_t index, size_t *offset, size_t *size);
status launch(void *function, unsigned columns, unsigned rows, unsigned items, void *stream, void **params);

/* blas.c. Its matrices are column-major. */
typedef enum { F32, F64, F16, BF16, I32, I64, U8, I8, I16, U16, U32, U64, NO_TYPE } element;
extern const int element_sizes[NO_TYPE];
double load_float(element, const void *array, int64_t index);
void store_float(element, void *array, int64_t index, double);
typedef struct { handle handle; void *stream; } blas;
typedef struct { const void *data; int transposed, leading; int64_t stride; } matrix;
status multiply(blas *, element factors, element result, int m, int n, int k, int batches, const void *alpha, matrix a, matrix b, const void *beta, matrix c);

/* collectives.c. A reduction has NCCL's number. */
typedef enum { ALL_REDUCE, REDUCE, REDUCE_SCATTER, BROADCAST, ALL_GATHER, SEND, RECEIVE } verb;
typedef struct { verb verb; const char *from; char *to; size_t count; element type; int reduction, peer; } step;
enum { ID_SIZE = 128 };
void new_id(char id[ID_SIZE]);
status connect_rank(void *communicator, const char id[ID_SIZE], int rank, int size, int blocks); /* or is NOT_READY */
status poll_communicator(void *communicator); /* NOT_READY until its latest call has returned in full */
status query_communicator(void *communicator); /* NOT_READY until the device has run its calls */
status begin_group(void);
status add_step(void *communicator, void *stream, step);
status end_group(void);
status close_communicator(void *communicator);
status abort_communicator(void *communicator);

#endif
