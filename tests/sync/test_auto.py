"""What `.sync auto` inserts for each kind of kernel, and that the pipes still overlap."""

import re

import pytest
from shipped import cycle_ratios, is_by_hand

import npu_emu
from npu_emu.analysis.kernel import KernelIndex
from npu_emu.analysis.sync.dependences import ORDERED_FRACTALS
from npu_emu.analysis.sync.remedies import MISSING_FLAGS
from npu_emu.isa.chip import SHIPPED, load_chip
from npu_emu.programs import EXAMPLES
from support import cli, run_source

HEAD = """\
.kernel k
.sync   auto
.dim    n, 24
.in     x, f32[n + 2, 2048]
.out    z, f32[n, 2048]
.buffer xs, ub, f32[3, 2048]
.buffer ys, ub, f32[3, 2048]
.reg    slot, p, q, t
"""
TILE = """
copy_gm_to_ub xs[{0}], x[{1}], 8192
vexp.f32 ys[{0}], xs[{0}], count=2048
copy_ub_to_gm z[{1}], ys[{0}], 8192
"""
SERIAL = f".for i, 0, n {TILE.format(0, 'i')} pipe_barrier all\n.endfor"


def kernel(body, head=HEAD):
    return f"{head}{body}\nhalt\n.end\n"


def inserted(source):
    """Each as text, such as `set_flag mte2 v 0`, with `r` for an id in a register."""
    index = KernelIndex(npu_emu.assemble(source)._binary.kernels[0])
    found = []
    for row, _, values in (index.instructions[pc] for pc in sorted(index.kernel.inserted)):
        words = [
            o.keywords.words[v.offset] if o.keywords else "r" if v.register else str(v.offset)
            for o in row.operands
            if (v := values.get(o.name)) and row.form
        ]
        found.append(" ".join([row.name, *words]))
    return found


def clean_run(source, chip="910b", **arguments):
    result = run_source(source, arguments, chip=chip, random=True, allow=["undefined-data"])
    assert result.findings == [], npu_emu.AssemblyError(result.findings)
    return result


def test_a_double_buffer_gets_the_flags_that_a_person_writes():
    body = """.for i, 0, n
        copy_gm_to_ub xs[slot], x[i], 8192
        copy_gm_to_ub ys[slot], x[i + 1], 8192
        vadd.f32 xs[slot], xs[slot], ys[slot], count=2048
        copy_ub_to_gm z[i], xs[slot], 8192
        xor slot, slot, 1
    .endfor"""
    assert inserted(kernel(body)) == [
        *("set_flag mte3 mte2 0", "set_flag mte3 mte2 1", "wait_flag mte3 mte2 r"),
        *("set_flag mte2 v r", "wait_flag mte2 v r", "set_flag v mte3 r", "wait_flag v mte3 r"),
        *("set_flag mte3 mte2 r", "wait_flag mte3 mte2 0", "wait_flag mte3 mte2 1"),
    ]


STYLES = {
    "remainder": f".for i, 0, n {TILE.format('i % 3', 'i')} .endfor",
    "wrapped by a branch": f""".for i, 0, n {TILE.format("slot", "i")}
        add slot, slot, 1
        blt slot, 3, kept
        li slot, 0
    kept:
    .endfor""",
    "unrolled": f".for i, 0, n, 2\n.rept 2, s {TILE.format('s', 'i + s')} .endr\n.endfor",
    "a loop over the slots": f""".for i, 0, n, 2
    .for s, 0, 2 {TILE.format("s", "i + s")} .endfor
    .endfor""",
    "swapped pointers": """li p, xs[0]
        li q, xs[1]
    .for i, 0, n
        copy_gm_to_ub p, x[i], 8192
        vexp.f32 p, p, count=2048
        copy_ub_to_gm z[i], p, 8192
        mv t, p
        mv p, q
        mv q, t
    .endfor""",
    "loaded ahead": """copy_gm_to_ub xs[0], x[0], 8192
    .for i, 0, n
    .if i + 1 < n
        copy_gm_to_ub xs[(i + 1) % 2], x[i + 1], 8192
    .endif
        vexp.f32 ys[i % 2], xs[i % 2], count=2048
        copy_ub_to_gm z[i], ys[i % 2], 8192
    .endfor""",
    "a subroutine for each slot": f"""j start
    tile: {TILE.format("slot", "t")} ret
    start:
    .for i, 0, n, 2
    .rept 2, s
        li slot, s
        mv t, i + s
        call tile
    .endr
    .endfor""",
}


@pytest.mark.parametrize("style", STYLES)
def test_each_way_of_taking_turns_overlaps_the_pipes(style):
    serial, overlapped = clean_run(kernel(SERIAL)), clean_run(kernel(STYLES[style]))
    assert overlapped.outputs["z"].tobytes() == serial.outputs["z"].tobytes()
    assert overlapped.cycles < 0.65 * serial.cycles


def test_a_set_goes_ahead_of_work_that_it_need_not_cover():
    body = "copy_gm_to_ub xs, x, 32\ncopy_gm_to_ub ys, x, 32\nvabs.f32 xs, xs, count=8"
    names = re.findall(r"(?m)^ +(\w+)", npu_emu.assemble(kernel(body)).disassemble())
    assert names == ["copy_gm_to_ub", "set_flag", "copy_gm_to_ub", "wait_flag", "vabs", "halt"]


def test_the_sources_own_flags_are_counted_on():
    body = "copy_gm_to_ub xs, x, 32\nset_flag mte2, v, 0\n{}\nvabs.f32 xs, xs, count=8"
    assert inserted(kernel(body.format("wait_flag mte2, v, 0"))) == []
    late = kernel(body.format("") + "\nwait_flag mte2, v, 0")
    assert inserted(late) == ["set_flag mte2 v 1", "wait_flag mte2 v 1"]


def test_buffers_that_overlap_are_ordered():
    body = ".buffer over, ub, f32[8], at=xs[1]\ncopy_gm_to_ub over, x, 32\nvabs.f32 ys, xs[{}]"
    assert inserted(kernel(body.format(0))) == []
    assert inserted(kernel(body.format(1))) == ["set_flag mte2 v 0", "wait_flag mte2 v 0"]


def test_an_address_from_a_memorys_base_may_be_anywhere():
    body = "mv p, {} + n * 1024\ncopy_gm_to_ub p, x, 32\nvabs.f32 ys[1], ys[0]"
    assert inserted(kernel(body.format("xs"))) == []
    assert inserted(kernel(body.format("UB_BASE"))) == ["set_flag mte2 v 0", "wait_flag mte2 v 0"]


def test_many_flags_merge_and_stay_below_id_6():
    loads = ".rept 12, i\ncopy_gm_to_ub xs[0, i * 64], x[i], 256\n.endr\n"
    found = inserted(kernel(loads + ".rept 12, i\nvabs.f32 ys[0, i * 64], xs[0, i * 64]\n.endr"))
    assert {each.split()[-1] for each in found} == set("012345")


def test_a_barrier_is_the_last_resort():
    taken = ".rept 8, i\nset_flag mte2, v, i\nwait_flag mte2, v, i\n.endr\n"
    body = taken + "copy_gm_to_ub xs, x, 32\nvabs.f32 xs, xs"
    assert inserted(kernel(body)) == ["pipe_barrier all"]


def test_rows_that_are_apart_need_no_barrier():
    body = ".for r, 0, n\nvabs.f32 xs + r * {}, xs + r * {}, count=min(n, 16)\n.endfor"
    assert inserted(kernel(body.format(64, 64))) == []
    assert inserted(kernel(body.format(32, 32))) == ["pipe_barrier v"]


CUBE = """\
.kernel k
.sync   auto
.dim    m, 16
.dim    n, 16
.inout  c, f32[160, 160]
.buffer a, l0a, f16[160, 16]
.buffer b, l0b, f16[16, 160]
.buffer sums, l0c, f32[160, 160]
.reg    t
"""


def test_only_a_small_mmad_waits_for_the_last():
    body = ".rept 2, i\nmmad.f16 sums, a, b, m, 16, n, acc=i\n.endr\n"
    program = npu_emu.assemble(kernel(body + "copy_l0c_to_gm.f32.f32 c, sums, m, n", CUBE))
    for m, n in ((16, 159), (16, 160), (47, 64), (48, 64), (80, 31), (80, 32), (160, 16)):
        options = {"chip": "910b", "random": True, "allow": ["undefined-data"]}
        profile = program.profile({"m": m, "n": n}, **options)
        has_barrier = any(each["instruction"] == "pipe_barrier" for each in profile.inserted)
        assert profile.result.findings == []
        assert has_barrier == ((m // 16) * (n // 16) < ORDERED_FRACTALS), (m, n)


def test_a_scalar_store_is_flushed_and_relayed_round_a_missing_flag():
    source = kernel("st.s32 t, c\ncopy_l0c_to_gm.f32.f32 c, sums, 16, 16", CUBE)
    assert inserted(source) == [
        *("dcci", "set_flag s mte2 0", "wait_flag s mte2 0"),
        *("set_flag mte2 fix 0", "wait_flag mte2 fix 0"),
    ]
    clean_run(source)


def test_it_knows_the_limits_of_every_shipped_chip():
    chips = [*map(load_chip, SHIPPED)]
    assert {f"{a!s}->{b!s}" for a, b in MISSING_FLAGS} == {f for c in chips for f in c.lacks.flags}
    assert max(chip.mmad_ordered_fractals for chip in chips) == ORDERED_FRACTALS


IN_PLACE = kernel(
    f".for i, 0, n {TILE.format('i % 2', 'i')} .endfor".replace("x[i]", "z[i]"),
    HEAD.replace(".out ", ".inout "),
)


def test_the_profile_says_what_to_declare_and_that_helps():
    profile = npu_emu.assemble(IN_PLACE).profile(random=True)
    (tip,) = (each for each in profile.advice if each["kind"] == "precaution")
    declared = IN_PLACE.replace(".reg", re.search("`(.*)`", tip["message"])[1] + "\n.reg")
    assert clean_run(declared, "davinci").cycles < 0.65 * profile.result.cycles


def test_a_false_promise_is_named_in_the_race():
    source = IN_PLACE.replace(".reg", ".disjoint z\n.reg").replace("], z[i]", "], z[max(i - 1, 0)]")
    findings = run_source(source, random=True).findings
    assert any("`.disjoint z`" in note.message for each in findings for note in each.related)


@pytest.mark.parametrize(
    ("line", "words"), [(".sync manual", "must be auto"), (".disjoint xs", "a whole tensor")]
)
def test_a_wrong_directive_is_an_error(line, words):
    with pytest.raises(npu_emu.AssemblyError, match=words):
        npu_emu.assemble(kernel(line))


def test_a_saved_binary_still_says_why(tmp_path):
    npu_emu.assemble(kernel("copy_gm_to_ub xs, x, 32\nvabs.f32 xs, xs")).save(tmp_path / "k.elf")
    listing = cli("asm", "k.elf", "--listing", cwd=tmp_path).stdout
    assert re.search(r"wait_flag mte2, v, 0 +; .sync auto: orders line 10 after line 9", listing)


@pytest.mark.parametrize("name", [name for name, each in EXAMPLES.items() if is_by_hand(each)])
def test_a_shipped_kernel_needs_none_of_its_flags(name):
    example = EXAMPLES[name]
    chip = "910b" if "910b" in example.chips else example.chips[0]
    assert max(cycle_ratios(example, chip, example.samples[-1:])) <= 1.25
