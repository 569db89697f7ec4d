#include "undefined.h"

#include "../check/findings.h"
#include "origins.h"

static void report_tag(Machine *machine, NpuFinding finding, Tag tag) {
  if (!checks(machine, NPU_UNDEFINED_DATA)) return;
  NpuOrigin origin = origin_of(machine, tag);
  finding.kind = NPU_UNDEFINED_DATA;
  finding.has_other = tag && tag < TAG_UNKNOWN;
  finding.other.pc = origin.pc, finding.other_writes = origin.cause == NPU_PADDING;
  if (tag == TAG_UNKNOWN && finding.reason == NPU_PLAIN) finding.reason = NPU_ORIGIN_UNKNOWN;
  report(machine, &finding);
}

bool report_undefined_read(Machine *machine, const Space *space, const NpuSite *site, Span bytes,
                           NpuReason reason) {
  for (uint64_t address = bytes.low; address < bytes.high; address++) {
    if (mark_at(space, address - space->shadow_base)) continue;
    NpuFinding finding = {.reason = reason, .site = *site, .address = address, .length = 1};
    report_tag(machine, finding, space->tags.bytes[address - space->shadow_base]);
    return true;
  }
  return false;
}

static void open_tags(Machine *machine, Space *space, const Access *access) {
  if (machine->history) space_touch(space, &space->tags, 0, machine->history, access);
  space->tagged = true;
}

// Tags are stale where the mark is set, and zero where nothing was ever written.
static void refresh_tags(Space *space, const Region *region) {
  Tag *tags = space->tags.bytes;
  Span run;
  for (Runs runs = runs_of(region); runs_next(&runs, &run);)
    for (uint64_t at = run.low - space->shadow_base, end = run.high - space->shadow_base;
         at < end;) {
      uint8_t marks = space->marks.bytes[at / 8];
      if (at % 8 || at + 8 > end || (marks && marks != 0xFF)) {
        tags[at] = mark_at(space, at) ? 0 : tags[at] ? tags[at] : TAG_FRESH;
        at++;
        continue;
      }
      Tag *eight = tags + at;
      for (int index = 0; index < 8; index++)
        eight[index] = marks ? 0 : eight[index] ? eight[index] : TAG_FRESH;
      at += 8;
    }
}

// Names the reader in the fresh tags of a result, and brings the marks in line with the tags.
static void adopt_tags(Machine *machine, Space *space, const Region *region, uint32_t pc) {
  Tag *tags = space->tags.bytes, own = 0;
  uint8_t *marks = space->marks.bytes;
  Span run;
  for (Runs runs = runs_of(region); runs_next(&runs, &run);) {
    uint64_t at = run.low - space->shadow_base, end = run.high - space->shadow_base;
    if (!own && memchr(tags + at, TAG_FRESH, end - at))
      own = tag_for(machine, (NpuOrigin){pc, NPU_NEVER_WRITTEN, .bits = 0xFF});
    for (uint64_t index = at; own && index < end; index++)
      tags[index] = tags[index] == TAG_FRESH ? own : tags[index];
    while (at < end) {
      uint64_t eight = 0;
      bool whole = at % 8 == 0 && at + 8 <= end;
      if (whole) memcpy(&eight, tags + at, 8);
      if (whole && eight == tags[at] * 0x0101010101010101u) {
        marks[at / 8] = eight ? 0 : 0xFF;
        at += 8;
      } else {
        marks[at / 8] = (marks[at / 8] & ~(1 << at % 8)) | !tags[at] << at % 8;
        at++;
      }
    }
  }
}

static void pad_tags(Machine *machine, Space *space, const Region *region, uint32_t pc) {
  Tag tag = tag_for(machine, (NpuOrigin){pc, NPU_PADDING, .bits = 0xFF});
  Span run;
  for (Runs runs = runs_of(region); runs_next(&runs, &run);)
    memset(space->tags.bytes + (run.low - space->shadow_base), tag, run.high - run.low);
}

// Reports the first stretch of undefined bytes that an instruction has written to a tensor.
static void check_output(Machine *machine, const Space *space, const Effect *effect,
                         const Access *access) {
  const Tag *tags = space->tags.bytes;
  Span run;
  for (Runs runs = runs_of(&access->region); runs_next(&runs, &run);) {
    uint64_t at = run.low - space->shadow_base, end = run.high - space->shadow_base, length = 0;
    while (at < end && !tags[at])
      at++;
    while (at + length < end && tags[at + length])
      length++;
    if (!length) continue;
    NpuFinding finding = {.site = effect->site,
                          .operand = access->operand,
                          .writes = true,
                          .address = space->shadow_base + at,
                          .length = length};
    report_tag(machine, finding, tags[at]);
    return;
  }
}

static bool is_known_defined(const Space *space, const Access *access) {
  return access->bounds.high - space->base <= space->defined;
}

static void note_defined(Space *space, const Access *access) {
  const Region *region = &access->region;
  // A write through an alias could make the bytes undefined again, unseen by this space.
  if (!space->aliased && region->inner == 1 && region->outer == 1 && !region->lane_bytes &&
      region->base - space->base <= space->defined)
    space->defined = max_u64(space->defined, access->bounds.high - space->base);
}

static bool is_defined(Space *space, const Access *access) {
  if (!space->marks.bytes || is_known_defined(space, access)) return true;
  if (!space_is_marked(space, &access->region)) return false;
  note_defined(space, access);
  return true;
}

static void record_write(Machine *machine, Core *core, const Effect *effect, const Access *access,
                         bool propagated) {
  Space *space = space_of(machine, core, access);
  if (access->mode & ACCESS_UNDEFINED) {
    open_tags(machine, space, access);
    pad_tags(machine, space, &access->region, effect->site.pc);
    space_mark(space, machine->history, access, false);
  } else if (propagated) {
    if (machine->history) space_touch(space, &space->marks, 3, machine->history, access);
    adopt_tags(machine, space, &access->region, effect->site.pc);
  } else {
    // What it has also read is known to be marked.
    if (access->mode & ACCESS_READ || is_known_defined(space, access)) return;
    space_mark(space, machine->history, access, true);
    note_defined(space, access);
    return;
  }
  space->defined = min_u64(space->defined, access->bounds.low - space->base);
  if (space->role == NPU_WORKSPACE) return;
  // Once reported, the bytes count as written, so one mistake gives one finding.
  check_output(machine, space, effect, access);
  space_mark(space, machine->history, access, true);
}

void follow_undefined(Machine *machine, Core *core, const Effect *effect, const Operands *data) {
  const Access *first = effect->accesses, *end = first + effect->access_count;
  bool defined = true;
  for (const Access *access = first; defined && access < end; access++)
    if (access->mode & ACCESS_READ) defined = is_defined(space_of(machine, core, access), access);
  if (!defined) {
    for (const Access *access = first; access < end; access++) {
      Space *space = space_of(machine, core, access);
      open_tags(machine, space, access);
      if (access->mode & ACCESS_READ) refresh_tags(space, &access->region);
    }
    Operands tags = locate(machine, core, &effect->op, true, data->host);
    TagTable table = {machine, effect->site.pc};
    ROWS[effect->op.opcode].handler->propagate(&effect->op, &tags, data, &table);
  }
  for (const Access *access = first; access < end; access++)
    if (access->mode & ACCESS_WRITE) record_write(machine, core, effect, access, !defined);
}

// The first index in [at, end) whose mark is not `marked`, or `end`.
static uint64_t skip_marks(const Space *space, uint64_t at, uint64_t end, bool marked) {
  uint8_t eight = marked ? 0xFF : 0;
  while (at < end && mark_at(space, at) == marked)
    at += at % 8 == 0 && space->marks.bytes[at / 8] == eight ? 8 : 1;
  return min_u64(at, end);
}

static void report_gaps(Machine *machine, const Space *space) {
  NpuFinding finding = {.kind = NPU_UNWRITTEN_OUTPUT};
  uint64_t at = space->base - space->shadow_base, end = at + space->size;
  while ((at = skip_marks(space, at, end, true)) < end) {
    uint64_t length = skip_marks(space, at, end, false) - at;
    if (!finding.length) {
      finding.address = space->shadow_base + at;
      finding.length = length;
    }
    finding.missing_bytes += length;
    at += length;
  }
  report(machine, &finding);
}

void report_unwritten_outputs(Machine *machine) {
  for (uint32_t index = 0; index < machine->launch.tensor_count; index++) {
    const Space *space = &machine->tensors[index];
    Region all = region_run(space->base, space->size);
    if (space->role != NPU_OUT || !space->size || space_is_marked(space, &all)) continue;
    report_gaps(machine, space);
  }
}
