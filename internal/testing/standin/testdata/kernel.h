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
