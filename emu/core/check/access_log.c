#include "access_log.h"

enum { MOST_SCATTERED = 64 };

// The strand and the kind of atomic follow from the pc.
static uint64_t key_of(Use use) {
  return (uint64_t)use.pc << 32 | use.space << 7 | use.operand << 4 | use.part << 1 | use.writes;
}

static Ledger *ledger_for(Log *log, Machine *machine, uint32_t space) {
  size_t spaces = MEMORIES + machine->launch.tensor_count;
  if (!log->ledgers) log->ledgers = arena_alloc(&machine->arena, spaces * sizeof(Ledger *));
  if (!log->ledgers) return NULL;
  if (!log->ledgers[space]) log->ledgers[space] = arena_alloc(&machine->arena, sizeof(Ledger));
  return log->ledgers[space];
}

static Reach reach_of(const Series *series, uint64_t pitch) {
  return (Reach){series_bounds(series), series_columns(series, pitch),
                 series_tick(series, series->count - 1)};
}

static inline Trail *find_trail(const Log *log, Use use) {
  Link *link = table_find(&log->table, key_of(use));
  return link ? (Trail *)((char *)link - offsetof(Trail, link)) : NULL;
}

static void start_trail(Log *log, Machine *machine, Use use, const Series *series) {
  Ledger *ledger = ledger_for(log, machine, use.space);
  Trail *trail = ledger ? spare_take(&log->spare_trails, &machine->arena, sizeof *trail) : NULL;
  if (!trail) return;
  *trail = (Trail){.node.own = reach_of(series, 0), .use = use, .open = *series};
  if (!table_add(&log->table, &machine->arena, &trail->link, key_of(use))) return;
  trail->next = log->trails, log->trails = trail;

  Node **root = &ledger->trails[use.writes][use.strand], **place = root, *parent = NULL;
  while (*place) {
    parent = *place;
    place = &parent->children[trail->node.own.bytes.low >= parent->own.bytes.low];
  }
  tree_insert(root, parent, place, &trail->node, ++log->insertions);
  ledger->strands[use.writes] |= 1 << use.strand;
}

static bool same_spacing(const Series *a, const Series *b) {
  return a->tick_step == b->tick_step && a->pass_step == b->pass_step &&
         a->order_step == b->order_step;
}

static void keep_record(Log *log, Arena *arena, Trail *trail, const Series *series) {
  if (!trail->records) trail->pitch = series_pitch(series);
  Reach reach = reach_of(series, trail->pitch);
  Node **place = &trail->records, *parent = NULL;
  while (*place) {
    parent = *place;
    Record *record = (Record *)parent;
    uint64_t column = parent->own.columns.low;
    int order = reach.columns.low != column ? (reach.columns.low < column ? -1 : 1)
                                            : series_compare(series, &record->series);
    if (order == 0) {
      Replaced replaced = replacing(&record->series, &series->site, series->tick);
      // Members that are spaced differently in the two passes lie no fixed distance apart.
      if (series->count > 1 && !same_spacing(series, &record->series)) replaced.order_step = 0;
      record->series = *series, record->series.replaced = replaced;
      tree_extend(parent, reach.bytes, reach.tick);
      return;
    }
    place = &parent->children[order > 0];
  }
  Record *record = spare_take(&log->spare_records, arena, sizeof *record);
  if (!record) return;
  record->node.own = reach, record->series = *series;
  tree_insert(&trail->records, parent, place, &record->node, ++log->insertions);
}

// Blocks that take turns at the tiles of a matrix leave short series whose bounds and columns all
// overlap. Searches can tell only their members apart.
static bool is_scattered(const Trail *trail) {
  const Series *series = &trail->open;
  if (trail->use.space < MEMORIES || series->count > MOST_SCATTERED) return false;
  uint64_t pitch = trail->records ? trail->pitch : series_pitch(series);
  uint64_t stride = series_stride(series);
  return stride > series->bounds.high - series->bounds.low && (!pitch || stride % pitch);
}

static void close_series(Log *log, Arena *arena, Trail *trail) {
  if (trail->open.count >= SHORTEST_SERIES && !is_scattered(trail)) {
    keep_record(log, arena, trail, &trail->open);
    return;
  }
  for (uint32_t member = 0; member < trail->open.count; member++) {
    Series one = series_member(&trail->open, member);
    keep_record(log, arena, trail, &one);
  }
}

void log_series(Log *log, Machine *machine, Use use, const Series *series) {
  Trail *trail = find_trail(log, use);
  if (!trail) {
    start_trail(log, machine, use, series);
    return;
  }
  if (series->count == 1 || !series_append(&trail->open, series)) {
    close_series(log, &machine->arena, trail);
    trail->open = *series;
  }
  tree_extend(&trail->node, series_bounds(series), series_tick(series, series->count - 1));
}

void log_access(Log *log, Machine *machine, Use use, const Actor *actor, const Access *access) {
  Trail *trail = find_trail(log, use);
  if (LIKELY(trail && series_absorb(&trail->open, actor, access))) {
    tree_extend(&trail->node, access->bounds, actor->tick);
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
  for (Trail *trail = log->trails, *next; trail; trail = next) {
    Use use = trail->use;
    next = trail->next;
    retire_records(log, machine, past, use, trail->records);
    if (use.space >= MEMORIES) log_series(past, machine, use, &trail->open);
    Ledger *ledger = log->ledgers[use.space];
    ledger->strands[use.writes] = 0, ledger->trails[use.writes][use.strand] = NULL;
    table_remove(&log->table, &trail->link);
    spare_give(&log->spare_trails, trail);
  }
  log->trails = NULL;
}
