"""Every key of a chip file, stated once: the loader, the C struct and the manual read this."""

from typing import Any, NamedTuple

from .machine import MAX_MEMORY_BYTES, Pipe
from .table import ROWS, UNITS

FORMAT = 1
MAX_CORES = 1024
MAX_FIELD_LIMITS = 64
INT64_MAX = 2**63 - 1

Value = bool | int | float | tuple[float, ...]


class Key(NamedTuple):
    """A key added after the first release needs a `default`, so that older files still load."""

    path: str
    kind: type[Value]
    doc: str
    low: float = 0
    high: float = 0
    multiple: int = 1
    power_of_two: bool = False
    default: Value | None = None


class FieldLimit(NamedTuple):
    """An entry of the table `fields`: the values of one operand that the chip can encode."""

    min: int = -INT64_MAX
    max: int = INT64_MAX
    multiple: int = 1
    instead: str = ""

    def __str__(self) -> str:
        words = {"min": "at least", "max": "at most", "multiple": "a multiple of"}
        rules = [f"{words[part]} {value}" for part, value in self.given().items() if part in words]
        return " and ".join(rules) or "any value"

    def given(self) -> dict[str, Any]:
        """The parts that differ from their defaults."""
        defaults = self._field_defaults
        return {part: value for part, value in self._asdict().items() if value != defaults[part]}


def flag_pair(src: int, dst: int) -> str:
    """A key of the table `lacks.flags`."""
    return f"{Pipe(src)}->{Pipe(dst)}"


PATHS = tuple(dict.fromkeys(row.path.chip_key for row in ROWS if row.path))
VECTOR_OPCODES = {row.name: row.opcode for row in UNITS["vector"]}
QUEUED_PIPES = tuple(str(pipe) for pipe in Pipe if pipe is not Pipe.S)


def _cycles(path: str, doc: str, low: int = 0, high: int = 100_000) -> Key:
    return Key(path, int, doc, low, high)


def _later_cycles(path: str, doc: str) -> Key:
    """A cost that older chip files did not have."""
    return Key(path, int, doc, 0, 100_000_000, default=0)


def _rate(path: str, doc: str) -> Key:
    return Key(path, float, doc, 0.01, 1_000_000)


def _power_of_two(path: str, doc: str, low: int, high: int) -> Key:
    return Key(path, int, doc, low, high, power_of_two=True)


def _memory(name: str, low: int = 1024, multiple: int = 1024) -> Key:
    return Key(f"memory.{name}", int, f"bytes of {name.upper()}", low, MAX_MEMORY_BYTES, multiple)


def _rule(name: str, doc: str) -> Key:
    return Key(f"limits.{name}", bool, doc, default=False)


def _gap(memory: str) -> Key:
    doc = f"unless 0, gaps in GM of a copy to or from {memory.upper()} are whole datablocks, and at"
    doc += " most this many bytes"
    return Key(f"limits.{memory}_gap", int, doc, 0, 2**32 - 32, 32, default=0)


# The paths that older chip files did not have: rate, setup, min_interval and latency.
_PATH_DEFAULTS: dict[str, tuple[Value, ...]] = {
    "gm_to_l0": (122.0, 0, 21, 0),
    "l1_to_fb": (32.0, 0, 3, 30),
}


def _path(name: str) -> tuple[Key, ...]:
    keys = (
        _rate(f"paths.{name}.rate", "bytes a cycle"),
        _cycles(f"paths.{name}.setup", "cycles for which an instruction holds the pipe besides"),
        _cycles(f"paths.{name}.min_interval", "fewest cycles from one start to the next", 1),
        _cycles(
            f"paths.{name}.latency", "cycles from leaving the pipe to completion, without GM's"
        ),
    )
    defaults = _PATH_DEFAULTS.get(name, (None,) * len(keys))
    return tuple(key._replace(default=value) for key, value in zip(keys, defaults, strict=True))


_SCALAR_COSTS = {
    "alu": "a plain integer instruction",
    "mul": "a multiplication",
    "div": "a division or square root",
    "float_op": "a float instruction or conversion",
    "branch": "a branch or jump",
    "ub_load": "a load from UB",
    "store": "a store",
    "dispatch": "handing an instruction to a pipe",
}

# What a real card forbids. A run that breaks one of these gets a warning.
LIMITS = (
    _rule("strides_are_gaps", "a copy's strides are at least as long as its bursts"),
    _gap("l1"),
    _gap("ub"),
    _rule("distinct_writes", "no load or Fixpipe instruction writes a byte twice"),
    _rule("exact_in_place", "copy_ub_to_ub works in place or apart, and vgather only apart"),
    _rule("aligned_scalars", "ld and st are aligned to the size of their type"),
    _rule("drained_unit_flags", "no unit flag is full when a block ends"),
    _rule("one_cross_mode", "a cross-core id is drained before it is used in another mode"),
)

KEYS = (
    Key("clock_mhz", float, "the core clock", 1, 100_000),
    Key("calibrated", bool, "whether the figures were fitted to measurements; reports say so"),
    Key("split", bool, "true: separate cube and vector cores; false: coupled cores"),
    Key("groups", int, "coupled cores, or groups of one cube core and vector cores", 1, MAX_CORES),
    Key("vector_cores", int, "vector cores in a group; 0 unless split", 0, 8),
    Key("in_order_pipes", bool, "false: dependent instructions on one pipe need a barrier"),
    Key("mmad_ordered_fractals", int, "fractals of C from which mmads need no barrier", 0, 65536),
    *(_memory(name) for name in ("ub", "l1", "l0a", "l0b", "l0c")),
    _memory("bt", 0, 64),
    _memory("fb", 0, 128)._replace(default=2048),
    Key("icache.size", int, "bytes; size / line / ways is a power of two", 64, 1 << 22),
    _power_of_two("icache.line", "bytes in a line", 16, 4096),
    Key("icache.ways", int, "lines in a set", 1, 16),
    Key("icache.prefetch", int, "further lines that a miss fetches", 0, 64),
    _cycles("icache.miss_cycles", "cycles until the missed line arrives"),
    _cycles("icache.fill_cycles", "cycles between the prefetched lines"),
    _power_of_two("dcache.size", "bytes in the scalar unit's direct-mapped cache", 64, 1 << 22),
    _power_of_two("dcache.line", "bytes in a line", 16, 4096),
    Key("dcache.coherent", bool, "false: scalar accesses to GM need dcci"),
    _cycles("dcache.hit_cycles", "cycles of a load that hits", 1, 1000),
    _cycles("dcache.miss_cycles", "cycles of a load that misses", 1),
    _later_cycles("dcache.warm_miss_cycles", "the same in a repeated launch, when L2 holds the "
                  "line; 0 for miss_cycles"),
    *(_cycles(f"scalar.{k}", f"cycles of {what}", 1, 1000) for k, what in _SCALAR_COSTS.items()),
    _cycles("sync.flag_latency", "cycles from a set_flag until its wait can pass"),
    _cycles("sync.barrier_cycles", "cycles that a pipe_barrier adds to the wait"),
    _cycles("sync.cross_latency", "cycles that a cross-core flag travels", 1),
    _cycles("launch.start_cycles", "cycles from the launch to the first core's start"),
    _cycles("launch.core_cycles", "cycles between the starts of two cores"),
    _cycles("launch.block_cycles", "cycles between two blocks on one core", 1),
    _cycles("launch.finish_cycles", "cycles that each core in use adds to the end of a run"),
    _later_cycles("launch.gap_cycles", "cycles from one launch's end to the next one's start"),
    _later_cycles("launch.first_cycles", "what a process's first launch adds to start_cycles"),
    *(Key(f"queue_depth.{p}", int, "instructions that can wait", 1, 1024) for p in QUEUED_PIPES),
    *(Key(f"in_flight.{p}", int, "instructions under way at once", 1, 256) for p in QUEUED_PIPES),
    _cycles("vector.setup", "cycles for which an instruction holds the pipe besides its repeats"),
    _cycles("vector.latency", "cycles from leaving the pipe to completion"),
    *(
        Key(f"vector.cycles.{name}", tuple, "cycles a repeat: [16-bit, 32-bit]", 0.01, 10_000,
            default=(1.0, 1.0))
        for name in VECTOR_OPCODES
    ),
    _power_of_two("banks.groups", "bank groups of UB, interleaved by datablock", 1, 64),
    _power_of_two("banks.span", "bytes of UB after which each group's next bank starts",
                  1024, MAX_MEMORY_BYTES),
    Key("banks.read_write_cycles", float, "cycles lost when a repeat reads and writes one bank",
        0, 100),
    Key("banks.l1_contention", float, "cycles lost by each of MTE1 and MTE2 for each cycle in "
        "which MTE1 reads L1 during a copy into it", 0, 100),
    Key("banks.ub_contention", float, "cycles for which loads from GM cannot write UB, for each "
        "cycle of a store from it", 0, 100, default=0.0),
    _cycles("cube.setup", "cycles for which an mmad holds the pipe besides its fractals"),
    _cycles("cube.latency", "cycles from leaving the pipe to completion"),
    *(_rate(f"cube.macs.{t}", "multiply-adds a cycle") for t in ("f16", "bf16", "f32", "s8")),
    Key("cube.s4_speedup", float, "the multiply-adds of s4, in those of s8", 0.01, 100,
        default=2.0),
    Key("cube.hf32_speedup", float, "the multiply-adds with hf32, in those of f32", 0.01, 100,
        default=2.0),
    *(key for name in PATHS for key in _path(name)),
    Key("load3d.filter_cost", float, "the time of a 3D load whose filter is larger than 1 x 1, in "
        "plain loads of as many bytes", 1, 100, default=1.0),
    _power_of_two("gm.min_piece", "bytes in the smallest request; at most l2.line", 32, 4096),
    Key("gm.outstanding", int, "requests that a core can have under way, each way", 1, 65536),
    Key("gm.same_line_cost", float, "how many times as long L2, or HBM on a bypass, takes for "
        "lines that another core is accessing", 1, 100),
    _later_cycles("gm.line_handover_cycles", "cycles that a store waits after another core's "
                  "store to the same line"),
    Key("gm.atomic_cost", float, "the time of an atomic write, in plain writes", 1, 100),
    Key("hbm.size_mib", int, "MiB of GM, which a Device hands out", 1, 1 << 24, default=65536),
    _rate("hbm.rate", "peak bytes a cycle, for all cores together"),
    Key("hbm.access_bytes", float, "what each access costs besides its data, in bytes", 0, 65536),
    Key("hbm.write_cost", float, "the time of a write, in reads", 0.01, 100),
    _cycles("hbm.latency", "cycles of a read that misses L2, on an idle chip", 1),
    _later_cycles("hbm.bypass_latency", "the same for a read that bypasses L2; 0 for latency"),
    _cycles("hbm.queue_cycles", "what full load adds to the mean request's latency"),
    _cycles("hbm.tail_cycles", "what full load adds besides to a copy's slowest request"),
    Key("hbm.store_wait", float, "the share of the backlog of reads that bypass L2 that a store "
        "waits behind", 0, 10, default=0.0),
    Key("l2.size", int, "bytes; 0 for no L2", 0, 1 << 31, 1024),
    _power_of_two("l2.line", "bytes in a line, and in the largest request", 32, 4096),
    _rate("l2.rate", "bytes a cycle, for all cores together"),
    Key("l2.miss_cost", float, "the time that L2 spends on a read that misses, in hits", 1, 100),
    Key("l2.write_cost", float, "the time that L2 spends on a write, in hits", 0.01, 100,
        default=1.0),
    _cycles("l2.latency", "cycles of a read that hits", 1),
    _cycles("l2.write_latency", "cycles until a write is acknowledged", 1),
    *LIMITS,
)  # fmt: skip
BY_PATH = {key.path: key for key in KEYS}


def _allowed(key: Key) -> str:
    if key.kind is bool:
        return "true, false"
    step = f", by {key.multiple}" if key.multiple > 1 else ""
    if key.power_of_two:
        step = ", a power of two"
    return f"{key.low}..{key.high}{step}"


def markdown_table() -> str:
    """The manual's table, with one row for the keys that every pipe, path or mnemonic has."""
    families = {"PIPE": QUEUED_PIPES, "PATH": PATHS, "MNEMONIC": VECTOR_OPCODES}
    general = {name: family for family, names in families.items() for name in names}
    rows = {}
    for key in KEYS:
        path = ".".join(general.get(part, part) for part in key.path.split("."))
        rows[path] = f"| `{path}` | {_allowed(key)} | {key.doc} |\n"
    return "| Key | Values | Meaning |\n|---|---|---|\n" + "".join(rows.values())
