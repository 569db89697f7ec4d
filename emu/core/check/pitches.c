// layout-mismatch: each fractal of L0C remembers how many rows apart the mmad that wrote it put
// its column groups, and whoever reads several groups must step by as many.
#include "check.h"

enum { ROW_BYTES = 64, C_FRACTAL_BYTES = FRACTAL_ROWS * ROW_BYTES };

typedef struct {
  uint32_t pitch; // in rows; zero if its writer had one column group, which fits any pitch
  NpuSite writer;
} Fractal;

// A matrix in L0C.
typedef struct {
  uint64_t offset;
  uint32_t rows, groups, pitch;
} Matrix;

struct Pitches {
  Fractal *fractals; // NULL until the core's first mmad
  uint64_t written;  // none above this many, in this block
  Matrix last;       // the latest that was written, in this block
};

static bool same_matrix(const Matrix *a, const Matrix *b) {
  return a->offset == b->offset && a->rows == b->rows && a->groups == b->groups &&
         a->pitch == b->pitch;
}

Pitches *pitches_create(Machine *machine) {
  return arena_alloc(&machine->arena, machine->core_count * sizeof(Pitches));
}

void pitches_start_block(Machine *machine, Core *core) {
  Pitches *pitches = &machine->pitches[core->index];
  pitches->last = (Matrix){0};
  while (pitches->written)
    pitches->fractals[--pitches->written].pitch = 0;
}

// The numbers of the fractals that hold one column group.
static Span fractals_of(const Matrix *matrix, uint32_t group) {
  uint64_t start = matrix->offset + (uint64_t)group * matrix->pitch * ROW_BYTES;
  return (Span){start / C_FRACTAL_BYTES,
                ceil_div_i64(start + matrix->rows * ROW_BYTES, C_FRACTAL_BYTES)};
}

// The first fractal of the matrix that was written with another pitch, or NULL.
static const Fractal *find_mismatch(const Pitches *pitches, const Matrix *matrix) {
  for (uint32_t group = 0; group < matrix->groups; group++) {
    Span span = fractals_of(matrix, group);
    for (uint64_t index = span.low; index < min_u64(span.high, pitches->written); index++) {
      const Fractal *fractal = &pitches->fractals[index];
      if (fractal->pitch && fractal->pitch != matrix->pitch) return fractal;
    }
  }
  return NULL;
}

static void note_write(Pitches *pitches, const Matrix *matrix, const NpuSite *writer) {
  Fractal fractal = {matrix->groups > 1 ? matrix->pitch : 0, *writer};
  uint64_t end = fractals_of(matrix, matrix->groups - 1).high;
  for (uint64_t index = fractals_of(matrix, 0).low; index < end; index++)
    pitches->fractals[index] = fractal;
  pitches->written = max_u64(pitches->written, end);
  pitches->last = *matrix;
}

static void check_matrix(Machine *machine, Core *core, const Actor *actor, uint64_t address) {
  const Op *op = actor->op;
  const Space *l0c = &core->memories[MEMORY_L0C];
  bool writes = op->opcode == OP_MMAD;
  int64_t m = writes ? op->mmad.m : op->fixpipe.m, n = writes ? op->mmad.n : op->fixpipe.n;
  if (!m || !n || (writes && !op->mmad.k)) return;
  Matrix matrix = {address - l0c->base, m, ceil_div_i64(n, FRACTAL_ROWS),
                   writes ? align_up_i64(m, FRACTAL_ROWS) : op->fixpipe.src_rows};

  Pitches *pitches = &machine->pitches[core->index];
  bool reads = !writes || op->mmad.acc;
  if (reads && same_matrix(&matrix, &pitches->last)) return;
  const Fractal *other = reads && matrix.groups > 1 ? find_mismatch(pitches, &matrix) : NULL;
  if (other)
    report(machine, &(NpuFinding){.kind = NPU_LAYOUT_MISMATCH,
                                  .site = actor->site,
                                  .has_other = true,
                                  .other = other->writer,
                                  .operand = writes ? OPERAND(mmad, c) : OPERAND(fixpipe, src),
                                  .other_operand = OPERAND(mmad, c),
                                  .writes = writes,
                                  .other_writes = true,
                                  .address = address,
                                  .length = ROW_BYTES,
                                  .pitch = {other->pitch, matrix.pitch}});

  // Adding to a single group leaves it part of whatever matrix it was in.
  if (!writes || (reads && matrix.groups == 1)) return;
  if (!pitches->fractals)
    pitches->fractals =
        arena_alloc(&machine->arena, ceil_div_i64(l0c->size, C_FRACTAL_BYTES) * sizeof(Fractal));
  if (pitches->fractals) note_write(pitches, &matrix, &actor->site);
}

void pitches_check(Machine *machine, Core *core, const Actor *actor) {
  const Op *op = actor->op;
  if (op_row(op)->form == FORM_MMAD) return check_matrix(machine, core, actor, op->mmad.c);
  for (int64_t matrix = 0; matrix < fixpipe_distinct_sources(op); matrix++)
    check_matrix(machine, core, actor, op->fixpipe.src + matrix * op->fixpipe.src_batch_stride);
}
