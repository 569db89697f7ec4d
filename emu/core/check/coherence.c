// scalar-cache: follows which lines of GM each scalar unit has in its data cache. The chip may
// evict a line at any time or never, so a line counts as cached until a dcci or its block's end.
// The emulator writes data through, so nothing here changes a result.
#include "check.h"
#include "table.h"
#include "tree.h"

// The first store of one instruction into a line since it was last written back.
typedef struct Store {
  struct Store *next;
  NpuSite site;
  Span bytes;
} Store;

// One core's copy of a line.
typedef struct Copy {
  struct Copy *next_of_line, *next_of_core, **place_in_core;
  struct Line *line;
  uint32_t core;
  bool stale;
  NpuSite outdated_by;
  Store *stores;
} Copy;

typedef struct Line {
  Link link; // its key is the line's number
  Copy *copies;
  bool stored;
  uint32_t clean_tick;      // of the dcci that followed the last store; zero if none has
  uint32_t clean_load_tick; // the same dcci, on the strand that any dispatch publishes
  NpuSite last_store;
  uint32_t store_tick;
  Span stored_bytes; // some of the last store's
} Line;

struct Coherence {
  Table lines;
  Span *cached; // by tensor: bounds on the numbers of its lines in `lines`
  Spare *spare_lines, *spare_copies, *spare_stores;
  Copy *copies[]; // by core
};

Coherence *coherence_create(Machine *machine) {
  Arena *arena = &machine->arena;
  Coherence *coherence =
      arena_alloc(arena, sizeof(Coherence) + machine->core_count * sizeof(Copy *));
  if (!coherence) return NULL;
  coherence->cached = arena_alloc(arena, (machine->launch.tensor_count + 1) * sizeof(Span));
  return coherence->cached ? coherence : NULL;
}

static Span lines_of(const Machine *machine, Span bytes) {
  uint64_t size = machine->chip.dcache.line;
  return (Span){bytes.low / size, (bytes.high - 1) / size + 1};
}

static void report_line(Machine *machine, NpuReason reason, const NpuSite *site,
                        const NpuSite *other, Span bytes, bool writes) {
  report(machine, &(NpuFinding){.kind = NPU_SCALAR_CACHE,
                                .reason = reason,
                                .site = *site,
                                .has_other = other,
                                .other = other ? *other : (NpuSite){0},
                                .writes = writes,
                                .other_writes = other,
                                .address = bytes.low,
                                .length = bytes.high - bytes.low});
}

static void outdate(Line *line, const Copy *spared, const NpuSite *writer) {
  for (Copy *copy = line->copies; copy; copy = copy->next_of_line)
    if (copy != spared && !copy->stale) {
      copy->stale = true;
      copy->outdated_by = *writer;
    }
}

static Copy *copy_in(const Line *line, const Core *core) {
  Copy *copy = line ? line->copies : NULL;
  while (copy && copy->core != core->index)
    copy = copy->next_of_line;
  return copy;
}

// The core's copy of a line, fetched if it has none. NULL if memory runs out.
static Copy *fetch(Machine *machine, const Core *core, uint64_t number) {
  Coherence *coherence = machine->coherence;
  Line *line = (Line *)table_find(&coherence->lines, number);
  Copy *copy = copy_in(line, core);
  if (copy) return copy;
  if (!line) {
    if (!(line = spare_take(&coherence->spare_lines, &machine->arena, sizeof *line))) return NULL;
    *line = (Line){0};
    if (!table_add(&coherence->lines, &machine->arena, &line->link, number)) return NULL;
    Span *cached = &coherence->cached[tensor_index(number * machine->chip.dcache.line)];
    Span span = {number, number + 1};
    *cached = cached->high ? span_union(*cached, span) : span;
  }
  if (!(copy = spare_take(&coherence->spare_copies, &machine->arena, sizeof *copy))) return NULL;
  Copy **first = &coherence->copies[core->index];
  *copy = (Copy){line->copies, *first, first, line, .core = core->index};
  if (*first) (*first)->place_in_core = &copy->next_of_core;
  return *first = line->copies = copy;
}

static void drop(Coherence *coherence, Copy *copy) {
  Line *line = copy->line;
  Copy **place = &line->copies;
  while (*place != copy)
    place = &(*place)->next_of_line;
  *place = copy->next_of_line;
  *copy->place_in_core = copy->next_of_core;
  if (copy->next_of_core) copy->next_of_core->place_in_core = copy->place_in_core;
  for (Store *store = copy->stores, *next; store; store = next) {
    next = store->next;
    spare_give(&coherence->spare_stores, store);
  }
  spare_give(&coherence->spare_copies, copy);
  if (line->copies || line->stored) return;
  table_remove(&coherence->lines, &line->link);
  spare_give(&coherence->spare_lines, line);
}

static bool stored_last_by(const Line *line, const NpuSite *site) {
  return line->last_store.core == site->core && line->last_store.block == site->block;
}

static bool knows(const Machine *machine, const Core *core, const Actor *actor, const Line *line,
                  unsigned strand, uint32_t tick) {
  if (stored_last_by(line, &actor->site)) return actor->clock->ticks[strand] >= tick;
  return cross_knows(machine, core, actor->clock, line->last_store.core, line->last_store.block,
                     strand, tick);
}

// The last store stands for all earlier ones: each was ordered before the next, or was reported.
static bool is_shared(const Machine *machine, const Core *core, const Actor *actor,
                      const Line *line) {
  if (!line->stored || stored_last_by(line, &actor->site)) return false;
  return !line->clean_tick || !knows(machine, core, actor, line, PIPE_S, line->clean_tick);
}

// A read from outside the cache that waits for a store, but not for the dcci that lets it out.
static void check_late_dcci(Machine *machine, const Core *core, const Actor *reader,
                            const Line *line, Span bytes) {
  if (line->stored && spans_meet(line->stored_bytes, bytes) &&
      knows(machine, core, reader, line, PIPE_S, line->store_tick) &&
      !(line->clean_tick &&
        knows(machine, core, reader, line, STRAND_LOADS, line->clean_load_tick)))
    report_line(machine, NPU_LATE_DCCI, &line->last_store, &reader->site, line->stored_bytes, true);
}

static void note_store(Machine *machine, Copy *copy, const Actor *actor, Span bytes) {
  const NpuSite *site = &actor->site;
  Line *line = copy->line;
  line->store_tick = actor->tick, line->stored_bytes = bytes;
  line->stored = true, line->clean_tick = 0, line->last_store = *site;
  outdate(line, copy, site);
  for (const Store *store = copy->stores; store; store = store->next)
    if (store->site.pc == site->pc) return;
  Store *store = spare_take(&machine->coherence->spare_stores, &machine->arena, sizeof *store);
  if (!store) return;
  *store = (Store){copy->stores, *site, bytes};
  copy->stores = store;
}

void coherence_access(Machine *machine, Core *core, const Actor *actor, Span bytes, bool writes) {
  Span lines = lines_of(machine, bytes);
  for (uint64_t number = lines.low; number < lines.high; number++) {
    Copy *copy = fetch(machine, core, number);
    if (!copy) return;
    if (writes && is_shared(machine, core, actor, copy->line)) {
      report_line(machine, NPU_SHARED_LINE, &actor->site, &copy->line->last_store, bytes, true);
      copy->stale = false; // the same mistake is not to be reported as a stale line too
    } else if (copy->stale) {
      report_line(machine, NPU_STALE_LINE, &actor->site, &copy->outdated_by, bytes, writes);
    }
    if (writes)
      note_store(machine, copy, actor, bytes);
    else if (!stored_last_by(copy->line, &actor->site))
      check_late_dcci(machine, core, actor, copy->line, bytes);
  }
}

static void write_back(Coherence *coherence, Copy *copy, const Actor *dcci) {
  if (copy->stores) {
    // Only now do the stores reach GM, so a copy fetched since they were made lacks them too.
    outdate(copy->line, copy, &copy->stores->site);
    if (stored_last_by(copy->line, &dcci->site)) {
      copy->line->clean_tick = dcci->tick;
      copy->line->clean_load_tick = dcci->clock->ticks[STRAND_LOADS] + 1;
    }
  }
  drop(coherence, copy);
}

void coherence_dcci(Machine *machine, Core *core, const Actor *actor, uint64_t line) {
  Coherence *coherence = machine->coherence;
  if (line) {
    Link *link = table_find(&coherence->lines, line / machine->chip.dcache.line);
    Copy *copy = copy_in((Line *)link, core);
    if (copy) write_back(coherence, copy, actor);
    return;
  }
  while (coherence->copies[core->index])
    write_back(coherence, coherence->copies[core->index], actor);
}

void coherence_copy(Machine *machine, const Core *core, const Actor *actor,
                    const Footprint *footprint) {
  const Coherence *coherence = machine->coherence;
  for (const Access *access = footprint->items; access < footprint->items + footprint->count;
       access++) {
    if (!is_gm(access->bounds.low)) continue;
    Span cached = coherence->cached[tensor_index(access->bounds.low)], run;
    if (!spans_meet(cached, lines_of(machine, access->bounds))) continue;
    for (Runs runs = runs_of(&access->region); runs_next(&runs, &run);) {
      Span lines = lines_of(machine, run);
      for (uint64_t number = max_u64(lines.low, cached.low);
           number < min_u64(lines.high, cached.high); number++) {
        Line *line = (Line *)table_find(&coherence->lines, number);
        if (line && access->mode & ACCESS_READ) check_late_dcci(machine, core, actor, line, run);
        if (line && access->mode & ACCESS_WRITE) {
          outdate(line, NULL, &actor->site);
          if (spans_meet(line->stored_bytes, run)) line->stored_bytes = (Span){0, 0};
        }
      }
    }
  }
}

void coherence_end_block(Machine *machine, Core *core) {
  for (Copy *copy; (copy = machine->coherence->copies[core->index]);) {
    for (const Store *store = copy->stores; store; store = store->next)
      report_line(machine, NPU_NO_DCCI, &store->site, NULL, store->bytes, true);
    drop(machine->coherence, copy);
  }
}
