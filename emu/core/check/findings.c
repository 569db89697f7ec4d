// The findings of a run: one for each kind of trouble at each instruction, or pair of them.
#include "findings.h"

enum { BUCKETS = 256 };

typedef struct Kept {
  struct Kept *next;
  NpuFinding finding;
} Kept;

struct Findings {
  uint32_t count;
  Kept *buckets[BUCKETS];
};

static uint64_t pair_of(const NpuFinding *finding) {
  uint64_t pc = finding->site.pc, other = finding->has_other ? finding->other.pc : UINT32_MAX;
  return min_u64(pc, other) << 32 | max_u64(pc, other);
}

static Cycle cycle_of(const NpuFinding *finding) {
  return max_u64(finding->site.cycle, finding->has_other ? finding->other.cycle : 0);
}

// By simulated time, not by the order of reports, which depends on the host's threads.
static bool is_earlier(const NpuFinding *a, const NpuFinding *b) {
  return cycle_of(a) != cycle_of(b) ? cycle_of(a) < cycle_of(b) : a->site.core < b->site.core;
}

static void keep(Machine *machine, const NpuFinding *finding) {
  State *state = machine->state;
  if (!state->findings) state->findings = arena_alloc(&machine->arena, sizeof(Findings));
  if (!state->findings) return;
  uint64_t pair = pair_of(finding), count = finding->count + !finding->count;
  Kept **link = &state->findings->buckets[((pair >> 32) * 31 + pair) % BUCKETS];
  for (; *link; link = &(*link)->next) {
    NpuFinding *kept = &(*link)->finding;
    if (kept->kind != finding->kind || kept->reason != finding->reason || pair_of(kept) != pair)
      continue;
    count += kept->count;
    if (is_earlier(finding, kept)) *kept = *finding;
    kept->count = count;
    return;
  }
  if (state->findings->count >= NPU_MAX_FINDINGS && finding->kind >= NPU_RACE) return;
  *link = arena_alloc(&machine->arena, sizeof **link);
  if (!*link) return;
  (*link)->finding = *finding;
  (*link)->finding.count = count;
  state->findings->count++;
}

void report(Machine *machine, const NpuFinding *finding) {
  pthread_mutex_lock(&machine->lock);
  keep(machine, finding);
  pthread_mutex_unlock(&machine->lock);
}

bool findings_are_full(Machine *machine) {
  pthread_mutex_lock(&machine->lock);
  const Findings *findings = machine->state->findings;
  bool full = findings && findings->count >= NPU_MAX_FINDINGS;
  pthread_mutex_unlock(&machine->lock);
  return full;
}

uint32_t npu_findings(const NpuMachine *machine, NpuFinding *findings, uint32_t capacity) {
  const State *state = machine->state;
  uint32_t count = 0;
  for (unsigned bucket = 0; state->findings && bucket < BUCKETS; bucket++)
    for (const Kept *kept = state->findings->buckets[bucket]; kept; kept = kept->next) {
      // A core may have run ahead of the fault that ended the run.
      bool after_fault = state->status == NPU_FAULTED && kept->finding.kind >= NPU_RACE &&
                         cycle_of(&kept->finding) > state->now;
      if (after_fault || count == capacity) continue;
      if (findings) findings[count] = kept->finding;
      count++;
    }
  return count;
}
