"""Feeds the loader damaged binaries. It must refuse them, or give one that every tool can show."""

import json
from functools import cache
from unittest.mock import patch

from fuzz_driver import LIBRARY, VALID_SOURCES, main

from npu_emu.asm.disassembler import disassemble, listing
from npu_emu.isa import elf
from npu_emu.isa.sections import pack_sections
from npu_emu.program import load_binary

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2**31,
    2**64,
    10**400,
    1.5,
    float("nan"),
    "",
    "n",
    "\x1b",
    [],
    {},
]


@cache
def sample(path):
    binary = load_binary(path, include_dirs=[LIBRARY])
    return binary, elf.write_elf(binary), pack_sections(binary)


def damaged_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        # The header and the code are at the start, and the table of sections is at the end.
        at = rng.choice([rng.randrange(400), -rng.randrange(1, 900), rng.randrange(len(data))])
        data[at] = rng.choice([0, 255, rng.randrange(256), data[at] ^ 1 << rng.randrange(8)])
    return bytes(data)


def slots(value):
    """Every (container, key) inside some JSON."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def damaged_field(binary, sections, rng):
    name = rng.choice([*sections, ".npu.kernels"])
    content = json.loads(sections[name])
    places = list(slots(content))
    (container, key), (other, other_key) = rng.choice(places), rng.choice(places)
    if rng.random() < 0.1:
        del container[key]
    else:
        container[key] = rng.choice(
            [json.loads(json.dumps(other[other_key])), rng.choice(ODD_VALUES)]
        )
    with patch.object(
        elf, "pack_sections", lambda _: sections | {name: json.dumps(content).encode()}
    ):
        return elf.write_elf(binary)


def case(rng):
    binary, data, sections = sample(rng.choice(VALID_SOURCES))
    data = damaged_bytes(data, rng) if rng.random() < 0.4 else damaged_field(binary, sections, rng)
    try:
        loaded = elf.read_elf(data)
    except elf.BinaryFormatError:
        return False
    for text in (disassemble(loaded), listing(loaded)):
        assert "\x1b" not in text
    again = elf.write_elf(loaded)
    assert elf.write_elf(elf.read_elf(again)) == again
    return True


if __name__ == "__main__":
    main(case, __doc__)
