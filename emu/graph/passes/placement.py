"""Gives each operator to the AI Core if a kernel can do it, and otherwise to the AI CPU."""

from collections import Counter, defaultdict

from ...diag.findings import Finding
from ...diag.spelling import counted
from ...errors import LaunchError, choices_hint
from ..ai_cpu import CpuNode
from ..kernels import Target
from ..lowering import LOWERINGS, user
from ..lowering.builder import Builder, Unsupported
from ..lowering.copies import dense
from ..network import Network, Operator
from ..operators import RESHAPES
from ..plan import CpuStep, KernelStep, Plan, Step
from ..user_kernels import UserKernel, choose


def run(network: Network, target: Target, kernels: list[UserKernel], use_ai_core: bool) -> Plan:
    placer = _Placer(network, target, kernels, use_ai_core)
    for operator in network.operators:
        placer.place(operator)
    return placer.finish()


class _Placer:
    def __init__(
        self, network: Network, target: Target, kernels: list[UserKernel], use_ai_core: bool
    ):
        self._network, self._kernels, self._use_ai_core = network, kernels, use_ai_core
        self._builder = Builder(network, target)
        self._plan = self._builder.plan
        self._views_before: dict[str, list[str]] = {}  # the operators that made a tensor for free
        self._refusals: dict[UserKernel, list[tuple[Operator, str]]] = defaultdict(list)
        self._used: set[UserKernel] = set()

    def place(self, operator: Operator) -> None:
        """A fused operator that no kernel takes falls apart again."""
        if all(self._exists(name) for name in operator.outputs if name):
            return  # a part of a fused operator, which others needed too
        if kernel := choose(self._kernels, operator):
            try:
                self._on_ai_core(operator, kernel)
                self._used.add(kernel)
                return
            except Unsupported as refusal:
                self._refusals[kernel].append((operator, str(refusal)))
        if operator.kind in RESHAPES and operator.inputs[0] in self._builder.on_host:
            self._on_ai_cpu(operator, "")
            return
        try:
            self._on_ai_core(operator, None)
        except Unsupported as refusal:
            for part in operator.parts:
                self.place(part)
            if not operator.parts:
                self._on_ai_cpu(operator, str(refusal))

    def _exists(self, name: str) -> bool:
        return name in self._plan.views or name in self._builder.on_host

    def _on_ai_core(self, operator: Operator, kernel: UserKernel | None) -> None:
        builder, first = self._builder, len(self._plan.steps)
        with builder.lowering(operator, kernel):
            self._lower(operator, kernel)
            launches = [step for step in self._plan.steps[first:] if isinstance(step, KernelStep)]
            if kernel and not any(step.is_users for step in launches):
                raise Unsupported(f"the operator does not launch {kernel.name}")
            for name in operator.outputs:
                view = self._plan.views.get(name)
                if view and not self._network.tensors[name].any_layout:
                    builder.define(name, dense(builder, view, view.dtype))
        self._credit_views(operator, self._plan.steps[first:])

    def _lower(self, operator: Operator, kernel: UserKernel | None) -> None:
        try:
            if kernel and not kernel.is_edited_copy:
                user.lower(self._builder, operator, kernel)
            elif not self._use_ai_core:
                raise Unsupported("the pass `place` is off")
            elif operator.kind in LOWERINGS:
                LOWERINGS[operator.kind](self._builder, operator)
            else:
                raise Unsupported(f"there is no kernel for {operator.kind}")
        except (ValueError, LookupError, ArithmeticError) as error:
            # ONNX's checks let many wrong nodes pass, such as a bias of the wrong length.
            raise Unsupported(f"its operands or attributes do not agree: {error}") from None

    def _credit_views(self, operator: Operator, steps: list[Step]) -> None:
        """A view costs no task, so it is listed with the first launch that reads through it."""
        before = [kind for name in operator.inputs for kind in self._views_before.pop(name, ())]
        own = [node.kind for node in operator.nodes]
        if not steps:
            self._views_before[operator.output] = before + own
            return
        main = next((step for step in steps if not step.is_helper), steps[-1])
        main.name, main.kind, main.op_types = operator.name, operator.kind, before + own
        main.is_helper = False

    def _on_ai_cpu(self, operator: Operator, reason: str) -> None:
        node = CpuNode(self._network, operator)
        with self._builder.lowering(operator, None):
            self._builder.on_cpu(node.inputs, node.outputs, node.run, reason)
        self._builder.on_host.update(node.outputs)

    def finish(self) -> Plan:
        plan, on_host = self._plan, self._builder.on_host
        computed = (name for name in self._network.outputs if self._network.constant(name) is None)
        plan.outputs = {name: plan.views[name] for name in computed if name not in on_host}
        plan.inputs = {
            name: plan.views[name] for name in self._network.inputs if name in plan.views
        }
        seen: Counter[str] = Counter()
        for step in plan.steps:
            if isinstance(step, CpuStep):
                step.writes |= {
                    name: plan.views[name] for name in step.outputs if name in plan.views
                }
            seen[step.name] += 1
            if seen[step.name] > 1:
                step.name += f"#{seen[step.name]}"
        plan.warnings = [warning for kernel in self._kernels for warning in self._review(kernel)]
        return plan

    def _review(self, kernel: UserKernel) -> list[Finding]:
        """Raises LaunchError if the user's kernel runs nowhere."""
        refusals = self._refusals[kernel]
        if not refusals and kernel not in self._used:
            operators = self._network.operators
            if any(kernel.selects(node) for operator in operators for node in operator.nodes):
                fix = "turn that off with --disable PASS; --passes lists them"
                message = f"{kernel.selector} is always fused into another operator"
                raise LaunchError.saying(message, fix=fix)
            kinds = sorted({operator.kind for operator in operators})
            fix = choices_hint(kernel.selector, kinds, "its operators are")
            raise LaunchError.saying(
                f"the model has no operator or node {kernel.selector}", fix=fix
            )
        if not refusals:
            return []
        operator, reason = refusals[0]
        message = f"your kernel {kernel.name} cannot run {operator.name}: {reason}"
        if kernel not in self._used:
            raise LaunchError.saying(message)
        fix = f"it is not used for {counted(len(refusals), 'node')}"
        return [Finding("launch", message, fix=fix, severity="warning")]
