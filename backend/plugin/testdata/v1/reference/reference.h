/* A complete plugin for Linux and macOS, whose two devices are threads and memory of the host:
 *
 *   cc -O2 -shared -fPIC -fvisibility=hidden -pthread -I../include *.c -ldl -o libreference.so
 *
 * With -DPLUGIN_NAME='"mtia"' it registers under that name instead.
 */
#ifndef REFERENCE_H
#define REFERENCE_H

#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE

#include "accel_plugin.h"

enum { DEVICES = 2, CAPACITY = 1 << 30, PAGE_BYTES = 2 << 20 };

/* Statuses of this plugin's own. */
enum { ALL_HIDDEN = 100, SYSTEM_REFUSED, NO_COMPILER, BAD_BINARY, NO_ENTRY };

/* The entry point of a kernel in plain C. */
typedef void kernel_function(void *const *pointers, const int64_t *words, int64_t task, int64_t tasks);

struct accel_program {
  kernel_function *run;
};

/* memory.c */
accel_status free_memory(int32_t device, int64_t *bytes);
accel_status allocate(int32_t device, int64_t size, accel_address *address);
accel_status deallocate(int32_t device, accel_address address, int64_t size);
accel_status allocate_pinned(int32_t device, int64_t size, void **pointer);
accel_status deallocate_pinned(int32_t device, void *pointer, int64_t size);
accel_status reserve(int32_t device, int64_t size, accel_address *address);
accel_status map(int32_t device, accel_address address, int64_t size);
accel_status unmap(int32_t device, accel_address address, int64_t size);
accel_status unreserve(int32_t device, accel_address address, int64_t size);
int32_t statistics(int32_t device, accel_statistic *statistics, int32_t capacity);
void reset_peaks(int32_t device);

/* queue.c */
accel_status create_queue(int32_t device, int32_t priority, accel_queue **queue);
accel_status copy(accel_queue *queue, accel_address to, int32_t to_device, accel_address from, int32_t from_device, int64_t size);
accel_status fill(accel_queue *queue, accel_address to, int64_t size, uint64_t pattern, int32_t width);
accel_status launch(accel_queue *queue, accel_program *program, const accel_launch *launch);
accel_status record_event(accel_queue *queue, accel_event *event);
accel_status wait_event(accel_queue *queue, accel_event *event);
accel_status create_event(int32_t device, int32_t has_timing, accel_event **event);
accel_status query_event(accel_event *event);
accel_status synchronize_event(accel_event *event);
accel_status time_events(accel_event *start, accel_event *end, int64_t *nanoseconds);
accel_status destroy_event(accel_event *event);

/* kernel.c */
const char *compiler_target(void);
accel_status compile(int32_t device, const accel_kernel *kernel, accel_bytes *output);
void release_bytes(const accel_bytes *output);
accel_status load(int32_t device, const accel_kernel *kernel, const void *binary, int64_t size, accel_program **program);

#endif
