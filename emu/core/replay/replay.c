#include "replay.h"

#include "../control/control.h"
#include "../data/origins.h"

#include <stdlib.h>

static Replay *start_replay(Machine *machine) {
  if (!machine->replay)
    machine->replay = calloc(1, sizeof(Replay) + machine->core_count * sizeof(ReplayCore));
  for (uint32_t index = 0; machine->replay && index < machine->code.count; index++)
    machine->code.insns[index].run = RUN_REPLAYED;
  return machine->replay;
}

void replay_free(Replay *replay) {
  if (replay) free(replay->scratch);
  free(replay);
}

void replay_instruction(Machine *machine, Core *core) {
  Replay *replay = machine->replay;
  ReplayCore *state = &replay->cores[core->index];
  const Scalar *scalar = &core->scalar;
  Started *started = &state->started;
  if (state->block != core->block) *state = (ReplayCore){.block = core->block};
  if (started->insn && started->number != scalar->instructions) {
    if (replay->follows_non_finite) follow_scalar(machine, core, state);
    if (started->insn->kind == OP_ST) {
      Region bytes = region_run(started_address(started), TYPE_SIZES[started->insn->src_type]);
      replay_note_write(machine, &started->site, &bytes);
    }
  }
  const Insn *insn = scalar->next;
  *started = (Started){insn, scalar_site(machine, core), scalar->instructions, scalar->x[insn->a],
                       (uint64_t)scalar->x[insn->b] + insn->constant};
}

// ---- NaN and inf

bool npu_follow_non_finite(Machine *machine) {
  if (!machine->origins || !start_replay(machine)) return false;
  machine->replay->follows_non_finite = true;
  machine->replay->given = tag_for(machine, (NpuOrigin){.cause = NPU_GIVEN, .bits = 0xFF});
  machine->options.checks = 0;
  return true;
}

Tag replay_scalar_tag(const Machine *machine, const Core *core, const Template *template) {
  return machine->replay->cores[core->index].tags[template->float_register];
}

const uint8_t *npu_tensor_tags(const Machine *machine, uint32_t tensor) {
  const Space *space = &machine->tensors[tensor];
  return space->tagged ? space->tags.bytes + (space->base - space->shadow_base) : NULL;
}

NpuOrigin npu_origin(const Machine *machine, uint8_t tag) { return origin_of(machine, tag); }

uint8_t npu_first_non_finite(const Machine *machine, NpuSite *site) {
  *site = machine->replay->first_site;
  return machine->replay->first_tag;
}

// ---- Writers

bool npu_note_writers(Machine *machine, NpuWriter *writers, uint32_t count) {
  if (!start_replay(machine)) return false;
  machine->replay->writers = writers, machine->replay->writer_count = count;
  return true;
}

// The first of the watched addresses that is not below `address`.
static NpuWriter *first_writer_from(const Replay *replay, uint64_t address) {
  uint32_t low = 0, high = replay->writer_count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (replay->writers[middle].address < address)
      low = middle + 1;
    else
      high = middle;
  }
  return replay->writers + low;
}

void replay_note_write(Machine *machine, const NpuSite *site, const Region *region) {
  const Replay *replay = machine->replay;
  if (!replay->writer_count || !is_gm(region->base)) return;
  const NpuWriter *end = replay->writers + replay->writer_count;
  Span run;
  for (Runs runs = runs_of(region); runs_next(&runs, &run);)
    for (NpuWriter *writer = first_writer_from(replay, run.low);
         writer < end && writer->address < run.high; writer++)
      writer->written = true, writer->writer = *site;
}

// ---- Endless loops

void npu_note_reaches(Machine *machine, NpuReach *by_pc) {
  machine->reaches = by_pc;
  for (uint32_t index = 0; by_pc && index < machine->code.count; index++) {
    Insn *insn = &machine->code.insns[index];
    machine->code.reached[insn->pc] &= ~NPU_RECENTLY;
    if (insn->run == insn->kind) insn->run = RUN_FIRST_TIME;
  }
}

void npu_time_out(Machine *machine) {
  Cycle latest = 0;
  for (const Core *core = machine->cores; core < machine->cores + machine->core_count; core++)
    latest = max_u64(latest, max_u64(core->now, core->scalar.cycle));
  machine->options.max_cycles = min_u64(machine->options.max_cycles, latest);
}
