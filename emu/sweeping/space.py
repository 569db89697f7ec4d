"""The launches that a kernel allows, and the numbers at which its behaviour may change."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple, Self

from ..analysis.kernel import KernelIndex
from ..errors import LaunchError
from ..isa.binary import Binary
from ..isa.expression import Expression, names_in
from ..isa.instruction import Kind
from ..launch import Launch, RunOptions, prepare
from ..launch.inputs import INPUT_ROLES
from ..launch.placement import place, survey
from ..launch.prepare import block_count, open_chip, select_kernel
from ..launch.random_inputs import DEFAULT_INTEGERS, RandomRange
from ..launch.tensors import Given, size_of
from ..launch.values import bind_scalars, check_requirements, shape_of

LARGEST_CONSTANT = 1 << 20
_NEARBY = 16
_GAP_OPERATORS = ("%", "&", "==", "!=", "||", "align_up")


class Point(NamedTuple):
    """One launch. With None, the kernel's own `.blocks` decides, and nothing is shuffled."""

    sizes: tuple[int, ...]  # of the free dims
    blocks: int | None = None
    shuffle: int | None = None

    def with_size(self, axis: int, size: int) -> Self:
        return self._replace(sizes=(*self.sizes[:axis], size, *self.sizes[axis + 1 :]))


class Space:
    """A dim is free unless it is given, or the shape of a tensor that is given depends on it."""

    def __init__(
        self,
        binary: Binary,
        arguments: Mapping[str, object],
        options: RunOptions,
        expected: Collection[str],
    ):
        self.binary, self.arguments, self.options = binary, arguments, options
        self.kernel = kernel = select_kernel(binary, options["kernel"])
        self.index = KernelIndex(kernel, binary.sources)
        chip = open_chip(options["chip"])
        self.capacity = place(kernel, survey(self.index), chip).capacity(chip)
        given = {name for name, value in arguments.items() if isinstance(value, Given)}
        shapes = (t.shape for t in kernel.tensors if t.name in given or t.name in expected)
        fixed = {*arguments, *(name for shape in shapes for name in _names(shape))}
        self.dims = [dim for dim in kernel.dims if dim.name not in fixed]
        conditions = [requirement.condition for requirement in kernel.requirements]
        self._limits = _numbers(conditions)
        self._requires_blocks = "BLOCKS" in _names(conditions)
        # The allowed sizes of these dims may have gaps; those of the others are one range.
        self._gapped = _names(filter(_leaves_gaps, conditions))
        self._known: dict[str, float] = {"CORES": self.capacity, **bind_scalars(kernel, arguments)}
        self._bytes: dict[Point, int | None] = {}
        self.default = self._find_default()

    def _find_default(self) -> Point:
        """Raises the LaunchError of the defaults if no launch near them is allowed either."""
        first = Point(
            tuple(_NEARBY if dim.default is None else dim.default for dim in self.dims),
            self.options["blocks"],
            self.options["shuffle"],
        )
        guesses = [first]
        if open_axes := [axis for axis, dim in enumerate(self.dims) if dim.default is None]:
            for size in sorted({1, *self._limits, *(1 << shift for shift in range(13))}):
                sizes = (size if axis in open_axes else old for axis, old in enumerate(first.sizes))
                guesses.append(first._replace(sizes=tuple(sizes)))
        errors = []
        for point in guesses:
            try:
                launch = self._prepare(point, self.options | RunOptions(timing_only=True))
            except LaunchError as error:
                errors.append(error)
            else:
                self._known |= launch.values
                return point
        raise errors[0]

    def _prepare(self, point: Point, options: RunOptions) -> Launch:
        arguments = {**self.arguments, **self.sizes(point)}
        return prepare(self.binary, arguments, **options | RunOptions(blocks=point.blocks))

    # ---- What a point means

    def sizes(self, point: Point) -> dict[str, int]:
        return {dim.name: size for dim, size in zip(self.dims, point.sizes, strict=True)}

    def index_ranges(self, point: Point) -> dict[str, RandomRange]:
        """Random integers may be indices, so they stay below any dim that the sweep has lowered."""
        lowered = [
            new for new, old in zip(point.sizes, self.default.sizes, strict=True) if new < old
        ]
        if min(lowered, default=DEFAULT_INTEGERS) >= DEFAULT_INTEGERS:
            return {}
        return {
            tensor.name: RandomRange(0, min(lowered) - 1)
            for tensor in self.kernel.tensors
            if tensor.role in INPUT_ROLES and tensor.name not in self.arguments
            if tensor.element.kind != "float" and tensor.element.size > 1
            if self._uses_data_as_addresses()
        }

    def _uses_data_as_addresses(self) -> bool:
        return bool(self.index.flow.named("ld", "vgather", "vgatherb"))

    def blocks(self, point: Point) -> int:
        return block_count(self.kernel, point.blocks, self._known | self.sizes(point))

    def bytes_of(self, point: Point) -> int | None:
        """The size of all its tensors, or None if the kernel does not allow the point."""
        point = point._replace(shuffle=None)
        if point not in self._bytes:
            self._bytes[point] = None
            values = self._known | self.sizes(point)
            with suppress(LaunchError):
                check_requirements(self.kernel, values)
                values["BLOCKS"] = self.blocks(point)
                if self._requires_blocks:
                    check_requirements(self.kernel, values)
                tensors = self.kernel.tensors
                self._bytes[point] = sum(size_of(t, shape_of(t, values)) for t in tensors)
        return self._bytes[point]

    def nearest_allowed(self, point: Point, axis: int, size: int) -> list[Point]:
        """The point with that size or, if `.require` forbids it, with allowed sizes near it."""
        if self.bytes_of(wanted := point.with_size(axis, size)) is not None:
            return [wanted]
        if self.dims[axis].name not in self._gapped:
            return [self._boundary(point, axis, size)] if self.bytes_of(point) is not None else []
        steps = {*self._limits, *point.sizes, *(1 << shift for shift in range(13))} - {0}
        guesses = {*range(max(size - _NEARBY, 0), size + _NEARBY + 1), *steps}
        guesses |= {(size // step + up) * step for step in steps for up in (0, 1)}
        below = sorted((guess for guess in guesses if guess < size), reverse=True)
        above = sorted(guess for guess in guesses if guess > size)
        nearest = (self._first_allowed(point, axis, side) for side in (below, above))
        return [each for each in nearest if each]

    def _boundary(self, point: Point, axis: int, forbidden: int) -> Point:
        """The last allowed size on the way from an allowed point to a forbidden size."""
        while abs(forbidden - point.sizes[axis]) > 1:
            middle = point.with_size(axis, (forbidden + point.sizes[axis]) // 2)
            if self.bytes_of(middle) is None:
                forbidden = middle.sizes[axis]
            else:
                point = middle
        return point

    def _first_allowed(self, point: Point, axis: int, sizes: list[int]) -> Point | None:
        points = (point.with_size(axis, size) for size in sizes)
        return next((each for each in points if self.bytes_of(each) is not None), None)

    # ---- What the kernel's code suggests

    def block_counts(self) -> list[int]:
        """One, few, all cores, and more than all. A kernel that never reads the number of blocks
        cannot share its work among another number, so it keeps its own."""
        if self.options["blocks"] is not None or not self._reads_block_count():
            return []
        return sorted({1, 2, 3, self.capacity, self.capacity + 1})

    def _reads_block_count(self) -> bool:
        for pc in self.index.flow.named("getspr"):
            row, _, values = self.index.instructions[pc]
            keywords = row.operand("name").keywords
            if keywords and keywords.words[values["name"].offset] == "block_num":
                return True
        return "BLOCKS" in _names(argument.value for argument in self.kernel.arguments)

    def constants(self, name: str) -> list[int]:
        """The kernel's own numbers, first those that are most likely to be tile sizes of a dim."""
        kernel = self.kernel
        launch_time = [
            *(argument.value for argument in [*kernel.arguments, kernel.blocks] if argument),
            *(requirement.condition for requirement in kernel.requirements),
            *(axis for tensor in kernel.tensors for axis in tensor.shape),
        ]
        ranks = [
            _numbers(tree for tree in launch_time if name in names_in(tree)),
            {*self._immediates("min", "ceil_div", "div", "rem")},
            {axis for buffer in kernel.buffers for axis in buffer.shape},
            {int(value) for value in kernel.constants.values() if isinstance(value, int)},
            {16, 64, 128},  # a fractal's side, and the lanes of a repeat
            {*self._immediates("add", "sub", "li", "mv", "blt", "bge", "bgt", "ble", "beq", "bne")},
        ]
        ordered = (number for rank in ranks for number in sorted(rank, reverse=True))
        return [number for number in dict.fromkeys(ordered) if 3 < number <= LARGEST_CONSTANT]

    def _immediates(self, *mnemonics: str) -> Iterator[int]:
        for pc in self.index.flow.named(*mnemonics):
            row, _, values = self.index.instructions[pc]
            for name, value in values.items():
                if row.operand(name).kind in (Kind.VALUE, Kind.ELEMENT) and not value.register:
                    yield abs(value.offset)


def _leaves_gaps(tree: Expression) -> bool:
    return isinstance(tree, tuple) and (
        tree[0] in _GAP_OPERATORS or any(map(_leaves_gaps, tree[1:]))
    )


def _names(trees: Iterable[Expression]) -> set[str]:
    return {name for tree in trees for name in names_in(tree)}


def _numbers(trees: Iterable[Expression]) -> set[int]:
    """The positive integers in some expressions."""
    found = set()
    for tree in trees:
        if isinstance(tree, tuple):
            found |= _numbers(tree[1:])
        elif isinstance(tree, int) and tree > 0:
            found.add(tree)
    return found
