/* Streams, events and graphs. A graph runs its nodes as late as their edges allow, so a missing edge shows. */
#include "core.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct node {
  struct node *next;      /* in a stream, or in the order of a graph's run */
  struct node *after[2];  /* in a capture */
  int is_ordered;
  task *run;              /* or null, for a node that only joins two */
  char arguments[] __attribute__((aligned(16)));
} node;

typedef struct { handle handle; node *first, **end; int nodes, is_open, is_spoiled; } graph;

enum { MAX_FORKS = 16 };

typedef struct stream {
  handle handle;
  struct stream *older; /* in the list of all */
  pthread_cond_t has_work;
  node *first, **end; /* the first stays while it runs */
  graph *capture;
  node *latest; /* in the capture */
  int began_capture;
  struct stream *forks[MAX_FORKS]; /* those that have waited for it in the capture, under forks_nest */
} stream;

/* One recording of an event, which is never freed. */
typedef struct { int is_reached; double milliseconds; graph *capture; node *node; stream *stream; } mark;
typedef struct { handle handle; int has_timing; mark *latest; pthread_mutex_t lock; } event;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t reached = PTHREAD_COND_INITIALIZER;
static stream *newest;

static void unlock(int *unused) { pthread_mutex_unlock(&lock); }
#define LOCKED __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)

static void *work(void *argument) {
  stream *s = argument;
  LOCKED;
  for (;;) {
    while (!s->first) pthread_cond_wait(&s->has_work, &lock);
    node *n = s->first;
    pthread_mutex_unlock(&lock);
    n->run(n->arguments);
    pthread_mutex_lock(&lock);
    if (!(s->first = n->next)) s->end = &s->first;
    free(n);
  }
  return 0;
}

status create_stream(void *out, int priority, int least, int greatest) {
  REQUIRE(greatest <= priority && priority <= least, BAD_VALUE);
  TRY(create(out, STREAM, sizeof(stream)));
  stream *s = *(stream **)out;
  pthread_cond_init(&s->has_work, 0);
  LOCKED;
  s->older = newest;
  newest = s;
  return OK;
}

/* A stream gets its thread with its first work, and leaves the process's signals to Go. */
static void start_thread(stream *s) {
  sigset_t all, old;
  pthread_t thread;
  s->end = &s->first;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  if (pthread_create(&thread, 0, work, s)) abort();
  pthread_sigmask(SIG_SETMASK, &old, 0);
}

status query_stream(void *h) {
  TRY(check_own(h, STREAM));
  LOCKED;
  return ((stream *)h)->first ? NOT_READY : OK;
}

static int is_capturing(const stream *s) { return s->capture && s->capture->is_open; }

static void append(stream *s, task *run, const void *arguments, size_t size) {
  node *n = calloc(1, sizeof *n + size);
  n->run = run;
  if (size) memcpy(n->arguments, arguments, size);
  if (is_capturing(s)) {
    n->after[0] = s->latest;
    s->latest = n;
    s->capture->nodes++;
    return;
  }
  if (!s->end) start_thread(s);
  *s->end = n;
  s->end = &n->next;
  pthread_cond_signal(&s->has_work);
}

status enqueue(void *s, task *run, const void *arguments, size_t size) {
  TRY(check_own(s, STREAM));
  LOCKED;
  append(s, run, arguments, size);
  return OK;
}

typedef struct { char *to; const char *from; size_t size; uint32_t value; int width; } transfer;

static void run_copy(const void *arguments) {
  const transfer *t = arguments;
  memcpy(t->to, t->from, t->size);
}

static void run_fill(const void *arguments) {
  const transfer *t = arguments;
  memcpy(t->to, &t->value, t->width);
  for (size_t done = t->width; done < t->size; done *= 2) memcpy(t->to + done, t->to, done < t->size - done ? done : t->size - done);
}

/* A real driver would wait for the stream before a copy from host to host, or one of pageable memory. */
status copy(uintptr_t to, uintptr_t from, size_t size, void *s, int crosses_devices) {
  int device, owners[2];
  TRY(current_device(&device));
  TRY(owner_of(to, size, &owners[0]));
  TRY(owner_of(from, size, &owners[1]));
  REQUIRE(size && (owners[0] != HOST || owners[1] != HOST) && (to + size <= from || from + size <= to), BAD_VALUE);
  REQUIRE(!vendor.copies_on_owner || owners[owners[1] != HOST] == device, BAD_CONTEXT);
  for (int i = 0; i < 2; i++) {
    if (owners[i] != HOST && owners[i] != device && !crosses_devices) TRY(check_granted(i ? from : to, size, device));
  }
  return enqueue(s, run_copy, &(transfer){(char *)to, (char *)from, size}, sizeof(transfer));
}

status fill(uintptr_t to, uint32_t value, int width, size_t count, void *s) {
  int device, owner;
  TRY(current_device(&device));
  TRY(owner_of(to, count * width, &owner));
  REQUIRE(count && to % width == 0 && (owner == device || owner == HOST), BAD_VALUE);
  return enqueue(s, run_fill, &(transfer){(char *)to, 0, count * width, value, width}, sizeof(transfer));
}

status create_event(void *out, int has_timing) {
  TRY(create(out, EVENT, sizeof(event)));
  (*(event **)out)->has_timing = has_timing;
  return OK;
}

static void run_record(const void *arguments) {
  mark *m = *(mark *const *)arguments;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  LOCKED;
  m->milliseconds = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
  m->is_reached = 1;
  pthread_cond_broadcast(&reached);
}

static void run_wait(const void *arguments) {
  const mark *m = *(mark *const *)arguments;
  LOCKED;
  while (!m->is_reached) pthread_cond_wait(&reached, &lock);
}

void drain(int device) {
  pthread_mutex_lock(&lock);
  for (stream *s = newest; s; s = s->older) {
    if (s->handle.device != device || !s->first) continue;
    mark *end = calloc(1, sizeof *end);
    append(s, run_record, &end, sizeof end);
    while (!end->is_reached) pthread_cond_wait(&reached, &lock);
  }
  pthread_mutex_unlock(&lock);
}

static void spoil_captures(int device) {
  LOCKED;
  for (stream *s = newest; s; s = s->older) {
    if (s->handle.device == device && is_capturing(s)) s->capture->is_spoiled = 1;
  }
}

void synchronize_device(int device) {
  spoil_captures(device);
  drain(device);
}

/* Waits its turn behind the host's wait for the event, if the vendor has that hold a lock. */
static void pass_lock(event *e) {
  pthread_mutex_lock(&e->lock);
  pthread_mutex_unlock(&e->lock);
}

static void add_fork(stream *parent, stream *fork) {
  int at = 0;
  while (parent->forks[at] && parent->forks[at] != fork) at++;
  parent->forks[at] = fork;
}

/* The vendor's own runs out of stack on a cycle. */
static void end_forks(stream *s, int depth) {
  if (depth > MAX_FORKS) abort();
  for (int i = 0; s->forks[i]; i++) end_forks(s->forks[i], depth + 1);
  memset(s->forks, 0, sizeof s->forks);
}

status record(void *e, void *h) {
  TRY(check_own(e, EVENT));
  TRY(check_own(h, STREAM));
  pass_lock(e);
  LOCKED;
  stream *s = h;
  mark *m = ((event *)e)->latest = calloc(1, sizeof *m);
  if (is_capturing(s)) {
    m->capture = s->capture;
    m->node = s->latest;
    m->stream = s;
  } else {
    append(s, run_record, &m, sizeof m);
  }
  return OK;
}

status wait_in_stream(void *h, void *e) {
  TRY(check_any(e, EVENT));
  TRY(check_own(h, STREAM));
  pass_lock(e);
  LOCKED;
  stream *s = h;
  mark *m = ((event *)e)->latest;
  REQUIRE(m && (m->capture ? m->capture->is_open : !is_capturing(s)), BAD_VALUE);
  if (vendor.forks_nest && m->capture && !s->began_capture) add_fork(m->stream, s);
  if (!m->capture) {
    append(s, run_wait, &m, sizeof m);
  } else if (!is_capturing(s)) {
    s->capture = m->capture;
    s->latest = m->node;
  } else {
    REQUIRE(s->capture == m->capture, BAD_VALUE);
    append(s, 0, 0, 0);
    s->latest->after[1] = m->node;
  }
  return OK;
}

status query_event(void *h) {
  TRY(check_own(h, EVENT));
  pass_lock(h);
  LOCKED;
  const mark *m = ((event *)h)->latest;
  return !m || m->capture ? BAD_VALUE : m->is_reached ? OK : NOT_READY;
}

status await_event(void *h) {
  const status now = query_event(h);
  if (now != NOT_READY) return now;
  event *e = h;
  mark *m = e->latest;
  if (vendor.wait_locks_event) pthread_mutex_lock(&e->lock);
  run_wait(&m);
  if (vendor.wait_locks_event) pthread_mutex_unlock(&e->lock);
  return check_own(h, EVENT);
}

status elapsed(float *milliseconds, void *start, void *end) {
  TRY(query_event(start));
  TRY(query_event(end));
  const event *first = start, *last = end;
  REQUIRE(first->has_timing && last->has_timing, BAD_HANDLE);
  *milliseconds = last->latest->milliseconds - first->latest->milliseconds;
  return OK;
}

status begin_capture(void *h) {
  TRY(check_own(h, STREAM));
  LOCKED;
  stream *s = h;
  REQUIRE(!is_capturing(s), BAD_VALUE);
  TRY(create(&s->capture, GRAPH, sizeof(graph)));
  s->capture->is_open = s->began_capture = 1;
  s->latest = 0;
  return OK;
}

static void order(graph *g, node *n) {
  if (!n || n->is_ordered) return;
  n->is_ordered = 1;
  order(g, n->after[1]);
  order(g, n->after[0]);
  *g->end = n;
  g->end = &n->next;
  g->nodes--;
}

static _Atomic int paused_captures;
static mark *capture_gate;

status end_capture(void *h, void *out) {
  TRY(check_own(h, STREAM));
  LOCKED;
  if (capture_gate) {
    paused_captures++;
    while (!capture_gate->is_reached) pthread_cond_wait(&reached, &lock);
  }
  stream *s = h;
  REQUIRE(is_capturing(s) && s->began_capture, BAD_VALUE);
  graph *g = s->capture;
  g->is_open = s->began_capture = 0;
  end_forks(s, 0);
  REQUIRE(!g->is_spoiled, INVALIDATED);
  g->end = &g->first;
  order(g, s->latest);
  *(graph **)out = g->nodes ? 0 : g;
  return g->nodes ? UNJOINED : OK;
}

status instantiate(void *out, void *g) {
  TRY(check_own(g, GRAPH));
  TRY(create(out, EXECUTABLE, sizeof(graph)));
  (*(graph **)out)->first = ((graph *)g)->first;
  return OK;
}

static void run_graph(const void *arguments) {
  const graph *g = *(graph *const *)arguments;
  if (check_any(g, EXECUTABLE)) abort(); /* it was destroyed under its launch */
  for (const node *n = g->first; n; n = n->next) {
    if (n->run) n->run(n->arguments);
  }
}

static _Atomic int graph_launches;

int standin_graph_launches(void) { return graph_launches; }

/* A gate lets a test hold up a stream, or the end of every capture, until it opens the gate. */
void *standin_new_gate(void) { return calloc(1, sizeof(mark)); }
void standin_open_gate(mark *gate) { run_record(&gate); }
int standin_hold_stream(void *s, mark *gate) { return enqueue(s, run_wait, &gate, sizeof gate); }
int standin_paused_captures(void) { return paused_captures; }

void standin_hold_captures(mark *gate) {
  LOCKED;
  capture_gate = gate;
}

static _Atomic int closed_graphs;

int standin_closed_graphs(void) { return closed_graphs; }

status destroy_executable(void *g) {
  closed_graphs++;
  return destroy(g, EXECUTABLE);
}

status launch_graph(void *g, void *s) {
  TRY(check_own(g, EXECUTABLE));
  graph_launches++;
  return enqueue(s, run_graph, &g, sizeof g);
}
