"""non-finite: the instruction that made a NaN or an inf on which an output depends."""

import math
from collections import defaultdict

from ..analysis.kernel import KernelIndex
from ..diag.findings import Finding, Related
from ..diag.spelling import counted
from ..engine.replays import Cause, Maker, Spoilt, find_spoilt_outputs
from ..isa.machine import tensor_address
from .context import Context

_WIDER = "scale the values down first, or compute in f32"
_DIVISION = "keep the divisor away from 0, by adding an epsilon or with vmaxs"
_ROOT = "keep the operand above 0, by adding an epsilon or with vmaxs"
# By mnemonic: how finite operands give inf, how they give NaN, and what to do.
_HOW = {
    "vdiv": ("it divides by 0, or by a tiny number", "it divides 0 by 0", _DIVISION),
    "fdiv": ("it divides by 0, or by a tiny number", "it divides 0 by 0", "test the divisor first"),
    "vrec": ("its operand is 0, or tiny", "", _DIVISION),
    "vrsqrt": ("its operand is 0", "its operand is negative", _ROOT),
    "vsqrt": ("", "its operand is negative", "clamp the operand at 0 first, with vmaxs"),
    "fsqrt": ("", "its operand is negative", "clamp the operand at 0 first, with fmax"),
    "vln": ("its operand is 0", "its operand is negative", _ROOT),
    "vexp": ("", "", "subtract the maximum first, or clamp the operand with vmins"),
    "vconv": ("", "", "scale or clamp the values first, or keep the wider type"),
}
_OVERFLOW = "the result is too large for its type"


def describe_non_finite(context: Context) -> list[Finding]:
    """One finding for each line that is a first cause."""
    by_cause: dict[object, list[Spoilt]] = defaultdict(list)
    for spoilt in find_spoilt_outputs(context.launch):
        by_cause[context.index.location(spoilt.makers[0].pc)].append(spoilt)
    return [_describe(group, context) for group in by_cause.values()]


def what_it_makes(maker: Maker, index: KernelIndex) -> str:
    mnemonic = index.mnemonic(maker.pc)
    to_infinity, to_nan, _ = _HOW.get(mnemonic.partition(".")[0], ("", "", ""))
    if maker.cause is Cause.SUM_OVERFLOW:
        return f"{mnemonic} makes inf from finite values: their sum passes 65504"
    if maker.cause is Cause.MADE_INFINITY:
        return f"{mnemonic} makes inf from finite values: {to_infinity or _OVERFLOW}"
    if maker.cause is Cause.MADE_NAN:
        return f"{mnemonic} makes NaN from finite values: {to_nan or 'a step on the way overflows'}"
    return f"{mnemonic} makes NaN from inf"


def _advice(maker: Maker, context: Context) -> str:
    name = context.index.instruction(maker.pc).row.name
    if maker.cause is Cause.SUM_OVERFLOW:
        return "scale the terms down before adding them, or convert them and add in f32"
    if maker.cause is not Cause.NAN_FROM_INFINITY:
        return _HOW.get(name, ("", "", _WIDER))[2]
    if name in ("vsub", "fsub", "vadds"):
        return "inf - inf is NaN: if a whole row can be masked, keep its maximum finite with vmaxs"
    return "inf * 0, inf / inf and inf - inf are NaN: mask with a large finite value, or with vsel"


def _describe(group: list[Spoilt], context: Context) -> Finding:
    shown = max(group, key=lambda spoilt: (len(spoilt.makers), -spoilt.first))
    first, *later = shown.makers
    notes = [context.note(m.pc, f"from that, {what_it_makes(m, context.index)}") for m in later]
    elements = sum(spoilt.elements for spoilt in group if spoilt.tensor is shown.tensor)
    return Finding.at(
        context.index.location(first.pc),
        "non-finite",
        what_it_makes(first, context.index),
        [*notes, _output_note(shown, elements, context)],
        fix=_advice(first, context),
        severity="warning",
    )


def _output_note(spoilt: Spoilt, elements: int, context: Context) -> Related:
    tensor = spoilt.tensor
    address = tensor_address(context.kernel.tensors.index(tensor))
    element = context.addresses.name_bytes(address + spoilt.first * tensor.element.size, 1)
    value = "NaN" if math.isnan(spoilt.value) else f"{spoilt.value:g}"
    message = f"so {element} is {value}"
    if elements > 1:
        message += f"; {counted(elements, 'element')} of {tensor.name} depend on it"
    place = tensor.location.outermost
    return Related(place.file, place.line, message, place.column)
