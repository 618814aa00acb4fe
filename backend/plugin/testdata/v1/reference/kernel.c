/* Kernels are built by the host's C compiler, which CC and CFLAGS may change. One operation has an
 * implementation of the plugin's own, to show how a tuned one is put in. */
#include "reference.h"

#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

#define COMPILER "${CC:-cc} -O2 -ffp-contract=off -fno-math-errno $CFLAGS"

static void add_f32(void *const *pointers, const int64_t *words, int64_t task, int64_t tasks) {
  float *sum = (float *)pointers[0] + words[2];
  const float *x = (float *)pointers[1] + words[3], *y = (float *)pointers[2] + words[4];
  for (int64_t i = task; i < words[0]; i += tasks) sum[i] = x[i] + y[i];
}

/* Checking the parameters too leaves any form that it was not written for to the generated source. */
static kernel_function *find_own(const accel_kernel *kernel) {
  if (kernel->origin != ACCEL_BUILT_IN || strcmp(kernel->operation, "Add[f32]") || kernel->parameter_count != 3) return 0;
  for (int i = 0; i < 3; i++) {
    if (kernel->parameters[i].form != ACCEL_ELEMENTS || strcmp(kernel->parameters[i].dtype, "f32")) return 0;
  }
  return add_f32;
}

/* A private folder, with a file for a command's input and one for its output. */
typedef struct {
  char folder[1024], input[1040], output[1040];
} scratch;

static void remove_scratch(const scratch *s) {
  unlink(s->input);
  unlink(s->output);
  rmdir(s->folder);
}

static int make_scratch(scratch *s, const void *input, size_t size) {
  const char *parent = getenv("TMPDIR");
  snprintf(s->folder, sizeof s->folder, "%s/accel-reference-XXXXXX", parent && *parent ? parent : "/tmp");
  if (!mkdtemp(s->folder)) return 0;
  snprintf(s->input, sizeof s->input, "%s/input", s->folder);
  snprintf(s->output, sizeof s->output, "%s/output", s->folder);
  FILE *file = fopen(s->input, "wb");
  int written = file && fwrite(input, 1, size, file) == size;
  if (file && fclose(file)) written = 0;
  if (!written) remove_scratch(s);
  return written;
}

static int read_all(const char *path, accel_bytes *output) {
  FILE *file = fopen(path, "rb");
  if (!file) return 0;
  fseek(file, 0, SEEK_END);
  const long size = ftell(file);
  rewind(file);
  output->data = size < 0 ? 0 : calloc(size + 1, 1);
  output->size = output->data ? fread(output->data, 1, size, file) : 0;
  fclose(file);
  return output->data && output->size == size;
}

/* Runs a script that reads the file $1 and writes the file $2. Its other text is $3, so that none
 * of it is taken for a command. Unlike system(), this leaves Go's signal handlers alone. */
static accel_status run(const char *script, const char *input, const char *text, accel_bytes *output) {
  scratch s;
  if (!make_scratch(&s, input, strlen(input))) return SYSTEM_REFUSED;
  char *const arguments[] = {"sh", "-c", (char *)script, "sh", s.input, s.output, (char *)text, 0};
  pid_t child;
  int outcome = -1;
  if (posix_spawn(&child, "/bin/sh", 0, 0, arguments, environ) == 0) {
    while (waitpid(child, &outcome, 0) < 0 && errno == EINTR) {}
  }
  const int has_output = read_all(s.output, output);
  remove_scratch(&s);
  return !has_output ? SYSTEM_REFUSED : outcome ? ACCEL_BAD_SOURCE : ACCEL_OK;
}

/* Returns null if the compiler does not run. */
const char *compiler_target(void) {
  accel_bytes output = {0, 0};
  const char *script = "v=$(${CC:-cc} --version 2>&1) && printf '%s, as %s on %s' \"$(echo \"$v\" | head -n 1)\" \"" COMPILER "\" \"$(uname -sm)\" >\"$2\"";
  if (run(script, "", "", &output) == ACCEL_OK) return output.data; /* kept for good, once for each device */
  free(output.data);
  return 0;
}

accel_status compile(int32_t device, const accel_kernel *kernel, accel_bytes *output) {
  (void)device;
  if (find_own(kernel)) return ACCEL_OK;
  const char *script = "set -f; cc=\"" COMPILER "\"; in=$1 out=$2; IFS='\n'; set -- $3; IFS=' '\n"
                       "log=$($cc -shared -fPIC -pipe -o \"$out\" -x c - -x none \"$@\" -lm <\"$in\" 2>&1) || { echo \"$log\" >\"$out\"; exit 1; }";
  return run(script, kernel->source, kernel->flags, output);
}

void release_bytes(const accel_bytes *output) { free(output->data); }

accel_status load(int32_t device, const accel_kernel *kernel, const void *binary, int64_t size, accel_program **program) {
  (void)device;
  kernel_function *function = find_own(kernel);
  if (!function) {
    scratch s;
    if (!make_scratch(&s, binary, size)) return SYSTEM_REFUSED;
    void *library = dlopen(s.input, RTLD_NOW | RTLD_LOCAL);
    remove_scratch(&s);
    if (!library) return BAD_BINARY;
    if (!(function = (kernel_function *)dlsym(library, kernel->entry))) {
      dlclose(library);
      return NO_ENTRY;
    }
  }
  if (!(*program = malloc(sizeof **program))) return SYSTEM_REFUSED;
  (*program)->run = function;
  return ACCEL_OK;
}
