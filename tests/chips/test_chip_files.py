"""Chip files load strictly, and say what is wrong with them."""

import pickle
import re

import cffi
import pytest

from npu_emu.isa.chip import (
    SHIPPED,
    ChipError,
    c_declarations,
    load_chip,
    parse_chip,
    to_c,
    to_toml,
)
from npu_emu.isa.chip_schema import KEYS, PATHS, markdown_table
from npu_emu.isa.machine import Pipe
from npu_emu.isa.table import BY_NAME
from support import ROOT

SMALL = 'extends = "davinci"\ndescription = "größer"\ngroups = 2\n\n[memory]\nub = 65536\n'


def test_shipped_chips_have_their_documented_shape():
    davinci, split = load_chip("davinci"), load_chip("910B")
    assert (davinci.groups, davinci.split, davinci.calibrated) == (32, False, False)
    assert davinci.hbm.rate * davinci.clock_mhz * 1e6 == 1.2e12
    assert (davinci.memory.ub, davinci.hbm.latency) == (256 * 1024, 300)
    assert (split.name, split.groups, split.vector_cores, split.calibrated) == ("910b", 24, 2, True)
    assert (split.memory.ub, split.memory.l1) == (192 * 1024, 512 * 1024)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_chip_survives_toml_and_pickle(name):
    chip = load_chip(name)
    assert "extends" not in to_toml(chip)
    assert parse_chip(to_toml(chip)) == chip == pickle.loads(pickle.dumps(chip))


def test_any_description_survives_toml():
    chip = parse_chip('extends = "davinci"\ndescription = "a \\"b\\"\\n\\\\ \\u007f 芯片 😀"')
    assert parse_chip(to_toml(chip)).description == 'a "b"\n\\ \x7f 芯片 😀'


def test_extending_changes_only_the_keys_given():
    chip = parse_chip('extends = "910b"\npaths.gm_to_ub.rate = 64', "slow.toml")
    changed = {
        path for path, value in load_chip("910b").values.items() if chip.values[path] != value
    }
    assert changed == {"paths.gm_to_ub.rate", "calibrated"}
    assert (chip.name, chip.paths.gm_to_ub.rate) == ("slow", 64)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_load_however_an_editor_saved_them(tmp_path, encoding, newline):
    path = tmp_path / "small.toml"
    path.write_bytes(SMALL.replace("\n", newline).encode(encoding))
    chip = load_chip(path)
    assert (chip.name, chip.description, chip.groups, chip.memory.ub) == (
        "small",
        "größer",
        2,
        65536,
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("grups = 2", "unknown key 'grups'; did you mean 'groups'?"),
        ("ub = 1024", "unknown key 'ub'; did you mean 'memory.ub'?"),
        ("[memory]\ngroups = 2", "'groups' belongs above the first [table]"),
        ("[memroy]\nub = 1024", "did you mean 'memory'?"),
        ("vector.cycles.vsqr = [1, 1]", "did you mean 'vector.cycles.vsqrt'?"),
        ("memory = 3", "memory is 3, but must be a table"),
        ('groups = "2"', 'groups is "2", but must be a whole number'),
        ("groups = true", "groups is true, but must be a whole number"),
        ("groups = 2.5", "groups is 2.5, but must be a whole number"),
        ("split = 1", "split is 1, but must be true or false"),
        ("groups = 0", "groups is 0, but must be in 1..1024"),
        ("hbm.rate = nan", "hbm.rate is nan, but must be in"),
        ("hbm.rate = 0", "hbm.rate is 0, but must be in"),
        ("memory.ub = 5000", "must be a multiple of 1024"),
        ("l2.line = 96", "must be a power of two"),
        ("vector.cycles.vadd = 1", "must be a list of two numbers"),
        ("vector.cycles.vadd = [1, 0]", "vector.cycles.vadd is 0, but must be in"),
        ("split = true", "vector_cores is 0, but must be at least 1"),
        ("split = true\nvector_cores = 8\ngroups = 200", "makes 1800 cores"),
        ("icache.ways = 3", "icache.size is 32768, but must be icache.line * icache.ways"),
        ("dcache = { size = 64, line = 128 }", "at least dcache.line"),
        ("gm.min_piece = 1024", "at most l2.line"),
        ("format = 2\nnovelty = 1", "chip format 2, but this npu-emu reads up to format 1"),
        ("name = 3", "name is 3, but must be a string"),
        ("groups = ", "not valid TOML"),
        ("groups = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:24],
)
def test_errors_name_the_file_and_the_key(line, message):
    with pytest.raises(ChipError, match=rf"^my\.toml: .*{re.escape(message)}"):
        parse_chip(f'extends = "davinci"\n{line}', "my.toml")


def test_a_chip_is_whole_or_extends_a_shipped_one():
    with pytest.raises(ChipError, match=r"clock_mhz is missing.*extends"):
        parse_chip("groups = 2")
    with pytest.raises(ChipError, match='extends is "910c", but must be "davinci", "310"'):
        parse_chip('extends = "910c"')


def test_what_is_not_a_chip_file_is_named(tmp_path):
    with pytest.raises(ChipError, match="did you mean 'davinci'"):
        load_chip("davinchi")
    with pytest.raises(ChipError, match="cannot read"):
        load_chip(tmp_path)
    (tmp_path / "binary").write_bytes(b"\x7fELF\x02\x01\x01" + bytes(9) + b"\xff\xfe\x80")
    with pytest.raises(ChipError, match="not a text file"):
        load_chip(tmp_path / "binary")


def test_c_sees_every_key():
    ffi = cffi.FFI()
    ffi.cdef(c_declarations())
    chip = parse_chip('extends = "910b"\nqueue_depth.mte3 = 5\nvector.cycles.vexp = [9, 3]')
    struct = ffi.new("NpuChip *", to_c(chip))
    assert struct.queue_depth[Pipe.MTE3] == 5
    assert list(struct.vector.cycles[BY_NAME["vexp"].opcode]) == [9, 3]
    for key in KEYS:
        if not key.path.startswith(("queue_depth", "in_flight", "vector.cycles")):
            member = struct
            for name in key.path.split("."):
                member = getattr(member, name)
            assert member == chip.values[key.path], key.path


def test_the_manual_lists_every_key():
    manual = (ROOT / "docs/chips.md").read_text(encoding="utf-8")
    assert markdown_table() in manual, "paste in chip_schema.markdown_table()"
    assert all(f"`{name}`" in manual for name in PATHS)
