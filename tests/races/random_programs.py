"""Seeded random kernels that cannot fault or hang, but may well race."""

import random
from collections import Counter
from functools import cache
from typing import NamedTuple

from npu_emu.isa.chip import parse_chip

# Each loop has a counter and a slot, which is its counter's low bit.
_COUNTERS, _SLOTS = ("x10", "x11"), ("x12", "x13")
_BLOCK, _SUB_BLOCK, _POINTER, _TEMPORARY = "x5", "x6", "x7", "x8"
_PIPES = {
    "coupled": ("s", "v", "m", "mte1", "mte2", "mte3", "fix"),
    "vector": ("s", "v", "mte2", "mte3"),
    "cube": ("s", "m", "mte1", "mte2", "mte3", "fix"),
}
_HEAD = """\
.kernel random
.in given, u8[65536]
.workspace first, u8[65536]
.workspace second, u8[65536]"""


class Case(NamedTuple):
    source: str
    options: dict


@cache
def _small(chip):
    """Few cores, so that a few blocks already have to share them."""
    return parse_chip(f'extends = "{chip}"\ngroups = 2', chip)


def generate(seed):
    rng = random.Random(seed)
    kind = rng.choice(("coupled", "coupled", "coupled", "vector", "cube", "mixed"))
    blocks = rng.choice((1, 1, 1, 2, 2, 3, 5))
    meets_all = blocks == 2 and rng.random() < 0.7
    lines = [_HEAD]
    if kind == "mixed":
        senders = rng.choices(("cube", "vector"), k=rng.randrange(4))
        passes = rng.choice((1, 1, 3))
        for core in ("cube", "vector"):
            lines += [f".entry {core}", *_Writer(rng, core, meets_all).mixed(senders, passes)]
    else:
        lines += _Writer(rng, kind, meets_all).whole()
    chip = _small("davinci" if kind == "coupled" else "910b")
    shuffle = seed if rng.random() < 0.3 else None
    options = {"chip": chip, "blocks": blocks, "random": True, "shuffle": shuffle}
    return Case("\n".join([*lines, ".end", ""]), options)


class _Writer:
    """Writes the code of one kind of core. Each method returns lines."""

    def __init__(self, rng, core, meets_all):
        self.rng, self.core, self.meets_all = rng, core, meets_all
        pipes = _PIPES[core]
        # With few pipes, flags often chain; with little room, accesses often meet.
        self.pipes = rng.sample(pipes, min(len(pipes), rng.choice((2, 3, 3, 4, 7))))
        self.room = rng.choice((1, 2, 8))
        self.care = rng.choice((0.3, 1, 3))
        self.ids, self.labels, self.depth = Counter(), 0, 0

    def whole(self):
        return self._program(self.sequence(self.rng.randint(2, 9)))

    def mixed(self, senders, passes):
        body = self.sequence(2)
        for id, sender in enumerate(senders):
            if sender == self.core:
                body += [f"cross_set_flag {self._queued_pipe()}, group, {8 + id}"]
            else:
                body += [f"cross_wait_flag {8 + id}"]
            body += self.sequence(self.rng.randint(1, 2))
        again = f"{self.core}_again"
        return self._program([f"{again}:", *body, "add x9, x9, 1", f"blt x9, {passes}, {again}"])

    def _program(self, body):
        self_numbers = [f"getspr {_BLOCK}, block_idx", f"getspr {_SUB_BLOCK}, sub_block_idx"]
        return [*self_numbers, *body, "halt"]

    # Structure

    def sequence(self, length):
        items = [self._item() for _ in range(length)]
        for _ in range(round(self.care * length * self.rng.random())):
            self._synchronise(items)
        return [line for item in items for line in item]

    def _item(self):
        roll = self.rng.random()
        if roll < 0.2 and self.depth < len(_COUNTERS):
            return self._loop()
        if roll < 0.27:
            return self._skippable()
        return getattr(self, f"_on_{self.rng.choice(self.pipes)}")()

    def _label(self):
        self.labels += 1
        return f"{self.core}_{self.labels}"

    def _loop(self):
        counter, slot, label = _COUNTERS[self.depth], _SLOTS[self.depth], self._label()
        passes = self.rng.choice((2, 3, 5, 9) if self.depth == 0 else (2, 5))
        self.depth += 1
        body = self.sequence(self.rng.randint(1, 4))
        self.depth -= 1
        before, after = [f"li {counter}, 0"], []
        for _ in range(self.rng.randrange(3)):
            slots = self.rng.choice((1, 2))
            if flag := self._new_flag(slots):
                each = flag + f" + {slot}" * (slots - 1)
                before += [f"set_flag {flag} + {index}" for index in range(slots)]
                body = [f"wait_flag {each}", *body, f"set_flag {each}"]
                after += [f"wait_flag {flag} + {index}" for index in range(slots)]
        step = [f"add {counter}, {counter}, 1", f"blt {counter}, {passes}, {label}"]
        return [*before, f"{label}:", f"and {slot}, {counter}, 1", *body, *step, *after]

    def _skippable(self):
        label, condition = self._label(), self.rng.choice((_BLOCK, *_SLOTS[: self.depth]))
        meets_all, self.meets_all = self.meets_all, False
        body = self.sequence(self.rng.randint(1, 2))
        self.meets_all = meets_all
        return [f"{self.rng.choice(('beqz', 'bnez'))} {condition}, {label}", *body, f"{label}:"]

    def _new_flag(self, count=1):
        pair = tuple(self.rng.sample(self.pipes, 2))
        self.ids[pair] += count
        return f"{pair[0]}, {pair[1]}, {self.ids[pair] - count}" if self.ids[pair] <= 8 else None

    def _queued_pipe(self):
        return self.rng.choice([pipe for pipe in self.pipes if pipe != "s"])

    def _synchronise(self, items):
        rng, roll = self.rng, self.rng.random()
        first = rng.randint(0, len(items))
        second = rng.choice((first, rng.randint(first, len(items))))
        if roll < 0.2:
            halves = [f"pipe_barrier {'all' if roll < 0.04 else self._queued_pipe()}"]
        elif roll < 0.45 and self.meets_all and self.ids["cross"] < 8:
            id = self.ids["cross"]
            self.ids["cross"] += 1
            halves = [f"cross_set_flag {self._queued_pipe()}, all, {id}", f"cross_wait_flag {id}"]
        elif flag := self._new_flag():
            halves = [f"set_flag {flag}", f"wait_flag {flag}"]
        else:
            return
        items.insert(second, halves[-1:])
        items.insert(first, halves[:-1])

    # Operands

    def _offset(self, unit, places, extra=()):
        """Some units, perhaps moving up or down with a register."""
        rng = self.rng
        offset = unit * rng.randrange(places * self.room)
        register = rng.choice((None, *_COUNTERS[: self.depth], *_SLOTS[: self.depth], *extra))
        step = unit * rng.choice((1, 2, places, -1, -3))
        if register is None:
            return str(offset)
        return f"{offset + max(0, -9 * step)} + {register} * {step}"

    def _on_chip(self, memory, unit=32, places=8):
        return f"{memory}_BASE + {self._offset(unit, places)}"

    def _gm(self, unit=1, writes=False):
        """The lines that point at a tensor."""
        rng = self.rng
        tensor = rng.choice(("first", "first", "second", *(() if writes else ("given",))))
        own = rng.choice((0, 64, 8192, 8192))
        return [
            f"ldarg {_POINTER}, {tensor}",
            f"madd {_POINTER}, {_BLOCK}, {own}, {_POINTER}",
            f"madd {_POINTER}, {_SUB_BLOCK}, {own // 2}, {_POINTER}",
            *self._moved(unit * rng.choice((1, 4, 32))),
        ]

    def _moved(self, unit):
        offset, _, moving = self._offset(unit, 8).partition(" + ")
        register, _, step = (moving or "x0 * 0").partition(" * ")
        return [
            f"madd {_TEMPORARY}, {register}, {step}, {offset}",
            f"add {_POINTER}, {_POINTER}, {_TEMPORARY}",
        ]

    def _bursts(self, any_length, gm):
        rng = self.rng
        length = rng.choice((4, 12, 32, 40, 128) if any_length else (32, 64, 128))
        if rng.random() < 0.5:
            return str(length)
        strides = {side: 32 * rng.randint(4, 9) for side in ("src", "dst")}
        strides |= {gm: length + rng.choice((0, 4, 32, 96))} if gm else {}
        spelled = ", ".join(f"{side}_stride={stride}" for side, stride in strides.items())
        return f"{length}, bursts={rng.randint(2, 6)}, {spelled}"

    def _atomic(self):
        return self.rng.choice(("", "", ", atomic=add", ", atomic=add", ", atomic=max"))

    def _lanes(self, lanes, *operands):
        rng, roll = self.rng, self.rng.random()
        options = [f"repeat={rng.choice((0, 1, 1, 1, 2, 3))}"]
        if roll < 0.25:
            options = [f"count={rng.randint(1, 3 * lanes)}"]
        elif roll < 0.5:
            options += [f"mask={rng.randint(0, lanes)}"]
        elif roll < 0.8:
            patterns = (0x5555555555555555, 0xAAAAAAAAAAAAAAAA, 1 << rng.randrange(64), 0xFF00, 0)
            options += [f"mask_{half}={rng.choice(patterns):#x}" for half in ("lo", "hi")]
        for operand in operands:
            if rng.random() < 0.3:
                options += [f"{operand}_bs={rng.randint(operand == 'dst', 3)}"]
            if rng.random() < 0.3:
                options += [f"{operand}_rs={rng.choice((0, 1, 8, 9, 16))}"]
        return ", ".join(options)

    # Instructions, by pipe

    def _on_s(self):
        rng = self.rng
        name = f"{rng.choice(('ld', 'st'))}.{rng.choice(('u8', 'u16', 'u32', 'u64'))} x20"
        if self.core == "cube" or rng.random() < 0.4:
            setup = self._gm(writes=True)
        else:
            setup = [f"li {_POINTER}, UB_BASE", *self._moved(rng.choice((3, 32)))]
        if rng.random() < 0.6:
            return [*setup, f"{name}, {_POINTER}"]
        label, step = self._label(), rng.choice((0, 1, 4, 8, 32, -8, -33))
        access = f"{name}, {_POINTER} + {max(0, -12 * step)}"
        advance = [f"add {_POINTER}, {_POINTER}, {step}", "sub x21, x21, 1", f"bnez x21, {label}"]
        return [*setup, f"li x21, {rng.randint(2, 12)}", f"{label}:", access, *advance]

    def _on_v(self):
        rng = self.rng
        a, b, c = (self._on_chip("UB") for _ in range(3))
        element, lanes = rng.choice((("f16", 128), ("f32", 64)))
        choices = [
            f"vadd.{element} {a}, {b}, {c}, {self._lanes(lanes, 'dst', 'src0', 'src1')}",
            f"vabs.{element} {a}, {b}, {self._lanes(lanes, 'dst', 'src')}",
            f"vdup.{element} {a}, 1, {self._lanes(lanes, 'dst')}",
            f"vaxpy.{element} {a}, {b}, 2, {self._lanes(lanes, 'dst', 'src')}",
            f"vconv.{rng.choice(('f16.f32', 'f32.f16'))} {a}, {b}, {self._lanes(64, 'dst', 'src')}",
            f"{rng.choice(('vcadd', 'vcgmax', 'vcpadd'))}.{element} {a}, {b}, "
            + self._lanes(lanes, "src"),
            f"vcmps.{element} {a}, {b}, 0, lt, repeat={rng.randint(1, 3)}",
            f"vbrcb.{element} {a}, {b}, dst_bs={rng.randint(1, 2)}",
            f"vtranspose.f16 {a}, {b}",
            f"copy_ub_to_ub {a}, {b}, {self._bursts(False, None)}",
        ]
        if self.core == "coupled":
            choices += [f"copy_l0c_to_ub.f32.f32 {a}, {self._l0c()}, {rng.randint(1, 20)}, 16"]
        return [rng.choice(choices)]

    def _on_mte2(self):
        rng, choices = self.rng, []
        if self.core != "cube":
            copy = f"copy_gm_to_ub {self._on_chip('UB')}, {_POINTER}, {self._bursts(True, 'src')}"
            choices += [copy] * 3
        if self.core != "vector":
            l1, rows, cols = self._on_chip("L1", 128), rng.randint(1, 20), rng.randint(1, 40)
            choices += [
                f"copy_gm_to_l1 {l1}, {_POINTER}, {self._bursts(False, 'src')}",
                f"copy_nd_to_nz.f16 {l1}, {_POINTER}, {rows}, {cols}, src_stride={cols + rows}",
                f"fill_l1.f16 {l1}, 0, {32 * rows}",
            ]
        return [*self._gm(2), rng.choice(choices)]

    def _on_mte3(self):
        rng, choices = self.rng, []
        ub, l1 = self._on_chip("UB"), self._on_chip("L1", 128)
        if self.core != "cube":
            name = f"copy_ub_to_gm.{rng.choice(('f32', 'f32', 'f16'))}"
            choices += [f"{name} {_POINTER}, {ub}, {self._bursts(True, 'dst')}{self._atomic()}"] * 3
        if self.core != "vector":
            choices += [f"copy_l1_to_gm {_POINTER}, {l1}, {self._bursts(False, 'dst')}"]
        if self.core == "coupled":
            choices += [f"copy_ub_to_l1 {l1}, {ub}, {self._bursts(False, None)}"]
        return [*self._gm(4, writes=True), rng.choice(choices)]

    def _on_mte1(self):
        rng, side = self.rng, self.rng.choice("ab")
        operands = f"{self._on_chip(f'L0{side.upper()}', 512, 1)}, {self._on_chip('L1', 128)}"
        strides = f"src_stride={rng.randint(0, 2)}, dst_stride={rng.randint(1, 2)}"
        return [f"load2d_{side}.f16 {operands}, repeat={rng.randint(1, 3)}, {strides}"]

    def _l0c(self):
        return self._on_chip("L0C", 1024, 2)

    def _on_m(self):
        rng, c = self.rng, self._l0c()
        m, n = rng.choice(((16, 16), (16, 32), (32, 16), (48, 48), (32, 80)))
        a, b = (self._on_chip(memory, 512, 1) for memory in ("L0A", "L0B"))
        mmad = f"mmad.f16 {c}, {a}, {b}, {m}, 16, {n}, acc={rng.randrange(2)}"
        if "fix" not in self.pipes or rng.random() < 0.7:
            return [mmad]
        drain = f"copy_l0c_to_gm.f32.f32 {_POINTER}, {c}, {m}, {n}, unit_flag=3"
        return [f"{mmad}, unit_flag=3", *self._gm(4, writes=True), drain]

    def _on_fix(self):
        rng = self.rng
        m, n = rng.randint(1, 20), rng.randint(1, 36)
        if rng.random() < 0.3:
            return [f"copy_l0c_to_l1.f16.f32 {self._on_chip('L1', 128)}, {self._l0c()}, {m}, 32"]
        options = f"dst_stride={n + rng.choice((0, 3, 40))}{self._atomic()}"
        copy = f"copy_l0c_to_gm.f32.f32 {_POINTER}, {self._l0c()}, {m}, {n}, {options}"
        return [*self._gm(4, writes=True), copy]
