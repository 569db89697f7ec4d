"""A slow race detector that shares nothing with the core's: no timing, no logs, no summaries.

It gives every executed access a full vector clock, and then compares accesses pair by pair and
byte by byte.
"""

from bisect import bisect_right
from collections import Counter, defaultdict, deque
from typing import NamedTuple

from touched import touched

from npu_emu.isa.machine import Memory, memory_of, tensor_index

PIPES = ("v", "m", "mte1", "mte2", "mte3", "fix")
SCALAR = {"ld", "st"}


class Access(NamedTuple):
    executed: object
    strand: tuple  # (core, pipe), where the scalar unit has the two "pipes" ld and st
    number: int  # in its strand, from 1
    clock: Counter  # how many of each strand had finished before it started


class Oracle:
    def __init__(self, streams):
        self._streams, self._launch = streams.by_core, streams.launch
        self._touches = {}
        tensors = enumerate(streams.launch.kernel.tensors)
        self._inputs = {index for index, tensor in tensors if tensor.role == "in"}

    def races(self, without=(), may_hang=False):
        """Each (kind, pair of lines) that races once the lines in `without` are deleted.
        None if the kernel would then hang, unless `may_hang`: then, those before it does."""
        streams = {
            core: [each for each in stream if each.line not in without]
            for core, stream in self._streams.items()
        }
        accesses, hangs = _Clocks(streams).run()
        if hangs and not may_hang:
            return None
        found, history = set(), defaultdict(list)
        for access in filter(self._touched, accesses):
            for strand, earlier in history.items():
                if not self._rivals(access, strand):
                    continue
                ordered = bisect_right(earlier, access.clock[strand], key=lambda each: each.number)
                for other in earlier[ordered:]:
                    kind = "missing-barrier" if strand == access.strand else "race"
                    verdict = kind, frozenset((access.executed.line, other.executed.line))
                    if verdict not in found and self._conflict(access, other):
                        found.add(verdict)
            history[access.strand].append(access)
        return found

    def _touched(self, access):
        key = id(access.executed)
        if key not in self._touches:
            touches = touched(access.executed, self._launch.kernel.buffers)
            self._touches[key] = [t for t in touches if tensor_index(t.start) not in self._inputs]
        return self._touches[key]

    def _rivals(self, access, strand):
        (core, pipe), (other_core, other_pipe) = access.strand, strand
        if core == other_core and {pipe, other_pipe} <= SCALAR:
            return False
        return strand != access.strand or not self._launch.chip.in_order_pipes

    def _conflict(self, access, other):
        """Whether two accesses that nothing orders need to be ordered."""
        one_core, one_pipe = access.strand[0] == other.strand[0], access.strand == other.strand
        for mine in self._touched(access):
            for theirs in self._touched(other):
                if (
                    (mine.writes or theirs.writes)
                    and not (mine.atomic and mine.atomic == theirs.atomic)
                    and (not one_pipe or self._needs_barrier(access.executed, mine, theirs))
                    and mine.meets(theirs)
                    and (one_core or memory_of(mine.start) == Memory.GM)
                ):
                    return True
        return False

    def _needs_barrier(self, executed, mine, theirs):
        if executed.pipe == "m":
            v = executed.values
            small = (v["m"] // 16) * (v["n"] // 16) < self._launch.chip.mmad_ordered_fractals
            return v["acc"] and small
        both_write = mine.writes and theirs.writes
        return executed.pipe == "v" or (executed.pipe in ("mte2", "mte3") and both_write)


class _Clocks:
    """Runs the queues in any order that the flags allow, and keeps a clock for each."""

    def __init__(self, streams):
        self._queues = {
            (core, "s"): deque((e, Counter()) for e in s) for core, s in streams.items()
        }
        self._queues |= {(core, pipe): deque() for core in streams for pipe in PIPES}
        self._cores = list(streams)
        self._knows = defaultdict(Counter)
        self._done = Counter()
        self._flags, self._signals, self._counters = (defaultdict(deque) for _ in range(3))
        self._units = defaultdict(lambda: (False, Counter()))
        self._accesses = []

    def run(self):
        """Each access after all that happen before it, and whether it ends in a deadlock."""
        moved = True
        while moved:
            moved = False
            for (core, pipe), queue in self._queues.items():
                while queue and self._step(core, pipe, *queue[0]):
                    queue.popleft()
                    moved = True
        return self._accesses, any(self._queues.values())

    def _published(self, core, pipe):
        """What a signal from a pipe tells: all it knows, and that its own work is finished."""
        own = ("ld", "st") if pipe == "s" else (pipe,)
        return self._knows[core, pipe] | Counter({(core, p): self._done[core, p] for p in own})

    def _learn(self, core, pipe, clock):
        self._knows[core, pipe] = self._knows[core, pipe] | clock

    def _step(self, core, pipe, executed, dispatched_with):
        name, v = executed.name, executed.values
        queue = {"set_flag": "src", "wait_flag": "dst", "pipe_barrier": "pipe"}.get(name)
        queue = v["pipe"] if name == "cross_set_flag" else v[queue] if queue else executed.pipe
        if pipe == "s" and queue in PIPES:
            loads = Counter({(core, "ld"): self._done[core, "ld"]})
            self._queues[core, queue].append((executed, self._knows[core, "s"] | loads))
            return True
        self._learn(core, pipe, dispatched_with)
        if name == "set_flag":
            self._flags[core, v["src"], v["dst"], v["id"]].append(self._published(core, pipe))
        elif name == "wait_flag":
            return self._take(core, pipe, self._flags[core, v["src"], v["dst"], v["id"]])
        elif name == "cross_set_flag":
            self._signal(core, v["mode"], v["id"], self._published(core, pipe))
        elif name == "cross_wait_flag":
            return self._take(core, pipe, self._counters[core, v["id"]])
        elif name == "pipe_barrier":
            waited_for = ("s", *PIPES) if queue == "all" else (pipe,)
            if any(self._queues[core, other] for other in waited_for if other != pipe):
                return False
            for other in waited_for:
                self._learn(core, pipe, self._published(core, other))
        else:
            return self._access(core, pipe, executed)
        return True

    def _take(self, core, pipe, clocks):
        if not clocks:
            return False
        self._learn(core, pipe, clocks.popleft())
        return True

    def _signal(self, core, mode, id, clock):
        block, is_first = core[0], core[1] == 0  # a group's first core is its cube core
        near = [c for c in self._cores if mode == "all" or c[0] == block]
        senders = [c for c in near if (c[1] == 0) == is_first]
        receivers = [c for c in near if c not in senders] if mode == "group" else senders
        self._signals[core, mode, id].append(clock)
        if all(self._signals[sender, mode, id] for sender in senders):
            news = Counter()
            for sender in senders:
                news |= self._signals[sender, mode, id].popleft()
            for receiver in receivers:
                self._counters[receiver, id].append(news)

    def _access(self, core, pipe, executed):
        units = [(core, unit) for unit in _units_of(executed)]
        if any(self._units[unit][0] != (pipe == "fix") for unit in units):
            return False
        for unit in units:
            self._learn(core, pipe, self._units[unit][1])
        strand = core, executed.name if pipe == "s" else pipe
        self._done[strand] += 1
        self._accesses.append(Access(executed, strand, self._done[strand], self._knows[core, pipe]))
        if executed.values.get("unit_flag") == 3:
            self._units |= dict.fromkeys(units, (pipe == "m", self._published(core, pipe)))
        return True


def _units_of(executed):
    """The 512-byte units of L0C whose flags an instruction uses."""
    v = executed.values
    if not v.get("unit_flag"):
        return []
    rows, groups = -(-v["m"] // 16) * 16, -(-v["n"] // 16)
    start, pitch = (v["c"], rows) if executed.name == "mmad" else (v["src"], v["src_rows"])
    return [(start + 64 * (g * pitch + r)) // 512 for g in range(groups) for r in range(0, rows, 8)]
