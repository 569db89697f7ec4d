"""Seeded random kernels with no flags of their own that matter, which cannot fault or hang.

`SYNC` stands after each access. A copy whose place is known only at run time is marked `MOVING`:
two such writes on one pipe are their author's to order.
"""

import random
from typing import NamedTuple

SYNC, MOVING = "; sync", "; moving"

_HEAD = """\
.kernel random
; directive
.dim    n, 3
.in     x, s32[4096]
.inout  z, s32[4096]
.inout  w, s32[4096]
.inout  dump, s32[16384]
.reg    two, three, wrap, coin, ptr, other, t, size, front, back, link, depth
"""
_UNITS = {"ub": 256, "l1": 512, "l0a": 512, "l0b": 512, "l0c": 1024}  # bytes in a slot
_MEMORIES = {"vector": ["ub"], "cube": ["l1", "l0a", "l0b", "l0c"], "coupled": [*_UNITS]}


class Buffer(NamedTuple):
    name: str
    memory: str
    slots: int


class Case(NamedTuple):
    source: str
    chips: tuple
    n: int


def generate(seed):
    rng = random.Random(seed)
    core = rng.choice(("vector", "vector", "cube", "coupled"))
    chips = ("davinci",) if core == "coupled" else ("davinci", "910b")
    return Case("\n".join(_Writer(rng, core).kernel()), chips, rng.choice((0, 1, 2, 3, 5)))


class _Writer:
    """Each method returns lines."""

    def __init__(self, rng, core):
        self.rng, self.core = rng, core
        self.buffers, self.counters, self.routines = [], [], []
        self.names, self.in_structured_loop = 0, False
        self.tricks = rng.choice((0, 0.1, 0.4))  # how often an address hides behind a pointer

    def kernel(self):
        lines = [_HEAD, *self._declare(), *self._fill()]
        subroutines = []
        for _ in range(self.rng.choice((0, 0, 1, 2))):
            name = self._name("routine")
            body = self._sequence(self.rng.randint(1, 3), 1)
            subroutines += [f"{name}:", "sub sp, sp, 8", "st.u64 ra, sp", *body]
            subroutines += ["ld.u64 ra, sp", "add sp, sp, 8", "ret"]
            self.routines.append(name)
        lines += self._sequence(self.rng.randint(2, 6), 3)
        return [*lines, *self._dump(), "halt", *subroutines, ".end", ""]

    def _name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def _declare(self):
        for memory in _MEMORIES[self.core]:
            for _ in range(self.rng.randint(2, 4) if memory == "ub" else self.rng.randint(1, 2)):
                buffer = Buffer(self._name("b"), memory, self.rng.choice((1, 2, 2, 3, 4)))
                earlier = [
                    b for b in self.buffers if b.memory == memory and b.slots >= buffer.slots
                ]
                place = ""
                if earlier and self.rng.random() < 0.3:
                    under = self.rng.choice(earlier)
                    place = f", at={under.name}[{self.rng.randint(0, under.slots - buffer.slots)}]"
                self.buffers.append(buffer)
                shape = f"s32[{buffer.slots}, {_UNITS[memory] // 4}], layout=nd"
                yield f".buffer {buffer.name}, {memory}, {shape}{place}"

    def _fill(self):
        for name, memory, slots in self.buffers:
            if memory in ("ub", "l1"):
                yield f"copy_gm_to_{memory} {name}, x[{self.names * 8}], sizeof({name}) {SYNC}"
                self.names += 1
            for slot in range(slots if memory.startswith("l0") else 0):
                first = {each.memory: each.name for each in reversed(self.buffers)}
                if memory == "l0c":
                    operands = f"{first['l0a']}, {first['l0b']}, 16, 16, 16"
                    yield f"mmad.f16 {name}[{slot}], {operands} {SYNC}"
                else:
                    yield f"load2d_{memory[-1]}.f16 {name}[{slot}], {first['l1']} {SYNC}"
        self.swapped = self.rng.choice(self.buffers)
        yield f"li front, {self.swapped.name}[0]"
        yield f"li back, {self.swapped.name}[{self.swapped.slots - 1}]"

    def _dump(self):
        for index, (name, memory, slots) in enumerate(self.buffers):
            if memory in ("ub", "l1"):
                yield f"copy_{memory}_to_gm dump[{index * 1024}], {name}, sizeof({name}) {SYNC}"
            elif memory == "l0c":
                operands = f"dump[{index * 1024}], {name}, {16 * slots}, 16"
                yield f"copy_l0c_to_gm.f32.f32 {operands} {SYNC}"

    # Structure

    def _sequence(self, length, depth):
        return [line for _ in range(length) for line in self._item(depth)]

    def _item(self, depth):
        roll = self.rng.random()
        if depth and roll < (0.45 if depth == 3 else 0.2):
            return self._loop(depth)
        if depth and roll < 0.55 and self.rng.random() < 0.4:
            return self._branch(depth)
        if roll > 0.93 and self.routines:
            return [f"call {self.rng.choice(self.routines)}"]
        if roll > 0.9 and self.in_structured_loop:
            return [f".if {self._condition()}", self.rng.choice((".break", ".continue")), ".endif"]
        if roll > 0.86:
            return self._own_sync()
        if roll > 0.74:
            return self._turn()
        return self._pipeline() if roll > 0.6 else self._access()

    def _loop(self, depth):
        rng, counter, style = self.rng, self._name("i"), self.rng.randrange(4)
        stop = rng.choice(("n", "n + 1", 2, 3, 4))
        outer, self.in_structured_loop = self.in_structured_loop, style < 2
        self.counters.append((counter, stop))
        body = self._sequence(rng.randint(1, 5), depth - 1) + self._turn()
        self.counters.pop()
        self.in_structured_loop = outer
        if style < 2:
            return [f".for {counter}, 0, {stop}", *body, ".endfor"]
        top, end = self._name("top"), self._name("end")
        start = [f".reg {counter}", f"li {counter}, 0", f"{top}:"]
        step, limit = f"add {counter}, {counter}, 1", f"mv t, {stop}"
        if style == 2:
            loop = [*start, *body, step, limit, f"blt {counter}, t, {top}"]
        else:
            loop = [*start, limit, f"bge {counter}, t, {end}", *body, step, f"j {top}", f"{end}:"]
        return [".rept 1", *loop, ".endr"]  # which frees the counter's register

    def _branch(self, depth):
        first = self._sequence(self.rng.randint(1, 2), depth - 1)
        if self.rng.random() < 0.4:
            label = self._name("skip")
            return [
                f"beqz {self.rng.choice(('two', 'coin', 'three'))}, {label}",
                *first,
                f"{label}:",
            ]
        second = self._sequence(self.rng.randint(0, 2), depth - 1)
        return [f".if {self._condition()}", *first, ".else", *second, ".endif"]

    def _condition(self):
        counters = [f"{name} {test}" for name, _ in self.counters for test in ("> 0", "% 2", "< n")]
        return self.rng.choice(("two", "three == 1", "coin", "n > 1", *counters))

    def _turn(self):
        label = self._name("kept")
        return self.rng.choice(
            (
                ["xor two, two, 1"],
                ["xor two, two, 1"],
                ["mv two, 1 - two"],
                ["add three, three, 1", "rem three, three, 3"],
                ["add wrap, wrap, 1", f"blt wrap, 3, {label}", "li wrap, 0", f"{label}:"],
                ["add depth, depth, 1", "ld.s32 coin, x[depth % 64]", "and coin, coin, 1"],
                ["mv t, front", "mv front, back", "mv back, t"],
            )
        )

    def _own_sync(self):
        pipes = ["mte2", "mte3", "v" if self.core != "cube" else "mte1"]
        src, dst = self.rng.sample(pipes, 2)
        flag = f"{src}, {dst}, {self.rng.choice(('0', '1', 'two', 'three + 2'))}"
        barrier = f"pipe_barrier {self.rng.choice((src, 'all'))}"
        return self.rng.choice(([f"set_flag {flag}", f"wait_flag {flag}"], [barrier]))

    # Operands

    def _index(self, slots):
        choices = [str(self.rng.randrange(slots))]
        choices += ["two", "two", "two", "1 - two", "coin"] * (slots > 1)
        choices += ["three", "wrap", "(three + 1) % 3", "two + 1"] * (slots > 2)
        for name, stop in self.counters:
            choices += [f"({name} + {self.rng.randrange(3)}) % {slots}"]
            choices += [name] if isinstance(stop, int) and stop <= slots else []
        return self.rng.choice(choices)

    def _place(self, memory, pointer):
        """The lines that prepare an address, and the address."""
        rng = self.rng
        name, _, slots = buffer = rng.choice([b for b in self.buffers if b.memory == memory])
        if buffer == self.swapped and rng.random() < 0.3:
            return [], rng.choice(("front", "back"))
        address = f"{name}[{self._index(slots)}]"
        if rng.random() >= self.tricks:
            return [], address
        setup = [f"mv {pointer}, {address}"]
        if rng.random() < 0.2:
            setup += [f"st.u64 {pointer}, sp - 8", f"ld.u64 {pointer}, sp - 8", MOVING]
        elif rng.random() < 0.3:
            rival = rng.choice([b for b in self.buffers if b.memory == memory]).name
            setup += [".if coin", f"li {pointer}, {rival}", ".endif"]
        return setup, pointer

    def _gm(self, writes):
        rng = self.rng
        tensor = rng.choice(("z", "w") if writes else ("x", "x", "x", "z", "w"))
        steps = [f" + {name} * {rng.choice((64, 256))}" for name, _ in self.counters]
        moved = rng.choice(("", " + two * 256", *steps, *steps))
        address = f"{tensor}[{64 * rng.randrange(6)}{moved}]"
        setup = [MOVING] if "i" in moved else []
        if rng.random() < self.tricks:
            return [*setup, f"mv link, {address}"], "link"
        return setup, address

    def _length(self, unit):
        """In bytes, within a slot."""
        return self.rng.choice((unit, unit, unit // 2, f"min(n + 1, {unit // 64}) * 64"))

    # Instructions

    def _copy(self, src, dst, src_place=None, dst_place=None):
        (first, source), (second, target) = (
            given or (self._gm(side == 1) if memory == "gm" else self._place(memory, pointer))
            for side, (memory, pointer, given) in enumerate(
                ((src, "ptr", src_place), (dst, "other", dst_place))
            )
        )
        if dst in ("l0a", "l0b"):
            line = f"load2d_{dst[-1]}.f16 {target}, {source}"
        elif src == "l0c":
            types, rows = {"gm": ("f32.f32", 16), "l1": ("f16.f32", 16), "ub": ("f32.f32", 4)}[dst]
            line = f"copy_l0c_to_{dst}.{types} {target}, {source}, {rows}, 16"
        else:
            line = f"copy_{src}_to_{dst} {target}, {source}, {self._length(256)}"
        mark = MOVING if MOVING in second else ""
        return [*first, *second, f"{line} {SYNC}{mark}"]

    def _pipeline(self):
        """A tile in and out of one slot, as real kernels have it."""
        memory = "l1" if self.core == "cube" else "ub"
        name, _, slots = self.rng.choice([b for b in self.buffers if b.memory == memory])
        place = [], f"{name}[{self._index(slots)}]"
        work = [f"vadds.s32 {place[1]}, {place[1]}, 3 {SYNC}"]
        if memory == "l1":
            work = self._copy("l1", "l0a", src_place=place)
        store = self._copy(memory, "gm", src_place=place) if self.rng.random() < 0.7 else []
        return [*self._copy("gm", memory, dst_place=place), *work, *store]

    def _access(self):
        vector = [("gm", "ub"), ("ub", "gm"), "vector", "vector", "rows", "spill", "scalar"]
        cube = [("gm", "l1"), ("l1", "gm"), ("l1", "l0a"), ("l1", "l0b"), ("l0c", "gm")]
        cube += [("l0c", "l1"), "mmad", "mmad", "scalar"]
        both = [*vector, *cube, ("ub", "l1"), ("l0c", "ub")]
        kind = self.rng.choice({"vector": vector, "cube": cube, "coupled": both}[self.core])
        return self._copy(*kind) if isinstance(kind, tuple) else getattr(self, f"_{kind}")()

    def _vector(self):
        (first, dst), (second, src) = self._place("ub", "ptr"), self._place("ub", "other")
        lanes = self.rng.choice(("", ", count=32", ", count=n * 8", ", mask=8, repeat=2, dst_rs=2"))
        offset = self.rng.choice(("", " + 32")) if "mask" in lanes else ""
        lanes += ", src0_rs=2, src1_rs=2" if "mask" in lanes else ""
        return [*first, *second, f"vadd.s32 {dst}{offset}, {src}, {dst}{lanes} {SYNC}"]

    def _rows(self):
        """A pointer that walks through a slot, perhaps over its own tracks."""
        (setup, start), label = self._place("ub", "ptr"), self._name("row")
        step, count = self.rng.choice((0, 32, 32, 64)), self.rng.choice((8, 16, "n * 3"))
        body = [f"vadds.s32 ptr, ptr, 1, count={count} {SYNC}", f"add ptr, ptr, {step}"]
        again = ["sub size, size, 1", f"bnez size, {label}"]
        return [*setup, f"mv ptr, {start}", "mv size, n % 3 + 1", f"{label}:", *body, *again]

    def _spill(self):
        """A length that only the run knows, which may reach past the first slot."""
        name, _, slots = self.rng.choice([b for b in self.buffers if b.memory == "ub"])
        size = f"ld.u8 size, x[n]\nrem size, size, {slots}\nadd size, size, 1"
        return [size, f"vmuls.s32 {name}[0], {name}[0], 3, repeat=size {SYNC}"]

    def _mmad(self):
        (first, c), (second, a) = self._place("l0c", "ptr"), self._place("l0a", "other")
        third, b = self._place("l0b", "link")
        sizes = (
            f"{self.rng.choice((16, '16 + n % 1'))}, 16, 16, acc={self.rng.choice((0, 1, 'two'))}"
        )
        return [*first, *second, *third, f"mmad.f16 {c}, {a}, {b}, {sizes} {SYNC}"]

    def _scalar(self):
        on_chip = self.core != "cube" and self.rng.random() < 0.6
        (first, src), (second, dst) = (
            self._place("ub", "ptr") if on_chip else self._gm(True) for _ in range(2)
        )
        load = [*first, f"ld.s32 t, {src} + 4 {SYNC}", "add t, t, 1"]
        return [*load, *second, f"st.s32 t, {dst} + {self.rng.choice((0, 8, 100))} {SYNC}"]
