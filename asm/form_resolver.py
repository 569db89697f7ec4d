"""Resolves a line from its text, once the Resolver has done another of the same form.

This is only a short cut. Whatever it is unsure of, and every error and warning, is left to the
Resolver, which has the positions to report it with.
"""

from collections import defaultdict
from typing import NamedTuple

from ..isa.instruction import Kind, Operand, Suffixes
from ..isa.operands import OperandChecks, checks_of
from .diagnostics import SourceError
from .instructions import Resolver, can_encode, is_constant
from .line_forms import OperandForms
from .parser import parse_node
from .steps import OperandValue, Resolved, Written
from .symbols import Scope
from .syntax import Form, Named
from .values import Affine

_POSITIONED = (Kind.STRING, Kind.ARGUMENT)
_MOST_VALUES = 4096  # that are remembered for one operand

# For the text of an operand in a scope: its value, and whether that needs code.
_Values = dict[tuple[str, Scope], tuple[Affine, bool]]


class _Field(NamedTuple):
    """One operand of a form."""

    operand: Operand
    pieces: slice  # of the line's text, split at its commas
    is_named: bool
    values: _Values


class _Plan(NamedTuple):
    opcode: int
    suffixes: Suffixes
    fields: list[_Field]
    checks: OperandChecks
    label: _Field | None


class FormResolver:
    def __init__(self, resolver: Resolver):
        self._resolver = resolver
        self._operands = OperandForms(parse_node)
        self._plans: dict[Form, _Plan] = {}
        self._values: dict[tuple[int, Suffixes, str], _Values] = defaultdict(dict)

    def resolve(self, written: Written) -> Resolved | None:
        form = written.statement.form
        if form is None:
            return self._resolver.resolve(written)
        plan = self._plans.get(form)
        if plan and (resolved := self._from_text(written, form, plan)):
            return resolved
        resolved = self._resolver.resolve(written)
        if resolved and not plan:
            self._learn(written, form, resolved)
        return resolved

    def _learn(self, written: Written, form: Form, resolved: Resolved) -> None:
        row, suffixes, statement = resolved.row, resolved.suffixes, written.statement
        is_spelled_out = form.head.lower().split(".")[1:] == [each.name for each in suffixes]
        operands = [row.operand(name) for name in resolved.operands]
        if not is_spelled_out or '"' in statement.text:
            return
        if any(operand.kind in _POSITIONED for operand in operands):
            return
        places = {}
        for position, node in enumerate(statement.operands):
            if isinstance(node, Named):
                places[node.name.text.lower()] = form.pieces[position], True
            else:
                places[row.by_position[position].name] = form.pieces[position], False
        fields = [
            _Field(each, *places[each.name], self._values[row.opcode, suffixes, each.name])
            for each in operands
        ]
        checks = checks_of(row.opcode, suffixes, tuple(places))
        label = fields.pop() if resolved.target else None  # a row's label is its last operand
        self._plans[form] = _Plan(row.opcode, suffixes, fields, checks, label)

    def _from_text(self, written: Written, form: Form, plan: _Plan) -> Resolved | None:
        row, passed_suffixes, statement, scope, origin = written
        if row.opcode != plan.opcode or passed_suffixes:  # the mnemonic is a macro's parameter
            return None
        span = statement.head.span
        pieces = statement.text[span.column - 1 + span.length :].split(",")
        operands: dict[str, OperandValue] = {}
        known, needs_code = {}, False
        for field in plan.fields:
            key = ",".join(pieces[field.pieces]), scope
            found = field.values.get(key) or self._evaluate(field, key, plan)
            if found is None:
                return None
            name, (value, is_computed) = field.operand.name, found
            operands[name] = value
            needs_code |= is_computed
            if name in plan.checks.ruled and is_constant(value):
                known[name] = value.offset
        if row.rules and plan.checks.broken_rule(known):
            return None
        target = None
        if plan.label:
            operands["label"] = Affine()
            target = scope.find_label(",".join(pieces[plan.label.pieces]).strip())
            if target is None:
                return None
        location = scope.location(statement.head, origin)
        return Resolved(row, plan.suffixes, operands, target, location, needs_code)

    def _evaluate(
        self, field: _Field, key: tuple[str, Scope], plan: _Plan
    ) -> tuple[Affine, bool] | None:
        (text, scope), operand, warnings = key, field.operand, self._resolver.warnings
        count = len(warnings)
        try:
            node = self._operands.parse(text.partition("=")[2] if field.is_named else text)
            value = self._resolver.value(operand, node, scope, plan.suffixes)
        except SourceError:
            value = None
        if len(warnings) > count or not isinstance(value, Affine):
            del warnings[count:]
            return None
        is_bounded = operand.low is not None and is_constant(value)
        if is_bounded and plan.checks.out_of_range(operand.name, value.offset):
            return None
        if len(field.values) == _MOST_VALUES:
            field.values.clear()
        found = field.values[key] = value, not can_encode(value, operand.kind)
        return found
