"""Finishes a kernel: resolves and lowers its steps, numbers its registers and encodes its code."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice

from ..diag.location import Location
from ..isa.binary import MAX_CODE_WORDS, Argument, Inserted, Kernel, RegisterName
from ..isa.encoding import Encoded, Value
from ..isa.machine import Memory
from .diagnostics import Diagnostics, SourceError
from .draft import Draft, UniqueNames
from .evaluator import Evaluator
from .form_resolver import FormResolver
from .hoisting import Policy
from .instructions import Resolver
from .layout import Placed, lay_out
from .lowering import Lowered, lower
from .registers import Allocation, Cores
from .steps import Written
from .symbols import Label, Parameter, Scope
from .values import Affine, Register

_MOST_CONSTANTS = 2048
_shared_value = lru_cache(maxsize=256)(Value)  # finding one is quicker than making it


def finish(draft: Draft, evaluator: Evaluator, diagnostics: Diagnostics) -> Kernel:
    """The kernel is complete only if nothing has been reported."""
    for work in draft.later:
        with diagnostics:
            work()
    if len(draft.entries) == 1:
        [(core, entry)] = draft.entries.items()
        message = f"a kernel with .entry {core} needs the other .entry too"
        fix = "a kernel for one kind of core needs neither"
        diagnostics.report(entry.scope.error(entry.name, message, fix))
    resolver = Resolver(evaluator, diagnostics, len(draft.kernel.tensors))
    forms = FormResolver(resolver)
    for position, step in enumerate(draft.steps):
        if isinstance(step, Written):
            diagnostics.origin = step.origin
            if resolved := forms.resolve(step):
                draft.steps[position] = resolved
                if isinstance(resolved.target, Label) and resolved.row.name == "call":
                    draft.calls.append((step.scope, resolved.target))
    diagnostics.origin = None
    draft.kernel.warnings += dict.fromkeys(resolver.warnings)
    with diagnostics:
        lowered, allocation = _lower_and_allocate(draft, diagnostics)
        if not diagnostics:
            _emit(draft, lowered, allocation, evaluator.raw_memories)
    draft.steps.clear()  # the draft is in reference cycles, so it is freed only much later
    return draft.kernel


def _lower_and_allocate(draft: Draft, diagnostics: Diagnostics) -> tuple[Lowered, Allocation]:
    """Each attempt keeps fewer values in registers than the one before, until all fit."""
    policy = Policy()
    while True:
        lowered = lower(draft, policy, diagnostics)
        try:
            allocation = Allocation(draft, lowered)
        except SourceError:
            if not policy.economise():
                raise
            continue
        if not allocation.evicted:
            return lowered, allocation
        policy.withdraw(lowered.hoisted, allocation.evicted)


def _emit(
    draft: Draft, lowered: Lowered, allocation: Allocation, raw_memories: set[Memory]
) -> None:
    kernel = draft.kernel
    placed: Iterable[Placed] = _place(kernel, lowered)
    entries = {core: lowered.index_of(entry) for core, entry in draft.entries.items()}
    starts: Sequence[int] = range(len(lowered.code) + 1)
    labels = starts
    inserted: dict[int, Inserted] = {}
    if draft.syncs_itself:
        from .auto_sync import synchronise  # other kernels do not pay for importing the planner

        synchronised = synchronise(kernel, list(placed), entries.values(), raw_memories)
        placed, starts, labels, inserted = synchronised
    kernel.code, pcs, locations = lay_out(placed)
    if pcs[-1] >= MAX_CODE_WORDS:
        message = f"the kernel's code is past the limit of {MAX_CODE_WORDS:,} words"
        raise draft.scope.error(draft.name, message)
    kernel.locations = dict(zip(pcs, locations, strict=False))
    kernel.continuations = {pcs[index] for index in _continuations(lowered, locations, labels)}
    unique = UniqueNames(draft.scope, set(draft.scope.labels))
    kernel.labels = {
        unique.of(label.name, label.scope): pcs[labels[lowered.index_of(label)]]
        for label in draft.labels
    }
    kernel.entries = {core: pcs[starts[index]] for core, index in entries.items()}
    kernel.inserted = {pcs[index]: why for index, why in inserted.items()}
    kernel.registers = [
        name._replace(start=pcs[starts[name.start]], end=pcs[starts[name.end]])
        for name in _register_names(draft, lowered, allocation)
    ]
    kernel.requirements += lowered.requirements
    kernel.constants = _constants(draft.scope)


def _continuations(
    lowered: Lowered, locations: Sequence[Location], labels: Sequence[int]
) -> Iterator[int]:
    """The instructions at which no step starts. `labels` leads from `lowered` to their indices."""
    is_start = bytearray(len(locations))
    for start in lowered.starts:
        if start < len(lowered.code):
            index = labels[start]
            while locations[index] != lowered.code[start].location:
                index += 1  # past a flag that `.sync auto` has added for the line before
            is_start[index] = True
    return (index for index, starts in enumerate(is_start) if not starts)


def _place(kernel: Kernel, lowered: Lowered) -> Iterator[Placed]:
    """Also fills the kernel's tables of strings and arguments, in the order of the code."""
    strings: dict[str, int] = {}
    arguments: dict[str, int] = {}

    def table_index(value: Argument | str) -> Value:
        if isinstance(value, Argument):
            index = arguments.setdefault(repr(value.value), len(arguments))
            if index == len(kernel.arguments):
                kernel.arguments.append(value)
            return Value(index)
        return Value(strings.setdefault(value, len(strings)))

    for row, suffixes, operands, target, location, _ in lowered.code:
        values = {
            name: _encoded_affine(value) if isinstance(value, Affine) else table_index(value)
            for name, value in operands.items()
        }
        index = lowered.index_of(target) if target else None
        yield Placed(Encoded(row, suffixes, values), index, location)
    kernel.strings = list(strings)


def _encoded_affine(value: Affine) -> Value:
    offset, terms, base = value
    buffer = base.buffer if base else None
    for register, scale in terms:
        assert isinstance(register, Register)
        if register.number:
            return _shared_value(offset, register.number, scale, buffer)
    return Value(offset, 0, 1, buffer)


def _register_names(
    draft: Draft, lowered: Lowered, allocation: Allocation
) -> Iterator[RegisterName]:
    """`start` and `end` count instructions. In a mixed kernel, a name holds only in the code of the
    cores that use it."""
    cores = allocation.cores
    for name, scope, register, _ in sorted(
        draft.registers, key=lambda named: (named.scope.start, -named.scope.end)
    ):
        start, end = lowered.starts[scope.start], lowered.starts[scope.end]
        users = allocation.users[register]
        if not cores or users is Cores.ALL:
            yield RegisterName(name.text, register.number or 0, start, end)
            continue
        for reaching, run in groupby(range(start, end), cores.__getitem__):
            if reaching & users:
                indices = list(run)
                yield RegisterName(name.text, register.number or 0, indices[0], indices[-1] + 1)


def _constants(scope: Scope) -> dict[str, float]:
    """The named numbers that a kernel sees, for the debugger."""
    names = (name for each in scope.chain() for name in each.names)
    symbols = ((name, scope.find(name)) for name in islice(names, _MOST_CONSTANTS))
    values = ((name, s.get()) for name, s in symbols if s and not isinstance(s, Parameter))
    return {name: value for name, value in values if isinstance(value, int | float)}
