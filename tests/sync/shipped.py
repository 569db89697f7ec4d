"""The shipped kernels without their flags, and without one flag or barrier at a time."""

import re
from pathlib import Path
from typing import NamedTuple

import npu_emu

_NO_SYNC = "".join(
    f".macro {head}\n.endm\n"
    for head in ("set_flag a, b, c", "wait_flag a, b, c", "pipe_barrier a", "dcci")
)
_SYNC_LINE = re.compile(r"\s+(set_flag|wait_flag|pipe_barrier) ")


def source_of(example):
    return Path(example.path).read_text(encoding="utf-8")


def is_by_hand(example):
    return not re.search(r"(?m)^\.sync\b", source_of(example))


def automatic(source):
    """Empty macros take the place of the instructions, in the library's macros too."""
    return _NO_SYNC + re.sub(r"(?m)^\.kernel .*", r"\g<0>\n.sync auto", source)


def outcome(program, arguments, **options):
    try:
        return program.run(arguments, **options)
    except npu_emu.KernelError as error:
        return error.result


def cycle_ratios(example, chip, samples, seeds=()):
    """Asserts that `.sync auto` finds nothing and gives the same bits. Yields its share of the
    hand-written kernel's cycles for each sample."""
    source = source_of(example)
    by_hand, auto = npu_emu.assemble(source), npu_emu.assemble(automatic(source))
    adds_in_any_order = "atomic=" in source
    for sample in samples:
        arguments = example.arguments(sample)
        expected = by_hand.run(arguments, chip=chip)
        for seed in (*seeds, None):
            result = outcome(auto, arguments, chip=chip, shuffle=seed)
            what = f"{example.name} on {chip} at {sample}, shuffle {seed}"
            assert result.findings == [], f"{what}: {npu_emu.AssemblyError(result.findings)}"
            for name, array in expected.outputs.items():
                if adds_in_any_order:
                    assert abs(result.outputs[name] - array).max() <= example.atol, what
                else:
                    assert result.outputs[name].tobytes() == array.tobytes(), what
        yield result.cycles / expected.cycles


class Deletion(NamedTuple):
    line: str
    verdict: str  # "harmless", "cured", "slow" or "not cured"


def deletions(example, chip, every=1):
    """Deletes each set, wait and barrier of the disassembly, where none hides in a macro.

    `fix` sees only the first sample, which is the smallest. Its result is judged at them all.
    """
    program = npu_emu.load(example.path)
    lines = program.disassemble().split("\n")
    inputs = [example.arguments(sample) for sample in example.samples]
    options = {"chip": chip, "timing_only": not re.search(r"\s(ld\.|vgather)", "\n".join(lines))}
    cycles = [program.run(arguments, **options).cycles for arguments in inputs]
    for index in [index for index, line in enumerate(lines) if _SYNC_LINE.match(line)][::every]:
        text = "\n".join([*lines[:index], *lines[index + 1 :]])
        mutant = npu_emu.assemble(text)
        verdict = "harmless"
        if any(outcome(mutant, arguments, **options).findings for arguments in inputs):
            mended = npu_emu.assemble(npu_emu.fix("mutant.s", inputs[0], text=text, chip=chip).text)
            results = [outcome(mended, arguments, **options) for arguments in inputs]
            is_slow = any(new.cycles > 1.05 * old for new, old in zip(results, cycles, strict=True))
            verdict = "slow" if is_slow else "cured"
            verdict = "not cured" if any(result.findings for result in results) else verdict
        yield Deletion(f"{index + 1}: {' '.join(lines[index].split())}", verdict)
