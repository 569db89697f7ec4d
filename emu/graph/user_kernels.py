"""The kernels that a user puts in place of ours, by operator type or by the name of a node."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..errors import LaunchError
from ..host.files import PathLike
from ..program import Program, load
from .kernels import FOLDER, Defines, shipped_names
from .network import Operator


@dataclass(eq=False)
class UserKernel:
    selector: str
    source: PathLike | Program
    program: Program
    _variants: dict[Defines, Program] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.program.kernels[0]

    @property
    def is_edited_copy(self) -> bool:
        """Such a kernel has the name of a shipped one, and takes that kernel's arguments."""
        return self.name in shipped_names()

    def selects(self, operator: Operator) -> bool:
        return self.selector in (operator.kind, operator.name)

    def variant(self, defines: Defines) -> Program:
        if isinstance(self.source, Program):
            return self.source
        if defines not in self._variants:
            self._variants[defines] = load(self.source, dict(defines), [FOLDER])
        return self._variants[defines]


def read_user_kernels(sources: Mapping[str, PathLike | Program]) -> list[UserKernel]:
    """Raises AssemblyError or LaunchError."""
    kernels = []
    for selector, source in sources.items():
        if not isinstance(source, str | os.PathLike | Program):
            kind = type(source).__name__
            message = f"the kernel for {selector} is a {kind}, but must be a path or a Program"
            raise LaunchError.saying(message)
        program = source if isinstance(source, Program) else load(source, include_dirs=[FOLDER])
        if len(program.kernels) > 1:
            message = f"the program for {selector} has {len(program.kernels)} kernels"
            raise LaunchError.saying(message, fix="give a file with just one")
        kernels.append(UserKernel(selector, source, program))
    return kernels


def choose(kernels: list[UserKernel], operator: Operator) -> UserKernel | None:
    """One that names the node wins over one that names its type."""
    selecting = [kernel for kernel in kernels if kernel.selects(operator)]
    return min(selecting, key=lambda kernel: kernel.selector != operator.name, default=None)
