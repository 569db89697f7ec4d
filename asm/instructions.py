"""Checks an instruction's operands against its row of the table, and works out their values."""

import re
from functools import cache, lru_cache, partial
from typing import NamedTuple

from ..diag.location import Location
from ..diag.spelling import counted, did_you_mean, listed
from ..isa.binary import Argument, Kernel, Tensor
from ..isa.elements import ElementType, to_bits
from ..isa.expression import Expression
from ..isa.instruction import Instruction, Kind, Operand, Suffixes
from ..isa.operands import Problem, find_problems
from ..isa.reference import syntax
from ..isa.table import BY_NAME, BY_OPCODE
from .arithmetic import as_affine, describe, is_register, plain
from .binding import bind
from .diagnostics import Diagnostics, SourceError
from .evaluator import LOAD_IT, Evaluator, errors_at, keyword
from .symbols import MACHINE_REGISTERS, Affine, Label, LaunchExpr, Parameter, Scope, Value
from .syntax import Name, Node, Statement

PLACEHOLDERS = ("{}", "{x}", "{f16}", "{bf16}", "{f32}")


class Written(NamedTuple):
    """An instruction as expansion found it. Each suffix keeps the scope it was written in."""

    row: Instruction
    suffixes: tuple[tuple[Name, Scope], ...]
    statement: Statement
    scope: Scope


class Resolved(NamedTuple):
    """An instruction that lacks only register numbers and the distance to its label."""

    row: Instruction
    suffixes: Suffixes
    operands: dict[str, Affine]
    target: Label | None
    location: Location


class Resolver:
    """Resolves one kernel's instructions, and fills its tables of strings and arguments."""

    def __init__(self, kernel: Kernel, evaluator: Evaluator, diagnostics: Diagnostics):
        self._kernel, self._evaluator, self._diagnostics = kernel, evaluator, diagnostics
        self._strings: dict[str, int] = {}
        self._arguments: dict[str, int] = {}

    def resolve(self, written: Written) -> Resolved | None:
        """Reports each operand's error, and then gives None."""
        row, _, statement, scope = written
        suffixes = nodes = target = None
        with self._diagnostics:
            suffixes = self._suffixes(written)
        with self._diagnostics:
            nodes = bind(statement, scope, *_signature(row.opcode))
        if nodes is None:
            return None
        values: dict[str, Affine] = {}
        for operand in row.operands:
            if node := nodes.get(operand.name):
                with self._diagnostics:
                    if operand.kind is Kind.LABEL:
                        target = _label(node, scope)
                        values[operand.name] = Affine()
                    elif row.name == "mv" and operand.kind is Kind.VALUE:
                        values[operand.name] = self._moved(operand, node, scope)
                    else:
                        values[operand.name] = self._value(operand, node, scope, suffixes)
        if suffixes is None:
            return None
        known = tuple((name, v.offset) for name, v in values.items() if _is_constant(v))
        for name, message in _problems(row.opcode, suffixes, known, tuple(nodes)):
            self._diagnostics.report(scope.error(nodes.get(name, statement.head), message))
        if len(values) < len(nodes):
            return None
        if row.name == "print":
            text = self._kernel.strings[values["format"].offset]
            _check_format(text, len(values) - 1, nodes["format"], scope)
        if row.name == "mv":
            row, values = _lower_move(row, values)
        return Resolved(row, suffixes, values, target, scope.location(statement.head))

    def _moved(self, operand: Operand, node: Node, scope: Scope) -> Affine:
        """`mv` takes whatever a pipe operand may be, so a macro can compute with its arguments."""
        value = plain(self._evaluator.value(node, scope))
        if isinstance(value, Affine) and value.register:
            return value._replace(buffer=None)
        return self._value(operand, node, scope, ())

    def _suffixes(self, written: Written) -> Suffixes:
        row = written.row
        suffixes = tuple(self._evaluator.element(*suffix) for suffix in written.suffixes)
        if suffixes in row.variants:
            return suffixes
        forms = [".".join(("", *map(str, variant))) for variant in row.variants if variant]
        fix = f"it takes {listed(forms)}" if forms else ""
        if not forms:
            message = f"{row.name} takes no type suffix"
        elif not suffixes:
            message = f"{row.name} needs a type suffix"
        else:
            message = f"there is no {row.spelled(suffixes)}"
        if any(len(variant) == 2 for variant in row.variants):
            fix += "; the destination's type comes first"
        raise written.scope.error(written.statement.head, message, fix)

    def _value(
        self, operand: Operand, node: Node, scope: Scope, suffixes: Suffixes | None
    ) -> Affine:
        if words := operand.keywords:
            word = keyword(node, scope, operand.name, words.words, dict(words.synonyms))
            return Affine(words.words.index(word))
        if operand.kind is Kind.STRING:
            return Affine(self._string(self._evaluator.string(node, scope, operand.name)))
        if operand.kind is Kind.ARGUMENT:
            return Affine(self._argument(node, scope))
        value = self._evaluator.value(node, scope)
        if isinstance(value, LaunchExpr | Tensor):
            raise scope.error(node, f"{operand.name} cannot be {describe(value)}", LOAD_IT)
        if operand.kind in (Kind.INTEGER, Kind.ADDRESS):
            affine = errors_at(node, scope, as_affine, value)
            return affine if operand.kind is Kind.ADDRESS else affine._replace(buffer=None)
        meaning, value = value, plain(value)
        if isinstance(value, Affine) and is_register(value):
            return value
        if operand.kind in (Kind.RESULT, Kind.REGISTER):
            raise _not_a_register(operand, meaning, node, scope)
        if operand.kind is Kind.VALUE:
            return _constant(operand, value, None, node, scope)
        element = operand.element or (suffixes[-1] if suffixes else None)
        if element is None and (suffixes is None or operand.optional):
            return Affine()  # the missing type has a message of its own
        return _constant(operand, value, element, node, scope)

    def _string(self, text: str) -> int:
        if text not in self._strings:
            self._strings[text] = len(self._kernel.strings)
            self._kernel.strings.append(text)
        return self._strings[text]

    def _argument(self, node: Node, scope: Scope) -> int:
        value = self._evaluator.value(node, scope)
        tree: Expression
        if isinstance(value, Tensor):
            tree = value.name
        elif isinstance(value, LaunchExpr) and isinstance(value.tree, str):
            tree = value.tree  # a lone scalar gives its bits, so it may be a float
        else:
            tree = self._evaluator.launch(node, scope, "a launch expression")
        arguments = self._kernel.arguments
        slot = self._arguments.setdefault(repr(tree), len(arguments))
        if slot == len(arguments):
            arguments.append(Argument(tree, scope.location(node)))
        return slot


@cache
def _signature(opcode: int) -> tuple[list[str], list[str], list[str], str]:
    """The operands that may go by position, the required ones, all of them, and the usage."""
    row = BY_OPCODE[opcode]
    required = [operand.name for operand in row.required]
    names = [operand.name for operand in row.operands]
    fix = f"write {syntax(row)}"
    if row.name == "print":
        fix = f'write print "format", and then up to {len(names) - 1} registers'
    elif row.by_position != row.operands:
        fix += f"; the other operands go by name: see npu-emu isa {row.name}"
    return [operand.name for operand in row.by_position], required, names, fix


@lru_cache(maxsize=4096)
def _problems(
    opcode: int, suffixes: Suffixes, known: tuple[tuple[str, int], ...], given: tuple[str, ...]
) -> list[Problem]:
    return find_problems(BY_OPCODE[opcode], suffixes, dict(known), given)


def _lower_move(
    row: Instruction, values: dict[str, Affine]
) -> tuple[Instruction, dict[str, Affine]]:
    """A move of a scaled or offset register is a madd."""
    value = values["value"]
    if value.register is None or is_register(value):
        return row, values
    terms = {"a": Affine(0, value.register), "b": Affine(value.scale), "c": Affine(value.offset)}
    return BY_NAME["madd"], {"rd": values["rd"], **terms}


def _is_constant(value: Affine) -> bool:
    return value.register is None or value.register is MACHINE_REGISTERS["x0"]


def _not_a_register(operand: Operand, value: Value, node: Node, scope: Scope) -> SourceError:
    what = operand.name if operand.name.isalpha() else "what is printed"
    fix = ""
    if operand.kind is Kind.REGISTER and isinstance(plain(value), int | float | Affine):
        fix = "put it in one first, with " + ("mv" if isinstance(plain(value), Affine) else "li")
        if operand.name == "a":
            fix += "; only the second of two sources may be a constant"
    return scope.error(node, f"{what} must be a register, but is {describe(value)}", fix)


def _constant(
    operand: Operand, value: Value, element: ElementType | None, node: Node, scope: Scope
) -> Affine:
    if not isinstance(value, int | float):
        message = f"{operand.name} must be a register or a constant, but is {describe(value)}"
        fix = "work it out first, with add, mul or madd" if isinstance(value, Affine) else ""
        raise scope.error(node, message, fix)
    if element:
        return Affine(errors_at(node, scope, partial(to_bits, may_overflow=True), value, element))
    if isinstance(value, float):
        fix = f"to load a float's bits, name its type: li.f32 rd, {value}"
        raise scope.error(node, f"{operand.name} is {value}, but must be an integer", fix)
    return Affine(value)


def _label(node: Node, scope: Scope) -> Label:
    if not isinstance(node, Name):
        raise scope.error(node, "expected a label")
    for each in scope.chain():
        if node.text in each.labels:
            return each.labels[node.text]
        if isinstance(parameter := each.names.get(node.text), Parameter):
            return _label(parameter.node, parameter.origin)
    fix = did_you_mean(node.text, (name for each in scope.chain() for name in each.labels))
    raise scope.error(node, f"there is no label {node.text}", fix, node.text)


def _check_format(text: str, registers: int, node: Node, scope: Scope) -> None:
    fields = [f for f in re.findall(r"\{\{|\}\}|\{[^{}]*\}|[{}]", text) if f not in ("{{", "}}")]
    for field in fields:
        if field not in PLACEHOLDERS:
            fix = f"use {listed(PLACEHOLDERS)}; double a brace to print it"
            raise scope.error(node, f"{field} is not a placeholder", fix)
    if len(fields) != registers:
        given = counted(registers, "register")
        raise scope.error(node, f"the format has {counted(len(fields), 'placeholder')} for {given}")
