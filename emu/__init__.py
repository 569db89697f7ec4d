"""An assembler, emulator and debugger for a Da Vinci-style NPU.

    program = npu_emu.load("add.s")
    result = program.run({"x": x, "y": y})
    result.outputs["z"], result.cycles

What `__all__` lists is public; the rest is not.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import __version__

__all__ = [
    "AssemblyError",
    "Debugger",
    "DebuggerError",
    "Device",
    "DeviceTensor",
    "Finding",
    "Fix",
    "KernelError",
    "LaunchError",
    "Profile",
    "Program",
    "Result",
    "SequenceProfile",
    "Sweep",
    "SystolicResult",
    "Variant",
    "__version__",
    "assemble",
    "fix",
    "load",
    "load_graph",
    "sweep",
    "systolic",
    "tune",
]

# A name is imported at its first use, so that a command pays only for what it needs.
_HOMES = {
    "AssemblyError": ".diag.errors",
    "Debugger": ".debugger.debugger",
    "DebuggerError": ".debugger.errors",
    "Device": ".device",
    "DeviceTensor": ".device",
    "Finding": ".diag.findings",
    "Fix": ".fixing",
    "KernelError": ".errors",
    "LaunchError": ".errors",
    "Profile": ".profile",
    "Program": ".program",
    "Result": ".result",
    "SequenceProfile": ".profile",
    "SystolicResult": ".systolic_array",
    "Sweep": ".sweeping",
    "Variant": ".tuning",
    "assemble": ".program",
    "fix": ".fixing",
    "load": ".program",
    "systolic": ".systolic_array",
    "sweep": ".sweeping",
    "load_graph": ".graph",
    "tune": ".tuning",
}

if TYPE_CHECKING:
    from .debugger.debugger import Debugger
    from .debugger.errors import DebuggerError
    from .device import Device, DeviceTensor
    from .diag.errors import AssemblyError
    from .diag.findings import Finding
    from .errors import KernelError, LaunchError
    from .fixing import Fix, fix
    from .graph import load_graph
    from .profile import Profile, SequenceProfile
    from .program import Program, assemble, load
    from .result import Result
    from .sweeping import Sweep, sweep
    from .systolic_array import SystolicResult, systolic
    from .tuning import Variant, tune
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)

    def __dir__():
        return __all__
