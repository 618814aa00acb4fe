/* What build.py makes of each entry point, under its name with "standin_" before it. */
typedef struct {
  unsigned item, items, column, columns, row;
  void (*barrier)(void);
} place;

typedef struct {
  void (*run)(void *const *params, const place *);
  int has_barriers, max_items, count;
  struct { int size, is_pointer; } params[40];
} entry;

/* Gives the x of one of the item's 32 neighbours. Every item of the group must call it. */
static inline unsigned shuffle(const place *p, unsigned x, unsigned lane) {
  static __thread unsigned offered[1024];
  offered[p->item] = x;
  p->barrier();
  x = offered[(p->item & ~31u) | (lane & 31)];
  p->barrier();
  return x;
}
