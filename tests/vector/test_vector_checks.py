"""What the checker knows of each vector instruction, against byte-by-byte models.

Scalar loads and stores serve as probes: each has a line of its own, and so a finding of its own.
"""

import numpy as np
import vector_model as model
from vector_cases import ARENA, each_row, random_cases, run_cases, seeded, spell

PROBES = 12


def touched(case, memory):
    """The bytes read, and the bytes written."""
    read, written = np.zeros((2, ARENA), bool)
    for repeat in model.repeats(case, memory):
        for name, at in repeat.at.items():
            (written if name == "dst" else read)[at] = True
    return read, written


def probes_at_edges(rng, inside):
    """Bytes on both sides of places where `inside` changes."""
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    edges = rng.permutation(edges)[: PROBES // 2]
    return [*edges, *(edges + 1), *rng.integers(ARENA, size=2)]


def assert_probes_find(kind, cases, setups, probe, expected):
    """After its setup, probing a byte of a case must give a finding only where expected."""
    rng, bodies, probed = seeded(kind), [], []
    for (case, memory), setup, inside in zip(cases, setups, expected, strict=True):
        body, bytes_by_line = list(setup), {}
        for byte in probes_at_edges(rng, inside):
            if case.is_indirect:  # a store must leave the data as it is
                body.append(f"li x6, {memory[byte]}")
            body.append(f"{probe} x6, arena + {byte}")
            bytes_by_line[len(body) - 1] = byte
        bodies.append(body)
        probed.append(bytes_by_line)
    findings = run_cases(cases, bodies)[1]
    for (case, _), found, bytes_by_line, inside in zip(
        cases, findings, probed, expected, strict=True
    ):
        reported = {bytes_by_line[line] for line, finding in found if finding.kind == kind}
        assert reported == {byte for byte in bytes_by_line.values() if inside[byte]}, case


@each_row
def test_the_footprint_is_exact(name):
    cases = random_cases("footprint", name, 4)
    setups = [spell(case) for case, _ in cases]
    footprints = [touched(case, memory) for case, memory in cases]
    assert_probes_find("race", cases, setups, "ld.u8", [written for _, written in footprints])
    assert_probes_find("race", cases, setups, "st.u8", [r | w for r, w in footprints])


# ---- Undefined data. `unknown` has a bit set for each undefined bit of the arena.


def _unknown_records(case, memory, unknown, repeat):
    sources = model.record_sources(case, memory, repeat)
    records = model.moved_records(unknown, sources)
    size = case.src_type.itemsize
    spoilt = [bool(unknown[score].any()) for score, _ in sources]
    start = 0 if any(spoilt) else len(sources)
    if case.name == "vmrgsort":
        lists = [list(rows[:, 0]) for name, rows in repeat.at.items() if name != "dst"]
        for start, (score, _) in enumerate(sources):  # noqa: B007
            heads = [rows[0] for rows in lists if rows]
            if len(heads) > 1 and any(unknown[head : head + size].any() for head in heads):
                break
            next(rows for rows in lists if rows and rows[0] == score[0]).pop(0)
        else:
            start = len(sources)
    records[start:, :size] = records[start:, 4:] = 0xFF
    return records


def _unknown_logic(case, memory, unknown, at):
    a, b = (memory[at[n]] ^ np.uint8(0xFF * (case.name == "vor")) for n in ("src0", "src1"))
    a_unknown, b_unknown = unknown[at["src0"]], unknown[at["src1"]]
    return a_unknown & b_unknown | a_unknown & b | b_unknown & a


def _unknown_selection(memory, unknown, repeat):
    at = repeat.at
    first, second = (
        (unknown[at["src"]], 0) if "src" in at else (unknown[at["src0"]], unknown[at["src1"]])
    )
    chosen = np.where(model.lane_bits(memory, repeat)[:, None], first, second)
    return np.where(model.lane_bits(unknown, repeat)[:, None], 0xFF, chosen).astype(np.uint8)


def _unknown_results(case, memory, unknown, repeat):
    at = repeat.at
    if case.name in ("vcopy", "vnot"):
        return unknown[at["src"]]
    if case.name in ("vbrcb", "vtranspose", "vtranspose_rows", "vgather", "vgatherb", "vcsum"):
        return model.MODELS[case.name](case, unknown, repeat)
    if case.name in ("vsort32", "vmrgsort"):
        return _unknown_records(case, memory, unknown, repeat)
    if case.name in ("vand", "vor"):
        return _unknown_logic(case, memory, unknown, at)
    if "bits" in at:
        return _unknown_selection(memory, unknown, repeat)
    lanes = np.zeros(len(repeat.lanes), bool)
    for name in at.keys() - ({"dst"} if case.name not in model.ACCUMULATING else set()):
        rows = unknown[at[name]].any(axis=1)
        lanes |= rows[repeat.lanes % 16] if name == "scales" else rows
    if "cond" in case.operands:
        return model.with_lane_bits(unknown, repeat, lanes)
    if case.types[0] == "s4":
        lanes = lanes.reshape(-1, 2).any(axis=1).repeat(2)
    if case.name in model.REDUCTIONS:
        groups = repeat.lanes // case.group
        lanes = np.isin(groups, groups[lanes])
    return np.broadcast_to(lanes[:, None] * np.uint8(0xFF), at["dst"].shape)


def _follow_compress(case, memory, unknown):
    """From the first undefined bit on, all that is kept is undefined."""
    lost = False
    for repeat in model.repeats(case, memory):
        results = model.MODELS["vcompress"](case, unknown, repeat)
        if "bits" in repeat.at:
            unknown_bits = np.flatnonzero(unknown[repeat.at["bits"][:, 0]])
            first = 0 if lost else unknown_bits.min(initial=case.lanes)
            results[repeat.lanes >= first] = 0xFF
            lost |= bool(len(unknown_bits))
        model.write(unknown, repeat, results)


def follow(case, memory, unknown):
    if case.name == "vcompress":
        _follow_compress(case, memory, unknown)
        return
    for repeat in model.repeats(case, memory):
        model.write(unknown, repeat, _unknown_results(case, memory, unknown, repeat))


def spoil(rng, case, memory):
    """Lines that make a few halfwords near the operands undefined, and those bytes."""
    unknown, lines = np.zeros(ARENA, np.uint8), []
    found = model.repeats(case, memory)
    cells = [at.ravel() for repeat in found for at in repeat.at.values()]
    offsets = {byte for repeat in found for byte in np.ravel(repeat.at.get("offsets", ()))}
    for byte in rng.choice(np.concatenate([[0], *cells]), 5):
        start = min(int(byte + rng.choice([0, 0, 0, 2])), ARENA - 2) // 2 * 2
        if start not in offsets:
            unknown[start : start + 2] = memory[start : start + 2] = 0xFF
            block, lane = start // 32 * 32, start % 32 // 2
            lines.append(f"vcopy.u16 arena + {block}, unwritten, mask_lo={1 << lane}")
    return lines, unknown


@each_row
def test_undefined_data_follows_true_dependences(name):
    cases, rng = random_cases("undefined", name, 6), seeded("spoil", name)
    setups, expected = [], []
    for case, memory in cases:
        lines, unknown = spoil(rng, case, memory)
        follow(case, memory, unknown)
        setups.append([*lines, *spell(case), "pipe_barrier all"])
        expected.append(unknown != 0)
    assert_probes_find("undefined-data", cases, setups, "ld.u8", expected)


# ---- The overlap rule


def _may_share_a_repeat(case, name, repeat, r):
    dst, src = repeat.at["dst"], repeat.at[name]
    if case.name in model.REDUCTIONS:
        return True
    if "cond" in case.operands or case.dst_type.itemsize < case.src_type.itemsize:
        whole = {key: value for key, value in case.operands.items() if "mask" not in key}
        at = model.repeats(case._replace(operands=whole))[r].at
        return at["dst"][0, 0] - 16 * case.operands.get("half", 0) == at[name][0, 0]
    if name == "src" and "offsets" in case.operands:
        return not np.isin(src[src != dst], dst).any()
    return np.array_equal(dst, src)


def _accumulates(case, name):
    names = ("vadd", "vsub", "vmul", "vmax", "vmin", "vaddrelu", "vsubrelu")
    strides = case.operands.get("src1_rs"), case.operands.get("dst_rs")
    return case.name in names and case.types != ("s16",) and name == "src1" and 0 in strides


def _compress_breaks_rule(case, found):
    """Only a source that is read in order may be packed in place."""
    written = np.concatenate([repeat.at["dst"].ravel() for repeat in found])
    src, bits = (
        np.concatenate([[], *(r.at[name].ravel() for r in found if name in r.at)])
        for name in ("src", "bits")
    )
    in_place = case.operands["dst"] == case.operands["src"] and (np.diff(src) > 0).all()
    return np.isin(bits, written).any() or (np.isin(src, written).any() and not in_place)


def breaks_overlap_rule(case, memory):
    found = model.repeats(case, memory)
    if case.name == "vcompress":
        return _compress_breaks_rule(case, found)
    if case.name in ("vbrcb", "vmrgsort") or case.dst_type.itemsize > case.src_type.itemsize:
        read = {b for r in found for name, at in r.at.items() if name != "dst" for b in at.flat}
        if any(read.intersection(repeat.at["dst"].flat) for repeat in found):
            return True
    if any(np.isin(r.at.get("scales", ()), r.at["dst"]).any() for r in found):
        return True
    earlier = np.zeros(ARENA, bool)
    for r, repeat in enumerate(found):
        for name, at in repeat.at.items():
            if name == "dst" and case.name not in model.ACCUMULATING:
                continue
            if earlier[at].any() and not _accumulates(case, name):
                return True
            if np.isin(at, repeat.at["dst"]).any() and not _may_share_a_repeat(
                case, name, repeat, r
            ):
                return True
        earlier[repeat.at["dst"]] = True
    return False


@each_row
def test_overlap_verdicts(name):
    cases = random_cases("overlap", name, 16, crowded=True)
    findings = run_cases(cases, [spell(case) for case, _ in cases])[1]
    for (case, memory), found in zip(cases, findings, strict=True):
        expected = ["operand-overlap"] if breaks_overlap_rule(case, memory) else []
        kinds = [finding.kind for _, finding in found if finding.severity == "error"]
        assert kinds == expected, case
