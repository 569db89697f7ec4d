// The one-bit flags between a core's pipes.
//
// A set is carried out when it reaches the head of its queue, and takes effect at `up_at`, when
// the work before it will have finished.
#include "control.h"

static void wake_partner(Machine *machine, Core *core, int pipe, NpuActivity waiting, const Op *op,
                         Cycle cycle) {
  if (pipe == PIPE_S) {
    const Scalar *scalar = &core->scalar;
    if (scalar->state == SCALAR_BLOCKED && scalar->blocked == waiting &&
        scalar->src == op->flag.src && scalar->dst == op->flag.dst && scalar->id == op->flag.id)
      wake_scalar(machine, core, cycle);
    return;
  }
  const Queue *queue = &core->queues[pipe];
  if (queue->blocked == waiting &&
      !memcmp(&queue_entry(queue, queue->issued)->op.flag, &op->flag, sizeof op->flag))
    wake_pipe(core, pipe, cycle);
}

bool flag_set(Machine *machine, Core *core, const Op *op, const NpuSite *site, bool *early,
              const Clock *clock, Cycle now, Cycle finished) {
  Flag *flag = flag_of(machine, core, op);
  bool up = flag->sets != flag->waits;
  int waiter = op->flag.dst == PIPE_S ? STRAND_LOADS : op->flag.dst;
  if (UNLIKELY(*early) && (up || clock->ticks[waiter] < flag->wait_tick) &&
      checks(machine, NPU_FLAG_DOUBLE_SET)) {
    report(machine,
           &(NpuFinding){NPU_FLAG_DOUBLE_SET, .site = *site, .has_other = true,
                         .other = flag->set_site,
                         .flag = {.src = op->flag.src, .dst = op->flag.dst, .id = op->flag.id}});
    *early = false;
  }
  if (up) return false;
  flag->sets++;
  flag->up_at = max_u64(now, finished) + machine->chip.sync.flag_latency;
  flag->clock = *clock;
  flag->set_site = *site;
  wake_partner(machine, core, op->flag.dst, NPU_WAITS_FOR_FLAG, op, flag->up_at);
  return true;
}

Cycle flag_wait(Machine *machine, Core *core, const Op *op, Clock *clock, uint32_t tick,
                Cycle now) {
  Flag *flag = flag_of(machine, core, op);
  if (flag->sets == flag->waits) return NEVER;
  if (flag->up_at > now) return flag->up_at;
  flag->waits++;
  flag->wait_tick = tick;
  order_acquire(clock, &flag->clock);
  wake_partner(machine, core, op->flag.src, NPU_WAITS_FOR_CLEAR, op, now);
  return flag->up_at;
}

void flags_end_block(Machine *machine, Core *core) {
  for (int src = 0; src < PIPES; src++)
    for (int dst = 0; dst < PIPES; dst++)
      for (int id = 0; core->flags[src][dst] && id < EVENT_IDS; id++) {
        const Flag *flag = &core->flags[src][dst][id];
        if (flag->sets != flag->waits)
          report(machine,
                 &(NpuFinding){NPU_FLAG_LEFT_SET, .site = flag->set_site,
                               .flag = {.src = src, .dst = dst, .id = id, .sets = flag->sets}});
      }
}

void flags_start_block(Core *core) {
  for (int src = 0; src < PIPES; src++)
    for (int dst = 0; dst < PIPES; dst++)
      if (core->flags[src][dst]) memset(core->flags[src][dst], 0, EVENT_IDS * sizeof(Flag));
}
