"""Checks an instruction's operands against its row of the table, and works out their values."""

import re
from functools import cache

from ..diag.spelling import counted, did_you_mean, listed
from ..isa.binary import Argument, StaticWarning, Tensor
from ..isa.constant_range import fits_every_float_type, range_warning
from ..isa.elements import ElementType, to_bits, to_signed
from ..isa.expression import ExpressionError
from ..isa.instruction import Kind, Operand, Suffixes
from ..isa.machine import tensor_index
from ..isa.operands import checks_of
from ..isa.reference import syntax
from ..isa.table import BY_OPCODE
from .arithmetic import as_affine, as_integer, computed, converted, describe, plain
from .binding import bind
from .diagnostics import Diagnostics
from .evaluator import Evaluator, errors_at, keyword
from .macros import own_suffixes
from .steps import OperandValue, Resolved, Written
from .symbols import Label, Parameter, Scope
from .syntax import Literal, Name, Node
from .values import MACHINE_REGISTERS, Affine, LaunchExpr, Register, Value, View

PLACEHOLDERS = ("{}", "{x}", "{f16}", "{bf16}", "{f32}")
_NUMBER = (int, float)
_TAKE_INTEGERS = (Kind.VALUE, Kind.INTEGER, Kind.ADDRESS)
_X0 = MACHINE_REGISTERS["x0"]


class Resolver:
    def __init__(self, evaluator: Evaluator, diagnostics: Diagnostics, tensor_count: int):
        self._tensor_count = tensor_count
        self.warnings: list[StaticWarning] = []
        self._evaluator, self._diagnostics = evaluator, diagnostics

    def resolve(self, written: Written) -> Resolved | None:
        """Reports each operand's error, and then gives None."""
        row, _, statement, scope, origin = written
        suffixes = nodes = target = None
        with self._diagnostics:
            suffixes = self._suffixes(written)
        with self._diagnostics:
            nodes = bind(statement, scope, *_signature(row.opcode))
        if nodes is None:
            return None
        values: dict[str, OperandValue] = {}
        needs_code = False
        for operand in row.operands:
            if node := nodes.get(operand.name):
                with self._diagnostics:
                    if operand.kind is Kind.LABEL:
                        target = _label(node, scope)
                        values[operand.name] = Affine()
                    else:
                        values[operand.name] = value = self.value(operand, node, scope, suffixes)
                        needs_code |= not can_encode(value, operand.kind)
        if suffixes is None:
            return None
        known = {n: v.offset for n, v in values.items() if isinstance(v, Affine) and is_constant(v)}
        for name, message in checks_of(row.opcode, suffixes, tuple(nodes)).problems(known):
            self._diagnostics.report(scope.error(nodes.get(name, statement.head), message))
        if len(values) < len(nodes):
            return None
        if row.name == "print":
            with self._diagnostics:
                _check_format(str(values["format"]), len(values) - 1, nodes["format"], scope)
        location = scope.location(statement.head, origin)
        return Resolved(row, suffixes, values, target, location, needs_code)

    def _suffixes(self, written: Written) -> Suffixes:
        row = written.row
        nodes = (*written.passed_suffixes, *own_suffixes(written.statement.head, written.scope))
        suffixes = tuple(self._evaluator.element(*suffix) for suffix in nodes)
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

    def value(
        self, operand: Operand, node: Node, scope: Scope, suffixes: Suffixes | None
    ) -> OperandValue:
        kind = operand.kind
        if kind in _TAKE_INTEGERS and isinstance(node, Literal) and isinstance(node.value, int):
            return Affine(node.value)
        if words := operand.keywords:
            word = keyword(node, scope, operand.name, words.words, dict(words.synonyms))
            return Affine(words.words.index(word))
        if kind is Kind.STRING:
            return self._evaluator.string(node, scope, operand.name)
        if kind is Kind.ARGUMENT:
            return self._argument(node, scope)
        value = self._evaluator.value(node, scope)
        if isinstance(value, Affine) and value.register and not value.base:
            return value
        if kind is Kind.RESULT:
            raise scope.error(node, f"{operand.name} must be a register, but is {describe(value)}")
        if kind is Kind.ADDRESS:
            return errors_at(node, scope, _address, value, self._tensor_count)
        if kind is Kind.INTEGER:
            return errors_at(node, scope, as_integer, value, operand.name)
        if kind is not Kind.VALUE:
            if element := operand.element or (suffixes[-1] if suffixes else None):
                if isinstance(value, _NUMBER) and not fits_every_float_type(value):
                    location = scope.location(node, self._diagnostics.origin)
                    if warning := range_warning(value, element, location):
                        self.warnings.append(warning)
                return _element(operand, value, element, node, scope)
            if kind is Kind.ELEMENT and (suffixes is None or operand.optional):
                return Affine()  # the missing type has a message of its own
        return _word(operand, value, node, scope)

    def _argument(self, node: Node, scope: Scope) -> Argument:
        value = self._evaluator.value(node, scope)
        if isinstance(value, View) and isinstance(value.array, Tensor) and not value.indices:
            return Argument(value.array.name, scope.location(node))
        if isinstance(value, LaunchExpr) and isinstance(value.tree, str):
            return Argument(value.tree, scope.location(node))  # a lone scalar may be a float
        if isinstance(plain(value), Affine):
            message = f"ldarg takes a tensor or a launch expression, but this is {describe(value)}"
            raise scope.error(node, message, "use mv, which takes any integer expression")
        tree = self._evaluator.launch(node, scope, "a launch expression")
        return Argument(tree, scope.location(node))


@cache
def _signature(opcode: int) -> tuple[list[str], list[str], list[str], str]:
    """The operands that may go by position, the required ones, all of them, and the usage."""
    row = BY_OPCODE[opcode]
    required = [operand.name for operand in row.required]
    names = [operand.name for operand in row.operands]
    fix = f"write {syntax(row)}"
    if row.name == "print":
        fix = f'write print "format", and then up to {len(names) - 1} values'
    elif row.by_position != row.operands:
        fix += f"; the other operands go by name: see npu-emu isa {row.name}"
    return [operand.name for operand in row.by_position], required, names, fix


def is_constant(value: Affine) -> bool:
    return not value.terms or (len(value.terms) == 1 and value.terms[0][0] is _X0)


def can_encode(value: OperandValue, kind: Kind) -> bool:
    if not isinstance(value, Affine):
        return True
    if not value.terms:
        return kind is not Kind.REGISTER
    if kind in (Kind.INTEGER, Kind.ADDRESS):
        return len(value.terms) == 1 and isinstance(value.terms[0][0], Register)
    return value.register is not None


def _address(value: Value, tensor_count: int) -> Affine:
    """The core takes an operand to name the tensor in whose window its constant lies."""
    address = as_affine(value)
    offset, terms, base = address
    window = tensor_index(offset)
    if base and address.names_tensor:
        if window == tensor_index(base.address):
            return address
        if not terms:
            distance = offset - base.address
            raise ExpressionError(f"this is {distance:,} bytes from {base.name}, far outside it")
    elif not terms or not 0 <= window < tensor_count:
        return address
    # As in `y + (pointer - x)`, the constant would mislead the core, so a register takes it.
    start = base.address if base else 0
    rest = computed("+", Affine(to_signed(offset - start), terms))
    return Affine(start, ((rest, 1),), base)


def _word(operand: Operand, value: Value, node: Node, scope: Scope) -> Affine:
    """Any 64-bit integer."""
    if isinstance(value, float) or (isinstance(value, LaunchExpr) and value.is_float):
        what = operand.name if operand.name.isalpha() else "what is printed"
        shown = value if isinstance(value, float) else "a float"
        fix = "to load a float's bits, name its type: li.f32 rd, "
        fix += str(value) if isinstance(value, float) else "VALUE"
        raise scope.error(node, f"{what} is {shown}, but must be an integer", fix)
    return errors_at(node, scope, as_affine, value)


def _element(
    operand: Operand, value: Value, element: ElementType, node: Node, scope: Scope
) -> Affine:
    """The bits of a value as an `element`. Only a number or a launch expression is converted."""
    known = plain(value)
    if isinstance(known, _NUMBER):
        return Affine(errors_at(node, scope, lambda: to_bits(known, element, may_overflow=True)))
    if (
        isinstance(known, LaunchExpr)
        and element.per_byte == 1
        and (element.kind == "float" or not known.deferred)
    ):
        if known.is_float and element.kind != "float":
            raise scope.error(node, f"{operand.name} must be {element}, but is {describe(known)}")
        return Affine.of(errors_at(node, scope, converted, known, element))
    if element.size == 8:
        return _word(operand, value, node, scope)._replace(base=None)
    integer = errors_at(node, scope, as_integer, value, operand.name)
    if element.kind == "float":
        message = f"{operand.name} must be {element}, but is an integer known only at run time"
        fix = f"convert it first, as in cvt.{element}.s64 rd, VALUE, and give that register"
        raise scope.error(node, message, fix)
    return integer


def _label(node: Node, scope: Scope) -> Label:
    if not isinstance(node, Name):
        raise scope.error(node, "expected a label")
    if label := scope.find_label(node.text):
        return label
    for each in scope.chain():
        if isinstance(parameter := each.names.get(node.text), Parameter):
            return _label(parameter.node, parameter.origin)
    fix = did_you_mean(node.text, (name for each in scope.chain() for name in each.labels))
    fix = fix or "a label in a macro, a loop or a run-time .if is private to it"
    raise scope.error(node, f"there is no label {node.text}", fix, node.text)


def _check_format(text: str, values: int, node: Node, scope: Scope) -> None:
    fields = [f for f in re.findall(r"\{\{|\}\}|\{[^{}]*\}|[{}]", text) if f not in ("{{", "}}")]
    for field in fields:
        if field not in PLACEHOLDERS:
            fix = f"use {listed(PLACEHOLDERS)}; double a brace to print it"
            raise scope.error(node, f"{field} is not a placeholder", fix)
    if len(fields) != values:
        given = counted(values, "value")
        raise scope.error(node, f"the format has {counted(len(fields), 'placeholder')} for {given}")
