/* Memory is the host's, with a record of whose each address is. Fresh memory is full of 0xFF. */
#include "core.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { UNMAPPED, MAPPED = 1, ALLOWED = 2, SHARED = 4 /* with the other device */ };

typedef struct range {
  struct range *next;
  uintptr_t start;
  size_t size;
  int device;
  char *pages; /* or null, unless it was reserved */
  size_t unmapped; /* bytes that it still holds, under range_holds_pages */
} range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static range *ranges;
static size_t used[DEVICES];

static void unlock(int *unused) { pthread_mutex_unlock(&lock); }
#define LOCKED __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)

static range **find(uintptr_t address, size_t size) {
  range **r = &ranges;
  while (*r && (address < (*r)->start || address + (size ? size : 1) > (*r)->start + (*r)->size)) r = &(*r)->next;
  return r;
}

static status add(void *address, size_t size, int device, int is_reserved) {
  void *start = mmap(0, size, is_reserved ? PROT_NONE : PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  REQUIRE(start != MAP_FAILED, NO_MEMORY);
  range *r = malloc(sizeof *r);
  *r = (range){ranges, (uintptr_t)start, size, device, is_reserved ? calloc(size / PAGE, 1) : 0};
  ranges = r;
  *(void **)address = start;
  return OK;
}

static void drop(range **link) {
  range *r = *link;
  *link = r->next;
  munmap((void *)r->start, r->size);
  free(r->pages);
  free(r);
}

status memory_info(size_t *free, size_t *total) {
  LOCKED;
  int device;
  TRY(current_device(&device));
  *total = CAPACITY;
  *free = CAPACITY - used[device];
  return OK;
}

status allocate(void *address, size_t size, int pinned) {
  LOCKED;
  int device;
  TRY(current_device(&device));
  REQUIRE(size, BAD_VALUE);
  REQUIRE(size <= CAPACITY - (pinned ? 0 : used[device]), NO_MEMORY);
  TRY(add(address, size, pinned ? HOST : device, 0));
  used[device] += pinned ? 0 : size;
  memset(*(void **)address, 0xff, size < PAGE ? size : PAGE);
  return OK;
}

static _Atomic int waiting_frees;

int standin_waiting_frees(void) { return waiting_frees; }

status deallocate(uintptr_t address, int pinned) {
  int device;
  TRY(current_device(&device));
  if (vendor.free_waits) {
    waiting_frees++;
    drain(device);
  }
  LOCKED;
  range **r = find(address, 0);
  REQUIRE(*r && (*r)->start == address && !(*r)->pages && (*r)->device == (pinned ? HOST : device), BAD_VALUE);
  used[device] -= pinned ? 0 : (*r)->size;
  drop(r);
  return OK;
}

status owner_of(uintptr_t address, size_t size, int *device) {
  LOCKED;
  const range *r = *find(address, size);
  REQUIRE(r, BAD_VALUE);
  for (size_t page = (address - r->start) / PAGE; r->pages && size && r->start + page * PAGE < address + size; page++) {
    REQUIRE(r->pages[page] & ALLOWED, BAD_VALUE);
  }
  *device = r->device;
  return OK;
}

status check_own_memory(uintptr_t address, size_t size) {
  int device, owner;
  TRY(current_device(&device));
  TRY(owner_of(address, size, &owner));
  return owner == device ? OK : BAD_VALUE;
}

status check_granted(uintptr_t address, size_t size, int device) {
  LOCKED;
  const range *r = *find(address, size);
  if (!r->pages) return has_peer(device, r->device) ? OK : BAD_CONTEXT;
  for (size_t page = (address - r->start) / PAGE; r->start + page * PAGE < address + size; page++) REQUIRE(r->pages[page] & SHARED, BAD_VALUE);
  return OK;
}

int crosses_pages(uintptr_t address, size_t size) {
  LOCKED;
  const range *r = *find(address, size);
  return r && r->pages && (address - r->start) % PAGE + size > PAGE;
}

status reserve(void *address, size_t size) {
  LOCKED;
  int device;
  TRY(current_device(&device));
  REQUIRE(size && size % PAGE == 0, BAD_VALUE);
  return add(address, size, device, 1);
}

status unreserve(uintptr_t address, size_t size) {
  LOCKED;
  range **r = find(address, size);
  REQUIRE(*r && (*r)->pages && (*r)->size == size, BAD_VALUE);
  for (size_t page = 0; page < size / PAGE; page++) REQUIRE((*r)->pages[page] == UNMAPPED, BAD_VALUE);
  used[(*r)->device] -= (*r)->unmapped;
  drop(r);
  return OK;
}

/* A page is known by a pointer to its device's number. */
status create_page(void *page, size_t size, int device) {
  LOCKED;
  TRY(check_device(device));
  REQUIRE(size == PAGE, BAD_VALUE);
  REQUIRE(size <= CAPACITY - used[device], NO_MEMORY);
  used[device] += size;
  *(*(int **)page = malloc(sizeof device)) = device;
  return OK;
}

status release_page(uint64_t page) {
  LOCKED;
  int *device = (int *)page;
  REQUIRE(device && *device >= 0, BAD_HANDLE);
  used[*device] -= PAGE;
  *device = -1;
  return OK;
}

static char *page_at(uintptr_t address, size_t size) {
  const range *r = *find(address, size);
  return r && r->pages && (address - r->start) % PAGE == 0 && size % PAGE == 0 ? r->pages + (address - r->start) / PAGE : 0;
}

status map_page(uintptr_t address, size_t size, uint64_t page) {
  LOCKED;
  char *state = page_at(address, size);
  REQUIRE(state && *state == UNMAPPED && size == PAGE && *(int *)page == (*find(address, size))->device, BAD_VALUE);
  *state = MAPPED;
  return OK;
}

status unmap_page(uintptr_t address, size_t size) {
  LOCKED;
  char *state = page_at(address, size);
  REQUIRE(state && *state != UNMAPPED && size == PAGE, BAD_VALUE);
  *state = UNMAPPED;
  if (vendor.range_holds_pages) {
    range *r = *find(address, size);
    r->unmapped += PAGE;
    used[r->device] += PAGE;
  }
  mmap((void *)address, size, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE | MAP_FIXED, -1, 0);
  return OK;
}

static _Atomic int shared_pages;

int standin_shared_pages(void) { return shared_pages; }

status allow(uintptr_t address, size_t size, int device) {
  LOCKED;
  char *states = page_at(address, size);
  TRY(check_device(device));
  REQUIRE(states && !memchr(states, UNMAPPED, size / PAGE), BAD_VALUE);
  const int is_own = device == (*find(address, size))->device, is_fresh = !(*states & ALLOWED);
  for (size_t page = 0; page < size / PAGE; page++) states[page] |= is_own ? ALLOWED : SHARED;
  if (!is_own) shared_pages += size / PAGE;
  if (is_own && is_fresh) {
    mprotect((void *)address, size, PROT_READ | PROT_WRITE);
    memset((void *)address, 0xff, PAGE);
  }
  return OK;
}
