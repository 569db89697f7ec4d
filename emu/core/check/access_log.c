#include "access_log.h"

#include "owners.h"

enum { MOST_SCATTERED = 64, FEW_RECORDS = 8 };

// The strand and the kind of atomic follow from the pc.
static uint64_t key_of(Use use) {
  return (uint64_t)use.pc << 32 | use.space << 7 | use.operand << 4 | use.part << 1 | use.writes;
}

static SpaceLog *space_log_for(Log *log, Machine *machine, uint32_t space) {
  size_t count = MEMORIES + machine->launch.tensor_count;
  if (!log->spaces) log->spaces = arena_alloc(&machine->arena, count * sizeof(SpaceLog *));
  if (!log->spaces) return NULL;
  if (!log->spaces[space]) log->spaces[space] = arena_alloc(&machine->arena, sizeof(SpaceLog));
  return log->spaces[space];
}

static Reach reach_of(const Series *series, uint64_t pitch) {
  return (Reach){series_bounds(series), series_columns(series, pitch),
                 series_tick(series, series->count - 1)};
}

static inline UseLog *find_use_log(const Log *log, Use use) {
  Link *link = table_find(&log->table, key_of(use));
  return link ? (UseLog *)((char *)link - offsetof(UseLog, link)) : NULL;
}

static void start_use_log(Log *log, Machine *machine, Use use, const Series *series) {
  SpaceLog *space_log = space_log_for(log, machine, use.space);
  UseLog *use_log =
      space_log ? spare_take(&log->spare_use_logs, &machine->arena, sizeof *use_log) : NULL;
  if (!use_log) return;
  *use_log = (UseLog){.node.own = reach_of(series, 0), .use = use, .open = *series};
  if (!table_add(&log->table, &machine->arena, &use_log->link, key_of(use))) return;
  use_log->next = log->use_logs, log->use_logs = use_log;

  Node **root = &space_log->use_logs[use.writes][use.strand], **place = root, *parent = NULL;
  while (*place) {
    parent = *place;
    place = &parent->children[use_log->node.own.bytes.low >= parent->own.bytes.low];
  }
  tree_insert(root, parent, place, &use_log->node, ++log->insertions);
  space_log->strands[use.writes] |= 1 << use.strand;
}

static bool same_spacing(const Series *a, const Series *b) {
  return a->tick_step == b->tick_step && a->pass_step == b->pass_step &&
         a->order_step == b->order_step;
}

// Where a series belongs in a tree. If the place is taken, that record has the same bytes.
static Node **find_place(Node **place, const Series *series, uint64_t column, Node **parent) {
  *parent = NULL;
  while (*place) {
    uint64_t other_column = (*place)->own.columns.low;
    int order = column != other_column ? (column < other_column ? -1 : 1)
                                       : series_compare(series, &((Record *)*place)->series);
    if (order == 0) break;
    *parent = *place;
    place = &(*place)->children[order > 0];
  }
  return place;
}

static void replace_record(Record *record, const Series *series, Reach reach) {
  Replaced replaced = replacing(&record->series, &series->site, series->tick);
  // Members that are spaced differently in the two passes lie no fixed distance apart.
  if (series->count > 1 && !same_spacing(series, &record->series)) replaced.order_step = 0;
  record->series = *series, record->series.replaced = replaced;
  tree_extend(&record->node, reach.bytes, reach.tick);
}

void log_sort_waiting(Log *log, UseLog *use_log) {
  while (use_log->waiting) {
    Node *node = use_log->waiting, *parent;
    use_log->waiting = node->parent;
    Node **place =
        find_place(&use_log->owned, &((Record *)node)->series, node->own.columns.low, &parent);
    tree_insert(&use_log->owned, parent, place, node, ++log->insertions);
  }
}

static void keep_record(Log *log, Machine *machine, UseLog *use_log, const Series *series) {
  if (!use_log->records) use_log->pitch = series_pitch(series);
  Reach reach = reach_of(series, use_log->pitch);
  Use use = use_log->use;
  bool was_owned = true;
  bool is_owned = use_log->record_count >= FEW_RECORDS && use.space >= MEMORIES &&
                  owners_add(machine, use.space - MEMORIES, use.writes, series, &was_owned);
  Node **root = is_owned ? &use_log->owned : &use_log->records, **place = NULL, *parent = NULL;
  if (was_owned) {
    if (is_owned) log_sort_waiting(log, use_log);
    place = find_place(root, series, reach.columns.low, &parent);
    if (*place) return replace_record((Record *)*place, series, reach);
  }
  Record *record = spare_take(&log->spare_records, &machine->arena, sizeof *record);
  if (!record) return;
  record->node.own = reach, record->series = *series;
  use_log->record_count += !is_owned;
  if (place)
    tree_insert(root, parent, place, &record->node, ++log->insertions);
  else
    record->node.parent = use_log->waiting, use_log->waiting = &record->node;
}

// Blocks that take turns at the tiles of a matrix leave short series whose bounds and columns all
// overlap. Searches can tell only their members apart.
static bool is_scattered(const UseLog *use_log) {
  const Series *series = &use_log->open;
  if (use_log->use.space < MEMORIES || series->count > MOST_SCATTERED) return false;
  uint64_t pitch = use_log->records ? use_log->pitch : series_pitch(series);
  uint64_t stride = series_stride(series);
  return stride > series->bounds.high - series->bounds.low && (!pitch || stride % pitch);
}

static void close_series(Log *log, Machine *machine, UseLog *use_log) {
  if (use_log->open.count >= SHORTEST_SERIES && !is_scattered(use_log)) {
    keep_record(log, machine, use_log, &use_log->open);
    return;
  }
  for (uint32_t member = 0; member < use_log->open.count; member++) {
    Series one = series_member(&use_log->open, member);
    keep_record(log, machine, use_log, &one);
  }
}

void log_series(Log *log, Machine *machine, Use use, const Series *series) {
  UseLog *use_log = find_use_log(log, use);
  if (!use_log) {
    start_use_log(log, machine, use, series);
    return;
  }
  if (series->count == 1 || !series_append(&use_log->open, series)) {
    close_series(log, machine, use_log);
    use_log->open = *series;
  }
  tree_extend(&use_log->node, series_bounds(series), series_tick(series, series->count - 1));
}

void log_access(Log *log, Machine *machine, Use use, const Actor *actor, const Access *access) {
  UseLog *use_log = find_use_log(log, use);
  if (LIKELY(use_log && series_absorb(&use_log->open, actor, access))) {
    tree_extend(&use_log->node, access->bounds, actor->tick);
    return;
  }
  Series series;
  series_start(&series, actor, access);
  log_series(log, machine, use, &series);
}

static void retire_records(Log *log, Machine *machine, Log *past, Use use, Node *node) {
  if (!node) return;
  retire_records(log, machine, past, use, node->children[0]);
  if (use.space >= MEMORIES) log_series(past, machine, use, &((Record *)node)->series);
  retire_records(log, machine, past, use, node->children[1]);
  spare_give(&log->spare_records, node);
}

void log_retire(Log *log, Machine *machine, Log *past) {
  for (UseLog *use_log = log->use_logs, *next; use_log; use_log = next) {
    Use use = use_log->use;
    next = use_log->next;
    retire_records(log, machine, past, use, use_log->records);
    log_sort_waiting(log, use_log);
    retire_records(log, machine, past, use, use_log->owned);
    if (use.space >= MEMORIES) log_series(past, machine, use, &use_log->open);
    SpaceLog *space_log = log->spaces[use.space];
    space_log->strands[use.writes] = 0, space_log->use_logs[use.writes][use.strand] = NULL;
    table_remove(&log->table, &use_log->link);
    spare_give(&log->spare_use_logs, use_log);
  }
  log->use_logs = NULL;
}
