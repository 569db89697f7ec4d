"""The control flow as the planner sees it: short runs of code, with the places between them.

Each call has its own copy of the subroutine, and each `.entry` its own copy of the code that it
reaches. Nodes are numbered in reverse postorder.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from ...isa.instruction import Cost, Instruction, Trait
from ..dataflow import Loop, find_loops
from ..flow import START, Flow

Place = Hashable
Frame = tuple[int, ...]  # the entry point, then each call that is under way

# Past this many instructions in copies, the calls of a subroutine share one copy.
_MOST_COPIED = 20_000


class Places(Protocol):
    """Where new code may go. One place may lie on several paths, as a line in a macro does."""

    def above(self, pc: int) -> Place | None:
        """On the way into `pc` from the instruction before, or from the start; not from a jump."""

    def before(self, pc: int) -> Place | None:
        """On every way into `pc`."""

    def is_shared(self, place: Place) -> bool:
        """Whether code there may also run on paths that no other place of the graph shows."""

    def register_name(self, pc: int, register: int) -> str | None:
        """None if new code just before `pc` cannot name the register."""


@dataclass(slots=True)
class Node:
    """A place, if it has one, and then instructions, of which only the last may be a *step*.

    A node with a place has one predecessor.
    """

    frame: Frame
    pc: int  # of the instruction that follows the place
    place: Place | None = None
    code: list[int] = field(default_factory=list)
    predecessors: list[int] = field(default_factory=list)
    successors: list[int] = field(default_factory=list)  # for a branch, the taken edge is last
    dominator: int = 0  # the nearest
    loop: Loop | None = None  # the innermost
    # None, unless other nodes have the same place. Only nodes of one scope can share a flag.
    scope: Hashable = None


class _Run(NamedTuple):
    """Straight-line code from `pc`, or with `is_edge` only the way into it."""

    frame: Frame
    pc: int
    is_edge: bool = False


def is_step(row: Instruction) -> bool:
    """Whether an instruction matters to the order of the pipes."""
    return bool(row.form) or Trait.SCALAR_ACCESS in row.traits or row.name in ("halt", "getspr")


class Graph:
    def __init__(self, flow: Flow, places: Places) -> None:
        self.flow, self.places = flow, places
        self._targets = {*flow.targets.values(), *flow.successors[START]}
        self.nodes = [Node((), START)]
        self._link(self._order(self._discover()))
        self.loops = find_loops(
            (at, to) for at, node in enumerate(self.nodes) for to in node.successors
        )
        self.outer: dict[Loop, Loop | None] = {}
        self._nest_loops()
        self._find_dominators()
        self.at_place: dict[Place, list[int]] = defaultdict(list)
        self.frame_heads: dict[Frame, int] = {}
        self._find_scopes()
        last = (at for at, node in enumerate(self.nodes) if not node.successors)
        self.ends = {0, *(at for at in last if self.last_name(at) == "halt")}

    # ---- Questions

    def loops_around(self, at: int) -> Iterator[Loop]:
        """The innermost first."""
        loop = self.nodes[at].loop
        while loop:
            yield loop
            loop = self.outer[loop]

    def common_dominator(self, first: int, second: int) -> int:
        while first != second:
            if first > second:
                first = self.nodes[first].dominator
            else:
                second = self.nodes[second].dominator
        return first

    def dominates(self, first: int, second: int) -> bool:
        while second > first:
            second = self.nodes[second].dominator
        return first == second

    def last_name(self, at: int) -> str:
        """The mnemonic of a node's last instruction."""
        code = self.nodes[at].code
        return self.flow.name(code[-1]) if code else ""

    def is_about_to_trap(self, at: int) -> bool:
        """Then flags no longer matter."""
        node = self.nodes[at]
        while len(node.successors) == 1 and node.successors[0] > at:
            if node.code and is_step(self.flow.instructions[node.code[-1]].row):
                return False
            node = self.nodes[at := node.successors[0]]
        return self.last_name(at) == "trap"

    # ---- Runs of code, with a copy for each call

    def _discover(self) -> dict[_Run, list[_Run]]:
        flow = self.flow
        start = _Run((), START, True)
        edges = {start: [_Run((pc,), pc, True) for pc in flow.successors[START]]}
        self._code: dict[_Run, list[int]] = {start: []}
        returns: dict[Frame, list[_Run]] = defaultdict(list)
        self._copied = 0
        waiting = list(edges[start])
        while waiting:
            run = waiting.pop()
            if run in edges:
                continue
            code = self._code[run] = [] if run.is_edge else self._straight(run.pc)
            self._copied += len(code) if len(run.frame) > 1 else 0
            if run.is_edge:
                edges[run] = [run._replace(is_edge=False)]
            elif flow.name(code[-1]) == "ret":
                edges[run] = returns[run.frame]  # shared, so that later calls add to it
            elif flow.name(code[-1]) == "call":
                callee = self._callee_frame(run.frame, code[-1])
                edges[run] = [_Run(callee, pc) for pc in flow.successors[code[-1]]]
                if code[-1] in flow.following:
                    returns[callee].append(_Run(run.frame, flow.following[code[-1]], True))
                    waiting.append(returns[callee][-1])
            else:
                edges[run] = self._onward(run.frame, code[-1])
            waiting += edges[run]
        return edges

    def _straight(self, pc: int) -> list[int]:
        flow, code = self.flow, [pc]
        while flow.successors[pc] == [following := flow.following.get(pc)]:
            is_branch = flow.instructions[pc].row.cost is Cost.BRANCH
            if following is None or following in self._targets or is_branch:
                break
            code.append(pc := following)
        return code

    def _onward(self, frame: Frame, pc: int) -> list[_Run]:
        """A branch to the next instruction still has two edges, since code can go on only one."""
        flow = self.flow
        following, target = flow.following.get(pc, START), flow.target(pc)
        falls = following in flow.successors[pc] and flow.name(pc) != "j"
        runs = [_Run(frame, following, True)] if falls else []
        if target is not None and target in flow.instructions:
            runs.append(_Run(frame, target))
        return runs

    def _callee_frame(self, frame: Frame, call: int) -> Frame:
        if call in frame[1:]:
            return frame[: frame.index(call, 1) + 1]
        if self._copied > _MOST_COPIED:
            return frame[0], START, self.flow.target(call) or 0
        return *frame, call

    def _order(self, edges: dict[_Run, list[_Run]]) -> dict[_Run, list[_Run]]:
        """Reverse postorder. Later code is explored first, which keeps a loop's body together."""

        def explore(run: _Run) -> tuple[_Run, list[_Run]]:
            seen.add(run)
            return run, sorted(edges[run], key=lambda each: (each.pc, not each.is_edge))

        seen: set[_Run] = set()
        finished, path = [], [explore(next(iter(edges)))]
        while path:
            onward = path[-1][1]
            if not onward:
                finished.append(path.pop()[0])
            elif (successor := onward.pop()) not in seen:
                path.append(explore(successor))
        return {run: edges[run] for run in reversed(finished)}

    # ---- Nodes

    def _link(self, edges: dict[_Run, list[_Run]]) -> None:
        ways_in: dict[_Run, int] = defaultdict(int)
        for targets in edges.values():
            for target in targets:
                ways_in[target] += 1
        spans = {}
        for run in edges:
            first = len(self.nodes) if run.pc != START else 0
            if run.pc != START:
                self.nodes += self._cut(run, is_join=ways_in[run] > 1)
            spans[run] = first, len(self.nodes) - 1
            for at in range(first, len(self.nodes) - 1):
                self._connect(at, at + 1)
        for run, targets in edges.items():
            for target in targets:
                self._connect(spans[run][1], spans[target][0])

    def _connect(self, first: int, second: int) -> None:
        self.nodes[first].successors.append(second)
        self.nodes[second].predecessors.append(first)

    def _cut(self, run: _Run, is_join: bool) -> list[Node]:
        """Between two steps only the first and the last place matter."""
        places, instructions = self.places, self.flow.instructions
        nodes = [Node(run.frame, run.pc)] if is_join else []
        if run.is_edge:
            return [*nodes, Node(run.frame, run.pc, places.above(run.pc))]
        placed, is_open = 0, False  # since the last step
        for pc in self._code[run]:
            place = places.before(pc)
            if place is not None and placed == 2:
                nodes[-2].code += nodes.pop().code
            elif place is not None:
                placed += 1
            if place is not None or not is_open:
                nodes.append(Node(run.frame, pc, place))
            nodes[-1].code.append(pc)
            is_open = not is_step(instructions[pc].row)
            if not is_open:
                placed = 0
        return nodes

    def _nest_loops(self) -> None:
        heads = {loop.head: loop for loop in self.loops}
        inner: Loop | None = None
        for at, node in enumerate(self.nodes):
            while inner and inner.latch < at:
                inner = self.outer[inner]
            if at in heads:
                self.outer[heads[at]], inner = inner, heads[at]
            node.loop = inner

    def _find_dominators(self) -> None:
        """Cooper, Harvey and Kennedy's algorithm."""
        joins = []
        for node in self.nodes[1:]:
            node.dominator = min(node.predecessors)
            if len(node.predecessors) > 1:
                joins.append(node)
        changed = True
        while changed:
            changed = False
            for node in joins:
                nearest = node.dominator
                for predecessor in node.predecessors:
                    nearest = self.common_dominator(nearest, predecessor)
                changed |= nearest != node.dominator
                node.dominator = nearest

    def _find_scopes(self) -> None:
        for at, node in enumerate(self.nodes):
            self.frame_heads.setdefault(node.frame, at)
            if node.place is not None:
                self.at_place[node.place].append(at)
        for place, twins in self.at_place.items():
            is_shared = self.places.is_shared(place)
            if len(twins) == 1 and not is_shared:
                continue
            frames = {self.nodes[at].frame for at in twins}
            only_calls = len(frames) == len(twins) and all(len(frame) > 1 for frame in frames)
            for at in twins:
                # The copies of a subroutine are alike. Other twins, as of a macro, need not be.
                self.nodes[at].scope = self.nodes[at].frame if only_calls and not is_shared else at
