"""The operators' kernels, assembled once for each variant, and the chip that they run on."""

from collections.abc import Mapping
from functools import lru_cache

from ..isa.chip import Chip
from ..launch import Launch, prepare
from ..program import EXAMPLES, Program, load

FOLDER = EXAMPLES / "operators"
Defines = tuple[tuple[str, str | int], ...]
_Numbers = tuple[tuple[str, float], ...]


class Target:
    """A chip as a key of the caches: chips with the same figures are equal."""

    def __init__(self, chip: Chip):
        self.chip, self._figures = chip, repr(chip.values)
        self.cube_cores: int = chip.groups
        self.vector_cores: int = chip.groups * (chip.vector_cores if chip.split else 1)

    def __hash__(self) -> int:
        return hash(self._figures)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and self._figures == other._figures

    def prepare(self, program: Program, numbers: Mapping[str, float]) -> Launch:
        """The launch without its data. Raises LaunchError if the kernel or the chip refuses it."""
        return _prepared(self, program, tuple(numbers.items()))

    def cost(self, program: Program, numbers: Mapping[str, float]) -> tuple[int, int]:
        """The blocks and the cycles of a timing-only run."""
        return _timed(self, program, tuple(numbers.items()))


@lru_cache(maxsize=512)
def shipped_kernel(name: str, defines: Defines) -> Program:
    return load(FOLDER / f"{name}.s", dict(defines))


def constant(kernel: str, name: str) -> int:
    """An `.equ` of a shipped kernel, such as the size of a tile or the number of a function."""
    return int(shipped_kernel(kernel, ())._binary.kernels[0].constants[name])


def shipped_names() -> list[str]:
    """As their `.kernel` lines have them."""
    return [f"op_{path.stem}" for path in sorted(FOLDER.glob("*.s"))]


@lru_cache(maxsize=1024)
def _prepared(target: Target, program: Program, numbers: _Numbers) -> Launch:
    return prepare(program._binary, dict(numbers), chip=target.chip, timing_only=True)


@lru_cache(maxsize=16384)
def _timed(target: Target, program: Program, numbers: _Numbers) -> tuple[int, int]:
    result = program.run(dict(numbers), chip=target.chip, timing_only=True, check=False, threads=1)
    return result.blocks, result.cycles
