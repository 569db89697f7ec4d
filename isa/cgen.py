"""Writes the instruction table as C, for the core's decoder and operand checks."""

from collections.abc import Iterable, Iterator

from . import encoding, machine
from .elements import TYPES
from .formula import to_c
from .instruction import Instruction, Kind, Operand
from .machine import Memory
from .operands import CONSTANTS, TYPE_CODES
from .table import ROWS, form_fields

_FORMS = {row.form: form_fields(row.form) for row in ROWS if row.form}
_HANDLERS = sorted({row.handler for row in ROWS} - {""})
_FIELD_FORMS = ("direct", "short", "long", "optional")
_CORE_BITS = {"cube": 1, "vector": 2, "coupled": 4}
_TYPE_VARIABLES = {
    name: f"(int64_t)op->{name}" for name in ("dst_type", "src_type", "dst_size", "src_size")
} | {"lanes": "op_lanes(op)"}
MAX_FORM_SIZE = max(map(len, _FORMS.values()))

_TYPES = """
// An instruction with its operands resolved. One that is not given holds its default, or zero.
typedef struct {{
  uint8_t opcode;
  uint8_t dst_type, src_type; // the first and last suffix
  uint8_t dst_size, src_size; // 1 with no suffix
  uint32_t given;             // by operand
  union {{
    int64_t operands[NPU_MAX_FORM_SIZE];
{forms}
  }};
}} Op;

// The lanes of a vector repeat.
static inline int64_t op_lanes(const Op *op) {{
  return 256 >> __builtin_ctz(op->dst_size > op->src_size ? op->dst_size : op->src_size);
}}

typedef struct {{
  uint8_t kind;               // KIND_*
  uint8_t form, shift, width; // FIELD_*, and its place in the first word
  uint8_t index; // in Op.operands
  uint8_t choices; // of a keyword
}} OperandInfo;

typedef struct {{
  bool exists;
  uint8_t pipe;
  uint8_t cores; // CORE_* bits: the kinds of core that have it
  uint8_t operand_count, variant_count, form_size;
  uint8_t memories[MAX_ADDRESSES]; // by operand: bit m if the address may lie in memory m
  const OperandInfo *operands;
  const uint8_t (*variants)[2];
  const struct Handler *handler;
  bool (*complete)(Op *op);        // checks ranges and rules, and fills in the defaults
  int (*misaligned)(const Op *op); // the index of a misaligned address, or -1
}} Row;

extern const Row ROWS[256];
extern const uint8_t TYPE_SIZES[TYPE_COUNT];
"""


def _enum(pairs: Iterable[tuple[str, int]]) -> str:
    return "enum {\n" + "".join(f"  {name} = {int(value)},\n" for name, value in pairs) + "};"


def header() -> str:
    addresses = max(sum(o.kind is Kind.ADDRESS for o in row.operands) for row in ROWS)
    constants = {
        "MAX_ADDRESSES": addresses,
        "MAX_OPERANDS": max(len(row.operands) for row in ROWS),
        "MEMORIES": len(Memory),
        "TYPE_COUNT": len(TYPE_CODES),
    }
    for module, names in (
        (machine, "EVENT_IDS CROSS_IDS STACK_BYTES WINDOW_SHIFT TENSOR_SHIFT"),
        (encoding, "OPCODE_BITS VARIANT_BITS SHORT_REGISTER SHORT_CONSTANT SHORT_FOLLOWS"),
    ):
        constants |= {name: getattr(module, name) for name in names.split()}
    forms = "\n".join(
        f"    struct {{ int64_t {', '.join(fields)}; }} {form};" for form, fields in _FORMS.items()
    )
    parts = [
        '#pragma once\n#include "base.h"\n#include "npu_generated.h"',
        _enum(constants.items()),
        _enum(CONSTANTS.items()),
        _enum((f"OP_{row.name.upper()}", row.opcode) for row in ROWS),
        _enum((f"MEMORY_{memory.name}", memory) for memory in Memory),
        _enum((f"KIND_{kind.name}", kind.value) for kind in Kind),
        _enum((f"FIELD_{form.upper()}", index) for index, form in enumerate(_FIELD_FORMS)),
        _enum((f"CORE_{kind.upper()}", bit) for kind, bit in _CORE_BITS.items()),
        _TYPES.format(forms=forms),
    ]
    return "\n\n".join(parts)


def source() -> str:
    sizes = ", ".join(str(element.size) for element in TYPES.values())
    return "\n".join(
        [
            '#include "units/handler.h"',
            *(f"extern const Handler {name}_handler;" for name in _HANDLERS),
            f"const uint8_t TYPE_SIZES[TYPE_COUNT] = {{1, {sizes}}};",
            *(line for row in ROWS if row.form for line in _checks(row)),
            "const Row ROWS[256] = {",
            *(f"  [OP_{row.name.upper()}] = {{{', '.join(_members(row))}}}," for row in ROWS),
            "};\n",
        ]
    )


def _index(row: Instruction, operand: Operand) -> int:
    return _FORMS[row.form].index(operand.field) if row.form else row.operands.index(operand)


def _checks(row: Instruction) -> Iterator[str]:
    names = _TYPE_VARIABLES | {o.name: f"op->{row.form}.{o.field}" for o in row.operands}
    given = {o.name: f"GIVEN(op, {row.form}, {o.field})" for o in row.operands}

    def c(formula: int | str) -> str:
        return to_c(formula, names, given)

    yield f"static bool complete_{row.name}(Op *op) {{\n  (void)op;"
    for o in row.operands:
        if o.low is not None and o.high is not None:
            value = names[o.name]
            wrong = f"{value} < {c(o.low)} || {value} > (int64_t){c(o.high)}"
            wrong += f" || {value} & ({c(o.multiple)} - 1)" * (o.multiple != 1)
            yield f"  if ({given[o.name]} && ({wrong})) return false;"
    for o in row.operands:
        if o.default:
            yield f"  if (!{given[o.name]}) {names[o.name]} = {c(o.default)};"
    yield from (f"  if (!{c(rule.holds)}) return false;" for rule in row.rules)
    yield "  return true;\n}"
    yield f"static int misaligned_{row.name}(const Op *op) {{\n  (void)op;"
    for o in row.operands:
        if o.kind is Kind.ADDRESS:
            yield f"  if ({names[o.name]} & ({c(o.multiple)} - 1)) return {_index(row, o)};"
    yield "  return -1;\n}"


def _members(row: Instruction) -> Iterator[str]:
    cores = sum(_CORE_BITS[kind] for kind in {*row.cores, "coupled"})
    yield f".exists = true, .pipe = {int(row.pipe)}, .cores = {cores}"
    yield f".operand_count = {len(row.operands)}, .variant_count = {len(row.variants)}"
    codes = ([TYPE_CODES[element.name] for element in v] or [0] for v in row.variants)
    yield f".variants = (const uint8_t[][2]){{{', '.join(f'{{{v[0]}, {v[-1]}}}' for v in codes)}}}"
    infos = [
        f"{{KIND_{o.kind.name}, FIELD_{field.form.upper()}, {field.shift}, {field.width}, "
        f"{_index(row, o)}, {len(o.keywords.words) if o.keywords else 0}}}"
        for o, field in zip(row.operands, encoding.header_fields(row.opcode), strict=True)
    ]
    if infos:
        yield f".operands = (const OperandInfo[]){{{', '.join(infos)}}}"
    for o in row.operands:
        if o.memories:
            yield f".memories[{_index(row, o)}] = {sum(1 << memory for memory in o.memories)}"
    if row.form:
        yield f".form_size = {len(_FORMS[row.form])}"
        yield f".complete = complete_{row.name}, .misaligned = misaligned_{row.name}"
    if row.handler:
        yield f".handler = &{row.handler}_handler"
