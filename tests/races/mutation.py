"""Deletes each flag pair and barrier of a shipped kernel in turn, and judges the checker.

It works on the disassembly, because most flags sit inside macros. The oracle says what each
deletion really breaks, from the instructions that the whole kernel executes.
"""

from collections import Counter, defaultdict, deque
from itertools import chain

from executed import record
from oracle import Oracle
from verdicts import findings_after_edits, racing_pairs

import npu_emu
from npu_emu.isa.chip import load_chip, parse_chip
from support import run_source

_MOST_INSTRUCTIONS = 40_000


def two_cores(chip):
    """With few cores each block makes several passes, so that the flags between passes matter."""
    return parse_chip(f'extends = "{chip}"\ngroups = {1 if load_chip(chip).split else 2}', chip)


def deletions(recordings):
    """The lines of each barrier that the chip may need, and of each set with its waits.

    A flag that guards a buffer around a loop goes with its priming sets and closing waits, and
    which lines pair up depends on the size.
    """
    groups, in_order = {}, recordings[0].launch.chip.in_order_pipes

    def join(*lines):
        merged = frozenset(lines).union(*(groups.get(line, ()) for line in lines))
        groups.update(dict.fromkeys(merged, merged))

    halves = defaultdict(lambda: defaultdict(deque))
    counters = defaultdict(set)
    for core, stream in enumerate(s for each in recordings for s in each.by_core.values()):
        for line, name, _, v, _ in stream:
            if name == "pipe_barrier" and (v["pipe"] == "all" or not in_order):
                join(line)
            elif name in ("set_flag", "wait_flag"):
                halves[core, v["src"], v["dst"], v["id"]][name].append(line)
            elif name in ("cross_set_flag", "cross_wait_flag"):
                counters[v["id"]].add(line)
    for each in halves.values():
        for pair in set(zip(each["set_flag"], each["wait_flag"], strict=True)):
            join(*pair)
    for lines in counters.values():
        join(*lines)
    return sorted(set(groups.values()), key=sorted)


def _bearable(example, program, options):
    """The samples that the oracle, which compares all pairs, can bear; the last one first."""
    for sample in reversed(example.samples):
        arguments = example.arguments(sample)
        if program.run(arguments, check=False, **options).instructions <= _MOST_INSTRUCTIONS:
            yield arguments


def mutate(example, chip):
    """Asserts that the checker and the oracle agree on every mutant, and counts the outcomes."""
    program, options = npu_emu.load(example.path), {"chip": two_cores(chip)}
    source, (arguments, *smaller) = program.disassemble(), _bearable(example, program, options)
    streams = record(source, arguments, **options)
    oracle, lines = Oracle(streams), source.split("\n")
    assert oracle.races() == set(), example.name
    tally = Counter()
    for deleted in deletions([streams, *(record(source, each, **options) for each in smaller)]):
        what = f"{example.name} on {chip} without lines {sorted(deleted)}"
        mutant = "\n".join("" if n in deleted else line for n, line in enumerate(lines, 1))
        findings = run_source(mutant, arguments, **options).findings
        expected, found = oracle.races(deleted), racing_pairs(findings)
        # The oracle only bounds a gather's reads, and stale offsets may end the run early.
        assert found <= expected, f"{what}: invented {found - expected}"
        assert bool(found) == bool(expected), f"{what}: missed {expected}"
        # What no race follows from here may still be needed when a loop makes more passes.
        others = (example.arguments(sample) for sample in reversed(example.samples))
        tally[_outcome(mutant, chain([arguments], others), options)] += 1
    return tally


def _outcome(mutant, inputs, options):
    for arguments in inputs:
        findings = run_source(mutant, arguments, **options).findings
        if racing_pairs(findings):
            left = findings_after_edits(mutant, findings, arguments, **options)
            return "not cured" if left else "cured"
        assert not findings, findings
    return "redundant"
