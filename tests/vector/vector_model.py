"""The vector instructions on an array of bytes, a repeat at a time, as the manual has them."""

from functools import reduce
from typing import NamedTuple

import numpy as np
import vector_numbers as numbers
from vector_numbers import DTYPES, bits

ADDRESSES = (
    "dst", "src", "src0", "src1", "src2", "src3", "bits", "offsets", "scores", "indices", "scales",
)  # fmt: skip
REDUCTIONS = {
    "vcadd": np.add, "vcmax": numbers.maximum, "vcmin": numbers.minimum, "vcpadd": np.add,
    "vcgadd": np.add, "vcgmax": numbers.maximum, "vcgmin": numbers.minimum,
}  # fmt: skip
ACCUMULATING = {"vmla", "vmadd", "vmaddrelu", "vaxpy"}
FIXED_LANES = {"vbrcb": 8, "vgatherb": 8, "vtranspose": 256, "vsort32": 32, "vtranspose_rows": 16}
COMPARES = {"vcmp", "vcmps", "vcmp_masked"}
# The first lane that each pattern keeps, and the step to the next.
PATTERNS = {"even": (0, 2), "odd": (1, 2), "first": (0, 4), "second": (1, 4), "third": (2, 4),
            "fourth": (3, 4), "all": (0, 1)}  # fmt: skip
NO_BYTES = np.zeros((0, 1), int)


class Case(NamedTuple):
    """One instruction. Its addresses are offsets into the array, and its scalar is bits."""

    name: str
    types: tuple
    operands: dict

    @property
    def dst_type(self):
        return DTYPES[self.types[0]]

    @property
    def src_type(self):
        return DTYPES[self.types[-1]]

    @property
    def lanes(self):
        widest = max(self.dst_type.itemsize, self.src_type.itemsize)
        return FIXED_LANES.get(self.name, 256 // widest)

    @property
    def is_indirect(self):
        """Whether the data decides which bytes it touches."""
        given = self.operands
        return (
            "offsets" in given
            or given.get("stop")
            or (self.name == "vcompress" and "bits" in given)
        )

    @property
    def group(self):
        """The lanes that a reduction makes one result of."""
        if self.name == "vcpadd":
            return 2
        return self.lanes // 8 if self.name.startswith("vcg") else self.lanes


class Repeat(NamedTuple):
    """The enabled lanes, and for each operand a row of byte addresses for each of them."""

    lanes: np.ndarray
    at: dict


def enabled_lanes(case):
    given, lanes = case.operands, case.lanes
    if "count" in given:
        return [np.arange(min(left, lanes)) for left in range(given["count"], 0, -lanes)]
    on = np.arange(given.get("mask", lanes))
    if "mask_lo" in given or "mask_hi" in given:
        mask = given.get("mask_lo", 0) | given.get("mask_hi", 0) << 64
        on = np.array([lane for lane in range(lanes) if mask >> lane & 1], int)
    return [on] * given.get("repeat", 1) if len(on) else []


def _cells(starts, size):
    return starts[:, None] + np.arange(size)


def _strided(case, name, size, r, lanes):
    given = case.operands
    bs, rs = given.get(f"{name}_bs", 1), given.get(f"{name}_rs", case.lanes * size // 32)
    bs = bs or int(name == "dst")
    return _cells(given[name] + 32 * (r * rs + lanes * size // 32 * bs) + lanes * size % 32, size)


def _operand_bytes(case, name, r, lanes):
    given, size = case.operands, case.src_type.itemsize
    through = lanes if given.get("reuse") and name == "bits" else r * case.lanes + lanes
    if name == "bits" or (name == "dst" and case.name in COMPARES):
        return _cells(given[name] + through // 8, 1)
    if name == "scales":
        return _cells(given[name] + 8 * np.arange(16), 8)
    if case.name == "vtranspose_rows":
        rows = r * given.get(f"{name}_rs", 16) + lanes * given.get(f"{name}_stride", 1)
        start = given[name] + 16 * given.get(f"{name}_half", 0)
        return _cells(start + 32 * rows, 16 if size == 1 else 32)
    if name == "dst" and case.name == "vdeq":
        datablocks = r * given.get("dst_rs", 8) + lanes // 16 * given.get("dst_bs", 1)
        return _cells(given[name] + 32 * datablocks + 16 * given.get("half", 0) + lanes % 16, 1)
    if case.types[0 if name == "dst" else -1] == "s4":
        datablocks = r * given.get(f"{name}_rs", 2) + lanes // 64 * given.get(f"{name}_bs", 1)
        return _cells(given[name] + 32 * datablocks + lanes % 64 // 2, 1)
    if name == "dst" and case.name in REDUCTIONS:
        size = {"value": size, "index": 4}.get(given.get("order", "value"), 2 * size)
        results = r * given.get("dst_rs", 1) * (case.lanes // case.group) + lanes // case.group
        return _cells(given[name] + results * size, size)
    if name == "dst":
        sizes = {"vbrcb": 32, "vgatherb": 32, "vsort32": 8}
        return _strided(case, name, sizes.get(case.name, case.dst_type.itemsize), r, lanes)
    size = 4 if name in ("offsets", "indices") else size
    return (
        _cells(given[name] + through * size, size)
        if case.name == "vbrcb"
        else (_strided(case, name, size, r, lanes))
    )


def _merge_repeats(case, memory):
    given = case.operands
    lengths = {f"src{i}": given[f"len{i}"] for i in range(4) if f"len{i}" in given}
    total = lengths["dst"] = sum(lengths.values())
    for r in range(given.get("repeat", 1)):
        at = {
            name: _cells(given[name] + 8 * (r * total + np.arange(n)), 8)
            for name, n in lengths.items()
        }
        repeat = Repeat(np.arange(total), at)
        if given.get("stop") and memory is not None:
            count = len(merge_order(case, memory, repeat))
            repeat = Repeat(np.arange(count), at | {"dst": at["dst"][:count]})
        yield repeat


def _compress_repeats(case, memory):
    """One for each 256 bytes of source, whose `lanes` are the rows of `src` that it keeps.

    The last is the padding. Without `memory`, all bits count as set.
    """
    given, size = case.operands, case.src_type.itemsize
    lanes, end = given.get("lanes", case.lanes), given["dst"]
    for r in range(given.get("repeat", 1)):
        for start in range(0, lanes, case.lanes):
            piece = np.arange(start, min(start + case.lanes, lanes))
            at = {"src": _strided(case, "src", size, r, piece)}
            if "bits" in given:
                at["bits"] = _cells(
                    given["bits"] + 32 * r * given.get("bits_rs", 0) + piece // 8, 1
                )
                is_set = piece >= 0 if memory is None else memory[at["bits"][:, 0]] >> piece % 8 & 1
                kept = np.flatnonzero(is_set)
            else:
                first, step = PATTERNS[given["pattern"]]
                kept = np.arange(first, len(piece), step)
            yield Repeat(kept, at | {"dst": _cells(end + size * np.arange(len(kept)), size)})
            end += size * len(kept)
    yield Repeat(np.arange(0), {"dst": _cells(np.arange(end, end + -end % 32), 1)})


def repeats(case, memory=None):
    """A gather's source is there only if `memory` is, to give the offsets."""
    if case.name == "vmrgsort":
        return list(_merge_repeats(case, memory))
    if case.name == "vcompress":
        return list(_compress_repeats(case, memory))
    gathers = "offsets" in case.operands
    names = [n for n in ADDRESSES if n in case.operands and not (gathers and n == "src")]
    found = []
    for r, lanes in enumerate(enabled_lanes(case)):
        at = {"dst": NO_BYTES} | {name: _operand_bytes(case, name, r, lanes) for name in names}
        if gathers and memory is not None:
            offsets = read(memory, at["offsets"], np.uint32).astype(int)
            at["src"] = _cells(case.operands["src"] + offsets, at["dst"].shape[1])
        found.append(Repeat(lanes, at))
    return found


def read(memory, at, dtype):
    return np.ascontiguousarray(memory[at]).view(dtype)[:, 0]


def lane_bits(memory, repeat):
    """The bit that selects each lane."""
    return (memory[repeat.at["bits"][:, 0]] >> repeat.lanes % 8 & 1).astype(bool)


def _sources(case, memory, repeat):
    scalar = np.full(len(repeat.lanes), case.operands.get("scalar", 0))
    scalar = scalar.astype(f"u{case.src_type.itemsize}").view(case.src_type)
    names = [name for name in ("src", "src0", "src1") if name in repeat.at]
    if case.types[-1] == "s4":
        pairs = read(memory, repeat.at["src"], np.int8)
        return np.where(repeat.lanes % 2, pairs, pairs << 4) >> 4, scalar
    return [*(read(memory, repeat.at[name], case.src_type) for name in names), scalar, scalar][:2]


def _converted(case, a):
    given, mode = case.operands, case.operands.get("round", "rint")
    if case.types == ("f16", "s32"):
        scale = np.uint16(given.get("scale", 0x3C00)).view(np.float16)
        result = numbers.to_float(a * np.float64(scale), case.dst_type, mode)
    elif given.get("wrap") and case.dst_type.kind in "iu":
        result = numbers.wrapped(a, case.types[0], mode)
    else:
        result = numbers.convert(a, case.types[0], mode)
    return numbers.finite(result) if given.get("saturate") else result


def compute(case, a, b, d):
    """The results of an element-wise instruction."""
    given = case.operands
    if case.name in ("vshl", "vshr"):
        return numbers.shift(case.name, a, given["scalar"], given.get("round"))
    with np.errstate(all="ignore"):
        if case.name == "vconv":
            result = _converted(case, a)
        elif given.get("saturate"):
            result = numbers.saturating(case.name, a, b, d)
        else:
            result = numbers.ELEMENTWISE[case.name](a, b, d)
        return result if case.name in numbers.MOVES else numbers.with_one_nan(result, case.types[0])


def _elementwise(case, memory, repeat):
    old = read(memory, repeat.at["dst"], case.dst_type)
    results = compute(case, *_sources(case, memory, repeat), old)
    if case.types[0] == "s4":
        return (results[::2] & 15 | results[1::2] << 4).repeat(2)
    return results


def _dequantise(case, memory, repeat):
    given, values = case.operands, read(memory, repeat.at["src"], np.int16)
    if "scales" in given:
        words = read(memory, repeat.at["scales"], np.uint64)[repeat.lanes % 16]
        return numbers.quantise(values, *numbers.word_fields(words))
    scale, offset = given.get("scale", 0x3F800000), given.get("offset", 0)
    return numbers.quantise(values, scale, offset, case.types[0] == "s8")


def with_lane_bits(plane, repeat, values):
    """For each enabled lane, its byte of dst, in which the enabled lanes' bits are `values`."""
    at = repeat.at["dst"][:, 0]
    changed = np.unpackbits(plane, bitorder="little")
    changed[8 * at + repeat.lanes % 8] = values
    return np.packbits(changed, bitorder="little")[at]


def _compare(case, memory, repeat):
    holds = numbers.CONDITIONS[case.operands["cond"]](*_sources(case, memory, repeat))
    return with_lane_bits(memory, repeat, holds)


def _select(case, memory, repeat):
    return np.where(lane_bits(memory, repeat), *map(bits, _sources(case, memory, repeat)))


def _reduce(case, memory, repeat):
    values, enabled = np.zeros(case.lanes, case.src_type), np.zeros(case.lanes, bool)
    values[repeat.lanes] = _sources(case, memory, repeat)[0]
    enabled[repeat.lanes] = True
    rows = values.reshape(-1, case.group), enabled.reshape(-1, case.group)
    combine = REDUCTIONS[case.name]
    settle = numbers.finite if case.operands.get("saturate") else np.asarray
    if combine is np.add:
        # A disabled lane counts as -0, which matters only in that its node saturates too.
        rows = np.where(rows[1], rows[0], case.src_type.type(-0.0)), np.ones_like(rows[1])
        exact = numbers.tree(*rows, lambda a, b: settle(a + b))
    else:
        exact = numbers.tree(*rows, combine)
    exact = numbers.with_one_nan(exact, case.types[0])
    results = bits(settle(exact))
    order = case.operands.get("order", "value")
    if order != "value":
        holders = enabled & (bits(numbers.with_one_nan(values, case.types[0])) == bits(exact)[0])
        fields = {"value": results[0], "index": holders.argmax()}
        dtype = np.uint32 if order == "index" else results.dtype
        results = np.array([[fields[field] for field in order.split("_")]], dtype)
    return results[repeat.lanes // case.group]


def _sort_key(case, memory, record):
    return numbers.sort_key(memory[record[: case.src_type.itemsize]].view(case.src_type)[0])


def merge_order(case, memory, repeat):
    """For each record that a merge writes, its list's name and the addresses of its bytes."""
    lists = {name: list(rows) for name, rows in repeat.at.items() if name != "dst" and len(rows)}
    order = []
    while lists:
        name = min(lists, key=lambda name: _sort_key(case, memory, lists[name][0]))
        order.append((name, lists[name].pop(0)))
        if not lists[name]:
            del lists[name]
            if case.operands.get("stop"):
                break
    return order


def record_sources(case, memory, repeat):
    """For each record that a sort writes, the addresses of its score and of its index."""
    at, size = repeat.at, case.src_type.itemsize
    if case.name == "vsort32":
        pairs = zip(at["scores"], at["indices"], strict=True)
        return sorted(pairs, key=lambda pair: _sort_key(case, memory, pair[0]))
    return [(record[:size], record[4:]) for _, record in merge_order(case, memory, repeat)]


def moved_records(plane, sources):
    records = np.zeros((len(sources), 8), np.uint8)
    for record, (score, index) in zip(records, sources, strict=True):
        record[: len(score)], record[4:] = plane[score], plane[index]
    return records


def _sort(case, memory, repeat):
    return moved_records(memory, record_sources(case, memory, repeat))


def _broadcast(case, memory, repeat):
    return np.tile(memory[repeat.at["src"]], 32 // case.src_type.itemsize)


def _transpose(case, memory, repeat):
    return memory[repeat.at["src"]].reshape(16, 16, 2).transpose(1, 0, 2)


def _transpose_rows(case, memory, repeat):
    return memory[repeat.at["src"]].view(f"u{case.src_type.itemsize}").T


def _compress(case, memory, repeat):
    if "src" not in repeat.at:
        return np.full(repeat.at["dst"].shape, 0xFF, np.uint8)
    return memory[repeat.at["src"][repeat.lanes]]


def _nothing(case, memory, repeat):
    return np.zeros(0, np.uint8)


def _gather(case, memory, repeat):
    return memory[repeat.at["src"]]


# Each gives the bytes of a repeat's destination, lane by lane.
MODELS = {
    **dict.fromkeys([*numbers.ELEMENTWISE, "vshl", "vshr", "vconv"], _elementwise),
    **dict.fromkeys(REDUCTIONS, _reduce),
    **dict.fromkeys(COMPARES, _compare),
    "vdeq": _dequantise, "vcsum": _nothing, "vcompress": _compress,
    "vtranspose_rows": _transpose_rows, "vsel": _select, "vsels": _select,
    "vbrcb": _broadcast, "vtranspose": _transpose, "vgather": _gather, "vgatherb": _gather,
    "vsort32": _sort, "vmrgsort": _sort,
}  # fmt: skip


def write(memory, repeat, results):
    at = repeat.at["dst"]
    memory[at] = np.ascontiguousarray(results).view(np.uint8).reshape(at.shape)


def execute(case, memory):
    memory = memory.copy()
    with np.errstate(all="ignore"):
        for repeat in repeats(case, memory):
            write(memory, repeat, MODELS[case.name](case, memory, repeat))
    return memory


def _each_repeat_reduced(case, memory, name, **operands):
    """What the per-repeat reduction `name` gives for each repeat."""
    per_repeat = Case(name, case.types, case.operands | {"dst": 0} | operands)
    return [_reduce(per_repeat, memory, repeat)[0] for repeat in repeats(per_repeat)]


def _total(case, memory):
    total = None
    for part in _each_repeat_reduced(case, memory, "vcadd"):
        part = np.array([part]).view(case.src_type)
        total = numbers.with_one_nan(part if total is None else total + part, case.types[0])
        total = numbers.finite(total) if case.operands.get("saturate") else total
    return {"sum": 0 if total is None else bits(total)[0]}


def _extreme(case, memory):
    given = case.operands
    pairs = _each_repeat_reduced(case, memory, case.name, order="value_index", saturate=0)
    if not pairs or "count" in given or (given.get("src_bs", 1), given.get("src_rs", 8)) != (1, 8):
        return {}
    values = np.array([value for value, _ in pairs]).view(case.src_type)
    best = numbers.with_one_nan(reduce(REDUCTIONS[case.name], values[:, None]), case.types[0])
    r = int(np.argmax(bits(values) == bits(best)[0]))
    best = numbers.finite(best) if given.get("saturate") else best
    return {"extreme": bits(best)[0], "extreme_index": r * case.lanes + int(pairs[r][1])}


def registers(case, memory):
    """The result registers to which the instruction gives a meaning."""
    with np.errstate(all="ignore"):
        if case.name == "vcsum":
            return _total(case, memory)
        if case.name in ("vcmax", "vcmin"):
            return _extreme(case, memory)
    found = repeats(case, memory)
    if case.name == "vcompress":
        return {"kept": sum(len(repeat.lanes) for repeat in found)}
    if not case.operands.get("stop"):
        return {}
    names = [name for repeat in found for name, _ in merge_order(case, memory, repeat)]
    return {f"merged{i}": names.count(f"src{i}") for i in range(4)}
