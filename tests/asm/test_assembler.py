"""What a .s file cannot state: defines, folders, placement, branch distances and threads."""

import pickle
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from npu_emu.asm import grammar
from npu_emu.asm.assembler import assemble_text
from npu_emu.asm.disassembler import listing
from npu_emu.diag.errors import AssemblyError
from npu_emu.isa.encoding import decode
from npu_emu.program import load_binary

TUNABLE = """\
.default TILE, 64
.equ TWICE, TILE * 2
.kernel k
.dim n
.if 0
.default HIDDEN, 1
.endif
.end
"""


def kernel_of(body, **options):
    return assemble_text(f".kernel k\n{body}\n.end", **options).kernels[0]


def findings_of(text, **options):
    with pytest.raises(AssemblyError) as caught:
        assemble_text(text, **options)
    return caught.value.findings


@pytest.mark.parametrize("value", [256, np.int32(256), "256", "1 << 8", "0x80 * sizeof(f16)"])
def test_a_define_overrides_a_default(value):
    [kernel] = assemble_text(TUNABLE, defines={"TILE": value, "HIDDEN": 0}).kernels
    assert kernel.constants == {"TILE": 256, "TWICE": 512}


def test_a_define_may_be_a_type():
    kernel = kernel_of(".default T, f16\n.in x, T[4]", defines={"T": "bf16"})
    assert kernel.tensors[0].element.name == "bf16"


@pytest.mark.parametrize(
    ("defines", "expected"),
    [
        ({"TIEL": 1}, "did you mean TILE?"),
        ({"TWICE": 1}, "because .equ declares it"),
        ({"n": 1}, "as n=VALUE"),
        ({"TILE": "1 +"}, "-D TILE: something is missing"),
        ({"TILE": ""}, "-D TILE: expected one expression"),
        ({"TILE": "x5"}, "must be a constant"),
        ({"TILE": [1]}, "not list"),
        ({"TILE": 2**64}, "does not fit"),
    ],
)
def test_a_bad_define_is_named(defines, expected):
    [finding] = findings_of(TUNABLE, defines=defines)
    assert expected in f"{finding.message} {finding.fix}"


def test_includes_search_the_files_folder_and_then_each_given_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for value, (folder, names) in enumerate([("源 码", "a"), ("first", "ab"), ("library", "abc")]):
        Path(folder).mkdir()
        for name in names:
            Path(folder, f"{name}.inc").write_text(f".equ {name}, {value}")
    main = Path("源 码/main.s")
    main.write_text("".join(f'.include "{name}.inc"\n' for name in "abc") + ".kernel k\n.end")
    binary = load_binary(main, include_dirs=["first", Path("library")])
    assert binary.kernels[0].constants == {"a": 0, "b": 1, "c": 2}
    assert list(binary.sources) == [str(main), "源 码/a.inc", "first/b.inc", "library/c.inc"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "library", "源 码"]


def test_buffers_are_aligned_and_laid_out_in_order_whichever_is_used_first():
    kernel = kernel_of("""
        .buffer a, ub, f16[10]
        .buffer b, ub, u8[33]
        .buffer over, ub, u8[128], at=0
        .buffer c, ub, u8[1]
        .buffer d, l0c, f32[3], layout=nd
        .buffer e, l0c, f32[17, 1]
        .if c - UB_BASE != 128
        wrong
        .endif""")
    placed = [(buffer.name, buffer.offset, buffer.size) for buffer in kernel.buffers]
    assert placed == [
        ("a", 0, 32),
        ("b", 32, 64),
        ("over", 0, 128),
        ("c", 128, 32),
        ("d", 0, 32),
        ("e", 1024, 2048),
    ]


def test_const_data():
    kernel = kernel_of(
        ".const a, u32[2, 2], iota * 4\n.const b, f16[3], 1, -2.5, IOTA\n.const c, s8[3], -1"
    )
    expected = [np.uint32([0, 4, 8, 12]), np.float16([1, -2.5, 2]), np.int8([-1, -1, -1])]
    assert [tensor.data for tensor in kernel.tensors] == [array.tobytes() for array in expected]


def test_a_register_name_holds_for_its_own_instructions():
    kernel = kernel_of(".reg a\n.macro m\n.reg t\nnop\nnop\n.endm\nnop\nm\nnop")
    assert kernel.registers == [("a", 3, 0, 4), ("t", 4, 1, 3)]


def branch_targets(kernel):
    words = struct.unpack(f"<{len(kernel.code) // 4}I", kernel.code)
    decoded = ((pc, decode(words, pc)[0].operands) for pc in kernel.locations)
    return [pc + operands["label"].offset for pc, operands in decoded if "label" in operands]


@pytest.mark.parametrize(("gap", "words"), [(509, 511), (510, 512), (511, 515), (512, 516)])
def test_a_branch_grows_only_when_it_must(gap, words):
    # The forward branch's growth is what puts the backward one out of reach.
    kernel = kernel_of(f"top: beq x5, x6, end\n.rept {gap}\nnop\n.endr\nend: beq x5, x6, top")
    assert branch_targets(kernel) == [kernel.labels["end"], 0]
    assert len(kernel.code) // 4 == words


def test_a_long_chain_of_growing_branches_settles():
    lines = ["nop"] * 12_000
    for link in range(20):  # each spans the next one, and only just reaches
        lines[500 * link] = f"beq x5, x6, to{link}"
        lines[500 * link + 511 + (link == 19)] = f"to{link}: nop"
    kernel = kernel_of("\n".join(lines))
    assert branch_targets(kernel) == [kernel.labels[f"to{link}"] for link in range(20)]


def test_an_error_in_a_macro_is_on_the_call_with_the_chain():
    text = (
        ".macro a n\n  b n\n.endm\n.macro b n\n  cross_wait_flag n\n.endm\n.kernel k\n a 99\n.end"
    )
    [finding] = findings_of(text)
    assert (finding.line, finding.column) == (8, 2)
    chain = [(note.line, note.column, note.message) for note in finding.related]
    assert chain == [(2, 3, "in macro a"), (5, 19, "in macro b")]


def test_an_error_survives_pickling():
    with pytest.raises(AssemblyError) as caught:
        kernel_of("li x5, 1.5")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert copy.findings == caught.value.findings
    assert "li x5, 1.5" in str(copy)


def test_threads_do_not_disturb_each_other():
    def code(value):
        return kernel_of(f"li x5, ({value} + 1) * 2\n" * 200).code

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(code, range(8))) == list(map(code, range(8)))


def test_the_grammar_has_no_conflicts():
    log = Mock()
    grammar.build_parser(log)
    assert [call for call in log.mock_calls if "conflict" in str(call)] == []


def test_the_listing_shows_lines_words_and_buffers():
    text = ".kernel k\n.buffer xs, ub, f16[16]\n  li x5, 1 + 1 ; two\n.end"
    lines = [line.split() for line in listing(assemble_text(text, name="k.s")).splitlines()]
    assert lines[1] == ["ub", "0x000000..0x000020", "xs", "f16[16]", "nd"]
    assert lines[2][:2] == ["k.s:3:", "li"]
    assert lines[3] == ["000000", "0024a014", "li", "x5,", "2"]
