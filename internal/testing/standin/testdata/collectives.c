/* Collectives between threads or processes, through named pipes in the folder STANDIN_PIPES. Like the vendors', they
 * check nothing between ranks, and wait for a dead one until they are aborted. */
#include "core.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_RANKS = 4, MAX_STEPS = 2 * MAX_RANKS, SUM = 0, PRODUCT, MAXIMUM, MINIMUM, MEAN };

typedef struct { handle handle; int rank, size, pipes[2][MAX_RANKS]; /* in and out */ } communicator;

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

status connect_rank(void *out, const char id[ID_SIZE], int rank, int size) {
  const char *name = id + ID_SIZE - 24;
  REQUIRE(0 <= rank && rank < size && size <= MAX_RANKS && *name, BAD_VALUE);
  TRY(create(out, COMMUNICATOR, sizeof(communicator)));
  communicator *c = *(communicator **)out;
  c->rank = rank, c->size = size;
  for (int i = 0; i < 2 * size; i++) {
    char path[1024];
    snprintf(path, sizeof path, "%s/%.24s-%d-%d", getenv("STANDIN_PIPES"), name, i % 2 ? rank : i / 2, i % 2 ? i / 2 : rank);
    mkfifo(path, 0600);
    REQUIRE((c->pipes[i % 2][i / 2] = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) >= 0, BAD_VALUE);
  }
  free(gather(c, "", 1));
  return OK;
}

status close_communicator(void *c) {
  TRY(check_any(c, COMMUNICATOR));
  ((handle *)c)->kind = DESTROYED;
  return OK;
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

typedef struct { communicator *communicator; void *stream; int is_open, count; step steps[MAX_STEPS]; } group;

static __thread group pending;

static void run_group(const void *arguments) {
  const group *g = arguments;
  flow flows[MAX_STEPS];
  int count = 0;
  for (const step *s = g->steps; s < g->steps + g->count; s++) {
    const int sends = s->verb == SEND;
    if (s->verb < SEND) run_collective(g->communicator, s);
    else flows[count++] = (flow){g->communicator->pipes[sends][s->peer], sends, sends ? (char *)s->from : s->to, s->count * element_sizes[s->type]};
  }
  move(g->communicator, flows, count);
}

status begin_group(void) {
  REQUIRE(!pending.is_open, BAD_VALUE);
  pending = (group){.is_open = 1};
  return OK;
}

status add_step(void *h, void *stream, step s) {
  TRY(check_own(h, COMMUNICATOR));
  communicator *c = h;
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
  return pending.count ? enqueue(pending.stream, run_group, &pending, sizeof pending) : OK;
}
