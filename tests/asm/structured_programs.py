"""Random structured programs, each as assembly source and as Python that means the same.

The Python side shares no code with the assembler. For a long run:

    python tests/asm/structured_programs.py 5000
"""

import random
import sys
from collections.abc import Callable
from typing import NamedTuple

import npu_emu

BLOCKS = 2
SHAPE = ("n + 2", "3", "m + 1")  # of the tensor t
MOST_PRINTS = 3000


def wrap(number):
    return (number + 2**63) % 2**64 - 2**63


def divide(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


BINARY = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "&": lambda a, b: a & b,
    "|": lambda a, b: a | b,
    "^": lambda a, b: a ^ b,
    "<": lambda a, b: a < b,
    "<=": lambda a, b: a <= b,
    ">": lambda a, b: a > b,
    ">=": lambda a, b: a >= b,
    "==": lambda a, b: a == b,
    "!=": lambda a, b: a != b,
    "min": min,
    "max": max,
}
DIVIDING = {
    "/": divide,
    "%": lambda a, b: a - b * divide(a, b),
    "ceil_div": lambda a, b: -(-a // b),
    "align_up": lambda a, b: -(-a // b) * b,
}
UNARY = {"-": lambda a: -a, "~": lambda a: ~a, "!": lambda a: not a}
CONSTANTS = (0, 1, 1, 2, 3, 4, 7, 16, 100, -1, -2, -16, 1 << 33, 2**63 - 1, -(2**63))


class Piece(NamedTuple):
    """Source text, and the function that runs it. `run` takes a dict in which each name has a
    one-item list that holds its value, or for a macro's parameter a function that gives it."""

    text: str
    run: Callable


class Break(Exception):
    pass


class Continue(Exception):
    pass


class TooLong(Exception):
    pass


def constant(number):
    return Piece(f"({number})" if number < 0 else str(number), lambda names: number)


def variable(name):
    return Piece(name, lambda names: names[name]() if callable(names[name]) else names[name][0])


def binary(operator, function, a, b):
    is_call = operator[0].isalpha()
    text = f"{operator}({a.text}, {b.text})" if is_call else f"({a.text} {operator} {b.text})"
    return Piece(text, lambda names: wrap(int(function(a.run(names), b.run(names)))))


def choice(condition, then, otherwise):
    return Piece(
        f"({condition.text} ? {then.text} : {otherwise.text})",
        lambda names: (then if condition.run(names) else otherwise).run(names),
    )


def sequence(pieces):
    def run(names):
        for piece in pieces:
            piece.run(names)

    return Piece("\n".join(piece.text for piece in pieces), run)


def one_pass(body, names):
    """Whether the loop goes on."""
    try:
        body.run(names)
    except Continue:
        pass
    except Break:
        return False
    return True


class Context(NamedTuple):
    readable: tuple[str, ...]
    writable: tuple[str, ...]
    depth: int = 0
    in_loop: bool = False
    may_call: bool = True


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.printed = []
        self.serial = 0
        # With many names, few registers are left to hoist into.
        self.registers = tuple(f"r{i}" for i in range(self.random.choice((2, 4, 8, 11))))
        self.fixed = ("n", "m", "s", "block_idx", "block_num", "BLOCKS")
        self.top = Context(self.registers + self.fixed, self.registers)
        self.macros = []
        self.routine = self.body(self.top._replace(depth=2, may_call=False))
        for _ in range(2):
            self.macros.append(self.macro())
        bodies = [self.body(self.top) for _ in range(3)]
        self.main = sequence([*bodies, self.show(*map(variable, self.registers))])

    def name(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    # ---- Expressions

    def expression(self, context, depth=None):
        pick = self.random.choice
        depth = pick((0, 1, 1, 2, 2, 3, 5)) if depth is None else depth
        if depth == 0:
            is_constant = self.random.random() < 0.3
            return constant(pick(CONSTANTS)) if is_constant else variable(pick(context.readable))
        a, b, c = (self.expression(context, pick((0, depth - 1))) for _ in range(3))
        a = self.expression(context, depth - 1) if pick((True, False)) else a
        kind = pick(("sum", "sum", "any", "any", "divide", "by constant", "shift", "other"))
        if kind in ("sum", "any"):
            operator = pick("+-*" if kind == "sum" else list(BINARY))
            return binary(operator, BINARY[operator], a, b)
        if kind == "divide":
            return choice(b, binary(*pick(list(DIVIDING.items())), a, b), c)
        if kind == "by constant":
            return binary(*pick(list(DIVIDING.items())), a, constant(pick((1, 2, 3, 16, -4))))
        if kind == "shift":
            count = pick((constant(pick((0, 1, 5, 63))), binary("&", BINARY["&"], b, constant(63))))
            return binary(*pick((("<<", int.__lshift__), (">>", int.__rshift__))), a, count)
        return pick((self.unary, self.logical, self.address, self.choice))(a, b, c)

    def unary(self, a, *_):
        operator = self.random.choice(list(UNARY))
        return Piece(
            f"({operator}{a.text})", lambda names: wrap(int(UNARY[operator](a.run(names))))
        )

    def logical(self, a, b, _):
        if self.random.random() < 0.5:
            return Piece(f"({a.text} && {b.text})", lambda ns: int(bool(a.run(ns) and b.run(ns))))
        return Piece(f"({a.text} || {b.text})", lambda ns: int(bool(a.run(ns) or b.run(ns))))

    def choice(self, a, b, c):
        return choice(a, b, c)

    def address(self, *indices):
        """The offset of an element of the tensor `t` or of the fractal buffer `z`."""
        masks = (1, 1, 7) if self.random.random() < 0.5 else (1, 31, 63)
        i, j, k = (
            binary("&", BINARY["&"], e, constant(m)) for e, m in zip(indices, masks, strict=True)
        )

        def in_tensor(names):
            return ((i.run(names) * 3 + j.run(names)) * (names["m"][0] + 1) + k.run(names)) * 4

        def in_buffer(names):
            row, column = j.run(names), k.run(names)
            fractal = i.run(names) * 8 + row // 16 * 4 + column // 16
            return (fractal * 256 + row % 16 * 16 + column % 16) * 2

        array, run = ("t", in_tensor) if masks[-1] == 7 else ("z", in_buffer)
        return Piece(f"({array}[{i.text}, {j.text}, {k.text}] - {array})", run)

    def small(self, context, low):
        """An expression whose value is in low..low + 3."""
        if self.random.random() < 0.3:
            name = self.random.choice(("n", "m", "block_idx"))
            return binary("+", BINARY["+"], variable(name), constant(low))
        value = binary("&", BINARY["&"], self.expression(context), constant(3))
        return binary("+", BINARY["+"], value, constant(low))

    # ---- Statements

    def body(self, context):
        kinds = [self.assignment, self.assignment, self.output, self.output]
        if context.depth < 3:
            kinds += [self.count, self.count, self.repeat, self.branch, self.branch]
        if context.in_loop:
            kinds.append(self.leave)
        if context.may_call:
            kinds.append(self.call)
        if context.depth < 3 and self.macros and context.may_call:
            kinds.append(self.expansion)
        count = self.random.randint(1, 4)
        return sequence([self.random.choice(kinds)(context) for _ in range(count)])

    def assignment(self, context):
        name, a, b = self.random.choice(context.writable), *map(self.expression, [context] * 2)
        text, value = f"mv {name}, {a.text}", a
        if self.random.random() < 0.3:
            text, value = f"sub {name}, {a.text}, {b.text}", binary("-", BINARY["-"], a, b)

        def run(names):
            names[name][0] = value.run(names)

        return Piece(text, run)

    def output(self, context):
        return self.show(self.expression(context), self.expression(context))

    def show(self, *values):
        def run(names):
            self.printed.append(" ".join(str(value.run(names)) for value in values))
            if len(self.printed) > MOST_PRINTS:
                raise TooLong

        fields, texts = " ".join(["{}"] * len(values)), ", ".join(value.text for value in values)
        return Piece(f'print "{{}}: {fields}", block_idx, {texts}', run)

    def inside(self, context, *names, in_loop=True):
        readable = context.readable + names * 3
        return context._replace(readable=readable, depth=context.depth + 1, in_loop=in_loop)

    def count(self, context):
        counter = self.name("i")
        start, stop = self.small(context, self.random.choice((-2, 0))), self.small(context, 1)
        step = self.random.choice((constant(1), constant(2), self.small(context, 1)))
        body = self.body(self.inside(context, counter))

        def run(names):
            for value in range(start.run(names), stop.run(names), step.run(names)):
                if not one_pass(body, names | {counter: [value]}):
                    break

        head = f".for {counter}, {start.text}, {stop.text}, {step.text}"
        return Piece(f"{head}\n{body.text}\n.endfor", run)

    def repeat(self, context):
        """A .while. The .rept gives its count a scope."""
        left, inner = self.name("left"), self.inside(context)
        condition, body = self.expression(inner), self.body(inner)

        def run(names):
            for _ in range(3):
                if not condition.run(names) or not one_pass(body, names):
                    break

        head = f".rept 1\n.reg {left}\nli {left}, 3\n.while {left} > 0 && {condition.text}"
        return Piece(f"{head}\nsub {left}, {left}, 1\n{body.text}\n.endwhile\n.endr", run)

    def branch(self, context):
        inner = self.inside(context, in_loop=context.in_loop)
        arms = [
            (self.expression(context), self.body(inner)) for _ in range(self.random.randint(1, 3))
        ]
        if self.random.random() < 0.3:  # a division that only its branch keeps from faulting
            divisor = arms[0][0]
            quotient = binary("/", divide, self.expression(context, 1), divisor)
            arms[0] = (divisor, sequence([self.show(quotient), arms[0][1]]))
        heads = [f"{'.elif' if n else '.if'} {arm[0].text}" for n, arm in enumerate(arms)]
        if self.random.random() < 0.5:
            arms.append((constant(1), self.body(inner)))
            heads.append(".else")

        def run(names):
            for condition, body in arms:
                if condition.run(names):
                    return body.run(names)
            return None

        lines = (f"{head}\n{body.text}\n" for head, (_, body) in zip(heads, arms, strict=True))
        return Piece("".join(lines) + ".endif", run)

    def leave(self, context):
        condition = self.expression(context)
        directive, signal = self.random.choice(((".break", Break), (".continue", Continue)))
        extra = self.random.choice(("", "nop\n"))

        def run(names):
            if condition.run(names):
                raise signal

        return Piece(f".if {condition.text}\n{extra}{directive}\n.endif", run)

    def call(self, context):
        return Piece("call routine", lambda names: self.routine.run(names))

    def macro(self):
        name, own = self.name("macro"), self.name("own")
        inner = Context((*self.top.readable, own, "p", "q", "p", "q"), (*self.registers, own), 2)
        body = self.body(inner)
        text = f".macro {name} p, q\n.reg {own}\nli {own}, 5\n{body.text}\n.endm"
        return name, Piece(text, lambda names: body.run(names | {own: [5]}))

    def expansion(self, context):
        name, macro = self.random.choice(self.macros)
        p, q = self.expression(context, 1), self.expression(context, 0)

        def run(names):
            macro.run(names | {"p": lambda: p.run(names), "q": lambda: q.run(names)})

        return Piece(f"{name} {p.text}, {q.text}", run)

    # ---- The whole

    def source(self):
        lines = [
            *(macro.text for _, macro in self.macros),
            ".kernel k\n.dim n\n.dim m\n.scalar s, s32",
            f".workspace t, f32[{', '.join(SHAPE)}]\n.buffer z, l0a, f16[2, 32, 64]",
            f".reg {', '.join(self.registers)}",
            self.main.text,
            f"halt\nroutine:\n{self.routine.text}\nret\n.end",
        ]
        return "\n".join(lines)

    def expected(self, arguments, block):
        values = dict.fromkeys(self.registers, 0) | arguments
        values |= {"block_idx": block, "block_num": BLOCKS, "BLOCKS": BLOCKS}
        names = {name: [value] for name, value in values.items()}
        self.printed = []
        self.main.run(names)
        return self.printed


def check(seed):
    """Whether the program was compared. Now and then one needs more registers than there are."""
    generator = Generator(seed)
    source = generator.source()
    try:
        program = npu_emu.assemble(source)
    except npu_emu.AssemblyError as error:
        if all("no register is left" in finding.message for finding in error.findings):
            return False
        raise
    again = npu_emu.assemble(program.disassemble())
    assert again._binary.kernels[0].code == program._binary.kernels[0].code, f"seed {seed}"
    for arguments in ({"n": 0, "m": 0, "s": 0}, {"n": 3, "m": 2, "s": -7}):
        try:
            expected = [generator.expected(arguments, block) for block in range(BLOCKS)]
        except TooLong:
            continue
        result = program.run(arguments, blocks=BLOCKS, threads=1)
        lines = [line.partition(": ") for line in result.prints]
        found = [[text for at, _, text in lines if at == str(block)] for block in range(BLOCKS)]
        assert found == expected, f"seed {seed}, {arguments}\n{source}"
    return True


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]))
    print(f"{sum(map(check, seeds))} of {len(seeds)} programs fit the registers, and all agree")
