// mmad: C = start + A x B.
#include "../mte/moves.h"
#include "../numbers.h"
#include "product.h"

static Sums c_layout(const Op *op) {
  return (Sums){op->mmad.m, op->mmad.n, align_up_i64(op->mmad.m, FRACTAL_ROWS)};
}

static bool is_empty(const Op *op) { return !op->mmad.m || !op->mmad.k || !op->mmad.n; }

static void mmad_footprint(const Op *op, Footprint *footprint) {
  if (is_empty(op)) return;
  Fractals a = mmad_a_layout(op), b = mmad_b_layout(op);
  Sums c = c_layout(op);
  Parts parts;
  fractals_used(&a, &parts);
  add_parts(footprint, OPERAND(mmad, a), ACCESS_READ, op->mmad.a, &parts);
  fractals_used(&b, &parts);
  add_parts(footprint, OPERAND(mmad, b), ACCESS_READ, op->mmad.b, &parts);
  if (GIVEN(op, mmad, bias))
    footprint_add(footprint, OPERAND(mmad, bias), ACCESS_READ,
                  region_run(op->mmad.bias, op->mmad.n * SUM_BYTES));
  sums_used(&c, &parts);
  add_parts(footprint, OPERAND(mmad, c), ACCESS_WRITE | (op->mmad.acc ? ACCESS_READ : 0),
            op->mmad.c, &parts);
  sums_padding(&c, &parts);
  add_parts(footprint, OPERAND(mmad, c), ACCESS_WRITE | ACCESS_UNDEFINED, op->mmad.c, &parts);
}

static Product product_of(const Op *op, const Operands *plane) {
  static _Alignas(64) const uint8_t zeros[GROUP_ROW_BYTES] = {0};
  Product product = {.type = op->src_type,
                     .k = op->mmad.k,
                     .hf32 = op->src_type == TYPE_F32 ? op->mmad.hf32 : HF32_OFF,
                     .a = plane->at[OPERAND(mmad, a)],
                     .b = plane->at[OPERAND(mmad, b)],
                     .a_layout = mmad_a_layout(op),
                     .b_layout = mmad_b_layout(op),
                     .c = plane->at[OPERAND(mmad, c)],
                     .c_group_stride = c_layout(op).group_rows * GROUP_ROW_BYTES,
                     .start = zeros};
  if (op->mmad.acc) {
    product.start = product.c;
    product.start_row_stride = GROUP_ROW_BYTES;
    product.start_group_stride = product.c_group_stride;
  } else if (GIVEN(op, mmad, bias)) {
    product.start = plane->at[OPERAND(mmad, bias)];
    product.start_group_stride = GROUP_ROW_BYTES;
  }
  return product;
}

static void saturate_sums(uint32_t *sums, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    sums[i] = saturated_bits(sums[i], F32_INFINITY);
}

static void mmad_execute(const Op *op, const Operands *data) {
  if (is_empty(op)) return;
  Product product = product_of(op, data);
  Sums c = c_layout(op);
  Parts padding;
  const HostKernels *kernels = data->host->kernels;
  Multiply *multiply =
      is_integer(op->src_type) ? kernels->multiply_integers : kernels->multiply_floats;
  multiply(&product, data->host->scratch);
  if (op->mmad.saturate && !is_integer(op->src_type))
    saturate_sums((uint32_t *)product.c, c.group_rows * align_up_i64(c.columns, GROUP_COLUMNS));
  sums_padding(&c, &padding);
  fill_padding(product.c, &padding);
}

// The tag of a row of A or a column of B, in each byte of a sum.
static uint32_t line_tag(const Tag *tags, const Fractals *matrix, int64_t line) {
  for (int64_t datablock = 0; datablock < matrix->datablocks; datablock++) {
    const uint64_t *words = (const uint64_t *)(tags + fractals_offset(matrix, line, datablock));
    if (words[0] | words[1] | words[2] | words[3])
      return repeated(
          first_tag((const Tag *)words,
                    min_i64(DATABLOCK_BYTES, matrix->depth - datablock * DATABLOCK_BYTES)),
          1);
  }
  return 0;
}

static void tag_group_row(uint32_t *c, const uint32_t *start, uint32_t row,
                          const uint32_t *columns) {
  for (int j = 0; j < GROUP_COLUMNS; j++)
    c[j] = start[j] ? word_tag(start[j]) : row ? row : columns[j];
}

static void mmad_propagate(const Op *op, const Operands *tags, const Operands *data,
                           TagTable *table) {
  (void)table;
  Product product = product_of(op, tags);
  int64_t m = op->mmad.m, n = op->mmad.n, groups = ceil_div_i64(n, GROUP_COLUMNS);
  uint32_t *rows = (uint32_t *)data->host->scratch, *columns = rows + m;
  for (int64_t i = 0; i < m; i++)
    rows[i] = line_tag(product.a, &product.a_layout, i);
  for (int64_t j = 0; j < groups * GROUP_COLUMNS; j++)
    columns[j] = line_tag(product.b, &product.b_layout, j);
  for (int64_t group = 0; group < groups; group++) {
    uint8_t *c = product.c + group * product.c_group_stride;
    const uint8_t *start = product.start + group * product.start_group_stride;
    for (int64_t i = 0; i < m; i++)
      tag_group_row((uint32_t *)(c + i * GROUP_ROW_BYTES),
                    (const uint32_t *)(start + i * product.start_row_stride), rows[i],
                    columns + group * GROUP_COLUMNS);
  }
}

const Handler mmad_handler = {
    .footprint = mmad_footprint, .execute = mmad_execute, .propagate = mmad_propagate};
