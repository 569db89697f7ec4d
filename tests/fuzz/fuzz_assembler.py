"""Feeds the assembler mutated source. It must refuse it, or give a binary that round-trips."""

import re
from functools import cache

from fuzz_driver import LIBRARY, ROOT, VALID_SOURCES, main

from npu_emu.asm.assembler import assemble_text
from npu_emu.asm.disassembler import disassemble, listing
from npu_emu.diag.errors import AssemblyError
from npu_emu.isa.elf import read_elf, write_elf

TOKEN = re.compile(r'"[^"\n]*"|\.?\w+|\S')
ODDITIES = [
    *'\0\t\r\\"#;,:=()[]?.\u3000\uff0c\ufeff\u202e\ud800\xb2',
    *["0", "-1", "1 << 63", "1e308", "nan", "0.0 / 0", "65536", '""', "iota", "BLOCKS", "x0"],
]


@cache
def samples():
    # The language tests are short and varied, so they are drawn most often.
    paths = [*sorted(ROOT.glob("tests/asm/*/*.s")), *VALID_SOURCES]
    paths += sorted(ROOT.glob("tests/asm/language/*.s")) * 6
    texts = (re.sub(r" *;.*", "", path.read_text(encoding="utf-8")) for path in paths)
    return [
        (path, [line for line in text.split("\n") if line])
        for path, text in zip(paths, texts, strict=True)
    ]


def mutate(lines, rng):
    at = rng.randrange(len(lines))
    donor = rng.choice(lines if rng.random() < 0.7 else rng.choice(samples())[1])
    tokens = list(TOKEN.finditer(lines[at]))
    choice = rng.random()
    if choice < 0.1 or not tokens:
        lines[at] = ""
    elif choice < 0.3:
        lines.insert(at, donor)
    else:
        start, end = rng.choice(tokens).span()
        words = TOKEN.findall(donor) or ODDITIES
        old, new = lines[at][start:end], rng.choice(words if rng.random() < 0.8 else ODDITIES)
        operator = rng.choice(["+", "-", "*", "/", "<<", "&&", "==", ",", "? 1 :"])
        forms = [new, new, new, "", f"{old} {operator} {new}", f"{old}[{new}]", f"sizeof({new})"]
        lines[at] = lines[at][:start] + rng.choice(forms) + lines[at][end:]


def case(rng):
    path, lines = rng.choice(samples())
    lines = list(lines)
    for _ in range(rng.choice([1, 1, 1, 2, 3, 10])):
        mutate(lines, rng)
    try:
        binary = assemble_text("\n".join(lines), name=str(path), include_dirs=[LIBRARY])
    except AssemblyError as error:
        assert error.findings
        assert all(line.replace("\u3000", "").isprintable() for line in str(error).split("\n"))
        return False
    data = write_elf(binary)
    assert write_elf(read_elf(data)) == data
    assert listing(binary)
    again = assemble_text(disassemble(binary))
    assert [k.code for k in again.kernels] == [k.code for k in binary.kernels]
    return True


if __name__ == "__main__":
    main(case, __doc__)
