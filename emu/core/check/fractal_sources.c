// layout-mismatch before L0C. Each fractal of L1, L0A and L0B remembers which copy_nd_to_nz brought
// it, and from which row and column. In an operand of an mmad, neighbours that came from one copy
// must have been neighbours in its source too.
#include "../units/cube/fractals.h"
#include "check.h"

// Depth counts half bytes, since a load may have another type than the mmad has.
enum { OPERANDS = 2, FRACTAL_DEPTH = 2 * DATABLOCK_BYTES };

// Where the first datablock of a fractal of L1 came from.
typedef struct {
  uint32_t copy; // a serial number; below Sources.first_copy, the source is not known
  uint32_t copy_pc;
  uint16_t row, rows; // `rows` is the copy's
  uint16_t group;     // the column, in datablocks
} Copied;

// A fractal of L0A or L0B. A line is a row of A or a column of B, and depth runs along k.
typedef struct {
  uint32_t copy, copy_pc, load_pc;
  int32_t line, depth; // of its first element, in the copy's source
  bool transposed;     // then lines are the source's columns, not its rows
  bool has_last_rows;
} Loaded;

// One core's.
struct Sources {
  uint32_t copies, first_copy;
  Copied *l1; // NULL until the core's first copy_nd_to_nz
  Loaded *l0[OPERANDS];
};

Sources *sources_create(Machine *machine) {
  return arena_alloc(&machine->arena, machine->core_count * sizeof(Sources));
}

void sources_start_block(Machine *machine, Core *core) {
  Sources *sources = &machine->sources[core->index];
  sources->first_copy = sources->copies + 1;
}

static bool create_shadows(Machine *machine, const Core *core, Sources *sources) {
  const Space *memories = core->memories;
  Arena *arena = &machine->arena;
  for (int side = 0; side < OPERANDS; side++)
    sources->l0[side] =
        arena_alloc(arena, (memories[MEMORY_L0A + side].size / FRACTAL_BYTES + 1) * sizeof(Loaded));
  if (!sources->l0[0] || !sources->l0[1]) return false;
  sources->l1 = arena_alloc(arena, (memories[MEMORY_L1].size / FRACTAL_BYTES + 1) * sizeof(Copied));
  return sources->l1;
}

static uint64_t offset_of(uint64_t address) { return address % (1ull << WINDOW_SHIFT); }

// The numbers of the fractals that start inside some bytes.
static Span fractals_starting_in(Span bytes) {
  return (Span){ceil_div_i64(offset_of(bytes.low), FRACTAL_BYTES),
                ceil_div_i64(offset_of(bytes.high), FRACTAL_BYTES)};
}

static void forget_writes(Sources *sources, const Footprint *footprint) {
  for (uint32_t index = 0; index < footprint->count; index++) {
    const Access *access = &footprint->items[index];
    uint64_t memory = window_index(access->bounds.low);
    if (!(access->mode & ACCESS_WRITE) || memory < MEMORY_L1 || memory > MEMORY_L0B) continue;
    Span run;
    for (Runs runs = runs_of(&access->region); runs_next(&runs, &run);)
      for (Span span = fractals_starting_in(run); span.low < span.high; span.low++)
        if (memory == MEMORY_L1)
          sources->l1[span.low].copy = 0;
        else
          sources->l0[memory - MEMORY_L0A][span.low].copy = 0;
  }
}

// ---- Copies and loads

// A copy of one column group lays nothing out: kernels use it to move ready-made fractals. Nor is
// a copy followed that interleaves the rows of several matrices.
static bool lays_out_a_matrix(const Op *op) {
  return op_row(op)->form == FORM_ND_TO_NZ && op_bytes(op, op->nd_to_nz.cols) > DATABLOCK_BYTES &&
         op->nd_to_nz.dst_row_stride == 1 &&
         (op->nd_to_nz.batch == 1 ||
          op_bytes(op, op->nd_to_nz.dst_batch_stride) % FRACTAL_BYTES == 0);
}

static void note_matrix(Sources *sources, const Actor *actor, uint64_t dst) {
  const Op *op = actor->op;
  int64_t rows = op->nd_to_nz.rows;
  int64_t groups = ceil_div_i64(op_bytes(op, op->nd_to_nz.cols), DATABLOCK_BYTES);
  uint32_t copy = ++sources->copies;
  for (int64_t group = 0; group < groups; group++) {
    uint64_t start = dst + group * op->nd_to_nz.dst_rows * DATABLOCK_BYTES;
    Span span = fractals_starting_in((Span){start, start + rows * DATABLOCK_BYTES});
    for (uint64_t fractal = span.low; fractal < span.high; fractal++) {
      uint64_t row = (fractal * FRACTAL_BYTES - offset_of(start)) / DATABLOCK_BYTES;
      sources->l1[fractal] = (Copied){copy, actor->site.pc, row, rows, group};
    }
  }
}

// Each matrix of a batch counts as a copy of its own.
static void note_copy(Sources *sources, const Actor *actor) {
  const Op *op = actor->op;
  for (int64_t matrix = 0; matrix < op->nd_to_nz.batch; matrix++)
    note_matrix(sources, actor,
                op->nd_to_nz.dst + matrix * op_bytes(op, op->nd_to_nz.dst_batch_stride));
}

// What a load makes of the fractal at `address` in L1, which need not be aligned to a fractal.
static Loaded loaded_from(const Sources *sources, const Actor *actor, uint64_t address,
                          bool transposed) {
  const Copied *copied = &sources->l1[offset_of(address) / FRACTAL_BYTES];
  int32_t row = copied->row + address % FRACTAL_BYTES / DATABLOCK_BYTES;
  int32_t elements = op_datablock_elements(actor->op);
  return (Loaded){.copy = row < copied->rows ? copied->copy : 0,
                  .copy_pc = copied->copy_pc,
                  .load_pc = actor->site.pc,
                  .line = transposed ? copied->group * elements : row,
                  .depth =
                      transposed ? row * (FRACTAL_DEPTH / elements) : copied->group * FRACTAL_DEPTH,
                  .transposed = transposed,
                  .has_last_rows = row + FRACTAL_ROWS >= copied->rows};
}

static bool loads_from_l1(const Op *op) {
  return op_row(op)->form == FORM_LOAD2D && window_index(op->load2d.src) == MEMORY_L1;
}

static void note_load(Sources *sources, const Actor *actor) {
  const Op *op = actor->op;
  bool squares = op_has(op, TRAIT_SQUARES);
  int64_t fractals = load2d_fractals(op);
  Loaded *dst = sources->l0[window_index(op->load2d.dst) - MEMORY_L0A] +
                offset_of(op->load2d.dst) / FRACTAL_BYTES;
  for (int64_t index = 0; index < op->load2d.repeat; index++) {
    uint64_t src = op->load2d.src + index * op->load2d.src_stride * fractals * FRACTAL_BYTES;
    Loaded loaded = loaded_from(sources, actor, src, squares || op->load2d.transpose);
    for (int64_t part = 0; part < fractals; part++) {
      dst[index * op->load2d.dst_stride + part * op->load2d.frac_stride] = loaded;
      // The next part of a 32-bit square has the other half of the depth, and else 16 more lines.
      if (op->src_size == 4)
        loaded.depth += FRACTAL_DEPTH;
      else
        loaded.line += FRACTAL_ROWS;
    }
  }
}

// ---- The mmad's operands

typedef struct {
  const Loaded *first;
  int64_t lines, depths;             // in fractals
  int64_t line_stride, depth_stride; // likewise
  int32_t elements;                  // in a datablock
  uint32_t first_copy;
  unsigned operand;
} Matrix;

static Matrix matrix_of(const Sources *sources, const Op *op, unsigned operand, Fractals layout) {
  const Loaded *l0 = sources->l0[operand == OPERAND(mmad, b)];
  return (Matrix){l0 + offset_of(op->operands[operand]) / FRACTAL_BYTES,
                  ceil_div_i64(layout.lines, FRACTAL_ROWS),
                  ceil_div_i64(layout.depth, DATABLOCK_BYTES),
                  layout.line_stride / FRACTAL_BYTES,
                  layout.depth_stride / FRACTAL_BYTES,
                  op_datablock_elements(op),
                  sources->first_copy,
                  operand};
}

static bool are_related(const Matrix *matrix, const Loaded *a, const Loaded *b) {
  return a->copy == b->copy && a->copy >= matrix->first_copy && a->transposed == b->transposed;
}

// Both operands may take k in any order, as long as it is the same one.
static bool follows_in_depth(const Matrix *partner, int64_t depth, const Loaded *before,
                             const Loaded *fractal) {
  int32_t step = fractal->depth - before->depth;
  if (fractal->line != before->line || !step) return false;
  if (step == FRACTAL_DEPTH) return true;
  if (!partner->lines) return false;
  const Loaded *other = partner->first + depth * partner->depth_stride;
  const Loaded *other_before = other - partner->depth_stride;
  return are_related(partner, other_before, other) && other->depth - other_before->depth == step;
}

// Lines may come in any order. Once its rows are used up, a wide source may go on with its next
// columns, as when several heads are stacked into one operand.
static bool follows_in_lines(const Matrix *matrix, const Loaded *before, const Loaded *fractal) {
  int32_t step = fractal->depth - before->depth;
  if (!step) return fractal->line != before->line;
  return !before->transposed && before->has_last_rows && fractal->line <= before->line &&
         step >= matrix->depths * FRACTAL_DEPTH;
}

static NpuFractal in_source(const Matrix *matrix, const Loaded *fractal) {
  int32_t along_k = fractal->depth / (FRACTAL_DEPTH / matrix->elements);
  return fractal->transposed ? (NpuFractal){along_k, fractal->line}
                             : (NpuFractal){fractal->line, along_k};
}

static void report_misplaced(Machine *machine, const Actor *actor, const Matrix *matrix,
                             NpuReason reason, const Loaded *before, const Loaded *fractal) {
  Loaded expected = *before;
  if (reason == NPU_ALONG_DEPTH)
    expected.depth += FRACTAL_DEPTH;
  else
    expected.line += FRACTAL_ROWS;
  uint64_t address =
      actor->op->operands[matrix->operand] + (fractal - matrix->first) * FRACTAL_BYTES;
  report(machine, &(NpuFinding){NPU_LAYOUT_MISMATCH, reason, .site = actor->site, .has_other = true,
                                .other.pc = fractal->copy_pc, .operand = matrix->operand,
                                .address = address, .length = FRACTAL_BYTES,
                                .misplaced = {in_source(matrix, before), in_source(matrix, fractal),
                                              in_source(matrix, &expected), fractal->load_pc}});
}

static void check_matrix(Machine *machine, const Actor *actor, const Matrix *matrix,
                         const Matrix *partner) {
  for (int64_t line = 0; line < matrix->lines; line++)
    for (int64_t depth = 0; depth < matrix->depths; depth++) {
      const Loaded *fractal =
          matrix->first + line * matrix->line_stride + depth * matrix->depth_stride;
      const Loaded *left = depth ? fractal - matrix->depth_stride : NULL;
      const Loaded *above = line ? fractal - matrix->line_stride : NULL;
      if (left && are_related(matrix, left, fractal) &&
          !follows_in_depth(partner, depth, left, fractal))
        return report_misplaced(machine, actor, matrix, NPU_ALONG_DEPTH, left, fractal);
      if (above && are_related(matrix, above, fractal) && !follows_in_lines(matrix, above, fractal))
        return report_misplaced(machine, actor, matrix, NPU_ALONG_LINES, above, fractal);
    }
}

static void check_mmad(Machine *machine, const Sources *sources, const Actor *actor) {
  const Op *op = actor->op;
  Matrix a = matrix_of(sources, op, OPERAND(mmad, a), mmad_a_layout(op));
  Matrix b = matrix_of(sources, op, OPERAND(mmad, b), mmad_b_layout(op));
  // A vector is not made of fractals.
  if (op->mmad.gemv) a.lines = 0;
  check_matrix(machine, actor, &a, &b);
  check_matrix(machine, actor, &b, &a);
}

void sources_check(Machine *machine, Core *core, const Actor *actor, const Footprint *footprint) {
  Sources *sources = &machine->sources[core->index];
  const Op *op = actor->op;
  if (lays_out_a_matrix(op)) {
    if (sources->l1 || create_shadows(machine, core, sources)) note_copy(sources, actor);
  } else if (!sources->l1) {
    return;
  } else if (op_row(op)->form == FORM_MMAD) {
    check_mmad(machine, sources, actor);
  } else if (loads_from_l1(op)) {
    note_load(sources, actor);
  } else {
    forget_writes(sources, footprint);
  }
}
