import json
import subprocess

import pytest

from npu_emu.asm.assembler import assemble_text
from npu_emu.isa import elf
from npu_emu.isa.elf import BinaryFormatError, is_elf, read_elf, write_elf
from npu_emu.isa.sections import pack_sections
from support import need_program

SOURCE = """\
.macro twice
    nop
    nop
.endm
.kernel first
.dim n
.in x, f16[n]
.const c, u8[2], iota
.buffer xs, ub, f16[16]
    li x5, 1 << 40
top: twice
    j top
.end
.kernel empty
.end
.kernel second
    halt
.end
"""


@pytest.fixture
def binary():
    return assemble_text(SOURCE, name="k.s")


@pytest.fixture
def path(binary, tmp_path):
    (tmp_path / "k.elf").write_bytes(write_elf(binary))
    return tmp_path / "k.elf"


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout


def test_a_file_reads_back_and_is_always_the_same(binary):
    data = write_elf(binary)
    assert is_elf(data)
    assert read_elf(data) == binary
    assert write_elf(read_elf(data)) == write_elf(assemble_text(SOURCE, name="k.s")) == data


def test_readelf_has_no_complaint(path):
    text = output_of(need_program("readelf"), "-a", "-w", "-W", path)
    assert "warning:" not in text.lower()
    symbols = {
        (w[-1], int(w[1], 16))
        for w in map(str.split, text.split("\n"))
        if "DEFAULT" in w[5:6] and len(w) == 8
    }
    assert symbols == {("first", 0), ("top", 16), ("empty", 28), ("second", 28)}


def test_addr2line_gives_the_kernels_own_line(path):
    addresses = [hex(address) for address in (0, 12, 16, 20, 24, 28)]
    words = output_of(need_program("addr2line"), "-f", "-e", path, *addresses).split()
    assert words[1::2] == ["k.s:10", "k.s:10", "k.s:11", "k.s:11", "k.s:12", "k.s:17"]
    assert words[::2] == ["first"] * 5 + ["second"]


def test_every_truncation_is_refused(binary):
    data = write_elf(binary)
    for size in range(len(data)):
        with pytest.raises(BinaryFormatError):
            read_elf(data[:size])


def test_another_machines_file_is_named(binary):
    data = bytearray(write_elf(binary))
    data[18] = 62
    with pytest.raises(BinaryFormatError, match="for another machine"):
        read_elf(bytes(data))


def nested(depth):
    return ["-", nested(depth - 1)] if depth else 1


@pytest.mark.parametrize(
    ("section", "keys", "value", "expected"),
    [
        ("kernels", "version", 3, "format version 3, but this npu-emu reads up to version 2"),
        ("kernels", "kernels 0 name", "a b", "kernels.name is not a name"),
        ("kernels", "kernels 0 name", "second", "share a name"),
        ("kernels", "kernels 0 words", 8, "size is not that of the kernels"),
        ("kernels", "kernels 0 location", 999, "is not a location"),
        ("kernels", "kernels 0 entries", [["cube", 0]], "entries is missing"),
        ("kernels", "kernels 0 tensors 0 element", "f8", "element is not one of"),
        ("kernels", "kernels 0 tensors 0 shape", ["m"], "uses m"),
        ("kernels", "kernels 0 tensors 0 shape", [["**", 2, 2]], "unknown operator"),
        ("kernels", "kernels 0 tensors 0 shape", [nested(100)], "nests too deeply"),
        ("kernels", "kernels 0 tensors 1 data", "00", "does not match its shape"),
        ("kernels", "kernels 0 tensors 1 name", "n", "declared twice"),
        ("buffers", "kernels", [], "wrong number of kernels"),
        ("buffers", "kernels 0 buffers 0 size", 64, "wrong size"),
        ("buffers", "kernels 0 buffers 0 offset", 1 << 26, "outside its memory"),
        ("names", "kernels 0 labels", [["top", 99]], "outside the code"),
        ("sources", "locations 0 4", 0, "is not a location"),
    ],
)
def test_no_field_is_trusted(binary, monkeypatch, section, keys, value, expected):
    sections = pack_sections(binary)
    inner = content = json.loads(sections[f".npu.{section}"])
    *steps, last = (int(key) if key.isdigit() else key for key in keys.split())
    for step in steps:
        inner = inner[step]
    inner[last] = value
    sections[f".npu.{section}"] = json.dumps(content).encode()
    monkeypatch.setattr(elf, "pack_sections", lambda binary: sections)
    with pytest.raises(BinaryFormatError, match=expected):
        read_elf(write_elf(binary))
