/* Memory is mappings of the host's, counted against each device's capacity. */
#include "reference.h"

#include <pthread.h>
#include <sys/mman.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  int64_t used, peak;
} memories[DEVICES];

/* Counts bytes as taken, or with a negative size as returned. It is false if there is no room. */
static int account(int32_t device, int64_t size) {
  pthread_mutex_lock(&lock);
  const int fits = size <= CAPACITY - memories[device].used;
  if (fits) memories[device].used += size;
  if (memories[device].used > memories[device].peak) memories[device].peak = memories[device].used;
  pthread_mutex_unlock(&lock);
  return fits;
}

accel_status free_memory(int32_t device, int64_t *bytes) {
  pthread_mutex_lock(&lock);
  *bytes = CAPACITY - memories[device].used;
  pthread_mutex_unlock(&lock);
  return ACCEL_OK;
}

int32_t statistics(int32_t device, accel_statistic *statistics, int32_t capacity) {
  pthread_mutex_lock(&lock);
  const accel_statistic all[] = {{"dram.allocated_bytes", memories[device].used}, {"dram.peak_bytes", memories[device].peak}};
  pthread_mutex_unlock(&lock);
  const int32_t count = sizeof all / sizeof *all;
  for (int32_t i = 0; i < count && i < capacity; i++) statistics[i] = all[i];
  return count;
}

void reset_peaks(int32_t device) {
  pthread_mutex_lock(&lock);
  memories[device].peak = memories[device].used;
  pthread_mutex_unlock(&lock);
}

accel_status reserve(int32_t device, int64_t size, accel_address *address) {
  (void)device;
  void *start = mmap(0, size, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
  *address = (accel_address)start;
  return start == MAP_FAILED ? ACCEL_OUT_OF_MEMORY : ACCEL_OK;
}

accel_status unreserve(int32_t device, accel_address address, int64_t size) {
  (void)device;
  return munmap((void *)address, size) ? SYSTEM_REFUSED : ACCEL_OK;
}

accel_status map(int32_t device, accel_address address, int64_t size) {
  if (!account(device, size)) return ACCEL_OUT_OF_MEMORY;
  if (mprotect((void *)address, size, PROT_READ | PROT_WRITE) == 0) return ACCEL_OK;
  account(device, -size);
  return ACCEL_OUT_OF_MEMORY;
}

accel_status unmap(int32_t device, accel_address address, int64_t size) {
  account(device, -size);
  return mmap((void *)address, size, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0) == MAP_FAILED ? SYSTEM_REFUSED : ACCEL_OK;
}

accel_status allocate(int32_t device, int64_t size, accel_address *address) {
  accel_status status = reserve(device, size, address);
  if (status == ACCEL_OK && (status = map(device, *address, size)) != ACCEL_OK) unreserve(device, *address, size);
  return status;
}

accel_status deallocate(int32_t device, accel_address address, int64_t size) {
  account(device, -size);
  return unreserve(device, address, size);
}

accel_status allocate_pinned(int32_t device, int64_t size, void **pointer) {
  (void)device;
  *pointer = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  return *pointer == MAP_FAILED ? ACCEL_OUT_OF_MEMORY : ACCEL_OK;
}

accel_status deallocate_pinned(int32_t device, void *pointer, int64_t size) {
  return unreserve(device, (accel_address)pointer, size);
}
