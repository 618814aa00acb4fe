/* A queue is a thread that works through a list of commands. An event is a place in that list. */
#include "reference.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* One recording of an event. The event and the commands that need it each hold a reference. */
typedef struct {
  atomic_int references, is_reached;
  accel_queue *queue;
  int64_t nanoseconds;
} mark;

struct accel_event {
  mark *latest;
};

typedef struct command {
  struct command *next;
  enum { COPY, FILL, LAUNCH, RECORD, WAIT } kind;
  char *to;
  const char *from;
  int64_t size;
  uint64_t pattern; /* repeated to eight bytes */
  mark *mark;
  kernel_function *run;
  int64_t *words; /* which follow the pointers */
  void *pointers[];
} command;

struct accel_queue {
  pthread_mutex_t lock;
  pthread_cond_t has_work, reached_mark;
  command *first, **end;
};

static void release(mark *m) {
  if (m && atomic_fetch_sub(&m->references, 1) == 1) free(m);
}

static void await(mark *m) {
  pthread_mutex_lock(&m->queue->lock);
  while (!m->is_reached) pthread_cond_wait(&m->queue->reached_mark, &m->queue->lock);
  pthread_mutex_unlock(&m->queue->lock);
}

static void reach(mark *m) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  m->nanoseconds = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
  pthread_mutex_lock(&m->queue->lock);
  m->is_reached = 1;
  pthread_mutex_unlock(&m->queue->lock);
  pthread_cond_broadcast(&m->queue->reached_mark);
}

static void repeat(char *to, int64_t size, uint64_t pattern) {
  int64_t done = 0;
  for (; done + 8 <= size; done += 8) memcpy(to + done, &pattern, 8);
  memcpy(to + done, &pattern, size - done);
}

static void *work(void *argument) {
  accel_queue *q = argument;
  for (;;) {
    pthread_mutex_lock(&q->lock);
    while (!q->first) pthread_cond_wait(&q->has_work, &q->lock);
    command *c = q->first;
    if (!(q->first = c->next)) q->end = &q->first;
    pthread_mutex_unlock(&q->lock);

    switch (c->kind) {
    case COPY: memcpy(c->to, c->from, c->size); break;
    case FILL: repeat(c->to, c->size, c->pattern); break;
    case LAUNCH: c->run(c->pointers, c->words, 0, 1); break; /* a device with more cores would make each a task */
    case RECORD: reach(c->mark); break;
    case WAIT: await(c->mark); break;
    }
    release(c->mark);
    free(c);
  }
  return 0;
}

accel_status create_queue(int32_t device, int32_t priority, accel_queue **queue) {
  (void)device, (void)priority;
  accel_queue *q = calloc(1, sizeof *q);
  if (!q) return SYSTEM_REFUSED;
  pthread_mutex_init(&q->lock, 0);
  pthread_cond_init(&q->has_work, 0);
  pthread_cond_init(&q->reached_mark, 0);
  q->end = &q->first;

  /* The thread inherits a full mask, which leaves the process's signals to Go's own threads. */
  sigset_t all, old;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  const int failed = pthread_create(&thread, 0, work, q);
  pthread_sigmask(SIG_SETMASK, &old, 0);
  if (failed) {
    free(q);
    return SYSTEM_REFUSED;
  }
  pthread_detach(thread);
  *queue = q;
  return ACCEL_OK;
}

/* Queues a copy of a command, and of the arguments if it is a launch. */
static accel_status submit(accel_queue *q, const command *model, const accel_launch *launch) {
  command *c = malloc(sizeof *c + (launch ? 8 * (launch->pointer_count + launch->word_count) : 0));
  if (!c) return SYSTEM_REFUSED;
  *c = *model;
  if (launch) {
    for (int32_t i = 0; i < launch->pointer_count; i++) c->pointers[i] = (void *)launch->pointers[i];
    c->words = memcpy(c->pointers + launch->pointer_count, launch->words, 8 * launch->word_count);
  }
  if (c->mark) c->mark->references++;
  pthread_mutex_lock(&q->lock);
  *q->end = c;
  q->end = &c->next;
  pthread_mutex_unlock(&q->lock);
  pthread_cond_signal(&q->has_work);
  return ACCEL_OK;
}

accel_status copy(accel_queue *queue, accel_address to, int32_t to_device, accel_address from, int32_t from_device, int64_t size) {
  (void)to_device, (void)from_device; /* all of it is the host's */
  return submit(queue, &(command){.kind = COPY, .to = (char *)to, .from = (char *)from, .size = size}, 0);
}

accel_status fill(accel_queue *queue, accel_address to, int64_t size, uint64_t pattern, int32_t width) {
  for (; width < 8; width *= 2) pattern = (pattern & ~(UINT64_MAX << 8 * width)) | pattern << 8 * width;
  return submit(queue, &(command){.kind = FILL, .to = (char *)to, .size = size, .pattern = pattern}, 0);
}

accel_status launch(accel_queue *queue, accel_program *program, const accel_launch *launch) {
  return submit(queue, &(command){.kind = LAUNCH, .run = program->run}, launch);
}

accel_status record_event(accel_queue *queue, accel_event *event) {
  mark *m = calloc(1, sizeof *m);
  if (!m) return SYSTEM_REFUSED;
  m->references = 1;
  m->queue = queue;
  const accel_status status = submit(queue, &(command){.kind = RECORD, .mark = m}, 0);
  release(status == ACCEL_OK ? event->latest : m);
  if (status == ACCEL_OK) event->latest = m;
  return status;
}

accel_status wait_event(accel_queue *queue, accel_event *event) {
  return submit(queue, &(command){.kind = WAIT, .mark = event->latest}, 0);
}

accel_status create_event(int32_t device, int32_t has_timing, accel_event **event) {
  (void)device, (void)has_timing;
  return (*event = calloc(1, sizeof **event)) ? ACCEL_OK : SYSTEM_REFUSED;
}

accel_status query_event(accel_event *event) { return event->latest->is_reached ? ACCEL_OK : ACCEL_NOT_READY; }

accel_status synchronize_event(accel_event *event) {
  await(event->latest);
  return ACCEL_OK;
}

accel_status time_events(accel_event *start, accel_event *end, int64_t *nanoseconds) {
  *nanoseconds = end->latest->nanoseconds - start->latest->nanoseconds;
  return ACCEL_OK;
}

accel_status destroy_event(accel_event *event) {
  release(event->latest);
  free(event);
  return ACCEL_OK;
}
