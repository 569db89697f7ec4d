// Cross-core flags. Each core's signals wait in line until every core taking part has one; then
// the receivers' counters go up. A counter is a list of signals too, as each carries its clocks.
#include "control.h"

enum { CROSS_MODES = 3, COUNTER_LIMIT = 15 };

typedef struct Signal {
  struct Signal *next;
  Cycle at;
  NpuSite site;
  uint32_t heard;            // once a wait has taken it: its number, as in Clock
  uint32_t ticks[][STRANDS]; // for each core that can be heard of
} Signal;

typedef struct {
  Signal *first, *last;
  uint32_t count;
} Signals;

// The latest signal that a core has sent, or received, on one id.
typedef struct {
  bool exists;
  uint8_t mode;
  NpuSite site;
} Use;

struct Cross {
  Signals sent[CROSS_MODES][CROSS_IDS];
  Signals counters[CROSS_IDS];
  Signals heard; // each includes those before it
  Signal *spare;
  // For each counter: the waits so far in this block, and the scalar unit's tick after the latest.
  uint32_t waits[CROSS_IDS];
  uint32_t wait_ticks[CROSS_IDS][COUNTER_LIMIT + 1];
  Use last_sent[CROSS_IDS], last_received[CROSS_IDS];
};

// Without mode `all`, a core hears only of its own block's cores.
static uint32_t audience(const Machine *machine) {
  return machine->code.has_cross_all ? machine->core_count : machine->cores_per_block;
}

bool cross_create(Machine *machine) {
  for (uint32_t index = 0; index < machine->core_count; index++)
    machine->cores[index].cross = arena_alloc(&machine->arena, sizeof(Cross));
  return !machine->arena.exhausted;
}

static void push(Signals *signals, Signal *signal) {
  signal->next = NULL;
  *(signals->count++ ? &signals->last->next : &signals->first) = signal;
  signals->last = signal;
}

static Signal *pop(Signals *signals) {
  Signal *signal = signals->first;
  signals->first = signal->next;
  signals->count--;
  return signal;
}

static void discard(Cross *cross, Signal *signal) {
  signal->next = cross->spare;
  cross->spare = signal;
}

// A copy of `model`, or an empty signal. NULL if memory runs out.
static Signal *new_signal(Machine *machine, Cross *cross, const Signal *model) {
  size_t size = sizeof(Signal) + audience(machine) * sizeof(uint32_t[STRANDS]);
  Signal *signal = cross->spare;
  if (signal) cross->spare = signal->next;
  if (!signal && !(signal = arena_alloc(&machine->arena, size))) return NULL;
  return model ? memcpy(signal, model, size) : memset(signal, 0, size);
}

static void join_ticks(uint32_t *ticks, const uint32_t *other) {
  for (int strand = 0; strand < STRANDS; strand++)
    ticks[strand] = max_u64(ticks[strand], other[strand]);
}

static void join(const Machine *machine, Signal *signal, const Signal *other) {
  for (uint32_t index = 0; index < audience(machine); index++)
    join_ticks(signal->ticks[index], other->ticks[index]);
}

static const Signal *heard_by(const Core *core, const Clock *clock) {
  if (!clock->heard) return NULL;
  const Signal *signal = core->cross->heard.first;
  while (signal->heard < clock->heard)
    signal = signal->next;
  return signal;
}

bool cross_knows(const Machine *machine, const Core *core, const Clock *clock, uint32_t other_core,
                 uint32_t other_block, unsigned strand, uint32_t tick) {
  const Signal *heard = heard_by(core, clock);
  if (!heard || (other_block != core->block && !machine->code.has_cross_all)) return false;
  return heard->ticks[other_core % audience(machine)][strand] >= tick;
}

// Cores of one kind, among those from `first` up to `end`.
typedef struct {
  Core *first, *end;
  unsigned kind;
} Party;

static void find_parties(Machine *machine, Core *core, int mode, Party *senders, Party *receivers) {
  Core *group = core - core->index % machine->cores_per_block;
  *senders = (Party){group, group + machine->cores_per_block, core->kind};
  if (mode == CROSS_ALL)
    senders->first = machine->cores, senders->end = machine->cores + machine->core_count;
  *receivers = *senders;
  if (mode == CROSS_GROUP) receivers->kind = core->kind == CORE_CUBE ? CORE_VECTOR : CORE_CUBE;
}

static void overflow(Core *core, const Entry *entry) {
  raise_fault(core, core->now,
              (NpuFinding){NPU_BAD_OPERAND, NPU_COUNTER_FULL, .site = entry->site,
                           .flag.id = entry->op.cross.id});
}

// counter-overflow: signal k + 15 must come after the receiver's wait k, whatever the timing is.
static void check_room(Machine *machine, const Core *sender, const Entry *entry, Party receivers,
                       const Signal *signal) {
  unsigned id = entry->op.cross.id;
  uint32_t undelivered = sender->cross->sent[entry->op.cross.mode][id].count;
  for (const Core *core = receivers.first; core < receivers.end; core++) {
    const Cross *cross = core->cross;
    uint32_t waits = cross->waits[id], number = waits + cross->counters[id].count + undelivered;
    if (core->kind != receivers.kind || number <= COUNTER_LIMIT) continue;
    uint32_t needed = number - COUNTER_LIMIT;
    uint32_t known = signal->ticks[core->index % audience(machine)][STRAND_LOADS];
    if (needed <= waits && known >= cross->wait_ticks[id][needed % (COUNTER_LIMIT + 1)]) continue;
    report(machine, &(NpuFinding){NPU_COUNTER_OVERFLOW, .site = entry->site,
                                  .flag = {.id = id, .sets = number, .core = core->index}});
    return;
  }
}

// The core's last signal on `id` if it had another mode, and `signal` is not after the wait for it.
static const Use *undrained(const Machine *machine, const Core *core, int mode, unsigned id,
                            const Signal *signal) {
  const Cross *cross = core->cross;
  const Use *use = &cross->last_received[id];
  if (!use->exists || use->mode == mode) return NULL;
  uint32_t waited = cross->wait_ticks[id][cross->waits[id] % (COUNTER_LIMIT + 1)];
  uint32_t known = signal->ticks[core->index % audience(machine)][STRAND_LOADS];
  return cross->counters[id].count || known < waited ? use : NULL;
}

static const Use *undrained_in(const Machine *machine, Party party, int mode, unsigned id,
                               const Signal *signal) {
  const Use *use = NULL;
  for (const Core *core = party.first; core < party.end && !use; core++)
    if (core->kind == party.kind) use = undrained(machine, core, mode, id, signal);
  return use;
}

static void report_modes(Machine *machine, const Entry *entry, const Use *clash) {
  if (clash)
    report(machine, &(NpuFinding){NPU_CARD_LIMIT, NPU_TWO_MODES, .site = entry->site,
                                  .has_other = true, .other = clash->site});
}

// card-limit: whatever the timing is, a core's signals on one id are all waited for before it
// takes part in another mode. This is the sender's half; the receivers' is checked on delivery.
static void check_senders_mode(Machine *machine, Core *core, const Entry *entry,
                               const Signal *signal) {
  int mode = entry->op.cross.mode, id = entry->op.cross.id;
  Use *sent = &core->cross->last_sent[id];
  const Use *clash = undrained(machine, core, mode, id, signal);
  if (!clash && sent->exists && sent->mode != mode) {
    Party senders, receivers;
    find_parties(machine, core, sent->mode, &senders, &receivers);
    if (core->cross->sent[sent->mode][id].count)
      clash = sent;
    else if (sent->mode == CROSS_GROUP) // in the other modes, the core is its own receiver
      clash = undrained_in(machine, receivers, mode, id, signal);
  }
  report_modes(machine, entry, clash);
  *sent = (Use){true, mode, entry->site};
}

static void deliver(Machine *machine, Core *sender, const Entry *entry, Party receivers,
                    const Signal *news) {
  unsigned id = entry->op.cross.id;
  for (Core *core = receivers.first; core < receivers.end; core++) {
    if (core->kind != receivers.kind) continue;
    Signals *counter = &core->cross->counters[id];
    if (counter->count == COUNTER_LIMIT) overflow(sender, entry);
    Signal *copy = new_signal(machine, core->cross, news);
    if (!copy) return;
    push(counter, copy);
    core->cross->last_received[id] = (Use){true, entry->op.cross.mode, entry->site};
    const Scalar *scalar = &core->scalar;
    if (scalar->state == SCALAR_BLOCKED && scalar->blocked == NPU_WAITS_FOR_CROSS &&
        scalar->id == id)
      wake_scalar(machine, core, news->at);
  }
}

void cross_set(Machine *machine, Core *core, const Entry *entry, int pipe) {
  int mode = entry->op.cross.mode, id = entry->op.cross.id;
  Signal *news = new_signal(machine, core->cross, heard_by(core, &entry->clock));
  if (!news) return;
  news->at = entry->done + machine->chip.sync.cross_latency;
  news->site = entry->site;
  Clock clock = order_release(&entry->clock, entry, pipe);
  join_ticks(news->ticks[core->index % audience(machine)], clock.ticks);
  push(&core->cross->sent[mode][id], news);
  if (core->cross->sent[mode][id].count > COUNTER_LIMIT) overflow(core, entry);

  Party senders, receivers;
  find_parties(machine, core, mode, &senders, &receivers);
  if (checks(machine, NPU_COUNTER_OVERFLOW)) check_room(machine, core, entry, receivers, news);
  bool checks_modes = checks(machine, NPU_CARD_LIMIT) && machine->chip.limits.one_cross_mode;
  if (checks_modes) check_senders_mode(machine, core, entry, news);
  for (Core *other = senders.first; other < senders.end; other++)
    if (other->kind == senders.kind && !other->cross->sent[mode][id].count) return;
  // This core was the last to signal, so `news` is the only one that it has waiting.
  for (Core *other = senders.first; other < senders.end; other++) {
    if (other->kind != senders.kind) continue;
    Signal *signal = pop(&other->cross->sent[mode][id]);
    if (signal == news) continue;
    join(machine, news, signal);
    news->at = max_u64(news->at, signal->at);
    discard(other->cross, signal);
  }
  if (checks_modes) report_modes(machine, entry, undrained_in(machine, receivers, mode, id, news));
  deliver(machine, core, entry, receivers, news);
  discard(core->cross, news);
}

// Drops what was heard before the oldest unfinished instruction was dispatched.
static void forget_old_signals(Core *core) {
  uint32_t oldest = core->scalar.clock.heard;
  for (int pipe = PIPE_V; pipe < PIPES; pipe++) {
    const Queue *queue = &core->queues[pipe];
    if (queue->retired != queue->dispatched)
      oldest = min_u64(oldest, queue_entry(queue, queue->retired)->clock.heard);
  }
  while (core->cross->heard.first->heard < oldest)
    discard(core->cross, pop(&core->cross->heard));
}

Cycle cross_wait(Machine *machine, Core *core, unsigned id) {
  Cross *cross = core->cross;
  Clock *clock = &core->scalar.clock;
  if (!cross->counters[id].count) return NEVER;
  Cycle at = cross->counters[id].first->at;
  if (at > core->scalar.cycle) return at;
  Signal *news = pop(&cross->counters[id]);
  if (cross->heard.count) join(machine, news, cross->heard.last);
  news->heard = ++clock->heard;
  push(&cross->heard, news);
  join_ticks(clock->ticks, news->ticks[core->index % audience(machine)]);
  // The scalar unit counts the wait itself as a dispatch, just after this call.
  cross->wait_ticks[id][++cross->waits[id] % (COUNTER_LIMIT + 1)] = clock->ticks[STRAND_LOADS] + 1;
  forget_old_signals(core);
  return at;
}

unsigned cross_counter(const Core *core, unsigned id) {
  return core->cross ? core->cross->counters[id].count : 0;
}

static void report_left(Machine *machine, Core *core, Signals *signals, NpuReason reason, int id) {
  if (signals->count && checks(machine, NPU_FLAG_LEFT_SET))
    report(machine, &(NpuFinding){NPU_FLAG_LEFT_SET, reason, .site = signals->last->site,
                                  .flag = {.id = id, .sets = signals->count, .core = core->index}});
  while (signals->count)
    discard(core->cross, pop(signals));
}

void cross_end_block(Machine *machine, Core *core) {
  Cross *cross = core->cross;
  for (int id = 0; id < CROSS_IDS; id++) {
    cross->waits[id] = 0;
    cross->last_sent[id].exists = cross->last_received[id].exists = false;
    report_left(machine, core, &cross->counters[id], NPU_CROSS_COUNTER, id);
    for (int mode = 0; mode < CROSS_MODES; mode++)
      report_left(machine, core, &cross->sent[mode][id], NPU_CROSS_UNMATCHED, id);
  }
  while (cross->heard.count)
    discard(cross, pop(&cross->heard));
}
