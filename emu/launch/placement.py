"""Which of a chip's cores a kernel runs on, and whether it can run there at all."""

from enum import IntEnum
from typing import NamedTuple

from ..analysis.kernel import KernelIndex
from ..diag.findings import Finding, Related
from ..diag.location import Location
from ..errors import LaunchError
from ..isa.binary import Kernel
from ..isa.chip import Chip
from ..isa.instruction import Instruction
from ..isa.machine import PIPE_OWNERS
from ..isa.table import BY_OPCODE

_SYNC_FORMS = ("flag", "barrier", "cross")


class Placement(IntEnum):
    """The cores that one block runs on. The values are those of the core's NpuPlacement."""

    COUPLED = 0
    VECTOR = 1
    CUBE = 2
    GROUP = 3

    def capacity(self, chip: Chip) -> int:
        """How many blocks the chip runs at once: the value of CORES."""
        return int(chip.groups * (chip.vector_cores if self is Placement.VECTOR else 1))

    def cores_per_block(self, chip: Chip) -> int:
        return 1 + chip.vector_cores if self is Placement.GROUP else 1


class Use(NamedTuple):
    """The first use in a kernel of an instruction with certain pipes and cross-core mode."""

    row: Instruction
    location: Location
    pipes: tuple[str, ...] = ()
    mode: str = ""

    def __str__(self) -> str:
        return f"{self.row.name} {', '.join(self.pipes)}".strip()

    @property
    def cores(self) -> frozenset[str]:
        """The kinds of core of a split chip that can run it."""
        owners = ({owner} for pipe, owner in PIPE_OWNERS.items() if str(pipe) in self.pipes)
        return self.row.cores.intersection(*owners)


def survey(index: KernelIndex) -> list[Use]:
    """The instructions that a kernel uses. Words that are none are left for the core to refuse."""
    words = index.words
    uses: dict[int, Use] = {}
    for pc, location in index.kernel.locations.items():
        if (row := BY_OPCODE.get(words[pc] & 0xFF)) is None:
            continue
        is_sync = row.form in _SYNC_FORMS
        key = words[pc] if is_sync else row.opcode
        if key not in uses:
            uses[key] = _sync_use(index, pc, row, location) if is_sync else Use(row, location)
    return list(uses.values())


def _sync_use(index: KernelIndex, pc: int, row: Instruction, location: Location) -> Use:
    if not (encoded := index.decode(pc)):
        return Use(row, location)
    values = encoded.operands
    named = {o.name: o.keywords.words[values[o.name].offset] for o in row.operands if o.keywords}
    mode = named.pop("mode", "")
    return Use(row, location, tuple(named.values()), mode)


def place(kernel: Kernel, uses: list[Use], chip: Chip) -> Placement:
    """Raises LaunchError with everything that keeps the kernel from running on the chip."""
    placement = _placement(kernel, uses, chip)
    problems = _oversized_buffers(kernel, chip)
    if chip.split:
        problems += _lacking(uses, chip) or _unsplit(kernel, uses, chip)
    elif kernel.entries:
        problems.append(_entries_on_coupled(kernel, chip))
    if not kernel.entries:
        problems += _group_modes(uses, chip)
    if problems:
        raise LaunchError(problems)
    return placement


def check_all_run_at_once(uses: list[Use], blocks: int, capacity: int, chip: Chip) -> None:
    """A block that waits for all the others would wait for ever for one that has no core yet."""
    use = next((use for use in uses if use.mode == "all"), None)
    if use and blocks > capacity:
        raise LaunchError.saying(
            f"mode all needs every block to run at once, but there are {blocks} blocks "
            f"and {chip.name} runs {capacity} of this kernel at a time",
            use.location,
            fix=f"launch at most {capacity} blocks; `.blocks CORES` does that on any chip",
        )


def _first_for(kind: str, uses: list[Use]) -> Use | None:
    return next((use for use in uses if use.cores == {kind}), None)


def _placement(kernel: Kernel, uses: list[Use], chip: Chip) -> Placement:
    if not chip.split:
        return Placement.COUPLED
    if kernel.entries:
        return Placement.GROUP
    return Placement.CUBE if _first_for("cube", uses) else Placement.VECTOR


def _oversized_buffers(kernel: Kernel, chip: Chip) -> list[Finding]:
    problems = {}
    for buffer in kernel.buffers:
        size, end = getattr(chip.memory, str(buffer.memory)), buffer.offset + buffer.size
        if end > size and buffer.memory not in problems:
            message = (
                f"buffer {buffer.name} does not fit: it ends at byte {end:,} of "
                f"{buffer.memory.name}, which has {size:,} bytes on {chip.name}"
            )
            needed = max(b.offset + b.size for b in kernel.buffers if b.memory == buffer.memory)
            fix = f"shrink the buffers in {buffer.memory.name} by {needed - size:,} bytes"
            problems[buffer.memory] = Finding.at(buffer.location, "launch", message, fix=fix)
    return list(problems.values())


def _lacking(uses: list[Use], chip: Chip) -> list[Finding]:
    problems = {}
    for use in uses:
        if not use.cores and str(use) not in problems:
            message = f"{chip.name} has no {use}: its cube and vector cores meet only in GM"
            fix = f"use {use.row.instead or 'cross_set_flag and cross_wait_flag in mode group'}"
            problems[str(use)] = Finding.at(use.location, "launch", message, fix=fix)
    return list(problems.values())


def _unsplit(kernel: Kernel, uses: list[Use], chip: Chip) -> list[Finding]:
    cube, vector = _first_for("cube", uses), _first_for("vector", uses)
    if not cube or not vector or kernel.entries:
        return []
    message = (
        f"{vector} runs on a vector core of {chip.name} and {cube} on a cube core, "
        f"but kernel {kernel.name} has no .entry points"
    )
    line = cube.location.outermost
    related = [Related(line.file, line.line, f"{cube} needs a cube core")]
    fix = "start the two parts at `.entry cube` and `.entry vector`, and pass data through GM"
    return [Finding.at(vector.location, "launch", message, related, fix=fix)]


def _entries_on_coupled(kernel: Kernel, chip: Chip) -> Finding:
    location = kernel.entry_location or kernel.location
    message = f".entry needs a split chip, but the cores of {chip.name} are coupled"
    return Finding.at(location, "launch", message, fix="run it with --chip 910b")


def _group_modes(uses: list[Use], chip: Chip) -> list[Finding]:
    use = next((use for use in uses if use.mode in ("pair", "group")), None)
    if use is None:
        return []
    if chip.split:
        message = f"mode {use.mode} needs a mixed kernel, in which one block has a whole group"
        fix = "add `.entry cube` and `.entry vector`, or use mode all"
    else:
        message = f"mode {use.mode} needs a split chip, but the cores of {chip.name} are coupled"
        fix = "use mode all, or write a mixed kernel for --chip 910b"
    return [Finding.at(use.location, "launch", message, fix=fix)]
