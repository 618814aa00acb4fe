/* The table that accel asks for, and the devices. */
#include "reference.h"

#include <stdlib.h>

#ifndef PLUGIN_NAME
#define PLUGIN_NAME "reference"
#endif

#define MASK "REFERENCE_VISIBLE_DEVICES"

static const char *describe_status(accel_status status) {
  switch (status) {
  case ALL_HIDDEN: return MASK " hides every device; unset it";
  case SYSTEM_REFUSED: return "the system refused a thread, a file or a mapping";
  case NO_COMPILER: return "the C compiler does not run; install gcc or clang, or set CC";
  case BAD_BINARY: return "the binary is not a shared library for this machine";
  case NO_ENTRY: return "the code has no function of that name";
  }
  return 0;
}

/* A driver applies its own mask. The list ends at an entry that names no device, and one that
 * repeats hides all. */
static int32_t find_visible(int32_t cards[DEVICES]) {
  const char *mask = getenv(MASK);
  int32_t count = 0, seen = 0;
  for (mask = mask ? mask : "0,1";; mask++) {
    char *end;
    const long card = strtol(mask, &end, 10);
    if (end == mask || card < 0 || card >= DEVICES || (*end && *end != ',')) return count;
    if (seen & 1 << card) return 0;
    seen |= 1 << card;
    cards[count++] = (int32_t)card;
    if (!*(mask = end)) return count;
  }
}

static accel_status count_devices(int32_t *count) {
  int32_t cards[DEVICES];
  *count = find_visible(cards);
  return *count ? ACCEL_OK : ALL_HIDDEN;
}

static accel_status open_device(int32_t index, accel_device *device) {
  static const char *const uuids[DEVICES] = {"7ef00000-0000-4000-8000-000000000000", "7ef00000-0000-4000-8000-000000000001"};
  static const accel_property extra[DEVICES][3] = {{{"card", "0"}, {"memory_kind", "host"}}, {{"card", "1"}, {"memory_kind", "host"}}};
  int32_t cards[DEVICES];
  if (index >= find_visible(cards)) return ALL_HIDDEN;
  *device = (accel_device){
      .name = "Reference device",
      .vendor = "accel",
      .uuid = uuids[cards[index]],
      .dtypes = "f64 f32 f16 bf16 i64 i32 u8 bool i8 i16 u16 u32 u64",
      .target = compiler_target(),
      .extra = extra[cards[index]],
      .total_memory = CAPACITY,
      .page_size = PAGE_BYTES,
      .major = 1,
      .compute_units = 1,
  };
  return device->target ? ACCEL_OK : NO_COMPILER;
}

/* A group of plain C is a loop on one thread, so any size would do. */
static void describe_limits(int32_t device, accel_limits *limits) {
  (void)device;
  limits->group_size = INT32_MAX;
  limits->serial_groups = 1;
  limits->atomics32 = 1;
  limits->atomics64 = 1;
}

static int32_t can_access_peer(int32_t device, int32_t other) { return device != other; }

static const accel_plugin plugin = {
    .version = ACCEL_PLUGIN_VERSION,
    .size = sizeof(accel_plugin),
    .name = PLUGIN_NAME,
    .dialect = "plain C",
    .visible_devices = MASK,
    .variable_prefix = "REFERENCE_",

    .describe_status = describe_status,
    .count_devices = count_devices,
    .open_device = open_device,

    .free_memory = free_memory,
    .allocate = allocate,
    .deallocate = deallocate,
    .allocate_pinned = allocate_pinned,
    .deallocate_pinned = deallocate_pinned,

    .create_queue = create_queue,
    .copy = copy,
    .fill = fill,
    .launch = launch,
    .record_event = record_event,
    .wait_event = wait_event,

    .create_event = create_event,
    .query_event = query_event,
    .synchronize_event = synchronize_event,
    .time_events = time_events,
    .destroy_event = destroy_event,

    .compile = compile,
    .release_bytes = release_bytes,
    .load = load,

    .reserve = reserve,
    .map = map,
    .unmap = unmap,
    .unreserve = unreserve,
    .can_access_peer = can_access_peer,
    .statistics = statistics,
    .reset_peaks = reset_peaks,
    .describe_limits = describe_limits,
};

const accel_plugin *accel_get_plugin(uint32_t version) {
  (void)version; /* it has only one to offer */
  return &plugin;
}
