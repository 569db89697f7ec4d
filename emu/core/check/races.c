// race and missing-barrier: each access searches the logs for earlier ones that share a byte with
// it and are not known to have finished, and is then logged itself.
#include "access_log.h"
#include "owners.h"

enum {
  ALL_STRANDS = (1 << STRANDS) - 1,
  SCALAR_STRANDS = 1 << PIPE_S | 1 << STRAND_LOADS,
  SCALAR_ADDRESS = 1, // the operand of ld and st
  LAST_PART = 7,
  MOST_RIVALS = 12,
  NODE_EFFORT = 20,
};

struct Races {
  Log past;    // nothing orders a block that has left its core before one that is running
  Log cores[]; // each of the block that it runs, or ran last
};

// What one instruction has found so far, so that it counts once against each other instruction.
// In unrolled code it can race with thousands. Past the first few, only the latest of each strand
// is reported: whatever orders the instruction after that one orders it after them all.
typedef struct {
  uint32_t count;
  uint64_t keys[MOST_RIVALS];
  uint32_t latest_tick; // of the tree that is being searched; 0 if `latest` is not set
  NpuFinding latest;
} Found;

enum { NOT_LOOKED_UP = -1 };

typedef struct {
  Machine *machine;
  const Core *core;
  const Actor *actor;
  const Access *access;
  Use use;
  Found *found;
  bool silent;   // find, but do not report
  int owners[2]; // [writes]: of the access's bytes, or NOT_LOOKED_UP
  // The tree that is being searched.
  Log *log;
  unsigned strand;
  uint32_t known;         // its ticks up to here come before the access
  const NpuSite *foreign; // any site in it, if cross-core flags might order it
  Span columns;           // of the access, by the current use log's pitch
} Search;

Races *races_create(Machine *machine) {
  return arena_alloc(&machine->arena, sizeof(Races) + machine->core_count * sizeof(Log));
}

void races_start_block(Machine *machine, Core *core) {
  log_retire(&machine->races->cores[core->index], machine, &machine->races->past);
}

// ---- Reporting

static bool same_run(const NpuSite *a, const NpuSite *b) {
  return a->core == b->core && a->block == b->block;
}

static bool comes_later(const NpuSite *a, const NpuSite *b) {
  if (a->block != b->block) return a->block > b->block;
  return a->core != b->core ? a->core > b->core : a->order > b->order;
}

// Each reason needs a fix of its own, so each is kept apart.
static NpuReason reason_for(const NpuSite *later, const NpuSite *earlier) {
  if (later->block != earlier->block) return NPU_ACROSS_BLOCKS;
  if (later->core != earlier->core) return NPU_ACROSS_CORES;
  return later->pc > earlier->pc ? NPU_PLAIN : NPU_BACKWARD;
}

static bool is_new_rival(Found *found, uint32_t pc, NpuReason reason) {
  uint64_t key = (uint64_t)reason << 32 | pc;
  for (uint32_t index = 0; index < found->count; index++)
    if (found->keys[index] == key) return false;
  if (found->count < MOST_RIVALS) found->keys[found->count++] = key;
  return true;
}

// Returns whether the use log may also hold a race the other way round, which needs a fix of its
// own: that is so if the logged access was dispatched later, and overtook this one.
static bool report_pair(const Search *search, const Use *logged, const Series *member,
                        Span shared) {
  const NpuSite *own = &search->actor->site, *site = &member->site;
  bool swap = comes_later(site, own), overtaken = swap && same_run(own, site);
  const Use *later = swap ? logged : &search->use, *earlier = swap ? &search->use : logged;
  NpuReason reason = swap ? reason_for(site, own) : reason_for(own, site);
  bool has_room = search->found->count < MOST_RIVALS;
  bool is_new = is_new_rival(search->found, logged->pc, reason);
  bool hides = overtaken && member->replaced.count &&
               is_new_rival(search->found, logged->pc, NPU_MAYBE_REVERSED);
  if (search->silent || !(is_new || hides)) return overtaken;
  bool one_pipe = same_run(own, site) && later->strand == earlier->strand;
  NpuFinding finding = {.kind = one_pipe ? NPU_MISSING_BARRIER : NPU_RACE,
                        .reason = reason,
                        .site = overtaken ? series_first_site(member, own->order, search->known)
                                : swap    ? *site
                                          : *own,
                        .has_other = true,
                        .other = swap ? *own : *site,
                        .operand = later->operand,
                        .other_operand = earlier->operand,
                        .writes = later->writes,
                        .other_writes = earlier->writes,
                        .address = shared.low,
                        .length = shared.high - shared.low,
                        .pipe = later->strand % PIPES,
                        .other_pipe = earlier->strand % PIPES};
  if (!has_room) {
    if (is_new) {
      search->found->latest = finding;
      search->found->latest_tick = member->tick;
    }
    return overtaken;
  }
  if (is_new) report(search->machine, &finding);
  finding.reason = NPU_MAYBE_REVERSED;
  if (hides) report(search->machine, &finding);
  return overtaken;
}

// ---- Searching

static inline bool is_ordered(const Search *search, uint32_t tick) {
  if (tick <= search->known || tick <= search->found->latest_tick) return true;
  return search->foreign &&
         cross_knows(search->machine, search->core, search->actor->clock, search->foreign->core,
                     search->foreign->block, search->strand, tick);
}

static inline bool may_race(const Search *search, const Reach *reach) {
  return spans_meet(reach->bytes, search->access->bounds) && !is_ordered(search, reach->tick);
}

// These return whether the search of the use log is over.
static bool search_series(const Search *search, const UseLog *use_log, const Series *series) {
  const Region *region = &search->access->region;
  uint32_t first, end;
  series_near(series, search->access->bounds, &first, &end);
  if (end > first + SHORTEST_SERIES) {
    uint64_t pitch = series_pitch(series);
    if (!spans_meet(series_columns(series, pitch), region_columns(region, pitch))) return false;
  }
  while (end-- > first && !is_ordered(search, series_tick(series, end))) {
    Series member = series_member(series, end);
    Span shared;
    if (regions_meet(&member.shape, region, &shared) &&
        !report_pair(search, &use_log->use, &member, shared))
      return true;
  }
  return false;
}

static bool search_records(const Search *search, const UseLog *use_log, const Node *node) {
  for (; node && spans_meet(node->subtree.columns, search->columns) &&
         may_race(search, &node->subtree);
       node = node->children[0]) {
    search->machine->effort -= NODE_EFFORT;
    if (spans_meet(node->own.columns, search->columns) && may_race(search, &node->own) &&
        search_series(search, use_log, &((const Record *)node)->series))
      return true;
    if (search_records(search, use_log, node->children[1])) return true;
  }
  return false;
}

// Whether the records that are noted in owners.h may share a byte with the access.
static bool may_own(Search *search, const UseLog *use_log) {
  Use use = use_log->use;
  int *owner = &search->owners[use.writes];
  if (*owner == NOT_LOOKED_UP)
    *owner = owners_find(search->machine, use.space - MEMORIES, use.writes, search->access);
  if (*owner == NOBODY) return false;
  return *owner == SEVERAL || search->log == &search->machine->races->past ||
         *owner == (int)owner_number(use_log->open.site.core);
}

// One witness is enough for a use log, so a very racy loop costs no more than a clean one.
static void search_use_log(Search *search, UseLog *use_log) {
  if (use_log->use.atomic && use_log->use.atomic == search->use.atomic) return;
  if (search_series(search, use_log, &use_log->open)) return;
  if (!use_log->records) return;
  bool in_records = may_race(search, &use_log->records->subtree);
  bool in_owned = (use_log->owned || use_log->waiting) && may_own(search, use_log);
  if (!in_records && !in_owned) return;
  search->columns = region_columns(&search->access->region, use_log->pitch);
  if (in_records && search_records(search, use_log, use_log->records)) return;
  if (!in_owned) return;
  log_sort_waiting(search->log, use_log);
  search_records(search, use_log, use_log->owned);
}

static void search_use_logs(Search *search, Node *node) {
  for (; node && may_race(search, &node->subtree); node = node->children[0]) {
    if (may_race(search, &node->own)) search_use_log(search, (UseLog *)node);
    if (node->children[1]) search_use_logs(search, node->children[1]);
  }
}

// Whether a pipe whose instructions overlap needs a barrier between this access and its own
// earlier reads, or writes.
static bool needs_barrier(const Search *search, bool after_writes) {
  const Op *op = search->actor->op;
  switch (search->use.strand) {
  case PIPE_V: return true;
  case PIPE_MTE2:
  case PIPE_MTE3: return after_writes && search->use.writes;
  case PIPE_FIX: return after_writes && !search->use.writes && search->use.space == MEMORY_FB;
  case PIPE_M:
    return after_writes && op->mmad.acc &&
           (op->mmad.m / FRACTAL_ROWS) * (op->mmad.n / FRACTAL_ROWS) <
               (int64_t)search->machine->chip.mmad_ordered_fractals;
  default: return false;
  }
}

// The strands of its own core and block whose reads, or writes, an access must be ordered after.
static inline unsigned rival_strands(const Search *search, bool writes) {
  const Machine *machine = search->machine;
  unsigned own = 1 << search->use.strand;
  unsigned others = ALL_STRANDS & ~(own & SCALAR_STRANDS ? SCALAR_STRANDS : own);
  unsigned rivals = checks(machine, NPU_RACE) ? others : 0;
  if (!machine->chip.in_order_pipes && checks(machine, NPU_MISSING_BARRIER) &&
      needs_barrier(search, writes))
    rivals |= own;
  return rivals;
}

typedef enum { OWN_LOG, OTHER_CORE_LOG, PAST_LOG } Whose;

ALWAYS_INLINE void search_log(Search *search, Log *log, Whose whose) {
  const SpaceLog *space_log = log_of_space(log, search->use.space);
  if (!space_log) return;
  for (int writes = !search->use.writes; writes < 2; writes++) {
    unsigned strands = space_log->strands[writes];
    if (whose == OWN_LOG) strands &= rival_strands(search, writes);
    for (; strands; strands &= strands - 1) {
      unsigned strand = __builtin_ctz(strands);
      Node *root = space_log->use_logs[writes][strand];
      uint32_t known = whose == OWN_LOG ? search->actor->clock->ticks[strand] : 0;
      if (root->subtree.tick <= known && whose == OWN_LOG) continue;
      if (!spans_meet(root->subtree.bytes, search->access->bounds)) continue;
      bool crossed = whose == OTHER_CORE_LOG && search->actor->clock->heard;
      search->log = log, search->strand = strand, search->known = known;
      search->foreign = crossed ? &((const UseLog *)root)->open.site : NULL;
      search_use_logs(search, root);
      if (UNLIKELY(search->found->latest_tick)) report(search->machine, &search->found->latest);
      search->found->latest_tick = 0;
    }
  }
}

static void search_all(Search *search) {
  const Machine *machine = search->machine;
  Races *races = machine->races;
  search->owners[0] = search->owners[1] = NOT_LOOKED_UP;
  search_log(search, &races->cores[search->core->index], OWN_LOG);
  if (search->use.space < MEMORIES || !checks(machine, NPU_RACE)) return;
  for (uint32_t core = 0; core < machine->core_count; core++)
    if (core != search->core->index) search_log(search, &races->cores[core], OTHER_CORE_LOG);
  search_log(search, &races->past, PAST_LOG);
}

// ---- Checking

static inline bool can_race(const Machine *machine, const Access *access) {
  uint64_t address = access->bounds.low;
  return !is_gm(address) || machine->tensors[tensor_index(address)].may_change;
}

static inline Use use_of(const Actor *actor, const Access *access, uint32_t index) {
  return (Use){.pc = actor->site.pc,
               .space = space_number(access->bounds.low),
               .operand = access->operand,
               .strand = actor->strand,
               .part = min_u64(index, LAST_PART),
               .writes = access->mode & ACCESS_WRITE,
               .atomic = access->atomic ? access->atomic << 4 | access->atomic_type : 0};
}

// The quick test that most on-chip accesses pass: all its rivals have finished, or lie elsewhere.
ALWAYS_INLINE bool has_no_rivals(const Machine *machine, const Log *log, const Actor *actor,
                                 const Access *access) {
  if (is_gm(access->bounds.low)) return false;
  const SpaceLog *space_log = log_of_space(log, space_number(access->bounds.low));
  // A pipe that runs in order is no rival to itself.
  unsigned spared = machine->chip.in_order_pipes ? 1 << actor->strand : 0;
  for (int writes = !(access->mode & ACCESS_WRITE); space_log && writes < 2; writes++)
    for (unsigned strands = space_log->strands[writes] & ~spared; strands; strands &= strands - 1) {
      unsigned strand = __builtin_ctz(strands);
      const Reach *reach = &space_log->use_logs[writes][strand]->subtree;
      if (reach->tick > actor->clock->ticks[strand] && spans_meet(reach->bytes, access->bounds))
        return false;
    }
  return true;
}

static void search_accesses(Machine *machine, Core *core, const Actor *actor,
                            const Access *accesses, uint32_t count) {
  Found found;
  found.count = found.latest_tick = 0;
  Search search = {machine, core, actor, .found = &found};
  for (uint32_t index = 0; index < count; index++)
    if (can_race(machine, &accesses[index])) {
      search.access = &accesses[index], search.use = use_of(actor, search.access, index);
      search_all(&search);
    }
}

static void check_accesses(Machine *machine, Core *core, const Actor *actor, const Access *accesses,
                           uint32_t count) {
  Log *log = &machine->races->cores[core->index];
  bool is_clear = true;
  for (uint32_t index = 0; is_clear && index < count; index++)
    is_clear = has_no_rivals(machine, log, actor, &accesses[index]);
  if (!is_clear) search_accesses(machine, core, actor, accesses, count);
  // Only now, or an instruction would find its own accesses.
  for (uint32_t index = 0; index < count; index++)
    if (can_race(machine, &accesses[index]))
      log_access(log, machine, use_of(actor, &accesses[index], index), actor, &accesses[index]);
}

void races_check(Machine *machine, Core *core, const Actor *actor, const Footprint *footprint) {
  check_accesses(machine, core, actor, footprint->items, footprint->count);
}

static Access scalar_access(const ScalarRun *run, uint32_t pass) {
  uint64_t address = run->address + (uint64_t)run->step * pass;
  return (Access){region_run(address, run->size),
                  {address, address + run->size},
                  .operand = SCALAR_ADDRESS,
                  .mode = run->writes ? ACCESS_WRITE : ACCESS_READ};
}

// Logs a run in one step, unless it races or is too short.
static bool log_clean_run(Machine *machine, Core *core, const Actor *actor, const ScalarRun *run) {
  if (run->count == 1 || (run->count < SHORTEST_SERIES && run->step)) return false;
  Access first = scalar_access(run, 0), last = scalar_access(run, run->count - 1), whole = first;
  whole.bounds = span_union(first.bounds, last.bounds);
  uint64_t bytes = whole.bounds.high - whole.bounds.low;
  uint64_t stride = (bytes - run->size) / (run->count - 1);
  whole.region = stride <= run->size
                     ? region_run(whole.bounds.low, bytes)
                     : region_strided(whole.bounds.low, run->size, run->count, stride);
  Found found;
  found.count = found.latest_tick = 0;
  Search search = {machine, core, actor, &whole, use_of(actor, &first, 0), &found, .silent = true};
  search_all(&search);
  if (found.count) return false;

  Series series;
  series_start(&series, actor, &first);
  if (run->step)
    series.count = run->count, series.step = run->step, series.pass_step = 1;
  else
    series.site.pass += run->count - 1;
  log_series(&machine->races->cores[core->index], machine, search.use, &series);
  return true;
}

void races_check_scalar(Machine *machine, Core *core, const Actor *actor, const ScalarRun *run) {
  if (log_clean_run(machine, core, actor, run)) return;
  Actor each = *actor;
  for (uint32_t pass = 0; pass < run->count; pass++, each.site.pass++) {
    Access access = scalar_access(run, pass);
    check_accesses(machine, core, &each, &access, 1);
  }
}
