/* The interface between accel and a plugin: a shared library that drives one kind of accelerator.
 * docs/plugins.md is the guide, and ../reference is a complete plugin.
 *
 * A plugin only translates calls. accel validates, caches memory, orders queues, and makes random
 * numbers and graphs. So arguments are in range, and memory is never freed under queued work.
 *
 * Any thread may make any call, at the same time as others, except that calls on one queue never
 * overlap. Keep nothing in thread-local storage between calls. No call may keep a pointer that it
 * was passed. Text that a plugin gives is UTF-8, and lasts as long as the process.
 */
#ifndef ACCEL_PLUGIN_H
#define ACCEL_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* This changes only if older plugins could not work. Within a version, a struct grows only at its
 * end, by fields for which zero means "not offered". */
#define ACCEL_PLUGIN_VERSION 1

/* Any other value is a failure of the plugin's own, which describe_status explains. */
typedef int32_t accel_status;
enum {
  ACCEL_OK = 0,
  ACCEL_NOT_READY = 1,     /* from query_event alone */
  ACCEL_OUT_OF_MEMORY = 2, /* the call may succeed once memory has been freed */
  ACCEL_DEVICE_LOST = 3,   /* it has stopped for good, and will not touch memory again */
  ACCEL_BAD_SOURCE = 4     /* from compile alone */
};

typedef struct accel_queue accel_queue;
typedef struct accel_event accel_event;
typedef struct accel_program accel_program;

/* A byte of a device's memory. Allocations begin at multiples of 512, and those of all devices lie
 * apart. accel adds offsets to an address and never follows it, so it may be made up. */
typedef uint64_t accel_address;

/* In place of a device's index: the address is a pointer into pinned memory. */
#define ACCEL_HOST (-1)

typedef struct {
  const char *key, *value;
} accel_property;

typedef struct {
  const char *key;
  int64_t value;
} accel_statistic;

typedef struct {
  const char *name, *vendor;
  const char *uuid;   /* as 8-4-4-4-12 hexadecimal digits, or null */
  const char *dtypes; /* such as "f32 f16 bf16 i64 i32 u8 bool"; all of those but f16 and bf16 are required.
                         The others are f64, i8, i16, u16, u32 and u64, and u16 needs i16. */

  /* The compiler with its version and options, and the kind of device. Compiled kernels are cached
   * on disk under it. */
  const char *target;

  const accel_property *extra; /* ends at a null key; may be null */

  int64_t total_memory;
  int64_t page_size; /* a power of two from 512, or 0 without virtual memory */
  int32_t major, minor;
  int32_t compute_units;
  int32_t lowest_priority, highest_priority; /* a lower number goes first, and the range includes 0 */
  int32_t group_items;                       /* for elementwise kernels; 0 for 256 */
} accel_device;

/* What a device's kernels may use. accel plans its built-in operations within these. */
typedef struct {
  uint32_t size;         /* accel sets it to its own sizeof(accel_limits); write no field beyond */
  int32_t group_size;    /* the most items in a group; at least the device's group_items */
  int32_t shared_memory; /* the most bytes in a group's shared arrays, or 0 for no bound */
  int32_t subgroup_size; /* the items that run in step, or 0 if there is no fixed number */
  int32_t serial_groups; /* nonzero if one thread runs all the items of a group */
  int32_t atomics32;     /* nonzero if it has atomics on i32 and f32 */
  int32_t atomics64;     /* nonzero if it has them on i64 */
} accel_limits;

/* How an argument is passed: see accel_launch. */
enum { ACCEL_VALUE = 0, ACCEL_ELEMENTS = 1, ACCEL_STRIDED = 2, ACCEL_SLICE = 3 };

typedef struct {
  const char *name;
  const char *dtype; /* of the value, or of the array as it is stored */
  int32_t form;
  int32_t is_read, is_written;
} accel_parameter;

/* Where a kernel comes from. */
enum { ACCEL_BUILT_IN = 0, ACCEL_GENERATED = 1, ACCEL_NATIVE = 2 };

/* One kernel, for one way of passing its arguments. */
typedef struct {
  const char *operation; /* such as "Add[f32]"; a user's kernel may have any name, so mind the origin */
  const char *source;    /* in the plugin's dialect; empty for a native kernel that came as a binary */
  const char *entry;     /* the name of its function */
  const char *flags;     /* a native kernel's for the compiler, each ending with a newline */
  const accel_parameter *parameters;
  int32_t parameter_count;
  int32_t origin;
  int32_t rank;        /* of the shape if an argument is strided, and otherwise 1 */
  int32_t items;       /* in each group */
  int32_t is_fallible; /* it takes an array in which to record a failed check */
} accel_kernel;

/* One run of a kernel, as `groups` groups in one dimension. The entry point takes each pointer in
 * turn, and then all the words as one struct.
 *
 * The pointers are one for each parameter that is not a value: the start of its allocation, or 0
 * for an empty slice. A fallible kernel has one more.
 *
 * The words are the number of elements, or of groups for a kernel that is not elementwise; one that
 * is private to generated code; the shape's dimensions after the first; and for each parameter:
 *
 *   ACCEL_VALUE     its bits
 *   ACCEL_ELEMENTS  the offset of the first element from the pointer
 *   ACCEL_STRIDED   that, and a stride for each dimension
 *   ACCEL_SLICE     that, and the length
 *
 * Offsets, strides and lengths count elements. */
typedef struct {
  const accel_address *pointers;
  const int64_t *words;
  int64_t groups;
  int32_t pointer_count, word_count;
} accel_launch;

/* Bytes that the plugin lends until accel passes them to release_bytes. */
typedef struct {
  void *data;
  int64_t size;
} accel_bytes;

typedef struct {
  /* These three are the same in every version. */
  uint32_t version; /* ACCEL_PLUGIN_VERSION */
  uint32_t size;    /* sizeof(accel_plugin) */
  const char *name; /* of the backend: a lower-case letter, and then those, digits and underscores */

  const char *dialect;         /* "plain C", "OpenCL C", "CUDA C" or "BANG C" */
  const char *visible_devices; /* the variable in which the plugin takes a list of indices, or null */
  const char *variable_prefix; /* of the variables that a launcher should pass on, or null */

  /* Says what a status of the plugin's own means, and what to do about it. */
  const char *(*describe_status)(accel_status status);

  /* Counts the devices without initialising any. With none, it fails to say why. */
  accel_status (*count_devices)(int32_t *count);
  /* Prepares a device and fills in `device`, which starts as zeros. It is called again for one
   * index only if it failed. A device is never closed. */
  accel_status (*open_device)(int32_t index, accel_device *device);

  /* The bytes that no process holds. */
  accel_status (*free_memory)(int32_t device, int64_t *bytes);
  accel_status (*allocate)(int32_t device, int64_t size, accel_address *address);
  /* If it fails the memory must still be there, since it is offered again later. The same holds
   * for deallocate_pinned, unmap and unreserve. */
  accel_status (*deallocate)(int32_t device, accel_address address, int64_t size);
  /* Host memory that the queues of every device can copy to and from. */
  accel_status (*allocate_pinned)(int32_t device, int64_t size, void **pointer);
  accel_status (*deallocate_pinned)(int32_t device, void *pointer, int64_t size);

  /* A queue runs its work in order, and is never destroyed. The calls that take one do not wait for
   * the device, and queue nothing if they fail. */
  accel_status (*create_queue)(int32_t device, int32_t priority, accel_queue **queue);
  /* Each end is on the queue's device, on a peer, or ACCEL_HOST. They do not overlap. */
  accel_status (*copy)(accel_queue *queue, accel_address to, int32_t to_device, accel_address from, int32_t from_device, int64_t size);
  /* Repeats the low `width` bytes of the pattern. It is 1, 2, 4 or 8, and divides address and size. */
  accel_status (*fill)(accel_queue *queue, accel_address to, int64_t size, uint64_t pattern, int32_t width);
  accel_status (*launch)(accel_queue *queue, accel_program *program, const accel_launch *launch);
  /* Makes an event of the queue's device stand for all the work queued so far. */
  accel_status (*record_event)(accel_queue *queue, accel_event *event);
  /* Holds later work until the latest recording of an event of any device has finished. The event
   * may be recorded again or destroyed at once. */
  accel_status (*wait_event)(accel_queue *queue, accel_event *event);

  /* An event is recorded before any other use, and never recorded or destroyed during another call on it. */
  accel_status (*create_event)(int32_t device, int32_t has_timing, accel_event **event);
  accel_status (*query_event)(accel_event *event);
  accel_status (*synchronize_event)(accel_event *event);
  /* Both are of one device, have timing and have finished. */
  accel_status (*time_events)(accel_event *start, accel_event *end, int64_t *nanoseconds);
  /* Does not wait for the event. */
  accel_status (*destroy_event)(accel_event *event);

  /* Gives a binary, or with ACCEL_BAD_SOURCE the compiler's log. It may give nothing, for a kernel
   * that the plugin implements itself. Contraction into fused multiply-adds must be off. */
  accel_status (*compile)(int32_t device, const accel_kernel *kernel, accel_bytes *output);
  void (*release_bytes)(const accel_bytes *output);
  /* Takes what compile gave, perhaps in an earlier process. A program is never destroyed. */
  accel_status (*load)(int32_t device, const accel_kernel *kernel, const void *binary, int64_t size, accel_program **program);

  /* The rest may be null. */

  /* Virtual memory, all four or none, in whole pages. It lets accel waste far less. A range may be
   * larger than the device. Pages may be unmapped in other groups than they were mapped in, while
   * work runs on their neighbours. A failed map leaves none mapped. */
  accel_status (*reserve)(int32_t device, int64_t size, accel_address *address);
  accel_status (*map)(int32_t device, accel_address address, int64_t size);
  accel_status (*unmap)(int32_t device, accel_address address, int64_t size);
  accel_status (*unreserve)(int32_t device, accel_address address, int64_t size);

  /* Nonzero if a device's queues can copy to and from the other's memory. */
  int32_t (*can_access_peer)(int32_t device, int32_t other);

  /* Writes up to `capacity` statistics, and returns how many there are. Neither call blocks. */
  int32_t (*statistics)(int32_t device, accel_statistic *statistics, int32_t capacity);
  void (*reset_peaks)(int32_t device);

  /* Fills in `limits`, which starts as zeros but for its size. It is called after open_device. */
  void (*describe_limits)(int32_t device, accel_limits *limits);
} accel_plugin;

#ifdef _WIN32
#define ACCEL_EXPORT __declspec(dllexport)
#else
#define ACCEL_EXPORT __attribute__((visibility("default")))
#endif

/* The one symbol that a plugin exports. It is given the newest version that accel knows, so that one
 * library can serve several, and must not touch the hardware. */
ACCEL_EXPORT const accel_plugin *accel_get_plugin(uint32_t version);

#ifdef __cplusplus
}
#endif

#endif
