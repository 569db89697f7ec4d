"""Expressions about a kernel that is already assembled, such as those of the debugger.

The evaluator folds every part that does not depend on the running machine, so such a part has the
value that it has in the source. The rest is left as a tree for `isa.expression`.
"""

from collections.abc import Collection, Mapping, Sequence

from ..diag.spelling import did_you_mean
from ..isa.binary import Kernel
from ..isa.expression import FUNCTIONS, TESTS, Expression, ExpressionError, evaluate
from .arithmetic import describe, plain
from .diagnostics import SourceError
from .evaluator import Evaluator
from .limits import MAX_EXPRESSION_DEPTH
from .parser import parse_node
from .symbols import Deferred, Scope
from .syntax import Call, Index, Name, Node, Operation, Slice, Span
from .values import MACHINE_REGISTERS, Affine, LaunchExpr, Value, View


class KernelScope:
    """The kernel's buffers, tensors and constants, and some further names.

    `values` are numbers, such as the dims of a launch. `registers` gives the number for each name
    in force. `variables` stay in the tree by name, unless the kernel uses the name for itself.
    """

    def __init__(
        self,
        kernel: Kernel,
        values: Mapping[str, float],
        registers: Mapping[str, int],
        variables: Collection[str],
    ) -> None:
        self._kernel, self._values = kernel, values
        self._registers, self._variables = registers, variables
        arrays: dict[str, Value] = {b.name: View(b, i) for i, b in enumerate(kernel.buffers)}
        arrays |= {tensor.name: View(tensor, i) for i, tensor in enumerate(kernel.tensors)}
        self._arrays = arrays.keys() - registers.keys()
        names: dict[str, Value] = {**values, **kernel.constants, **arrays}
        names |= {n: Affine.of(MACHINE_REGISTERS[f"x{r}"]) for n, r in registers.items()}
        self._scope = Scope()
        for name, value in names.items():
            self._define(name, value)

    def _define(self, name: str, value: Value) -> None:
        self._scope.define(Deferred(Name(Span("", 0, 0, 0), name), self._scope, lambda: value))

    def parse(self, text: str) -> Expression:
        """Raises ExpressionError.

        A register becomes its number, as in "x5". A buffer or tensor becomes ("[]", "xs"), and
        `xs[i, a:b]` then ("[]", ("[]", "xs"), "i", (":", "a", "b", ())), with the empty tuple for
        a part of a slice that is left out.
        """
        try:
            node = parse_node(text)
        except SourceError as error:
            raise ExpressionError(f"cannot read '{text}': {_one_line(error)}") from None
        try:
            return self._tree(node, 0)
        except SourceError as error:
            raise ExpressionError(_one_line(error)) from None

    def _tree(self, node: Node, depth: int) -> Expression:
        if not self._needs_machine(node, depth):
            return self._fold(node)
        parts: Sequence[Node]
        match node:
            case Name(_, name):
                return self._variable(name) or ("[]", name)
            case Index(_, base, items):
                return ("[]", self._array(base, depth), *(self._item(i, depth + 1) for i in items))
            case Operation(_, operator, parts):
                pass
            case Call(_, function, parts):
                operator = function.text.lower()
        return (operator, *(self._tree(part, depth + 1) for part in parts))

    def _array(self, node: Node, depth: int) -> Expression:
        if isinstance(node, Index) or (isinstance(node, Name) and node.text in self._arrays):
            return self._tree(node, depth + 1)
        hint = did_you_mean(node.text, self._arrays) if isinstance(node, Name) else ""
        raise ExpressionError(f"this needs a buffer or a tensor; {hint or 'see `info buffers`'}")

    def _item(self, item: Node, depth: int) -> Expression:
        if isinstance(item, Slice):
            return (":", *(() if part is None else self._tree(part, depth) for part in item.parts))
        return self._tree(item, depth)

    def _variable(self, name: str) -> str | None:
        if register := MACHINE_REGISTERS.get(name.lower()):
            return f"x{register.number}"
        if name in self._registers:
            return f"x{self._registers[name]}"
        if self._scope.find(name):
            return None
        if any(register.name == name for register in self._kernel.registers):
            raise ExpressionError(f"{name} names a register only inside its macro or loop")
        return name.lower() if name.lower() in self._variables else None

    def _needs_machine(self, node: Node, depth: int) -> bool:
        if depth > MAX_EXPRESSION_DEPTH:
            raise ExpressionError(f"the expression nests deeper than {MAX_EXPRESSION_DEPTH}")
        match node:
            case Name(_, name):
                return name in self._arrays or self._variable(name) is not None
            case Operation(_, _, parts):
                return any(self._needs_machine(part, depth + 1) for part in parts)
            case Call(_, function, parts) if function.text.lower() in TESTS:
                if len(parts) != 1:
                    raise ExpressionError(f"{function.text} takes one value, array or slice")
                return True
            case Call(_, function, parts) if function.text.lower() in FUNCTIONS:
                return any(self._needs_machine(part, depth + 1) for part in parts)
        return isinstance(node, Index)

    def _fold(self, node: Node) -> float:
        value = plain(Evaluator().value(node, self._scope))
        if isinstance(value, LaunchExpr):
            return evaluate(value.tree, self._values)
        if not isinstance(value, int | float):
            raise ExpressionError(f"expected a number, but found {describe(value)}")
        return value


def _one_line(error: SourceError) -> str:
    return f"{error.message}; {error.fix}" if error.fix else error.message
