/* Collectives between threads or processes, through named pipes in the folder STANDIN_PIPES. Like the vendors', they
 * check nothing between ranks, and wait for a dead one until they are aborted. They count the uses that NCCL's manual
 * forbids, which on a card would hang or crash only now and then. */
#include "core.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_RANKS = 4, MAX_STEPS = 2 * MAX_RANKS, SUM = 0, PRODUCT, MAXIMUM, MINIMUM, MEAN };

/* Ranks meet when a communicator is made, and again at its first reduction or the like, when NCCL connects its rings. */
typedef enum { MADE, CONNECTED } stage;

typedef struct communicator communicator;
typedef struct { communicator *communicator; void *stream; int is_open, count; step steps[MAX_STEPS]; } group;

struct communicator {
  handle handle;
  char name[25];
  int rank, size, blocks, pipes[2][MAX_RANKS]; /* in and out */
  int is_in_progress;                          /* and then the next two say what is left of the call */
  stage awaited;
  group deferred;
  _Atomic int callers;
};

/* The groups that are queued or running, the oldest first. */
typedef struct launched { struct launched *next; group group; } launched;
static launched *unfinished;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic int unordered_calls, concurrent_aborts, open_communicators, is_held[DEVICES];

/* These are for tests to call. A held device starts nothing but sends and receives. */
int standin_unordered_calls(void) { return unordered_calls; }
int standin_concurrent_aborts(void) { return concurrent_aborts; }
int standin_open_communicators(void) { return open_communicators; }
void standin_hold_collectives(int device, int held) { is_held[device] = held; }

/* The name comes last, so that all of an id must arrive. */
void new_id(char id[ID_SIZE]) {
  static _Atomic int count;
  memset(id, 0, ID_SIZE);
  snprintf(id + ID_SIZE - 24, 24, "%d-%d", getpid(), count++);
}

typedef struct { int pipe, sends; char *data; size_t left; } flow;

static void move(const communicator *c, flow *flows, int count) {
  for (int busy = 1; busy && !check_any(c, COMMUNICATOR);) {
    struct pollfd waits[MAX_STEPS];
    busy = 0;
    for (flow *f = flows; f < flows + count; f++) {
      const ssize_t moved = !f->left ? 0 : f->sends ? write(f->pipe, f->data, f->left) : read(f->pipe, f->data, f->left);
      if (moved > 0) f->data += moved, f->left -= moved;
      if (f->left) waits[busy++] = (struct pollfd){f->pipe, f->sends ? POLLOUT : POLLIN};
    }
    if (busy) poll(waits, busy, 10);
  }
}

/* Sends every rank, this one too, the same bytes, and returns what each has sent. */
static char *gather(const communicator *c, const char *data, size_t size) {
  char *all = calloc(c->size, size);
  flow flows[MAX_STEPS];
  for (int r = 0; r < c->size; r++) {
    flows[2 * r] = (flow){c->pipes[1][r], 1, (char *)data, size};
    flows[2 * r + 1] = (flow){c->pipes[0][r], 0, all + r * size, size};
  }
  move(c, flows, 2 * c->size);
  return all;
}

static const char *marker(char path[1024], const communicator *c, stage s, int rank) {
  snprintf(path, 1024, "%s/%s-stage%d-%d", getenv("STANDIN_PIPES"), c->name, s, rank);
  return path;
}

/* Marks this rank as having reached a stage, and tells whether all have. */
static int meet(const communicator *c, stage s) {
  char path[1024];
  mkdir(marker(path, c, s, c->rank), 0700);
  for (int r = 0; r < c->size; r++) {
    if (access(marker(path, c, s, r), F_OK)) return 0;
  }
  return 1;
}

static status launch_group(const group *);

status poll_communicator(void *h) {
  TRY(check_any(h, COMMUNICATOR));
  communicator *c = h;
  if (!c->is_in_progress) return OK;
  REQUIRE(meet(c, c->awaited), NOT_READY);
  c->is_in_progress = 0;
  return c->deferred.count ? launch_group(&c->deferred) : OK;
}

/* Ends a call that goes on until the ranks have met. Without blocking it does nothing more until it is polled. */
static status proceed(communicator *c, stage awaited) {
  c->is_in_progress = 1;
  c->awaited = awaited;
  meet(c, awaited);
  REQUIRE(c->blocks, NOT_READY);
  status now;
  c->callers++;
  while ((now = poll_communicator(c)) == NOT_READY) usleep(1000);
  c->callers--;
  return now;
}

static void swallow(int signal) {}

status connect_rank(void *out, const char id[ID_SIZE], int rank, int size, int blocks) {
  const char *name = id + ID_SIZE - 24;
  REQUIRE(0 <= rank && rank < size && size <= MAX_RANKS && *name, BAD_VALUE);
  TRY(create(out, COMMUNICATOR, sizeof(communicator)));
  open_communicators++;
  signal(SIGUSR1, swallow); /* as a network plugin may, which is loaded now */
  communicator *c = *(communicator **)out;
  c->rank = rank, c->size = size, c->blocks = blocks;
  memcpy(c->name, name, 24);
  for (int i = 0; i < 2 * size; i++) {
    char path[1024];
    snprintf(path, sizeof path, "%s/%s-%d-%d", getenv("STANDIN_PIPES"), c->name, i % 2 ? rank : i / 2, i % 2 ? i / 2 : rank);
    mkfifo(path, 0600);
    REQUIRE((c->pipes[i % 2][i / 2] = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) >= 0, BAD_VALUE);
  }
  return proceed(c, MADE);
}

status close_communicator(void *c) {
  TRY(check_any(c, COMMUNICATOR));
  ((handle *)c)->kind = DESTROYED;
  open_communicators--;
  return OK;
}

status abort_communicator(void *c) {
  TRY(check_any(c, COMMUNICATOR));
  if (((communicator *)c)->callers) concurrent_aborts++;
  return close_communicator(c);
}

#define FOLD(total, x, reduction) (reduction == PRODUCT ? total * x : reduction == MAXIMUM ? (x > total ? x : total) : reduction == MINIMUM ? (x < total ? x : total) : total + x)

static __int128 load_integer(element type, const void *array, size_t i) {
  switch (type) {
  case I8: return ((const int8_t *)array)[i];
  case I16: return ((const int16_t *)array)[i];
  case I32: return ((const int32_t *)array)[i];
  case I64: return ((const int64_t *)array)[i];
  case U16: return ((const uint16_t *)array)[i];
  case U32: return ((const uint32_t *)array)[i];
  case U64: return ((const uint64_t *)array)[i];
  default: return ((const uint8_t *)array)[i];
  }
}

static void reduce(const step *s, const char *all, size_t first, size_t stride, int ranks) {
  for (size_t i = 0; i < s->count; i++) {
    if (s->type <= BF16) {
      double total = load_float(s->type, all, first + i);
      for (int r = 1; r < ranks; r++) total = FOLD(total, load_float(s->type, all, first + i + r * stride), s->reduction);
      store_float(s->type, s->to, i, s->reduction == MEAN ? total / ranks : total);
    } else {
      __int128 total = load_integer(s->type, all, first + i);
      for (int r = 1; r < ranks; r++) total = FOLD(total, load_integer(s->type, all, first + i + r * stride), s->reduction);
      memcpy(s->to + i * element_sizes[s->type], &total, element_sizes[s->type]);
    }
  }
}

static void run_collective(const communicator *c, const step *s) {
  const size_t count = s->count * (s->verb == REDUCE_SCATTER ? c->size : 1), size = count * element_sizes[s->type];
  char *all = gather(c, s->from, size);
  if (s->verb == ALL_GATHER) memcpy(s->to, all, c->size * size);
  else if (s->verb == BROADCAST) memcpy(s->to, all + s->peer * size, c->rank == s->peer ? 0 : size);
  else if (s->verb != REDUCE || c->rank == s->peer) reduce(s, all, s->verb == REDUCE_SCATTER ? c->rank * s->count : 0, count, c->size);
  free(all);
}

static void run_group(const group *g) {
  const communicator *c = g->communicator;
  flow flows[MAX_STEPS];
  int count = 0;
  for (const step *s = g->steps; s < g->steps + g->count; s++) {
    const int sends = s->verb == SEND;
    while (s->verb < SEND && is_held[c->handle.device]) usleep(1000);
    if (s->verb < SEND) run_collective(c, s);
    else flows[count++] = (flow){c->pipes[sends][s->peer], sends, sends ? (char *)s->from : s->to, s->count * element_sizes[s->type]};
  }
  move(c, flows, count);
}

/* A device must run the calls of all its communicators in one order. */
static void run_launched(const void *arguments) {
  launched *own = *(launched *const *)arguments, **link;
  pthread_mutex_lock(&lock);
  for (const launched *earlier = unfinished; earlier != own; earlier = earlier->next) {
    const handle *other = &earlier->group.communicator->handle;
    if (other->kind == COMMUNICATOR && other->device == own->group.communicator->handle.device) unordered_calls++;
  }
  pthread_mutex_unlock(&lock);
  run_group(&own->group);
  pthread_mutex_lock(&lock);
  for (link = &unfinished; *link != own;) link = &(*link)->next;
  *link = own->next;
  pthread_mutex_unlock(&lock);
  free(own);
}

static status launch_group(const group *g) {
  TRY(check_own(g->stream, STREAM));
  launched *own = calloc(1, sizeof *own), **link;
  own->group = *g;
  pthread_mutex_lock(&lock);
  for (link = &unfinished; *link;) link = &(*link)->next;
  *link = own;
  pthread_mutex_unlock(&lock);
  return enqueue(g->stream, run_launched, &own, sizeof own);
}

status query_communicator(void *c) {
  TRY(check_any(c, COMMUNICATOR));
  pthread_mutex_lock(&lock);
  const launched *l = unfinished;
  while (l && l->group.communicator != c) l = l->next;
  pthread_mutex_unlock(&lock);
  return l ? NOT_READY : OK;
}

static __thread group pending;

status begin_group(void) {
  REQUIRE(!pending.is_open, BAD_VALUE);
  pending = (group){.is_open = 1};
  return OK;
}

status add_step(void *h, void *stream, step s) {
  TRY(check_own(h, COMMUNICATOR));
  communicator *c = h;
  REQUIRE(!c->is_in_progress, BAD_VALUE);
  REQUIRE(pending.is_open && pending.count < MAX_STEPS && s.type != NO_TYPE && s.count && 0 <= s.peer && s.peer < c->size, BAD_VALUE);
  const size_t size = s.count * element_sizes[s.type];
  if (s.verb != RECEIVE) TRY(check_own_memory((uintptr_t)s.from, size * (s.verb == REDUCE_SCATTER ? c->size : 1)));
  if (s.verb != SEND) TRY(check_own_memory((uintptr_t)s.to, size * (s.verb == ALL_GATHER ? c->size : 1)));
  pending.communicator = c, pending.stream = stream;
  pending.steps[pending.count++] = s;
  return OK;
}

status end_group(void) {
  REQUIRE(pending.is_open, BAD_VALUE);
  pending.is_open = 0;
  if (!pending.count) return OK;
  pending.communicator->deferred = pending;
  return proceed(pending.communicator, pending.steps[0].verb < SEND ? CONNECTED : MADE);
}
