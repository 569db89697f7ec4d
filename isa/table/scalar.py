"""SCALAR: arithmetic, control flow, loads and stores. Opcodes 0x01 to 0x3F."""

from itertools import permutations

from ..elements import BF16, F16, F32, S32, S64, TYPES
from ..instruction import (
    Access,
    Cost,
    Instruction,
    Keywords,
    Kind,
    Operand,
    Suffixes,
    Trait,
    each,
    keyword,
    optional,
)
from ..machine import Memory, Pipe

# Pipe v writes these: see `Instruction.results`.
MERGE_COUNTS = tuple(f"merged{index}" for index in range(4))
RESULT_REGISTERS = ("kept", "sum", "extreme", "extreme_index", *MERGE_COUNTS)
SPECIAL_REGISTERS = Keywords(
    "spr",
    ("block_idx", "block_num", "sub_block_idx", "core_id", "para_base", "cycle", *RESULT_REGISTERS),
    added_words=len(RESULT_REGISTERS),
)
PRINT_REGISTERS = 16

RD = Operand("rd", Kind.RESULT)
A = Operand("a", Kind.REGISTER)
B = Operand("b", Kind.VALUE)
LABEL = Operand("label", Kind.LABEL)
ADDRESS = Operand(
    "address", Kind.ADDRESS, "any alignment", memories=(Memory.UB, Memory.GM, Memory.STACK)
)
CONVERTIBLE = (F16, BF16, F32, S32, S64)


def _row(
    name: str,
    opcode: int,
    operands: tuple[Operand, ...],
    summary: str,
    example: str,
    variants: tuple[Suffixes, ...] = ((),),
    *,
    cost: Cost = Cost.ALU,
    operation: str = "",
) -> Instruction:
    """`operation` is a label in emu/core/control/scalar.c, and by default the row's name."""
    touches_memory = any(operand.kind is Kind.ADDRESS for operand in operands)
    return Instruction(
        name, opcode, Pipe.S, cost, operands, summary, example, variants,
        operation=operation or name, traits=Trait.SCALAR_ACCESS if touches_memory else Trait.NONE,
    )  # fmt: skip


def _integer(
    name: str, opcode: int, result: str, *aliases: str, cost: Cost = Cost.ALU, operation: str = ""
) -> Instruction:
    summary, example = f"rd = {result}", f"{name} x5, x6, 3"
    row = _row(name, opcode, (RD, A, B), summary, example, cost=cost, operation=operation)
    return row._replace(aliases=aliases)


def _branch(name: str, opcode: int, condition: str) -> Instruction:
    example = f"{name} x5, 16, done"
    return _row(name, opcode, (A, B, LABEL), f"jump if {condition}", example, cost=Cost.BRANCH)


def _float(name: str, opcode: int, result: str, cost: Cost = Cost.FLOAT) -> Instruction:
    operands = (RD, A, Operand("b", Kind.ELEMENT))
    example = f"{name}.f32 x5, x6, 0.5"
    return _row(name, opcode, operands, f"rd = {result}", example, each(F32), cost=cost)


ROWS = (
    _integer("add", 0x01, "a + b", "addi"),
    _integer("sub", 0x02, "a - b", "subi"),
    _integer("mul", 0x03, "the low 64 bits of a * b", "muli", cost=Cost.MUL),
    _integer("div", 0x04, "a / b, towards zero; a zero divisor faults", cost=Cost.DIV),
    _integer("divu", 0x05, "a / b, unsigned", cost=Cost.DIV),
    _integer("rem", 0x06, "a % b, with the sign of a", cost=Cost.DIV),
    _integer("remu", 0x07, "a % b, unsigned", cost=Cost.DIV),
    _integer("and", 0x08, "a & b", "andi", operation="bit_and"),
    _integer("or", 0x09, "a | b", "ori", operation="bit_or"),
    _integer("xor", 0x0A, "a ^ b", "xori", operation="bit_xor"),
    _integer("sll", 0x0B, "a << (b & 63)", "slli"),
    _integer("srl", 0x0C, "a >> (b & 63), shifting in zeros", "srli"),
    _integer("sra", 0x0D, "a >> (b & 63), shifting in the sign", "srai"),
    _integer("slt", 0x0E, "1 if a < b, else 0", "slti"),
    _integer("sltu", 0x0F, "1 if a < b as unsigned, else 0", "sltiu"),
    _integer("min", 0x10, "the smaller of a and b, signed"),
    _integer("max", 0x11, "the larger of a and b, signed"),
    _integer("ceil_div", 0x12, "a / b, rounded up", cost=Cost.DIV),
    _row("madd", 0x13, (RD, A, B, Operand("c", Kind.VALUE)), "rd = a * b + c",
         "madd x5, x6, 512, x7", cost=Cost.MUL),
    _row("li", 0x14, (RD, Operand("value", Kind.ELEMENT)),
         "rd = value; with a suffix, the bits of the value in that type", "li.f16 x5, 1.5",
         ((), *each(*TYPES.values())), operation="mv"),
    _row("mv", 0x15, (RD, Operand("value", Kind.VALUE)),
         "rd = value; a register times and plus constants, such as xs[slot], assembles as madd",
         "mv x5, x6"),
    _row("nop", 0x16, (), "do nothing for one cycle", "nop"),
    _branch("beq", 0x18, "a == b"),
    _branch("bne", 0x19, "a != b"),
    _branch("blt", 0x1A, "a < b"),
    _branch("bge", 0x1B, "a >= b"),
    _branch("bgt", 0x1C, "a > b"),
    _branch("ble", 0x1D, "a <= b"),
    _branch("bltu", 0x1E, "a < b as unsigned"),
    _branch("bgeu", 0x1F, "a >= b as unsigned"),
    _row("beqz", 0x20, (A, LABEL), "jump if a == 0", "beqz x5, done",
         cost=Cost.BRANCH, operation="beq"),
    _row("bnez", 0x21, (A, LABEL), "jump if a != 0", "bnez x5, done",
         cost=Cost.BRANCH, operation="bne"),
    _row("j", 0x22, (LABEL,), "jump", "j done", cost=Cost.BRANCH, operation="beq"),
    _row("call", 0x23, (LABEL,), "put the next instruction's address in ra, and jump",
         "call done", cost=Cost.BRANCH),
    _row("ret", 0x24, (), "jump to the address in ra", "ret", cost=Cost.BRANCH),
    _row("ld", 0x28, (Operand("reg", Kind.RESULT), ADDRESS._replace(access=Access.READ)),
         "load from UB, GM or the stack; signed types sign-extend", "ld.s32 x5, sp - 4",
         each(*TYPES.values())),
    _row("st", 0x29, (Operand("reg", Kind.REGISTER), ADDRESS._replace(access=Access.WRITE)),
         "store the register's low bytes to UB, GM or the stack", "st.s32 x5, sp - 4",
         each(*TYPES.values())),
    _row("dcci", 0x2A, (optional(ADDRESS),),
         "write back and drop the scalar cache line at the address, or every line", "dcci"),
    _row("ldarg", 0x2B, (RD, Operand("value", Kind.ARGUMENT)),
         "rd = a tensor's address, a scalar's bits or a launch expression", "ldarg x5, BLOCKS * 2",
         cost=Cost.CACHE_HIT, operation="mv"),
    _row("getspr", 0x2C, (RD, keyword("name", SPECIAL_REGISTERS, "the special register")),
         "read a special register. Those from kept on hold results of pipe v, so reading one needs "
         "a flag from v to s", "getspr x5, block_idx"),
    _float("fadd", 0x30, "a + b"),
    _float("fsub", 0x31, "a - b"),
    _float("fmul", 0x32, "a * b"),
    _float("fdiv", 0x33, "a / b", Cost.DIV),
    _float("fmin", 0x34, "the smaller of a and b; a NaN operand gives NaN"),
    _float("fmax", 0x35, "the larger of a and b; a NaN operand gives NaN"),
    _float("flt", 0x36, "1 if a < b, else 0"),
    _float("fle", 0x37, "1 if a <= b, else 0"),
    _float("feq", 0x38, "1 if a == b, else 0"),
    _row("fsqrt", 0x39, (RD, A), "rd = the square root of a", "fsqrt.f32 x5, x6", each(F32),
         cost=Cost.DIV),
    _row("cvt", 0x3A, (RD, A),
         "convert: to a float, to nearest even; to an integer, truncating and saturating",
         "cvt.f32.s32 x5, x6",
         (*permutations(CONVERTIBLE, 2), *((same, same) for same in CONVERTIBLE)),
         cost=Cost.FLOAT),
    _row("print", 0x3C,
         (Operand("format", Kind.STRING, "{} integer, {x} hex, {f16} {bf16} {f32} float bits"),
          *(optional(Operand(f"r{i}", Kind.REGISTER)) for i in range(PRINT_REGISTERS))),
         "add a line to the run's output; takes no cycles", 'print "x5 is {}", x5', cost=Cost.FREE),
    _row("halt", 0x3D, (), "end the block once its queues have drained", "halt"),
    _row("trap", 0x3E, (optional(Operand("message", Kind.STRING)),),
         "end the run with an error", 'trap "n is too large"'),
)  # fmt: skip
