"""Defines macros, tells a call from an instruction, and opens the scope of an expansion."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from ..diag.spelling import did_you_mean
from ..isa.ascend_c import hint_for
from ..isa.instruction import Instruction
from ..isa.table import BY_NAME
from . import foreign_syntax
from .binding import bind
from .diagnostics import LimitExceeded
from .evaluator import Evaluator
from .limits import MAX_MACRO_DEPTH, MAX_PARAMETERS
from .symbols import Macro, Parameter, Scope
from .syntax import Name, Named, Node, Span, Statement

Suffix = tuple[Name, Scope]


def define_macro(statement: Statement, scope: Scope) -> None:
    first, *nodes = statement.operands
    name, home = scope.new_name(first)
    if len(nodes) > MAX_PARAMETERS:
        raise scope.error(first, f"a macro is limited to {MAX_PARAMETERS} parameters")
    parameters: dict[str, tuple[Name, Node | None]] = {}
    for node in nodes:
        parameter, default = (node.name, node.value) if isinstance(node, Named) else (node, None)
        if not isinstance(parameter, Name):
            raise scope.error(node, "a parameter is a name, or name=default")
        scope.check_name(parameter)
        if parameter.text in parameters:
            raise scope.duplicate(parameter, parameters[parameter.text][0], "the parameter")
        parameters[parameter.text] = (parameter, default)
    earlier = home.macros.setdefault(name.text, Macro(name, parameters, statement, scope))
    # A file that is included twice gives the same definition twice.
    if earlier.definition is not statement:
        raise home.duplicate(name, earlier.name, "the macro")


def find_callee(head: Name, scope: Scope) -> tuple[Macro | Instruction, tuple[Suffix, ...]]:
    """What a statement's first word runs. If that word is a parameter, also the type suffixes that
    its argument carries."""
    word, has_suffixes, _ = head.text.partition(".")
    row = BY_NAME.get(word.lower())
    macro = None if row and has_suffixes else scope.find_macro(word)
    # Older source may have a parameter with the name of an instruction that was added later.
    if (not row or row.added) and isinstance(parameter := scope.find(word), Parameter):
        written, origin = parameter.origin.written(parameter.node)
        if isinstance(written, Name) and (not (macro or row) or _is_callable(written, origin)):
            callee, passed = find_callee(written, origin)
            return callee, (*passed, *own_suffixes(written, origin))
    # A macro may take an instruction's name, so a new instruction never breaks old source.
    if macro and not (row and _is_inside(macro, scope)):
        return macro, ()
    if row:
        return row, ()
    macros = (name for each in scope.chain() for name in each.macros)
    fix = foreign_syntax.MNEMONICS.get(word.lower()) or hint_for(word)
    fix = fix or did_you_mean(word, chain(BY_NAME, macros))
    name = Name(head.span._replace(length=len(word)), word)
    raise scope.error(name, f"unknown instruction {word}", fix, word)


def own_suffixes(head: Name, scope: Scope) -> Iterator[Suffix]:
    word, *words = head.text.split(".")
    file, line, column, _ = head.span
    column += len(word) + 1
    for text in words:
        yield Name(Span(file, line, column, len(text)), text), scope
        column += len(text) + 1


def _is_callable(name: Name, scope: Scope) -> bool:
    word = name.text.partition(".")[0]
    return word.lower() in BY_NAME or scope.find_macro(word) is not None


def _is_inside(macro: Macro, scope: Scope) -> bool:
    return any(each.macro is macro for each in scope.outwards())


def open_expansion(
    macro: Macro, call: Statement, caller: Scope, kernel: Scope | None, evaluator: Evaluator
) -> Scope:
    """A scope that holds the arguments. It sees the kernel's names, but not the caller's own."""
    if caller.depth == MAX_MACRO_DEPTH:
        message = f"macros nest deeper than the limit of {MAX_MACRO_DEPTH}"
        raise LimitExceeded(caller.error(call.head, message, "end it with an .if on a constant"))
    names = list(macro.parameters)
    required = [name for name, (_, default) in macro.parameters.items() if default is None]
    shown = ", ".join(name if name in required else f"[{name}]" for name in names)
    given = bind(call, caller, names, required, names, f"write {macro.name.text} {shown}", False)
    # A macro from outside the kernel is read as if it stood in the kernel.
    outside = kernel and macro.scope in kernel.chain()
    scope = Scope(kernel if outside else macro.scope, caller)
    scope.macro, scope.caller, scope.depth = macro, caller.location(call.head), caller.depth + 1
    for text, (name, default) in macro.parameters.items():
        node, origin = given.get(text), caller
        if node is None:
            # A default sees the parameters before it, and no others.
            node, origin = default or name, Scope(scope.parent, scope)
            origin.names = dict(scope.names)
        scope.names[text] = Parameter(name, node, origin, partial(evaluator.value, node, origin))
    return scope
