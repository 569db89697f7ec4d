"""Writes the instruction table as C, for the core's decoder and operand checks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from . import encoding, machine
from .elements import ALL_TYPES
from .formula import to_c
from .instruction import Access, Cost, Instruction, Kind, Operand, Shape, Suffixes, Trait
from .machine import Memory
from .operands import CONSTANTS, TYPE_CODES
from .table import COMPUTING_HANDLERS, ROWS, check_rows, form_fields
from .table.scalar import RESULT_REGISTERS

_FORMS = {row.form: form_fields(row.form) for row in ROWS if row.form}
_HIDDEN = '__attribute__((visibility("hidden")))'
_FIELD_FORMS = ("direct", "short", "long", "optional")
_CORE_BITS = {"cube": 1, "vector": 2, "coupled": 4}
_TYPE_VARIABLES = {
    f"{side}_{fact}": f"(int64_t)op->{side}_{fact}"
    for side in ("dst", "src")
    for fact in ("type", "size", "bits")
} | {"lanes": "op_lanes(op)"}
MAX_FORM_SIZE = max(map(len, _FORMS.values()))

_TYPES = """
// An instruction with its operands resolved. One that is not given holds its default, or zero.
typedef struct {{
  uint8_t opcode;
  uint8_t dst_type, src_type; // the first and last suffix
  uint8_t dst_size, src_size; // 1 with no suffix, and for s4
  uint8_t dst_bits, src_bits;
  bool indirect;              // the data decides which bytes it touches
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
  uint8_t type;    // TYPE_*, of an element that is not of the instruction's source type
}} OperandInfo;

typedef struct {{
  bool exists;
  uint8_t pipe;
  uint8_t form; // FORM_*: the member of Op that holds its operands
  CostClass cost;
  Shape shape;          // if the cost is COST_VECTOR
  uint8_t operation;    // OPERATION_*, if its handler serves several
  uint8_t traits;       // TRAIT_* bits
  uint8_t destination;  // MEMORY_*, if the cost is COST_PATH
  uint16_t path_offset; // of its NpuPath in NpuChip, likewise
  uint8_t reads;        // by operand: a bit for each address that it may read
  uint8_t results;      // a bit for each result register that it writes, from SPR_KEPT on
  uint8_t l2_operand;   // the index of `l2`, or 0 if it has none
  uint8_t cores; // CORE_* bits: the kinds of core that have it
  uint8_t operand_count, variant_count, form_size;
  uint16_t memories[MAX_ADDRESSES]; // by operand: bit m if the address may lie in memory m
  const OperandInfo *operands;
  const uint8_t (*variants)[2];
  const struct Handler *handler;
  bool (*complete)(Op *op);        // checks ranges and rules, and fills in the defaults
  int (*misaligned)(const Op *op); // the index of a misaligned address, or -1
}} Row;

extern const Row ROWS[256];
extern const uint8_t TYPE_SIZES[TYPE_COUNT], TYPE_BITS[TYPE_COUNT];

static inline const Row *op_row(const Op *op) {{ return &ROWS[op->opcode]; }}
static inline bool op_has(const Op *op, unsigned trait) {{ return op_row(op)->traits & trait; }}
static inline bool op_reads(const Op *op, unsigned operand) {{
  return op_row(op)->reads >> operand & 1;
}}

// An instruction that has no operands yet.
static inline Op op_with_types(uint8_t opcode, uint8_t dst, uint8_t src) {{
  return (Op){{.opcode = opcode, .dst_type = dst, .src_type = src, .dst_size = TYPE_SIZES[dst],
              .src_size = TYPE_SIZES[src], .dst_bits = TYPE_BITS[dst], .src_bits = TYPE_BITS[src]}};
}}

// The bytes that `count` source elements take.
static inline int64_t op_bytes(const Op *op, int64_t count) {{
  return (count * op->src_bits + 7) >> 3;
}}

// The source elements in a datablock; the vendor calls this C0.
static inline int64_t op_datablock_elements(const Op *op) {{
  return 256 >> __builtin_ctz(op->src_bits);
}}

static inline bool op_bypasses_l2(const Op *op) {{
  return op_row(op)->l2_operand && op->operands[op_row(op)->l2_operand] == L2_BYPASS;
}}
"""


def _enum(pairs: Iterable[tuple[str, int]], typedef: str = "") -> str:
    """A switch over a `typedef` must have every case, or the build fails."""
    members = "".join(f"  {name} = {int(value)},\n" for name, value in pairs)
    return f"typedef enum {{\n{members}}} {typedef};" if typedef else f"enum {{\n{members}}};"


def _numbered(prefix: str, names: Iterable[str]) -> str:
    """Zero is left for "none"."""
    return _enum((f"{prefix}_{name.upper()}", code) for code, name in enumerate(names, 1))


def _arithmetic(variant: Suffixes) -> str:
    return "widening" if variant[0] != variant[-1] else variant[0].kind


def _case_lists(rows: Sequence[Instruction]) -> Iterator[str]:
    """X macros that give the core's switches their cases. A case without code fails the build."""
    lists: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows:
        if row.handler in COMPUTING_HANDLERS:
            kinds = (
                map(_arithmetic, row.variants) if row.handler == "elementwise" else [row.handler]
            )
            for kind in kinds:
                lists[f"{kind}_operations"][f"OPERATION_{row.operation.upper()}"] = row.operation
        lists["scalar_labels"][f"OP_{row.name.upper()}"] = "dispatch" if row.form else row.operation
    for name, cases in lists.items():
        calls = " ".join(f"X({case}, {code})" for case, code in cases.items())
        yield f"#define {name.upper()}(X) {calls}"


def header(rows: Sequence[Instruction] = ROWS) -> str:
    check_rows(rows)
    operations = {row.operation: None for row in rows if row.handler in COMPUTING_HANDLERS}
    addresses = max(sum(o.kind is Kind.ADDRESS for o in row.operands) for row in ROWS)
    constants = {
        "MAX_ADDRESSES": addresses,
        "MAX_OPERANDS": max(len(row.operands) for row in ROWS),
        "MEMORIES": len(Memory),
        "RESULT_REGISTERS": len(RESULT_REGISTERS),
        "TYPE_COUNT": len(TYPE_CODES),
    }
    for kind in ("cube", "vector"):
        own = (pipe for pipe, owner in machine.PIPE_OWNERS.items() if owner == kind)
        constants[f"{kind.upper()}_PIPES"] = sum(1 << pipe for pipe in own)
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
        _enum((f"OP_{row.name.upper()}", row.opcode) for row in rows),
        _enum((f"MEMORY_{memory.name}", memory) for memory in Memory),
        _enum((f"KIND_{kind.name}", kind.value) for kind in Kind),
        _enum((f"FIELD_{form.upper()}", index) for index, form in enumerate(_FIELD_FORMS)),
        _enum((f"CORE_{kind.upper()}", bit) for kind, bit in _CORE_BITS.items()),
        _enum(((f"COST_{cost.name}", cost.value) for cost in Cost), "CostClass"),
        _enum(((f"SHAPE_{shape.name}", shape.value) for shape in Shape), "Shape"),
        _enum((f"TRAIT_{trait.name}", trait.value) for trait in Trait),
        _numbered("FORM", _FORMS),
        _numbered("OPERATION", operations),
        *_case_lists(rows),
        _TYPES.format(forms=forms),
    ]
    return "\n\n".join(parts)


def source(rows: Sequence[Instruction] = ROWS) -> str:
    handlers = sorted({row.handler for row in rows} - {""})
    sizes = ", ".join(str(element.size) for element in ALL_TYPES.values())
    bits = ", ".join(str(element.bits) for element in ALL_TYPES.values())
    return "\n".join(
        [
            '#include "units/handler.h"',
            # A hidden symbol must be defined in the core, so a missing handler fails the link.
            *(f"extern const Handler {name}_handler {_HIDDEN};" for name in handlers),
            f"const uint8_t TYPE_SIZES[TYPE_COUNT] = {{1, {sizes}}};",
            f"const uint8_t TYPE_BITS[TYPE_COUNT] = {{8, {bits}}};",
            *(line for row in rows if row.form for line in _checks(row)),
            "const Row ROWS[256] = {",
            *(f"  [OP_{row.name.upper()}] = {{{', '.join(_members(row))}}}," for row in rows),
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
            if o.multiple != 1:
                wrong += f" || {value} & ({c(o.multiple)} - 1)"
            yield f"  if ({given[o.name]} && ({wrong})) return false;"
    for o in row.operands:
        if o.default:
            yield f"  if (!{given[o.name]}) {names[o.name]} = {c(o.default)};"
    yield from (f"  if (!{c(rule.holds)}) return false;" for rule in row.rules)
    if row.indirect:
        yield f"  op->indirect = {c(row.indirect)};"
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
    yield f".cost = COST_{row.cost.name}, .traits = {row.traits.value}"
    if row.shape:
        yield f".shape = SHAPE_{row.shape.name}"
    if row.handler in COMPUTING_HANDLERS:
        yield f".operation = OPERATION_{row.operation.upper()}"
    if row.path:
        yield f".destination = MEMORY_{row.path.dst.name}"
        yield f".path_offset = offsetof(NpuChip, paths.{row.path.chip_key})"
    reads = sum(1 << _index(row, o) for o in row.addresses if Access.READ in o.access)
    results = sum(1 << RESULT_REGISTERS.index(name) for name in row.results)
    yield f".reads = {reads}, .results = {results}"
    yield from (f".l2_operand = {_index(row, o)}" for o in row.operands if o.name == "l2")
    codes = ([TYPE_CODES[element.name] for element in v] or [0] for v in row.variants)
    yield f".variants = (const uint8_t[][2]){{{', '.join(f'{{{v[0]}, {v[-1]}}}' for v in codes)}}}"
    infos = [
        f"{{KIND_{o.kind.name}, FIELD_{field.form.upper()}, {field.shift}, {field.width}, "
        f"{_index(row, o)}, {len(o.keywords.words) if o.keywords else 0}, "
        f"{TYPE_CODES[o.element.name] if o.element else 0}}}"
        for o, field in zip(row.operands, encoding.lay_out_header(row), strict=True)
    ]
    if infos:
        yield f".operands = (const OperandInfo[]){{{', '.join(infos)}}}"
    for o in row.operands:
        if o.memories:
            yield f".memories[{_index(row, o)}] = {sum(1 << memory for memory in o.memories)}"
    if row.form:
        yield f".form = FORM_{row.form.upper()}, .form_size = {len(_FORMS[row.form])}"
        yield f".complete = complete_{row.name}, .misaligned = misaligned_{row.name}"
    if row.handler:
        yield f".handler = &{row.handler}_handler"
