"""Holds `.sync auto` to its promise on seeded random kernels.

python tests/sync/compare_with_sequence.py [COUNT [FIRST_SEED]]
"""

import sys
from collections import Counter
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parent.parent / each) for each in ("", "races")]

from executed import record
from oracle import Oracle
from random_kernels import MOVING, SYNC, generate

import npu_emu
from support import run_source

_ORDERING = (
    "race",
    "missing-barrier",
    "scalar-cache",
    "deadlock",
    "flag-double-set",
    "flag-left-set",
)


def automatic(source):
    return source.replace("; directive", ".sync auto")


def in_sequence(source):
    return source.replace(SYNC, "\ndcci\npipe_barrier all ;")


def compare(seed, with_oracle=True):
    """Asserts that nothing is found and that the outputs are right. Counts what was inserted."""
    source, chips, n = generate(seed)
    lines, text = source.split("\n"), automatic(source)
    program = npu_emu.assemble(text, name="test.s")
    expected = run_source(in_sequence(source), {"n": n}, random=True, check=False)
    assert expected.status != "error", (seed, expected.findings)
    for chip in chips:
        options = {"chip": chip, "random": True, "allow": ["undefined-data", "operand-overlap"]}
        result = run_source(text, {"n": n}, shuffle=seed, **options)
        left = [
            each for each in result.findings if each.kind in _ORDERING or each.severity == "error"
        ]
        excused = [each for each in left if _is_the_authors(each, lines)]
        wrong = [each for each in left if each not in excused]
        assert not wrong, f"seed {seed} on {chip}: {npu_emu.AssemblyError(wrong)}"
        for name, array in expected.outputs.items():
            assert array.tobytes() == result.outputs[name].tobytes(), f"seed {seed}: {name}"
    if with_oracle and not excused:
        streams = record(program.disassemble(), {"n": n}, chip=chip, random=True)
        assert Oracle(streams).races() == set(), seed
    inserted = program._binary.kernels[0].inserted
    return Counter(programs=1, inserted=len(inserted), excused=bool(excused))


def _is_the_authors(finding, lines):
    """Two copies on one pipe, which write a place that the assembler cannot see."""
    if finding.kind != "missing-barrier":
        return False
    pair = [lines[finding.line - 1], lines[finding.related[0].line - 1]]
    return all(line.startswith("copy_") for line in pair) and any(MOVING in line for line in pair)


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), *(2000, 0)[len(sys.argv) - 1 :])
    for what, number in sum(map(compare, range(first, first + count)), Counter()).items():
        print(f"{number:8,} {what}")
