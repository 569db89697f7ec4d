"""Random vector instructions, and kernels that run many of them."""

import os
import zlib

import numpy as np
import pytest
from vector_model import ADDRESSES, PATTERNS, REDUCTIONS, Case, repeats
from vector_numbers import CONDITIONS, DTYPES, THE_NAN, bits

from npu_emu.isa.table import UNITS
from support import run_source

ARENA = 32768
SPARE = 1024  # at the arena's end, beyond every operand
# VECTOR_TEST_EFFORT=20 tries twenty times as many random cases.
EFFORT = int(os.environ.get("VECTOR_TEST_EFFORT", "1"))
ROWS = {row.name: row for row in UNITS["vector"]}
each_row = pytest.mark.parametrize("name", ROWS)


def seeded(*words):
    return np.random.default_rng(zlib.crc32(repr(words).encode()))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def variants(name):
    return [tuple(element.name for element in variant) for variant in ROWS[name].variants]


def roundings(types):
    if types == ("f16", "s32"):
        return ("rint",)
    modes = ("rint", "floor", "ceil", "away", "trunc")
    return (*modes, "odd") if types == ("f16", "f32") else modes


def random_values(rng, type_name, count):
    """A mix of any bits, limits, and everyday numbers among which ties are common."""
    dtype = DTYPES[type_name]
    width = 8 * dtype.itemsize
    anything = np.frombuffer(rng.bytes(count * dtype.itemsize), f"u{dtype.itemsize}")
    shifts = rng.integers(0, width, (2, count)).astype(anything.dtype)
    short = anything >> shifts[0] << shifts[1]
    edges = [0, 1, 2 ** (width - 1) - 1]
    if type_name in THE_NAN:
        infinity = int(bits(np.array([np.inf], dtype))[0])
        edges += [infinity - 1, infinity, infinity + 1, infinity & -infinity]
    edges = np.array(edges + [edge + 2 ** (width - 1) for edge in edges], anything.dtype)
    halves = bits((rng.integers(-12, 13, count) / 2).astype(np.float32).astype(dtype))
    everyday = bits((rng.standard_normal(count) * 40).astype(np.float32).astype(dtype))
    # Too many NaNs would make every reduction NaN.
    odd = pick(rng, 0, 0.002, 0.2)
    kinds = rng.choice(5, count, p=[odd, odd, odd, 0.5 - 1.5 * odd, 0.5 - 1.5 * odd])
    return np.choose(kinds, [anything, short, rng.choice(edges, count), halves, everyday])


def _random_lanes(rng, case, known):
    lanes = case.lanes
    options = [{}, {"repeat": pick(rng, 0, 1, 2, 3, 5, 35)}]
    if "mask" in known:
        holes = [int.from_bytes(rng.bytes(8)) for _ in range(4)]
        sparse = {"mask_lo": holes[0] & 0xFF00_0000_FFFF_0F00, "mask_hi": holes[1] & 0x300}
        options += [
            {"count": int(rng.integers(4 * lanes))},
            {"count": lanes // 4 * int(rng.integers(12))},
            *(options[1] | mask for mask in (
                {"mask": int(rng.integers(lanes + 1))},
                {"mask": lanes // pick(rng, 2, 4, 8)},
                {"mask_lo": holes[2], "mask_hi": holes[3]},
                sparse,
                {pick(rng, "mask_lo", "mask_hi"): 1 << int(rng.integers(64))},
            )),
        ]  # fmt: skip
    elif "count" in known:
        options.append({"count": lanes * int(rng.integers(4))})
    chosen = pick(rng, *options) if "repeat" in known and case.name != "vmrgsort" else {}
    if case.name == "vcmp_masked":
        return {name: value for name, value in chosen.items() if name.startswith("mask")}
    if "s4" in case.types:
        return {name: _in_pairs(name, value) for name, value in chosen.items()}
    return chosen


def _in_pairs(name, value):
    """The operand, changed so that both lanes of a byte of s4 are enabled, or neither."""
    if name in ("mask_lo", "mask_hi"):
        return ((value | value >> 1) & 0x5555_5555_5555_5555) * 3
    return value if name == "repeat" else value - value % 2


def _merge_options(rng):
    length = pick(rng, 0, 1, 7, 40)
    if rng.random() < 0.25:
        return {f"len{i}": length for i in range(4)} | {"repeat": pick(rng, 0, 2, 3)}
    lengths = {f"len{i}": pick(rng, 0, 1, 7, 40) for i in range(pick(rng, 2, 3, 4))}
    return lengths | {"stop": pick(rng, 0, 1)}


def _own_options(rng, case):
    """Those that only one instruction has."""
    if case.name == "vmrgsort":
        return _merge_options(rng)
    if case.name == "vcompress":
        lanes = pick(rng, {}, {"lanes": int(rng.integers(3 * case.lanes))})
        return lanes | pick(rng, {"pattern": pick(rng, *PATTERNS)}, {"bits": 0})
    if case.name == "vtranspose_rows":
        halves = {"dst_half": pick(rng, 0, 1), "src_half": pick(rng, 0, 1)}
        strides = {"dst_stride": pick(rng, 1, 1, 2, 5), "src_stride": pick(rng, 0, 1, 1, 2, 5)}
        return strides | (halves if case.src_type.itemsize == 1 else {})
    if case.name == "vdeq":
        scale = np.float32(pick(rng, 0, 1, -0.5, rng.normal(), 2 ** rng.uniform(-12, 3)))
        alike = {"scale": int(bits(scale)), "offset": int(rng.integers(-256, 256))}
        return {"half": pick(rng, 0, 1)} | pick(rng, {}, alike, {"scales": 0}, {"scales": 0})
    if case.types == ("f16", "s32"):
        return pick(rng, {}, *[{"scale": int(random_values(rng, "f16", 1)[0])}] * 3)
    return {}


def _random_options(rng, case, known):
    width = 8 * case.src_type.itemsize
    options = {}
    if rng.random() < 0.7:
        for name in known:
            if name.endswith("_bs") and rng.random() < 0.5:
                options[name] = max(pick(rng, 0, 1, 2, 3), ROWS[case.name].operand(name).low)
            elif name.endswith("_rs") and rng.random() < 0.5:
                options[name] = pick(rng, 0, 1, 4, 8, 9, 16)
    if case.name in ("vshl", "vshr"):
        options["scalar"] = pick(rng, 0, 1, width - 1, width, int(rng.integers(width)))
    elif "scalar" in known:
        options["scalar"] = int(random_values(rng, case.types[-1], 1)[0])
    if case.name == "vshr" and case.src_type.kind == "i":
        options["round"] = pick(rng, 0, 1)
    if case.name == "vconv":
        options["round"] = pick(rng, *roundings(case.types))
    if "cond" in known:
        options["cond"] = "eq" if case.types == ("s32",) else pick(rng, *CONDITIONS)
    if "order" in known:
        options["order"] = pick(rng, "value", "index", "value_index", "index_value")
    for name in ("saturate", "wrap", "reuse"):
        if name in known and rng.random() < 0.3:
            options[name] = 1
    return options | _own_options(rng, case)


def _alignment(case, name):
    if case.name == "vmrgsort":
        return 8
    if (name, case.name) == ("src", "vgather"):
        return case.src_type.itemsize
    if (name, case.name) == ("dst", "vcmp_masked") or (name == "bits" and "reuse" in case.operands):
        return 16
    if name == "dst" and case.name in REDUCTIONS and case.name != "vcpadd":
        return 8 if case.group == case.lanes else 8 * case.src_type.itemsize
    return 32


def _place(rng, case, names, crowded):
    """Gives the operands addresses: one after another, or all within a few blocks."""
    found = repeats(case._replace(operands=case.operands | dict.fromkeys(names, 0)))
    end, places = 0, {}
    for name in names:
        extent = max((r.at[name].max(initial=0) for r in found if name in r.at), default=1023) + 1
        start = pick(rng, 512, 512, 512, 0, 256, 480, 544, 768) if crowded else -(-end // 32) * 32
        places[name] = start + _alignment(case, name) * pick(rng, 0, 0, 0, 1)
        end = max(end, places[name] + int(extent))
    if case.name == "vmrgsort" and case.operands.get("repeat", 1) > 1:
        places |= {f"src{i}": places["src0"] + 8 * i * case.operands["len0"] for i in range(4)}
    return places if end <= ARENA - SPARE else None


def _write_offsets(rng, case, memory):
    found = repeats(case)
    for repeat in found:
        size = repeat.at["dst"].shape[1]
        scattered = rng.integers(1024 // size, size=len(repeat.lanes))
        cells = pick(rng, scattered, repeat.lanes, repeat.lanes * 3, repeat.lanes // 2 * 5)
        offsets = (cells * size % 1024).astype(np.uint32)
        memory[repeat.at["offsets"]] = offsets.view(np.uint8).reshape(-1, 4)


def random_case(rng, name, types, crowded=False):
    """An instruction and the arena that it runs on. Crowded operands often overlap."""
    known = [operand.name for operand in ROWS[name].operands]
    places = None
    while places is None:
        case = Case(name, types, {})
        case.operands.update(_random_lanes(rng, case, known) | _random_options(rng, case, known))
        required = [operand.name for operand in ROWS[name].required]
        lists = [f"src{i}" for i in range(4) if f"len{i}" in case.operands]
        names = [n for n in known if n in ADDRESSES and n in (*required, *lists, *case.operands)]
        places = _place(rng, case, names, crowded)
    case.operands.update(places)
    with np.errstate(all="ignore"):
        values = random_values(rng, types[-1], 1021 * 4 // case.src_type.itemsize)
    memory = (
        np.resize(values.view(np.uint8), ARENA)
        if types[-1] != "s64"
        else (np.resize(values, ARENA // 8).view(np.uint8))
    )
    if "offsets" in known:
        _write_offsets(rng, case, memory)
    return case, memory


def random_cases(purpose, name, count, crowded=False):
    """At least `count` cases of a row, the same number for each of its variants."""
    rng, types = seeded(purpose, name), variants(name)
    rounds = -(-count * EFFORT // len(types))
    return [random_case(rng, name, variant, crowded) for variant in types * rounds]


def spell(case):
    """The source lines of a case. Its scalar is in a register, so that any bits will do."""
    words = {name: f"arena + {value}" if name in ADDRESSES else value
             for name, value in case.operands.items()}  # fmt: skip
    element = "scale" if "scale" in words else "scalar"
    if element in words:
        words[element] = "x5"
    operands = ", ".join(f"{name}={value}" for name, value in words.items())
    return [
        f"li x5, {case.operands.get(element, 0)}",
        f"{'.'.join((case.name, *case.types))} {operands}",
    ]


def run_cases(cases, bodies, **options):
    """Runs each body of source lines on its case's arena.

    Returns the arenas afterwards, and for each body its findings as (index of line, finding).
    """
    shape = f"u8[{len(cases)}, {ARENA}]"
    lines = [".kernel cases", f".in before, {shape}", f".out after, {shape}"]
    lines += [f".buffer arena, ub, u8[{ARENA}]", ".buffer unwritten, ub, u8[256]"]
    lines += ["ldarg x3, before", "ldarg x4, after"]
    owners = {}
    for index, body in enumerate(bodies):
        lines += [f"copy_gm_to_ub arena, x3 + {index * ARENA}, {ARENA}", "pipe_barrier all"]
        owners |= {len(lines) + 1 + i: (index, i) for i in range(len(body))}
        lines += [*body, "pipe_barrier all"]
        lines += [f"copy_ub_to_gm x4 + {index * ARENA}, arena, {ARENA}", "pipe_barrier all"]
    before = np.stack([memory for _, memory in cases])
    result = run_source("\n".join([*lines, "halt", ".end"]), {"before": before}, **options)
    assert "after" in result.outputs, result.findings
    findings = [[] for _ in cases]
    for finding in result.findings:
        if finding.line in owners:
            index, line = owners[finding.line]
            findings[index].append((line, finding))
    return result.outputs["after"], findings
