/* Start-up, masks, contexts and handles. STANDIN_START=crash or hang makes the driver do that as it starts. */
#include "core.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const status_names[STATUSES] = {
    "success", "not ready", "invalid value", "out of memory", "not initialized", "no device", "invalid device",
    "invalid context", "invalid handle", "invalid image", "not found", "capture unjoined", "peer already enabled", "illegal address",
    "capture invalidated"};

static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static atomic_int is_started, visible, lost[DEVICES], peers[DEVICES][DEVICES], open_ranges, failure;
static int cards[DEVICES];
static __thread int current = -1;

/* A list of indices, which ends at the first that names no device. */
static void apply_mask(const char *variable) {
  const char *mask = variable ? getenv(variable) : 0;
  int passed[DEVICES], count = 0;
  if (!mask) return;
  for (char *end; count < visible; mask = end + (*end == ',')) {
    const long index = strtol(mask, &end, 10);
    if (end == mask || index < 0 || index >= visible) break;
    passed[count++] = cards[index];
  }
  memcpy(cards, passed, count * sizeof *cards);
  visible = count;
}

status start(const char *outer_mask, const char *inner_mask) {
  const char *mishap = getenv("STANDIN_START");
  if (mishap && !strcmp(mishap, "crash")) abort();
  while (mishap && !strcmp(mishap, "hang")) sleep(1);
  pthread_mutex_lock(&starting);
  if (!is_started) {
    for (visible = 0; visible < DEVICES; visible++) cards[visible] = visible;
    apply_mask(outer_mask);
    apply_mask(inner_mask);
    is_started = 1;
  }
  pthread_mutex_unlock(&starting);
  return visible ? OK : NO_DEVICE;
}

int setting(const char *variable, int otherwise) { return getenv(variable) ? atoi(getenv(variable)) : otherwise; }

int injected(void) { return failure; }

status count_devices(int *count) {
  *count = visible;
  return is_started ? OK : NOT_STARTED;
}

status check_device(int64_t device) { return !is_started ? NOT_STARTED : device < 0 || device >= visible ? BAD_DEVICE : OK; }

int card_of(int device) { return cards[device]; }

status device_name(char *name, int size, int64_t device) {
  TRY(check_device(device));
  snprintf(name, size, "Stand-in %d", cards[device]);
  return OK;
}

status device_uuid(void *uuid, int64_t device) {
  TRY(check_device(device));
  memset(uuid, 0xa0 + cards[device], 16);
  if (getenv("STANDIN_NO_UUID")) strncpy(uuid, "XX", 16); /* as ROCm has it for a card with no unique id */
  return OK;
}

status context_of(void *context, int64_t device) {
  TRY(check_device(device));
  *(void **)context = &cards[device];
  return OK;
}

status device_of_context(const void *context, int *device) {
  for (*device = 0; *device < visible; ++*device) {
    if (context == &cards[*device]) return OK;
  }
  return BAD_CONTEXT;
}

status set_context(const void *context) {
  int device;
  TRY(device_of_context(context, &device));
  return set_device(device);
}

status set_device(int device) {
  TRY(check_device(device));
  current = device;
  return OK;
}

status current_device(int *device) {
  *device = current;
  return current < 0 ? BAD_CONTEXT : lost[current] ? LOST : OK;
}

status enable_peer(int peer) {
  int device;
  TRY(current_device(&device));
  REQUIRE(peer != device && !check_device(peer), BAD_DEVICE);
  return atomic_exchange(&peers[device][peer], 1) ? PEER_ENABLED : OK;
}

int has_peer(int device, int peer) { return peers[device][peer]; }

status create(void *out, kind kind, size_t size) {
  int device;
  TRY(current_device(&device));
  handle *h = *(handle **)out = calloc(1, size);
  h->device = device;
  h->kind = kind;
  return OK;
}

status check_any(const void *h, kind kind) { return h && ((const handle *)h)->kind == kind ? OK : BAD_HANDLE; }

status check_own(const void *h, kind kind) {
  int device;
  TRY(current_device(&device));
  TRY(check_any(h, kind));
  return ((const handle *)h)->device == device ? OK : BAD_CONTEXT;
}

status destroy(void *h, kind kind) {
  TRY(check_own(h, kind));
  ((handle *)h)->kind = DESTROYED;
  return OK;
}

uint64_t begin_range(const char *name) {
  open_ranges++;
  return (uint64_t)strdup(name);
}

void end_range(uint64_t range) {
  open_ranges--;
  free((void *)range);
}

/* These are for tests to call. */
void standin_fail_with(int code) { failure = code; }
int standin_open_ranges(void) { return open_ranges; }
void standin_lose(int device) { lost[device] = 1; }
