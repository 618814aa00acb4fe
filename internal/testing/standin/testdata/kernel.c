/* Kernels are built by build.py into libraries of the host. The items of a group that has barriers take turns on
 * stacks of their own. */
#define _GNU_SOURCE
#include "core.h"
#include "kernel.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <setjmp.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

program *new_program(const char *source) {
  program *p = calloc(1, sizeof *p);
  p->source = strdup(source);
  p->log = strdup("");
  return p;
}

void free_program(program *p) {
  free(p->source);
  free(p->log);
  free(p->image);
  free(p);
}

static int file_with(const void *bytes, size_t size) {
  const int file = memfd_create("standin", MFD_CLOEXEC);
  if (file < 0 || pwrite(file, bytes, size, 0) != (ssize_t)size) abort();
  return file;
}

static char *take_contents(int file, size_t *size) {
  *size = lseek(file, 0, SEEK_END);
  char *contents = calloc(*size + 1, 1);
  if (pread(file, contents, *size, 0) != (ssize_t)*size) abort();
  close(file);
  return contents;
}

int build(program *p, const char *language) {
  const int files[] = {file_with(p->source, strlen(p->source)), file_with("", 0), file_with("", 0)};
  char *const arguments[] = {"python3", "-ISB", SOURCES "/build.py", (char *)language, 0};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < 3; i++) posix_spawn_file_actions_adddup2(&actions, files[i], i);
  pid_t child;
  int outcome = -1;
  if (posix_spawn(&child, PYTHON, &actions, 0, arguments, environ) == 0) {
    while (waitpid(child, &outcome, 0) < 0 && errno == EINTR) {}
  }
  posix_spawn_file_actions_destroy(&actions);
  close(files[0]);
  size_t log_size;
  free(p->log);
  p->image = take_contents(files[1], &p->image_size);
  p->log = take_contents(files[2], &log_size);
  return outcome == 0;
}

typedef struct { handle handle; void *library; } module;
typedef struct { handle handle; module *module; const entry *entry; } function;

/* With somewhere to put a log, it takes PTX too. */
status load_module(void *out, const void *image, char *log, size_t log_size) {
  if (log && strstr(image, ".version")) {
    program *p = new_program(image);
    const status result = build(p, "ptx") ? load_module(out, p->image, 0, 0) : BAD_IMAGE;
    snprintf(log, log_size, "%s", p->log);
    free_program(p);
    return result;
  }
  REQUIRE(!strncmp(image, ELFMAG, SELFMAG), BAD_IMAGE);
  const Elf64_Ehdr *header = image;
  char path[64]; /* the file stays open, since the loader would take another of its number for the same */
  sprintf(path, "/proc/self/fd/%d", file_with(image, header->e_shoff + header->e_shnum * header->e_shentsize));
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  REQUIRE(library, BAD_IMAGE);
  TRY(create(out, MODULE, sizeof(module)));
  (*(module **)out)->library = library;
  return OK;
}

status find_function(void *out, void *m, const char *name) {
  TRY(check_own(m, MODULE));
  char symbol[256];
  snprintf(symbol, sizeof symbol, "standin_%s", name);
  const entry *e = dlsym(((module *)m)->library, symbol);
  REQUIRE(e, NOT_FOUND);
  TRY(create(out, FUNCTION, sizeof(function)));
  (*(function **)out)->module = m;
  (*(function **)out)->entry = e;
  return OK;
}

status max_items(int *items, void *f) {
  TRY(check_own(f, FUNCTION));
  *items = ((function *)f)->entry->max_items;
  return OK;
}

status parameter(void *f, size_t index, size_t *offset, size_t *size) {
  TRY(check_own(f, FUNCTION));
  const entry *e = ((function *)f)->entry;
  REQUIRE(index < (size_t)e->count, BAD_VALUE);
  *offset = 8 * index;
  *size = e->params[index].size;
  return OK;
}

typedef struct {
  const entry *entry;
  unsigned columns, rows, items;
  uint64_t values[512];
} run;

enum { STACK = 512 << 10 }; /* code that is not optimised has a slot for each value */

typedef struct { jmp_buf resume; place place; int is_running; } fiber;

static __thread jmp_buf scheduler;
static __thread fiber *fibers[MAX_ITEMS], *running;
static __thread const entry *running_entry;
static __thread void *running_params[MAX_PARAMS];

static void barrier(void) {
  if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

static void fiber_main(void) {
  for (;;) {
    barrier();
    running_entry->run(running_params, &running->place);
    running->is_running = 0;
  }
}

static void make_fiber(unsigned item) {
  ucontext_t context;
  running = fibers[item] = calloc(1, sizeof(fiber));
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = mmap(0, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0), .ss_size = STACK};
  makecontext(&context, fiber_main, 0);
  if (!_setjmp(scheduler)) setcontext(&context);
}

static int resume(fiber *f) {
  running = f;
  if (!_setjmp(scheduler)) _longjmp(running->resume, 1);
  return running->is_running;
}

/* Items go in turn from either end by turns, so that neither order hides a missing barrier. */
static void run_group(place p) {
  for (p.item = 0; p.item < p.items; p.item++) {
    if (!fibers[p.item]) make_fiber(p.item);
    fibers[p.item]->place = p;
    fibers[p.item]->is_running = 1;
  }
  for (unsigned round = 0, waiting = p.items; waiting; round++) {
    waiting = 0;
    for (unsigned i = 0; i < p.items; i++) waiting += resume(fibers[round % 2 ? p.items - 1 - i : i]);
    if (waiting && waiting != p.items) abort(); /* only some reached the barrier */
  }
}

static size_t words_in(const entry *e, int index) { return (e->params[index].size + 7) / 8; }

static void run_kernel(const void *arguments) {
  const run *r = arguments;
  for (int i = 0, at = 0; i < r->entry->count; at += words_in(r->entry, i++)) running_params[i] = (void *)&r->values[at];
  running_entry = r->entry;
  place p = {.items = r->items, .columns = r->columns, .barrier = barrier};
  for (p.row = 0; p.row < r->rows; p.row++) {
    for (p.column = 0; p.column < r->columns; p.column++) {
      if (r->entry->has_barriers) run_group(p);
      else for (p.item = 0; p.item < p.items; p.item++) r->entry->run(running_params, &p);
    }
  }
}

status launch(void *f, unsigned columns, unsigned rows, unsigned items, void *stream, void **params) {
  TRY(check_own(f, FUNCTION));
  TRY(check_own(((function *)f)->module, MODULE));
  run r = {((function *)f)->entry, columns, rows, items};
  REQUIRE(columns && rows && rows < 65536 && items && items <= (unsigned)r.entry->max_items, BAD_VALUE);
  size_t at = 0;
  for (int i = 0; i < r.entry->count; at += words_in(r.entry, i++)) {
    REQUIRE(at + words_in(r.entry, i) <= sizeof r.values / 8, BAD_VALUE);
    memcpy(&r.values[at], params[i], r.entry->params[i].size);
    if (r.entry->params[i].is_pointer && r.values[at]) TRY(check_own_memory(r.values[at], 0));
  }
  return enqueue(stream, run_kernel, &r, offsetof(run, values) + 8 * at);
}
