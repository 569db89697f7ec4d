"""Spells a plan as lines of source, and as advice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...diag.findings import Edit
from ...diag.spelling import listed
from ...isa.encoding import Value
from ...isa.machine import REGISTERS
from .dependences import ORDERED_FRACTALS, ORDERED_SHAPES
from .extents import FRACTAL_ROWS
from .ordering import Action, Sync
from .places import SourcePlace
from .study import Plan, Study
from .symbolic import bounds


class Addition(NamedTuple):
    """Lines for one place, without their indent."""

    place: SourcePlace
    lines: tuple[str, ...]

    @property
    def edit(self) -> Edit:
        text = "\n".join(self.place.indent + line for line in self.lines)
        return Edit(self.place.file, self.place.before_line, text)


class Repair(NamedTuple):
    advice: str
    edits: Sequence[Edit] = ()


def combined(repairs: Iterable[Repair]) -> Repair:
    repairs = list(repairs)
    advice = list(dict.fromkeys(repair.advice for repair in repairs))
    edits = dict.fromkeys(edit for repair in repairs for edit in repair.edits)
    return Repair("\nand ".join(advice), sorted(edits, key=lambda edit: edit.before_line))


class _Spelled(NamedTuple):
    at: int
    sync: Sync
    place: SourcePlace
    lines: tuple[str, ...]
    spot: str


def additions(study: Study, plan: Plan) -> list[Addition]:
    """In the order of the source, with one for each line, so that they stay in order."""
    merged: dict[tuple[int, int], Addition] = {}
    for each in _spelled(study, plan):
        key = each.place.before_line, each.place.label_ends
        old = merged.get(key, Addition(each.place, ()))
        merged[key] = old._replace(lines=old.lines + each.lines)
    return [merged[key] for key in sorted(merged)]


def _spelled(study: Study, plan: Plan) -> Iterator[_Spelled]:
    """Sets go with the line before them, and anything else with the line after."""
    for at in sorted(study.graph.at_place[place][0] for place in plan):
        place = study.graph.nodes[at].place
        assert isinstance(place, SourcePlace)
        syncs = plan[place]
        if is_early := all(sync.action is Action.SET for sync in syncs):
            place = study.places.raised(place)
        for sync in syncs:
            yield _Spelled(at, sync, place, _lines(study, at, sync), _spot(place, is_early))


def _lines(study: Study, at: int, sync: Sync) -> tuple[str, ...]:
    word = study.places.mnemonic
    if sync.action is Action.FLUSH:
        return (word("dcci"),)
    if sync.action in (Action.SET, Action.WAIT):
        name = word("set_flag" if sync.action is Action.SET else "wait_flag")
        return (f"{name:9} {sync.src!s}, {sync.dst!s}, {_operand(study, at, sync.id)}",)
    barrier = f"{word('pipe_barrier')} {'all' if sync.action is Action.BARRIER_ALL else sync.src!s}"
    if sync.action is Action.SMALL_MMAD_BARRIER and (test := _is_small(study, at)):
        return f".if {test}", barrier, ".endif"
    return (barrier,)


def _operand(study: Study, at: int, value: Value) -> str | None:
    if not value.register:
        return str(value.offset)
    if not (name := study.places.register_name(study.graph.nodes[at].pc, value.register)):
        return None
    if value.scale == -1:
        return f"{value.offset} - {name}"
    term = name if value.scale == 1 else f"{name} * {value.scale}"
    return (
        f"{term} {'+' if value.offset > 0 else '-'} {abs(value.offset)}" if value.offset else term
    )


def _is_small(study: Study, at: int) -> str | None:
    """The test that the next mmad needs a barrier, unless it always does or cannot be written."""
    dependences, texts, most = study.dependences, [], 1.0
    for name in "mn":
        value, size = dependences.last[at].operands[name], dependences.mmad_size(at, name)
        held = dependences.values.at_place(at, value.register) * value.scale + value.offset
        if held != size or not (text := _operand(study, at, value)):
            return None
        texts.append(text)
        most *= min(bounds(size)[1], 1 << 16) // FRACTAL_ROWS
    if most < ORDERED_FRACTALS or len(study.graph.at_place[study.graph.nodes[at].place]) > 1:
        return None
    (m, n), code = texts, study.index.instructions.values()
    used = {value.register for each in code for value in each.operands.values()}
    if len({*range(3, REGISTERS)} - used) >= 2:
        return f"({m} >> 4) * ({n} >> 4) < {ORDERED_FRACTALS}"
    # Comparisons with constants need no register.
    return " && ".join(f"({m} < {rows} || {n} < {columns})" for rows, columns in ORDERED_SHAPES)


def repair_of(study: Study, plan: Plan) -> Repair:
    """For the plan of one finding."""
    spelled = list(_spelled(study, plan))
    spots: dict[str, list[str]] = defaultdict(list)
    primes, drains = [], []
    spans_loop = not all(_is_outside_loop(study, each) for each in spelled)
    for each in sorted(spelled, key=lambda each: plan[study.graph.nodes[each.at].place][0].rank):
        if not (spans_loop and _is_outside_loop(study, each)):
            spots[each.spot].append(_quoted(each.lines[len(each.lines) // 2]))  # not its `.if`
        elif each.sync.action is Action.SET:
            primes.append(each.spot)
        else:
            drains.append(each.spot)
    advice = "put " + listed([f"{' and then '.join(spots[at])} {at}" for at in spots], "and")
    if primes:
        which = "each slot's flag" if any(each.sync.id.register for each in spelled) else "the flag"
        advice += f". The first pass has no set to wait for, so prime {which} with a set"
        advice += f" {listed(dict.fromkeys(primes), 'and')}"
    if drains:
        advice += f", and take the last one down with a wait {listed(dict.fromkeys(drains), 'and')}"
    if any(each.sync.action is Action.BARRIER_ALL for each in spelled):
        advice += ", as no event id is free"
    return Repair(advice, [addition.edit for addition in additions(study, plan)])


def _is_outside_loop(study: Study, spelled: _Spelled) -> bool:
    """Whether it primes or drains a flag that orders the passes of a loop."""
    cause = spelled.sync.cause
    if not cause or cause.earlier < cause.later or spelled.sync.src is spelled.sync.dst:
        return False
    loops = [*study.graph.loops_around(cause.later)]
    return bool(loops) and not any(loop.holds(spelled.at) for loop in loops)


def _quoted(line: str) -> str:
    return f"`{' '.join(line.split())}`"


def _spot(place: SourcePlace, after: bool) -> str:
    return f"after line {place.before_line - 1}" if after else f"before line {place.before_line}"


def insertion(places: Sequence[SourcePlace], *lines: str, after: bool = False) -> Repair:
    """The same lines at each place; without any, only their names."""
    what = " and then ".join(map(_quoted, lines))
    where = (
        listed([_spot(place, after) for place in places], "and") if places else "between the two"
    )
    return Repair(f"put {what} {where}", [Addition(place, lines).edit for place in places])
