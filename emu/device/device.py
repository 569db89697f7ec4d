"""A device, and the launches on it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from ..engine.machine import Machine
from ..errors import KernelError, LaunchError
from ..host.files import PathLike
from ..host.files import check_writable as check_path
from ..isa.binary import Tensor
from ..isa.chip import Chip
from ..launch import Launch, RunOptions, dtype_of, prepare
from ..launch.gm import L2, DeviceState
from ..launch.limits import MAX_DEVICE_BYTES, integer_in
from ..launch.on_device import inputs_on, keeping_marks
from ..launch.prepare import OUTPUT_ROLES, WRITTEN_ROLES, open_chip, select_kernel
from ..launch.tensors import Given
from ..program import Program
from ..result import Result
from ..run import result_of
from .memory import Memory
from .tensor import (
    DeviceTensor,
    ShapeLike,
    check_writable,
    checked_dtype,
    checked_shape,
    host_array,
)

if TYPE_CHECKING:
    from ..profile import SequenceProfile, Stage


@dataclass(frozen=True, eq=False)
class LaunchResult(Result):
    """The result of a launch on a device. `start` is the device's cycle at which it began."""

    outputs: dict[str, DeviceTensor] = field(default_factory=dict, repr=False)  # type: ignore[assignment]
    start: int = 0


class Device:
    """A chip whose GM, L2 and clock last from one launch to the next.

    `memory` is the size of its GM in bytes; by default, the chip's. Use it from one thread.
    """

    def __init__(self, chip: PathLike | Chip = "davinci", *, memory: int | None = None):
        self._chip = open_chip(chip)
        size = self._chip.hbm.size_mib << 20 if memory is None else memory
        self._memory = Memory(integer_in("memory", size, 0, MAX_DEVICE_BYTES), self._chip.l2.line)
        self._l2 = L2(self._chip)
        self._constants: dict[bytes, DeviceTensor] = {}  # of the kernels that it has loaded
        self._cached_code: bytes | None = None
        self._stages: list[Stage] | None = None
        self._events = 0  # in those stages, which share one limit
        self._cycles = self._launches = 0

    def __repr__(self) -> str:
        return f"<Device {self.chip} at cycle {self.cycles:,}>"

    @property
    def chip(self) -> str:
        """The chip's name."""
        return self._chip.name

    @property
    def cycles(self) -> int:
        """From the start of the first launch to the end of the last, with the gaps between."""
        return self._cycles

    @property
    def time_us(self) -> float:
        return float(self._cycles / self._chip.clock_mhz)

    @property
    def launches(self) -> int:
        return self._launches

    @property
    def memory(self) -> int:
        """The bytes of GM that it has."""
        return self._memory.capacity

    @property
    def memory_used(self) -> int:
        return self._memory.used

    def reset(self) -> None:
        """Sets the clock to zero, empties the caches and drops any profile. Tensors stay."""
        self._l2.clear()
        self._cached_code = self._stages = None
        self._cycles = self._launches = 0

    # ---- Tensors

    def empty(self, shape: ShapeLike, dtype: DTypeLike) -> DeviceTensor:
        """A tensor whose bytes are undefined. `dtype` is NumPy's, or a name such as "f16"."""
        return self._allocate(shape, dtype, "the tensor")

    def put(self, array: object, copy: bool = True) -> DeviceTensor:
        """A tensor with the contents of an array, or of anything else that `run` takes as one.

        Without `copy`, it shares the bytes of an array that is row-major and in native order.
        """
        source = host_array(array)
        tensor = self.empty(source.shape, source.dtype)
        flags = source.flags
        if copy or not (flags.c_contiguous and flags.aligned and source.dtype.isnative):
            tensor.write(source)
        else:
            extent = tensor._extent()
            extent.allocation.data = source.reshape(-1).view(np.uint8)
            extent.set_defined(True)
        return tensor

    def _allocate(self, shape: ShapeLike, dtype: DTypeLike, what: str) -> DeviceTensor:
        element, axes = checked_dtype(dtype), checked_shape(shape)
        size = element.itemsize * math.prod(axes)
        return DeviceTensor(self._memory.allocate(size, what), element, axes)

    # ---- Launches

    def launch(
        self,
        program: Program,
        arguments: Mapping[str, object] | None = None,
        *,
        name: str | None = None,
        trace: PathLike | None = None,
        **options: Unpack[RunOptions],
    ) -> LaunchResult:
        """Runs one kernel after those before it: `prepare`, and then `run`."""
        return self.prepare(program, arguments, **options).run(name=name, trace=trace)

    def prepare(
        self,
        program: Program,
        arguments: Mapping[str, object] | None = None,
        **options: Unpack[RunOptions],
    ) -> "PreparedLaunch":
        """Checks a launch and allocates the tensors that are not given, so that it can run often.

        It takes what `Program.run` does, and a DeviceTensor for any tensor of the kernel.
        """
        if not isinstance(program, Program):
            message = f"a device launches a Program, not {type(program).__name__}"
            raise LaunchError.saying(message, fix="get one from npu_emu.load or npu_emu.assemble")
        for option in options.keys() & {"chip", "launch"}:
            raise LaunchError.saying(f"{option}= cannot be given for a launch: the device decides")
        kernel = select_kernel(program._binary, options.get("kernel"))
        declared = {tensor.name: tensor for tensor in kernel.tensors if tensor.role != "const"}
        tensors: dict[str, DeviceTensor] = {}
        if isinstance(arguments, Mapping):
            tensors = {
                name: value
                for name, value in arguments.items()
                if name in declared and isinstance(value, DeviceTensor)
            }
            arguments = {name: value for name, value in arguments.items() if name not in tensors}
        resident = {name: self._as_given(declared[name], t) for name, t in tensors.items()}
        options["chip"] = self._chip
        launch = prepare(program._binary, arguments, resident, **options)
        for tensor in kernel.tensors:
            tensors[tensor.name] = self._tensor_for(launch, tensor, tensors.get(tensor.name))
        return PreparedLaunch(self, launch.with_inputs({}), tensors)

    def _as_given(self, declared: Tensor, tensor: DeviceTensor) -> Given | None:
        """What `prepare` checks the declared type and shape against; a workspace has neither."""
        if tensor._lease.memory is not self._memory:
            fix = "copy it over with device.put(tensor.numpy())"
            message = f"{declared.name} is a tensor of another device"
            raise LaunchError.saying(message, declared.location, fix)
        if declared.role == "workspace":
            return None
        return Given(tensor._stand_in(), "the device tensor")

    def _tensor_for(
        self, launch: Launch, declared: Tensor, given: DeviceTensor | None
    ) -> DeviceTensor:
        name, dtype = declared.name, dtype_of(declared.element)
        if declared.role == "const":
            if declared.data not in self._constants:
                self._constants[declared.data] = self.put(declared.data)
            return self._constants[declared.data]
        if given is None:
            tensor = self._allocate(launch.shapes[name], dtype, name)
            if name in launch.inputs:
                tensor.write(launch.inputs[name])
            return tensor
        if declared.role != "workspace":
            return given
        if given.nbytes < launch.sizes[name]:
            message = f"workspace {name} needs {launch.sizes[name]:,} bytes"
            message += f", but the device tensor has {given.nbytes}"
            raise LaunchError.saying(message, declared.location)
        return given.view(dtype, launch.shapes[name])

    def _run(self, launch: Launch, state: DeviceState, name: str) -> tuple[Result, int]:
        """The result of the launch, and the cycle at which it started."""
        start = self._cycles + (self._chip.launch.gap_cycles if self._launches else 0)
        with keeping_marks(launch, state), Machine(launch, state) as machine:
            if self._stages is None:
                machine.run_to_end()
                result = result_of(machine)
            else:
                result = self._profile_stage(machine, name, start, self._stages)
        self._cycles, self._launches = start + result.cycles, self._launches + 1
        self._cached_code = launch.kernel.code
        return result, start

    # ---- Profiles

    def start_profile(self) -> None:
        """Records the launches from now until `stop_profile`."""
        self._stages, self._events = [], 0

    def _profile_stage(
        self, machine: Machine, name: str, start: int, stages: "list[Stage]"
    ) -> Result:
        from ..profile import EVENT_LIMIT, Stage, profile_machine

        profile = profile_machine(machine, event_limit=max(EVENT_LIMIT - self._events, 0))
        self._events += profile.event_count
        stages.append(Stage(name, start, profile))
        return profile.result

    def mark(self, name: str, note: str = "") -> None:
        """Puts a marker for the host's work on the timeline, if a profile is being recorded."""
        if self._stages is not None:
            from ..profile import Stage

            self._stages.append(Stage(name, self._cycles, None, note))

    def stop_profile(self, title: str = "sequence") -> "SequenceProfile":
        """One profile and one timeline for the launches since `start_profile`."""
        from ..profile import SequenceProfile

        if self._stages is None:
            message = "the device is not recording a profile"
            raise LaunchError.saying(message, fix="call start_profile() before the launches")
        stages, self._stages = self._stages, None
        return SequenceProfile(title, stages)


class PreparedLaunch:
    """A kernel with its arguments, from `Device.prepare`. Each `run` writes the same tensors."""

    def __init__(self, device: Device, launch: Launch, tensors: dict[str, DeviceTensor]):
        self._device, self._launch, self._tensors = device, launch, tensors

    def __repr__(self) -> str:
        return f"<PreparedLaunch of {self._launch.kernel.name}>"

    def run(self, *, name: str | None = None, trace: PathLike | None = None) -> LaunchResult:
        """Launches it. `name` is for the profile, and `trace` saves it for `npu-emu debug`.

        Raises LaunchError if it cannot start, and KernelError if it has an error finding.
        """
        state = self._state()
        launch = self._launch.with_inputs(inputs_on(self._launch, state))
        if trace is not None:
            check_path([trace])
            traced = replace(launch, device=state.snapshot())
        result, start = self._device._run(launch, state, name or launch.kernel.name)
        if trace is not None:
            from ..launch.trace import save_trace

            save_trace(trace, traced, result.cycles)
        names = [tensor.name for tensor in launch.kernel.tensors if tensor.role in OUTPUT_ROLES]
        fields: dict[str, Any] = {"outputs": {name: self._tensors[name] for name in names}}
        done = LaunchResult(**vars(result) | fields, start=start)
        if done.status == "error":
            raise KernelError(done, launch.binary.sources)
        return done

    def _state(self) -> DeviceState:
        launch, device = self._launch, self._device
        extents = {name: t._extent(f"the tensor for {name}") for name, t in self._tensors.items()}
        for tensor in launch.kernel.tensors:
            if tensor.role in WRITTEN_ROLES and not launch.options.timing_only:
                check_writable(extents[tensor.name], tensor.name)
        return DeviceState(device._l2, extents, device._cached_code == launch.kernel.code)
