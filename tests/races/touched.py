"""The bytes that an instruction touches, worked out again from the manual, for the oracle.

Gathers, merges and load3d get an upper bound. That is enough to show that nothing races, and the
random programs, which must agree both ways, do not use them.
"""

from typing import NamedTuple

from npu_emu.isa.machine import Memory, memory_of
from npu_emu.isa.table import BY_NAME


class Touch(NamedTuple):
    start: int
    bytes: int  # bit i stands for the byte at start + i
    writes: bool
    atomic: tuple | None = None

    def meets(self, other):
        low, high = (self, other) if self.start <= other.start else (other, self)
        distance = high.start - low.start
        return distance < low.bytes.bit_length() and bool(low.bytes >> distance & high.bytes)


def _up(number, step):
    return -(-number // step) * step


def _runs(length, count=1, stride=0):
    bits = 0
    for index in range(count if stride else min(count, 1)):
        bits |= (1 << length) - 1 << index * stride
    return bits


def _atomic(v):
    return None if v.get("atomic", "none") == "none" else (v["atomic"], v["dst_type"])


def _copy(name, v, given, buffers):
    written = v["len"]
    if name == "copy_gm_to_ub" and written:
        written = _up(written + (v["pad_left"] + v["pad_right"]) * v["src_size"], 32)
    if name == "copy_l1_to_bt":
        written = written * 4 // v["src_size"]
    yield Touch(v["src"], _runs(v["len"], v["bursts"], v["src_stride"]), False)
    yield Touch(v["dst"], _runs(written, v["bursts"], v["dst_stride"]), True, _atomic(v))


def _nd_to_nz(name, v, given, buffers):
    size = v["src_size"]
    groups = _up(v["cols"] * size, 32) // 32
    yield Touch(v["src"], _runs(v["cols"] * size, v["rows"], v["src_stride"] * size), False)
    yield Touch(v["dst"], _runs(32 * v["rows"], groups, 32 * v["dst_rows"]), True)


def _fill(name, v, given, buffers):
    yield Touch(v["dst"], _runs(v["len"]), True)


def _load2d(name, v, given, buffers):
    halves = 2 if "trans" in name and v["src_size"] != 2 else 1
    yield Touch(v["src"], _runs(512 * halves, v["repeat"], 512 * halves * v["src_stride"]), False)
    for half in range(halves):
        start = v["dst"] + 512 * half * v.get("frac_stride", 0)
        yield Touch(start, _runs(512, v["repeat"], 512 * v["dst_stride"]), True)


def _load3d(name, v, given, buffers):
    yield Touch(v["src"], _runs(v["h"] * v["w"] * _up(v["c"] * v["src_size"], 32)), False)
    yield Touch(v["dst"], _runs(_up(v["m"], 16) * _up(v["k"], 16) * v["src_size"]), True)


def _fixpipe(name, v, given, buffers):
    m, n, size = v["m"], v["n"], v["dst_size"]
    for group, first in enumerate(range(0, n, 16)):
        start = v["src"] + 64 * group * v["src_rows"]
        yield Touch(start, _runs(4 * min(16, n - first), m, 64), False)
    if v["layout"] == "nd":
        written = _runs(n * size, m, v["dst_stride"] * size)
    else:
        row = max(32, 16 * size)
        written = _runs(row * m, _up(n * size, row) // row, row * v["dst_rows"])
    yield Touch(v["dst"], written, True, _atomic(v))


def _mmad(name, v, given, buffers):
    m, n, depth = _up(v["m"], 16), _up(v["n"], 16), _up(v["k"] * v["src_size"], 32)
    yield Touch(v["a"], _runs(m * depth), False)
    yield Touch(v["b"], _runs(n * depth), False)
    yield Touch(v["c"], _runs(4 * m * n), True)
    if "bias" in given:
        yield Touch(v["bias"], _runs(4 * n), False)


def _enabled_lanes(v, given):
    """For each repeat, its lanes."""
    lanes = v["lanes"]
    if "count" in given:
        return [range(min(lanes, left)) for left in range(v["count"], 0, -lanes)]
    if given & {"mask_lo", "mask_hi"}:
        bits = v["mask_lo"] % 2**64 | v["mask_hi"] % 2**64 << 64
        return [tuple(lane for lane in range(lanes) if bits >> lane & 1)] * v["repeat"]
    return [range(v["mask"] if "mask" in given else lanes)] * v["repeat"]


def _lanes(operand, v, repeats):
    size = v["dst_size" if operand == "dst" else "src_size"]
    block_stride, bits, patterns = v.get(f"{operand}_bs", 1), 0, {}
    for repeat, lanes in enumerate(repeats):
        if lanes not in patterns:
            patterns[lanes] = 0
            for block, within in (divmod(lane * size, 32) for lane in lanes):
                patterns[lanes] |= _runs(size) << 32 * block * block_stride + within
        bits |= patterns[lanes] << 32 * repeat * v[f"{operand}_rs"]
    return Touch(v[operand], bits, operand == "dst")


def _reduced(name, v, repeats):
    size = v["src_size"]
    per_result = {"vcg": 32 // size, "vcp": 2}.get(name[:3], v["lanes"])
    size = {"value": size, "index": 4}.get(v.get("order", "value"), 2 * size)
    unit, bits = size * v["lanes"] // per_result, 0
    for repeat, lanes in enumerate(repeats):
        for result in {lane // per_result for lane in lanes}:
            bits |= _runs(size) << repeat * v["dst_rs"] * unit + result * size
    return Touch(v["dst"], bits, True)


def _rest_of_buffer(address, buffers):
    ends = [b.address + b.size for b in buffers if b.address <= address < b.address + b.size]
    return Touch(address, _runs(max(ends) - address), False)


def _transposed_rows(v, given, buffers):
    for side in ("src", "dst"):
        if f"{side}_list" in given:
            yield Touch(v[f"{side}_list"], _runs(128), False)
            yield _rest_of_buffer(v[side], buffers)._replace(writes=side == "dst")
            continue
        rows = _runs(16 if v["src_size"] == 1 else 32, 16, 32 * v[f"{side}_stride"])
        for repeat in range(v["repeat"]):
            start = v[side] + 32 * repeat * v[f"{side}_rs"] + 16 * v[f"{side}_half"]
            yield Touch(start, rows, side == "dst")


def _vector(name, v, given, buffers):
    if name == "vtranspose_rows":
        yield from _transposed_rows(v, given, buffers)
        return
    handler, repeats, size = BY_NAME[name].handler, _enabled_lanes(v, given), v["src_size"]
    count, all_lanes = len(repeats), len(repeats) * v["lanes"]
    if handler == "transpose":
        yield Touch(v["src"], _runs(512, count, 32 * v["src_rs"]), False)
        yield Touch(v["dst"], _runs(512, count, 32 * v["dst_rs"]), True)
    elif handler == "sort32":
        yield Touch(v["scores"], _runs(32 * size * count), False)
        yield Touch(v["indices"], _runs(128 * count), False)
        yield Touch(v["dst"], _runs(256 * count), True)
    elif handler.startswith("gather"):
        offsets = sum(map(len, repeats)) if handler == "gather" else 8 * count
        yield _rest_of_buffer(v["src"], buffers)
        yield Touch(v["offsets"], _runs(4 * offsets), False)
        yield _lanes("dst", v, repeats)
    elif handler == "broadcast":
        yield Touch(v["src"], _runs(8 * size * count), False)
        yield _lanes("dst", v, repeats)
    else:
        yield from (_lanes(source, v, repeats) for source in given & {"src", "src0", "src1"})
        if handler == "select":
            yield Touch(v["bits"], _runs(all_lanes // 8), False)
        if handler == "compare":
            yield Touch(v["dst"], _runs(all_lanes // 8), True)
        else:
            yield _reduced(name, v, repeats) if handler == "reduce" else _lanes("dst", v, repeats)


def _merge(name, v, given, buffers):
    lists = [index for index in range(4) if f"src{index}" in given]
    yield from (Touch(v[f"src{i}"], _runs(8 * v[f"len{i}"]), False) for i in lists)
    yield Touch(v["dst"], _runs(8 * sum(v[f"len{i}"] for i in lists)), True)


def _scalar(name, v, given, buffers):
    if memory_of(v["address"]) != Memory.STACK:
        yield Touch(v["address"], _runs(v["src_size"]), name == "st")


_BY_FORM = {
    "copy": _copy,
    "nd_to_nz": _nd_to_nz,
    "fill": _fill,
    "load2d": _load2d,
    "load3d": _load3d,
    "fixpipe": _fixpipe,
    "mmad": _mmad,
    "vector": _vector,
    "merge": _merge,
    "": _scalar,
}


def touched(executed, buffers):
    """A byte that is both read and written counts as written, which races with more."""
    find = _BY_FORM[BY_NAME[executed.name].form]
    touches = find(executed.name, executed.values, executed.given, buffers)
    return [touch for touch in touches if touch.bytes]
