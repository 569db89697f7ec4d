// Decodes the words once. isa/encoding.py describes the format.
#include "code.h"

#include "../units/floats.h"

#include <stdlib.h>

typedef struct {
  Affine value;
  int32_t buffer;
  bool given;
} Decoded;

typedef struct {
  const NpuLaunch *launch;
  uint32_t next;
  bool malformed;
} Reader;

static uint32_t bits_of(uint32_t word, unsigned shift, unsigned width) {
  return word >> shift & ((1ull << width) - 1);
}

static int64_t sign_extend(uint64_t value, unsigned width) {
  return (int64_t)(value << (64 - width)) >> (64 - width);
}

static uint32_t read_word(Reader *reader) {
  if (reader->next < reader->launch->code_words) return reader->launch->code[reader->next++];
  reader->malformed = true;
  return 0;
}

static int64_t read_number(Reader *reader, unsigned words) {
  uint64_t low = read_word(reader);
  reader->malformed |= words == 3;
  return words == 1 ? sign_extend(low, 32) : (int64_t)(low | (uint64_t)read_word(reader) << 32);
}

static void read_long(Reader *reader, Decoded *operand) {
  uint32_t first = read_word(reader), top = first >> 9;
  unsigned scale_words = bits_of(first, 5, 2), offset_words = bits_of(first, 7, 2);
  operand->value.reg = first & 31;
  if (scale_words) operand->value.scale = read_number(reader, scale_words);
  operand->value.offset = offset_words ? read_number(reader, offset_words) : sign_extend(top, 23);
  if (offset_words && top) operand->buffer = top - 1;
  reader->malformed |= operand->buffer >= (int64_t)reader->launch->buffer_count;
}

static bool fits_kind(const Decoded *operand, const OperandInfo *info) {
  Affine value = operand->value;
  if (info->kind == KIND_ADDRESS) return true;
  if (operand->buffer != NO_BUFFER) return false;
  if (info->kind == KIND_INTEGER) return true;
  if (value.scale != 1) return false;
  switch (info->kind) {
  case KIND_RESULT:
  case KIND_REGISTER: return !value.offset;
  case KIND_VALUE:
  case KIND_ELEMENT: return !value.reg || !value.offset;
  case KIND_KEYWORD: return !value.reg && (uint64_t)value.offset < info->choices;
  default: return !value.reg;
  }
}

static Decoded read_operand(Reader *reader, uint32_t header, const OperandInfo *info) {
  uint32_t bits = bits_of(header, info->shift, info->width);
  Decoded operand = {{.scale = 1, .operand = info->index}, NO_BUFFER, false};
  if (info->form == FIELD_OPTIONAL && !bits) return operand;
  operand.given = true;
  if (info->form == FIELD_DIRECT && info->kind == KIND_KEYWORD)
    operand.value.offset = bits;
  else if (info->form == FIELD_DIRECT)
    operand.value.reg = bits;
  else if (info->form != FIELD_SHORT || bits == SHORT_FOLLOWS)
    read_long(reader, &operand);
  else if ((bits & 3) == SHORT_CONSTANT)
    operand.value.offset = sign_extend(bits >> 2, info->width - 2);
  else if ((bits & 3) == SHORT_REGISTER && bits >> 2 < 32)
    operand.value.reg = bits >> 2;
  else
    reader->malformed = true;
  reader->malformed |= !fits_kind(&operand, info);
  return operand;
}

static void read_instruction(Reader *reader, Insn *insn, Decoded *operands) {
  uint32_t header = read_word(reader);
  const Row *row = &ROWS[header & 0xFF];
  unsigned variant_bits = row->variant_count > 1 ? VARIANT_BITS : 0;
  unsigned variant = bits_of(header, OPCODE_BITS, variant_bits);
  uint32_t used = (1u << (OPCODE_BITS + variant_bits)) - 1;
  reader->malformed = !row->exists || variant >= row->variant_count;
  if (reader->malformed) return;
  insn->kind = header & 0xFF;
  insn->dst_type = row->variants[variant][0];
  insn->src_type = row->variants[variant][1];
  for (unsigned index = 0; index < row->operand_count; index++) {
    const OperandInfo *info = &row->operands[index];
    used |= ((1ull << info->width) - 1) << info->shift;
    operands[index] = read_operand(reader, header, info);
  }
  reader->malformed |= (header & ~used) != 0;
}

static void route(Template *template, const Row *row) {
  const Op *op = &template->op;
  int64_t pipe = row->pipe, partner = PIPE_S;
  switch (op->opcode) {
  case OP_SET_FLAG: pipe = op->flag.src, partner = op->flag.dst; break;
  case OP_WAIT_FLAG: pipe = op->flag.dst, partner = op->flag.src; break;
  case OP_PIPE_BARRIER: pipe = op->barrier.pipe; break;
  case OP_CROSS_SET_FLAG: pipe = op->cross.pipe; break;
  }
  template->pipe = pipe == PIPE_ALL ? PIPE_S : pipe;
  template->pipes_named = (1 << pipe | 1 << partner) & ~(1 << PIPE_ALL);
}

static Template *make_template(const Insn *insn, const Decoded *operands) {
  const Row *row = &ROWS[insn->kind];
  unsigned variables = 0;
  for (unsigned index = 0; index < row->operand_count; index++)
    variables += operands[index].value.reg != 0;
  Template *template = calloc(1, sizeof *template + variables * sizeof(Affine));
  if (!template) return NULL;
  Op *op = &template->op;
  *op = op_with_types(insn->kind, insn->dst_type, insn->src_type);
  for (unsigned index = 0; index < row->operand_count; index++) {
    Affine value = operands[index].value;
    op->given |= (uint32_t)operands[index].given << value.operand;
    op->operands[value.operand] = value.offset;
    if (row->operands[index].kind == KIND_ADDRESS) {
      template->buffers[value.operand] = operands[index].buffer;
      template->may_use_gm |= row->memories[value.operand] >> MEMORY_GM & 1;
    }
    uint8_t type = row->operands[index].type ? row->operands[index].type : op->src_type;
    if (row->operands[index].kind == KIND_ELEMENT && operands[index].given && is_float(type))
      template->float_operand = value.operand, template->float_type = type,
      template->float_register = value.reg;
    if (value.reg) template->variables[template->variable_count++] = value;
  }
  route(template, row);
  return template;
}

static void note_needs(Code *code, const Template *template) {
  const Op *op = &template->op;
  code->pipes |= 1 << template->pipe;
  code->has_cross_flags |= op->opcode == OP_CROSS_SET_FLAG || op->opcode == OP_CROSS_WAIT_FLAG;
  code->has_cross_all |= op->opcode == OP_CROSS_SET_FLAG && op->cross.mode == CROSS_ALL;
  if (op_row(op)->form == FORM_MMAD) code->has_unit_flags |= GIVEN(op, mmad, unit_flag);
  if (op_row(op)->form == FORM_FIXPIPE) code->has_unit_flags |= GIVEN(op, fixpipe, unit_flag);
}

// A label's distance waits in `second` until every instruction's start is known.
static void place_scalar_operands(Insn *insn, const Decoded *operands) {
  const Row *row = &ROWS[insn->kind];
  bool has_b = false;
  for (unsigned index = 0; index < row->operand_count; index++) {
    Affine value = operands[index].value;
    switch (row->operands[index].kind) {
    case KIND_RESULT: insn->rd = value.reg ? value.reg : DISCARD; break;
    case KIND_REGISTER:
      if (insn->kind == OP_PRINT)
        insn->printed[index - 1] = value.reg;
      else
        *(insn->kind == OP_ST ? &insn->b : &insn->a) = value.reg;
      break;
    case KIND_ADDRESS:
      insn->a = value.reg, insn->second = value.scale, insn->constant = value.offset;
      insn->buffer = operands[index].buffer;
      insn->c = operands[index].given;
      break;
    case KIND_LABEL: insn->second = value.offset; break;
    default:
      if (has_b)
        insn->c = value.reg, insn->second = value.offset;
      else
        insn->b = value.reg, insn->constant = value.offset;
      has_b = true;
    }
  }
}

static bool has_label(const Insn *insn) {
  if (insn->kind >= RUN_HOOK) return false;
  const Row *row = &ROWS[insn->kind];
  return row->operand_count && row->operands[row->operand_count - 1].kind == KIND_LABEL;
}

// A branch's figure is for when it is taken. A load's or store's depends on its memory.
static unsigned scalar_cycles(const NpuChip *chip, const Insn *insn) {
  switch (ROWS[insn->kind].cost) {
  case COST_FREE: return 0;
  case COST_ALU: return chip->scalar.alu;
  case COST_MUL: return chip->scalar.mul;
  case COST_DIV: return chip->scalar.div;
  case COST_FLOAT: return chip->scalar.float_op;
  case COST_BRANCH: return chip->scalar.branch;
  case COST_CACHE_HIT: return chip->dcache.hit_cycles;
  case COST_SYNC:
  case COST_PATH:
  case COST_VECTOR:
  case COST_MERGE:
  case COST_COMPRESS:
  case COST_CUBE: break;
  }
  return chip->scalar.dispatch;
}

static bool decode_next(Code *code, const NpuChip *chip, Reader *reader, Insn *insn) {
  Decoded operands[MAX_OPERANDS];
  read_instruction(reader, insn, operands);
  if (!reader->malformed && insn->kind == OP_LDARG) {
    uint64_t index = operands[1].value.offset;
    reader->malformed = index >= reader->launch->argument_count;
    if (!reader->malformed) operands[1].value.offset = reader->launch->arguments[index];
    insn->second = index;
  }
  if (reader->malformed) {
    insn->kind = RUN_UNDECODABLE;
    reader->next = insn->pc + 1;
    return true;
  }
  insn->cycles = scalar_cycles(chip, insn);
  for (unsigned operand = 0; operand < MAX_ADDRESSES; operand++)
    code->memories |= ROWS[insn->kind].memories[operand];
  if (!ROWS[insn->kind].form_size) {
    place_scalar_operands(insn, operands);
    code->reads_results |= insn->kind == OP_GETSPR && insn->constant >= SPR_KEPT;
    if (insn->kind == OP_LD || insn->kind == OP_ST) insn->counter = code->scalar_sites++;
    return true;
  }
  insn->template = make_template(insn, operands);
  if (insn->template) note_needs(code, insn->template);
  return insn->template;
}

static bool has_template(const Insn *insn) {
  return insn->kind < RUN_HOOK && ROWS[insn->kind].form_size;
}

bool code_decode(Code *code, const NpuChip *chip, const NpuLaunch *launch) {
  code->words = launch->code_words;
  code->insns = calloc(code->words + 1ull, sizeof *code->insns);
  code->index_of = malloc((code->words + 1ull) * sizeof *code->index_of);
  code->reached = calloc(code->words + 1ull, 1);
  if (!code->insns || !code->index_of || !code->reached) return false;
  memset(code->index_of, 0xFF, (code->words + 1ull) * sizeof *code->index_of);
  Reader reader = {launch, 0, false};
  while (reader.next < code->words) {
    code->index_of[reader.next] = code->count;
    Insn *insn = &code->insns[code->count++];
    insn->pc = reader.next;
    if (!decode_next(code, chip, &reader, insn)) return false;
  }
  code->index_of[code->words] = code->count;
  code->insns[code->count] = (Insn){.kind = RUN_PAST_THE_END, .pc = code->words};
  code->counters = code->scalar_sites;
  for (Insn *insn = code->insns; insn <= code->insns + code->count; insn++) {
    insn->run = RUN_FIRST_TIME;
    insn->line = insn->pc * 4ull / chip->icache.line;
    if (has_template(insn) || insn->kind == OP_DCCI) insn->counter = code->counters++;
    if (has_label(insn)) insn->target = code_at(code, insn->pc + (uint64_t)insn->second);
  }
  return true;
}

void code_free(Code *code) {
  for (uint32_t index = 0; index < code->count; index++)
    if (has_template(&code->insns[index])) free((void *)code->insns[index].template);
  free(code->insns);
  free(code->index_of);
  free(code->reached);
}
