// The findings of a run: one for each kind of trouble at each instruction, or pair of them.
//
// Unrolled code has many instructions for one source line, so only the first few pairs of
// instructions of a pair of lines are kept apart. Each kind has a limit of its own, so that no
// kind can crowd another out.
#include "findings.h"

enum { BUCKETS = 1024, MOST_FOR_TWO_LINES = 16 };

typedef struct Kept {
  struct Kept *next;
  uint64_t lines;
  NpuFinding finding;
} Kept;

struct Findings {
  uint32_t counts[NPU_KINDS];
  Kept *buckets[BUCKETS];
};

static uint64_t unordered_pair(uint64_t a, uint64_t b) {
  return min_u64(a, b) << 32 | max_u64(a, b);
}

static uint64_t pcs_of(const NpuFinding *finding) {
  return unordered_pair(finding->site.pc, finding->has_other ? finding->other.pc : UINT32_MAX);
}

static uint32_t line_of(const Machine *machine, uint32_t pc) {
  return machine->lines && pc < machine->code.words ? machine->lines[pc] : pc;
}

static uint64_t lines_of(const Machine *machine, const NpuFinding *finding) {
  // No instruction is to blame for an output that was never written.
  if (finding->kind == NPU_UNWRITTEN_OUTPUT) return tensor_index(finding->address);
  return unordered_pair(line_of(machine, finding->site.pc),
                        finding->has_other ? line_of(machine, finding->other.pc) : UINT32_MAX);
}

static Cycle cycle_of(const NpuFinding *finding) {
  return max_u64(finding->site.cycle, finding->has_other ? finding->other.cycle : 0);
}

// By simulated time, not by the order of reports, which depends on the host's threads.
static bool is_earlier(const NpuFinding *a, const NpuFinding *b) {
  return cycle_of(a) != cycle_of(b) ? cycle_of(a) < cycle_of(b) : a->site.core < b->site.core;
}

static void merge(NpuFinding *kept, const NpuFinding *finding) {
  uint64_t count = kept->count + max_u64(finding->count, 1);
  if (is_earlier(finding, kept) && pcs_of(finding) == pcs_of(kept)) *kept = *finding;
  kept->count = count;
}

static void keep(Machine *machine, Findings *findings, const NpuFinding *finding) {
  bool is_left_out = finding->reason == NPU_LEFT_OUT;
  uint64_t lines = is_left_out ? 0 : lines_of(machine, finding);
  unsigned same_lines = 0;
  Kept **link = &findings->buckets[((lines >> 32) * 37 + lines) % BUCKETS];
  for (; *link; link = &(*link)->next) {
    NpuFinding *kept = &(*link)->finding;
    if ((*link)->lines != lines || kept->kind != finding->kind || kept->reason != finding->reason)
      continue;
    // Two lines may race both ways round, and each way needs a fix of its own.
    same_lines += line_of(machine, kept->site.pc) == line_of(machine, finding->site.pc);
    if (is_left_out || pcs_of(kept) == pcs_of(finding) || same_lines == MOST_FOR_TWO_LINES) {
      merge(kept, finding);
      return;
    }
  }
  if (!is_left_out && findings->counts[finding->kind] == NPU_MAX_FINDINGS) {
    NpuFinding left_out = *finding;
    left_out.reason = NPU_LEFT_OUT;
    if (finding->reason != NPU_MAYBE_REVERSED) keep(machine, findings, &left_out);
    return;
  }
  *link = arena_alloc(&machine->arena, sizeof **link);
  if (!*link) return;
  **link = (Kept){NULL, lines, *finding};
  (*link)->finding.count = max_u64(finding->count, 1);
  findings->counts[finding->kind] += !is_left_out;
}

void report(Machine *machine, const NpuFinding *finding) {
  State *state = machine->state;
  pthread_mutex_lock(&machine->lock);
  if (!state->findings) state->findings = arena_alloc(&machine->arena, sizeof(Findings));
  if (state->findings) keep(machine, state->findings, finding);
  pthread_mutex_unlock(&machine->lock);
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
