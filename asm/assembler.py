"""Source to a Binary. The stages, in order:

    lexer, grammar, parser,           text to statements
        line_forms, nesting
    expander, macros, declarations,   statements to a draft of each kernel: its steps and its names
        control
    evaluator, arithmetic, arrays,    what names and operands stand for
        instructions, form_resolver
    lowering, codegen, hoisting       loops and run-time expressions to scalar instructions
    registers, layout, linker         register numbers, branch distances and code

Each stage reports its errors and carries on, so one run shows them all.
"""

import gc
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ..diag.errors import AssemblyError
from ..diag.findings import Finding
from ..diag.location import Location
from ..diag.spelling import did_you_mean, listed
from ..isa.binary import Binary, Kernel
from ..isa.elements import to_signed
from .arithmetic import describe
from .diagnostics import Diagnostics, LimitExceeded, SourceError
from .evaluator import Evaluator
from .expander import Expander, WalkObserver
from .files import Files
from .linker import finish
from .parser import parse_node
from .registers import NONE_LEFT
from .source import read_source
from .symbols import Scope
from .values import Affine, LaunchExpr, Value

Defines = Mapping[str, float | str]
Folders = Iterable[str | os.PathLike[str]]


def assemble_text(
    text: str,
    *,
    name: str = "<source>",
    defines: Defines | None = None,
    include_dirs: Folders = (),
    read: Callable[[Path], str] = read_source,
) -> Binary:
    """Raises AssemblyError. A define is a number, or a string that holds an expression.

    `read` gives the text of an included file, or raises UnreadableSource.
    """
    assembly = Assembly(name, text, defines or {}, include_dirs, read)
    if assembly.findings:
        raise AssemblyError(assembly.findings, assembly.files.sources)
    return Binary(assembly.kernels, assembly.files.sources)


class Assembly:
    """Runs all the stages, and keeps what they made even if the source has errors."""

    def __init__(
        self,
        name: str,
        text: str,
        defines: Defines,
        include_dirs: Folders,
        read: Callable[[Path], str],
        on_walk: WalkObserver | None = None,
        few_registers: bool = False,
    ) -> None:
        include_dirs = list(include_dirs)
        values, self.findings = _define_values(defines)
        diagnostics = Diagnostics()
        self.files = files = Files(include_dirs, read, diagnostics)
        self.kernels: list[Kernel] = []
        if self.findings:
            return
        expander = Expander(files, values, diagnostics, Evaluator(few_registers), on_walk)
        try:
            with _collector_paused():
                expander.expand(files.add(name, text))
                unused = [] if diagnostics.missing_file else list(_unused_defines(values, files))
                if not on_walk:  # each statement can then be freed as soon as it is resolved
                    files.forget_statements()
                self.kernels = _finish(name, expander, diagnostics)
            self.findings = [*unused, *diagnostics.findings(files.sources)]
        except LimitExceeded as limit:
            self.findings = [*diagnostics.findings(files.sources), limit.error.finding()]
        if not few_registers and any(f.message.startswith(NONE_LEFT) for f in self.findings):
            # Some of the library's macros have a slower form that needs fewer registers.
            second = Assembly(name, text, defines, include_dirs, read, few_registers=True)
            self.kernels, self.findings = second.kernels, second.findings


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The syntax tree only grows, and searching it for garbage would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _finish(name: str, expander: Expander, diagnostics: Diagnostics) -> list[Kernel]:
    for work in expander.later:
        with diagnostics:
            work()
    kernels = [finish(draft, expander.evaluator, diagnostics) for draft in expander.drafts.values()]
    if not kernels and not diagnostics:
        fix = "a kernel is written between .kernel NAME and .end"
        diagnostics.report(
            SourceError(Location(name, 0), 0, "there is no kernel in the source", fix)
        )
    return kernels


def _define_values(defines: Defines) -> tuple[dict[str, Value], list[Finding]]:
    values, findings = {}, []
    for name, given in defines.items():
        try:
            values[name] = _define_value(given)
        except SourceError as error:
            findings.append(Finding("assembly", f"-D {name}: {error.message}", fix=error.fix))
    return values, findings


def _define_value(given: object) -> Value:
    if isinstance(given, str):
        value = Evaluator().value(parse_node(given), Scope())
        if not isinstance(value, Affine | LaunchExpr):
            return value
        problem = f"the value must be a constant, but is {describe(value)}"
    elif isinstance(given, numbers.Integral):
        if -(2**63) <= int(given) < 2**64:
            return to_signed(int(given))
        problem = "the value does not fit 64 bits"
    elif isinstance(given, numbers.Real):
        return float(given)
    else:
        problem = f"the value must be a number or a string, not {type(given).__name__}"
    raise SourceError(Location("", 0), 0, problem)


def _unused_defines(defines: Iterable[str], files: Files) -> Iterable[Finding]:
    """A `.default` counts even in a branch that is not taken: another -D may select it."""
    if not defines:
        return
    declared = {
        directive: {
            name: statement
            for statement in files.statements()
            if statement.directive == directive
            for name in statement.declared_names()
        }
        for directive in (".default", ".equ", ".dim", ".scalar")
    }
    defaults = declared.pop(".default")
    for name in defines:
        if name in defaults:
            continue
        fix = did_you_mean(str(name), defaults)
        fix = fix or (f"-D can set {listed(defaults, 'and')}" if defaults else "")
        finding = Finding("assembly", f"-D {name}: no .default declares {name}", fix=fix)
        for directive, statements in declared.items():
            if name in statements:
                fix = f"give it when you run the kernel, as {name}=VALUE"
                fix = "declare it with .default instead" if directive == ".equ" else fix
                message = f"-D cannot set {name}, because {directive} declares it"
                finding = SourceError.at(statements[name].head.span, message, fix).finding()
        yield finding
