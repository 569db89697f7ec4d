"""The vector instructions on an array of bytes, a repeat at a time, as the manual has them."""

from typing import NamedTuple

import numpy as np
import vector_numbers as numbers
from vector_numbers import DTYPES, bits

ADDRESSES = ("dst", "src", "src0", "src1", "src2", "src3", "bits", "offsets", "scores", "indices")
REDUCTIONS = {
    "vcadd": np.add, "vcmax": numbers.maximum, "vcmin": numbers.minimum, "vcpadd": np.add,
    "vcgadd": np.add, "vcgmax": numbers.maximum, "vcgmin": numbers.minimum,
}  # fmt: skip
ACCUMULATING = {"vmla", "vmadd", "vmaddrelu", "vaxpy"}
FIXED_LANES = {"vbrcb": 8, "vgatherb": 8, "vtranspose": 256, "vsort32": 32}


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
    through = r * case.lanes + lanes
    if name == "bits" or (name == "dst" and case.name in ("vcmp", "vcmps")):
        return _cells(given[name] + through // 8, 1)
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


def _merge_repeat(case):
    given = case.operands
    lengths = {f"src{i}": given[f"len{i}"] for i in range(4) if f"len{i}" in given}
    lengths["dst"] = sum(lengths.values())
    at = {name: _cells(given[name] + 8 * np.arange(n), 8) for name, n in lengths.items()}
    return Repeat(np.arange(lengths["dst"]), at)


def repeats(case, memory=None):
    """A gather's source is there only if `memory` is, to give the offsets."""
    if case.name == "vmrgsort":
        return [_merge_repeat(case)]
    gathers = "offsets" in case.operands
    names = [n for n in ADDRESSES if n in case.operands and not (gathers and n == "src")]
    found = []
    for r, lanes in enumerate(enabled_lanes(case)):
        at = {name: _operand_bytes(case, name, r, lanes) for name in names}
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
    return [*(read(memory, repeat.at[name], case.src_type) for name in names), scalar, scalar][:2]


def compute(case, a, b, d):
    """The results of an element-wise instruction."""
    given = case.operands
    if case.name in ("vshl", "vshr"):
        return numbers.shift(case.name, a, given["scalar"], given.get("round"))
    with np.errstate(all="ignore"):
        if case.name == "vconv":
            result = numbers.convert(a, case.types[0], given.get("round", "rint"))
        else:
            result = numbers.ELEMENTWISE[case.name](a, b, d)
        return result if case.name in numbers.MOVES else numbers.with_one_nan(result, case.types[0])


def _elementwise(case, memory, repeat):
    old = read(memory, repeat.at["dst"], case.dst_type)
    return compute(case, *_sources(case, memory, repeat), old)


def _compare(case, memory, repeat):
    holds = numbers.CONDITIONS[case.operands["cond"]](*_sources(case, memory, repeat))
    return np.packbits(holds, bitorder="little").repeat(8)


def _select(case, memory, repeat):
    return np.where(lane_bits(memory, repeat), *map(bits, _sources(case, memory, repeat)))


def _reduce(case, memory, repeat):
    values, enabled = np.zeros(case.lanes, case.src_type), np.zeros(case.lanes, bool)
    values[repeat.lanes] = _sources(case, memory, repeat)[0]
    enabled[repeat.lanes] = True
    rows = values.reshape(-1, case.group), enabled.reshape(-1, case.group)
    results = bits(numbers.with_one_nan(numbers.tree(*rows, REDUCTIONS[case.name]), case.types[0]))
    order = case.operands.get("order", "value")
    if order != "value":
        holders = enabled & (bits(numbers.with_one_nan(values, case.types[0])) == results[0])
        fields = {"value": results[0], "index": holders.argmax()}
        dtype = np.uint32 if order == "index" else results.dtype
        results = np.array([[fields[field] for field in order.split("_")]], dtype)
    return results[repeat.lanes // case.group]


def record_sources(case, memory, repeat):
    """For each record that a sort writes, the addresses of its score and of its index."""
    at, size = repeat.at, case.src_type.itemsize

    def key(score):
        return numbers.sort_key(memory[score].view(case.src_type)[0])

    if case.name == "vsort32":
        return sorted(zip(at["scores"], at["indices"], strict=True), key=lambda r: key(r[0]))
    lists = [[(r[:size], r[4:]) for r in rows] for name, rows in at.items() if name != "dst"]
    return [min(filter(None, lists), key=lambda rs: key(rs[0][0])).pop(0) for _ in repeat.lanes]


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


def _gather(case, memory, repeat):
    return memory[repeat.at["src"]]


# Each gives the bytes of a repeat's destination, lane by lane.
MODELS = {
    **dict.fromkeys([*numbers.ELEMENTWISE, "vshl", "vshr", "vconv"], _elementwise),
    **dict.fromkeys(REDUCTIONS, _reduce),
    "vcmp": _compare, "vcmps": _compare, "vsel": _select, "vsels": _select,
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
