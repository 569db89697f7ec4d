"""Chips that lack instructions, types and paths, and the command that compares chips."""

import json
import re

import numpy as np
import pytest

import npu_emu
from npu_emu.analysis.sync.remedies import MISSING_FLAGS
from npu_emu.isa.chip import SHIPPED, ChipError, load_chip, parse_chip, to_toml
from npu_emu.isa.chip_schema import flag_pair
from npu_emu.programs import EXAMPLES
from support import cli, run_source

BUFFERS = """
.kernel k
.inout  x, f16[256]
.buffer xs, ub, f16[256]
.buffer a0, l0a, f16[16, 16]
.buffer b0, l0b, f16[16, 16]
.buffer c0, l0c, f32[16, 16]
.reg    p
        ldarg   p, x
{}
        halt
.end
"""


def refusal(line, chip):
    with pytest.raises(npu_emu.LaunchError) as caught:
        run_source(BUFFERS.format(line), random=True, chip=chip)
    (finding,) = caught.value.findings
    assert finding.line == 10
    return finding


@pytest.mark.parametrize(
    ("line", "chip", "message", "instead"),
    [
        ("copy_l0c_to_gm.f16.f32 p, c0, 16, 16", "310", "path l0c_to_gm", "copy_l0c_to_ub"),
        ("mmad.f32 c0, a0, b0, 16, 8, 16", "310p", "310p has no mmad.f32", "mmad.f16"),
        ("vdup.bf16 xs, 1.0", "910", "910 has no type bf16", "f16 or f32"),
        ("vgather.f16 xs, xs, xs", "310", "310 has no vgather", "ld and st"),
        ("copy_gm_to_ub.f16 xs, p, 32, pad_value=0", "910", "with pad_value=", "vdup"),
        ("cross_wait_flag 0", "310b", "310b has no cross_wait_flag", "one core"),
        ("vbrcb.f16 xs, xs\nvbrcb.f16 xs, xs", "910", "no vbrcb", "vdup"),
    ],
)
def test_what_a_chip_lacks_is_refused_with_what_it_uses_instead(line, chip, message, instead):
    finding = refusal(line, chip)
    assert message in finding.message
    assert finding.fix.startswith(f"on {chip}, use ")
    assert instead in finding.fix


def test_an_operand_at_its_default_is_not_lacked():
    source = BUFFERS.format("mmad.f16 c0, a0, b0, 16, 16, 16, unit_flag=0")
    assert run_source(source, random=True, chip="310").status == "ok"


def test_false_takes_back_what_is_inherited():
    assert "vgather" in load_chip("910").lacks.instructions
    assert "vgather" not in load_chip("310p").lacks.instructions
    assert "set_flag.id" in load_chip("310").fields
    assert "set_flag.id" not in load_chip("310p").fields


def test_keys_may_be_bare_or_quoted():
    bare = "[lacks]\ninstructions.mmad.f32 = 'x'\n[fields]\nvadd.repeat.max = 3"
    quoted = "[lacks.instructions]\n'mmad.f32' = 'x'\n[fields]\n'vadd.repeat' = { max = 3 }"
    chips = [parse_chip(f'extends = "davinci"\n{text}') for text in (bare, quoted)]
    assert chips[0] == chips[1] == parse_chip(to_toml(chips[0]))
    assert (chips[0].lacks.instructions, chips[0].fields["vadd.repeat"].max) == (
        {"mmad.f32": "x"},
        3,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lacks = 3", "lacks must be a table"),
        ("lacks.types = ['bf16']", "lacks.types must be a table"),
        ("lacks.type.bf16 = ''", "did you mean types?"),
        ("lacks.instructions.vbrbc = ''", "did you mean vbrcb?"),
        ("lacks.instructions.vbrcb = true", "must be a string that says what to use instead"),
        ("lacks.flags.'m->m' = ''", "unknown key 'm->m' in lacks.flags"),
        ("lacks.operands.vadd.dst = ''", "unknown key 'vadd.dst' in lacks.operands"),
        ("fields.vadd.repeat = 3", "must be a table such as { max = 255 }"),
        ("fields.vadd.repeat.most = 3", "unknown key 'most' in fields.vadd.repeat"),
        ("fields.vadd.repat.max = 3", "did you mean vadd.repeat?"),
        ("fields.vadd.repeat.max = 2.5", "must be a whole number"),
        ("fields.vadd.repeat.multiple = 3", "must be a power of two"),
        ("fields.vadd.repeat = { min = 4, max = 3 }", "above its max"),
    ],
)
def test_mistakes_name_the_key(text, message):
    with pytest.raises(ChipError, match=rf"^my\.toml: .*{re.escape(message)}"):
        parse_chip(f'extends = "davinci"\n{text}', "my.toml")


def test_a_users_file_is_not_hidden_by_a_chip_that_was_shipped_later(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "310").write_text('extends = "davinci"\ngroups = 7')
    (tmp_path / "310p").mkdir()
    assert (load_chip("310").groups, load_chip("310p").groups) == (7, 8)


@pytest.mark.parametrize(
    ("name", "cores", "mhz", "ub_kib", "l2_mib"),
    [
        ("310", 2, 680, 248, 8),
        ("310b", 1, 1224, 248, 4),
        ("310p", 8, 1060, 256, 16),
        ("910", 32, 1000, 256, 32),
        ("910b2", 48, 1800, 192, 192),
        ("910b3", 40, 1800, 192, 192),
        ("910b4", 40, 1500, 192, 96),
    ],
)
def test_shipped_chips_have_the_vendors_figures(name, cores, mhz, ub_kib, l2_mib):
    chip = load_chip(name)
    result = run_source(".kernel idle\n.blocks CORES\nhalt\n.end", chip=name)
    assert (result.chip, result.blocks, result.calibrated) == (name, cores, False)
    assert (chip.clock_mhz, chip.memory.ub >> 10, chip.l2.size >> 20) == (mhz, ub_kib, l2_mib)


def test_chips_compares_them_all_and_shows_one_in_full(tmp_path):
    header, timing, *_ = cli("chips").stdout.splitlines()
    assert tuple(header.split()) == SHIPPED
    assert timing.split().count("calibrated") == 1
    shown = cli("chips", "310").stdout
    assert re.search(r"l0c_to_gm +use copy_l0c_to_ub", shown)
    assert re.search(r"fields.set_flag.id +must be at most 3", shown)
    described = json.loads(cli("chips", "--json", "310", "910b").stdout)["chips"]
    assert [(chip["name"], chip["groups"]) for chip in described] == [("310", 2), ("910b", 24)]
    assert parse_chip(cli("chips", "--toml", "310p").stdout) == load_chip("310p")


def test_a_chip_files_text_stays_text(tmp_path):
    text = 'extends = "310"\nname = "\\u001b[2J"\nlacks.types.f16 = "\\u001b[31m[bold]"'
    (tmp_path / "odd.toml").write_text(text)
    for chips in (["odd.toml"], ["odd.toml", "310"]):
        done = cli("chips", *chips, cwd=tmp_path)
        assert done.returncode == 0
        assert "\x1b" not in done.stdout
    assert cli("chips", "301").returncode == 2


@pytest.mark.parametrize("chip", SHIPPED)
def test_a_vector_add_and_a_matmul_run_clean_on_every_chip(chip):
    matmul = "matmul" if load_chip(chip).split else "matmul_ub"
    for name, sample in (("add", {"n": 40_000}), (matmul, {"M": 150, "N": 144, "K": 160})):
        example = EXAMPLES[name]
        arguments = example.arguments(sample)
        result = npu_emu.load(example.path).run(arguments, chip=chip)
        assert result.findings == []
        for key, expected in example.reference(**arguments).items():
            np.testing.assert_allclose(result.outputs[key], expected, example.rtol, example.atol)


def test_the_planner_avoids_exactly_the_flags_that_shipped_chips_lack():
    lacked = {pair for name in SHIPPED for pair in load_chip(name).lacks.flags}
    assert {flag_pair(*pipes) for pipes in MISSING_FLAGS} == lacked
