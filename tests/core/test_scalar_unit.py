"""The scalar unit against a model in Python's integers and NumPy's floats."""

import itertools
import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from snippets import check, run

from npu_emu.isa.table import UNITS

EDGES = [0, 1, -1, 2, -7, 63, 64, 2047, -2049, 2**31, -(2**31) - 1, 2**63 - 1, -(2**63)]
REALS = [0.0, -0.0, 1.0, -1.5, 0.1, 1e-45, 65519.9, 3e38, -(2.0**31), math.inf, math.nan]


def signed(value):
    return (value + 2**63) % 2**64 - 2**63


def unsigned(operation):
    return lambda a, b: operation(a % 2**64, b % 2**64)


INTEGER = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: math.trunc(Fraction(a, b)),
    "divu": unsigned(operator.floordiv),
    "rem": lambda a, b: a - b * math.trunc(Fraction(a, b)),
    "remu": unsigned(operator.mod),
    "ceil_div": lambda a, b: math.ceil(Fraction(a, b)),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "sll": lambda a, b: a << b % 64,
    "srl": lambda a, b: a % 2**64 >> b % 64,
    "sra": lambda a, b: a >> b % 64,
    "slt": operator.lt,
    "sltu": unsigned(operator.lt),
    "min": min,
    "max": max,
}
BRANCHES = {
    "beq": operator.eq,
    "bne": operator.ne,
    "blt": operator.lt,
    "bge": operator.ge,
    "bgt": operator.gt,
    "ble": operator.le,
    "bltu": unsigned(operator.lt),
    "bgeu": unsigned(operator.ge),
}


def ordered_zeros(pick):
    def extreme(a, b):
        return a + b if np.isnan([a, b]).any() else pick(a, b, key=lambda v: (v, ~np.signbit(v)))

    return extreme


FLOAT = {
    "fadd": np.add,
    "fsub": np.subtract,
    "fmul": np.multiply,
    "fdiv": np.divide,
    "fmin": ordered_zeros(min),
    "fmax": ordered_zeros(max),
    "flt": np.less,
    "fle": np.less_equal,
    "feq": np.equal,
}
DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32}
DTYPES |= {f"{k}{bits}": np.dtype(f"{code}{bits // 8}") for k, code in ("si", "uu")
           for bits in (8, 16, 32, 64)}  # fmt: skip


def bits(value):
    if isinstance(value, np.bool_):
        return int(value)
    value = np.array(abs(type(value)(np.nan)) if np.isnan(value) else value)
    return int(value.view(f"u{value.itemsize}"))


def values_of_c(cases):
    result = check("\n".join(f'{case}\n print "{{}}", c' for case in cases))
    return [int(line) for line in result.prints]


@pytest.mark.parametrize("name", INTEGER)
def test_integer_arithmetic(name):
    divides = "div" in name or "rem" in name
    pairs = [(a, b) for a in EDGES for b in EDGES if b or not divides]
    expected = [signed(int(INTEGER[name](a, b))) for a, b in pairs]
    assert values_of_c(f"li a, {a:#x}\n {name} c, a, {b:#x}" for a, b in pairs) == expected
    in_registers = (f"li a, {a:#x}\n li b, {b:#x}\n {name} c, a, b" for a, b in pairs)
    assert values_of_c(in_registers) == expected


@pytest.mark.parametrize("name", BRANCHES)
def test_branches(name):
    pairs = list(itertools.product(EDGES[::2], repeat=2))
    cases = (
        f"li a, {a:#x}\n li c, 1\n {name} a, {b:#x}, t{i}\n li c, 0\nt{i}:"
        for i, (a, b) in enumerate(pairs)
    )
    assert values_of_c(cases) == [BRANCHES[name](a, b) for a, b in pairs]


@pytest.mark.parametrize("name", FLOAT)
def test_float_arithmetic(name):
    pairs = list(itertools.product(np.float32(REALS), repeat=2))
    with np.errstate(all="ignore"):
        expected = [bits(FLOAT[name](a, b)) for a, b in pairs]
    cases = (f"li.f32 a, {float(a)}\n {name}.f32 c, a, {float(b)}" for a, b in pairs)
    assert values_of_c(cases) == expected


def test_fsqrt():
    with np.errstate(all="ignore"):
        expected = [bits(np.sqrt(value)) for value in np.float32(REALS)]
    assert values_of_c(f"li.f32 a, {value}\n fsqrt.f32 c, a" for value in REALS) == expected


def converted(value, dst):
    if dst[0] == "s":
        limit = 2 ** (int(dst[1:]) - 1)
        return 0 if value != value else int(max(-limit, min(limit - 1, value)))
    if isinstance(value, int) and value:
        # Rounded once, exactly: going through float64 would round twice.
        digits = {"f16": 11, "bf16": 8, "f32": 24}[dst]
        step = Fraction(2) ** (abs(value).bit_length() - digits)
        value = float(round(value / step) * step)
    return bits(np.array(value, np.float64).astype(DTYPES[dst])[()])


@pytest.mark.parametrize(
    ("dst", "src"), list(itertools.product(["f16", "bf16", "f32", "s32", "s64"], repeat=2))
)
def test_cvt(dst, src):
    with np.errstate(all="ignore"):
        numbers = [*EDGES, 2049, 2**24 + 2**16 + 1, 2**62 + 2**54 + 1] if src[0] == "s" else REALS
        values = np.array(numbers).astype(DTYPES[src])
        exact = [int(v) if src[0] == "s" else float(v) for v in values]
        expected = [converted(value, dst) for value in exact]
    images = values.view(f"u{values.itemsize}")
    assert values_of_c(f"li a, {v:#x}\n cvt.{dst}.{src} c, a" for v in images) == expected


@pytest.mark.parametrize("base", ["xs + 3", "pw + 61", "sp - 21"])
@pytest.mark.parametrize("name", DTYPES)
def test_loads_and_stores_at_any_alignment(name, base):
    size, pattern = np.dtype(DTYPES[name]).itemsize, 0xF1E2D3C4B5A69788
    low = pattern % 256**size
    body = f"li a, {pattern:#x}\n st.u64 x0, {base}\n st.{name} a, {base}\n"
    cases = [f"{body} ld.{name} c, {base}", f"ld.u64 c, {base}"]
    extended = low - 256**size if name[0] == "s" else low
    assert values_of_c(cases) == [signed(extended), signed(low)]


def test_moves_and_x0():
    cases = ["li a, 7\n li b, 5\n madd c, a, b, -100", "madd c, a, 1 << 40, b", "mv c, a\n nop"]
    assert values_of_c([*cases, "li x0, 9\n mv c, x0"]) == [-65, (7 << 40) + 5, 7, 0]


def test_nested_calls_keep_ra_on_the_stack():
    result = check("""
        li a, 10
        li c, 1
        call factorial
        print "{}", c
        j done
factorial:
        beqz a, return
        sub sp, sp, 8
        st.u64 ra, sp
        mul c, c, a
        sub a, a, 1
        call factorial
        ld.u64 ra, sp
        add sp, sp, 8
return: bnez x0, done
        ret
done:   dcci""")
    assert result.prints == ["3628800"]


def test_special_registers_and_the_argument_block():
    body = """getspr a, block_idx
        getspr b, block_num
        getspr c, para_base
        ld.u64 c, c
        sub c, c, px
        getspr px, core_id
        print "{} {} {} {}", a, b, c, px"""
    assert sorted(check(body, blocks=34).prints) == sorted(f"{i} 34 0 {i % 32}" for i in range(34))


def test_print_takes_no_cycles_and_none_is_lost():
    loop = "again: add a, a, 1\n {}\n blt a, 3000, again"
    printing, silent = run(loop.format('print "{}", a')), run(loop.format(""))
    assert printing.prints == [str(i + 1) for i in range(3000)]
    assert printing.cycles == silent.cycles


def test_print_shows_sixteen_registers():
    numbers = range(15, 31)
    loads = "".join(f" li x{n}, {n}\n" for n in numbers)
    line = f'print "{" ".join(["{}"] * 16)}", {", ".join(f"x{n}" for n in numbers)}'
    assert run(loads + line).prints == [" ".join(map(str, numbers))]


def test_every_scalar_row_is_checked():
    by_name = "madd li mv nop beqz bnez j call ret ld st dcci ldarg getspr fsqrt cvt print halt"
    # test_faults.py has trap.
    checked = {*INTEGER, *BRANCHES, *FLOAT, *by_name.split(), "trap"}
    assert checked == {row.name for row in UNITS["scalar"]}
