"""A plan on a device: its weights, its arena, and its launches ready to run."""

from typing import Unpack

import numpy as np

from ..device.device import Device, PreparedLaunch
from ..device.tensor import DeviceTensor
from ..errors import LaunchError
from ..host.resources import describe_bytes, host_memory
from ..launch import RunOptions
from ..launch.tensors import Array, Shape
from .kernels import Target
from .plan import KernelStep, Plan
from .views import View


class LoadedPlan:
    def __init__(self, plan: Plan, target: Target):
        self.plan, self.target, self.device = plan, target, Device(target.chip)
        used = [buffer for step in plan.steps for buffer in step.buffers]
        used += [view.buffer for view in plan.outputs.values()]
        constants = [buffer for buffer in dict.fromkeys(used) if buffer.data is not None]
        self.weight_bytes = sum(buffer.nbytes for buffer in constants)
        self._check_room()
        self._arena = self.device.empty(plan.arena_bytes, np.uint8)
        self._weights = {buffer: self.device.put(buffer.data, copy=False) for buffer in constants}
        self._launches: dict[KernelStep, PreparedLaunch] = {}
        self._options: RunOptions | None = None

    def _check_room(self) -> None:
        sizes = (self.weight_bytes, self.plan.arena_bytes)
        for owner, room in (self.device.chip, self.device.memory), ("this host", host_memory()):
            if sum(sizes) > room:
                weights, arena = map(describe_bytes, sizes)
                raise LaunchError.saying(
                    f"the model is too large: its weights take {weights} and its tensors {arena}, "
                    f"but {owner} has {describe_bytes(room)}",
                    fix="give it a smaller batch, or smaller inputs",
                )

    def start(self, **options: Unpack[RunOptions]) -> None:
        """Every run begins with cold caches, and with nothing computed."""
        self.device.reset()
        self._arena.discard()
        if options != self._options:
            self._launches, self._options = {}, options

    def launch(self, step: KernelStep) -> PreparedLaunch:
        if step not in self._launches:
            shapes = self.target.prepare(step.program, step.arguments).shapes
            views = step.reads | step.writes | step.workspaces
            tensors = {name: self._tensor(view, shapes[name]) for name, view in views.items()}
            arguments = {**step.arguments, **tensors}
            self._launches[step] = self.device.prepare(
                step.program, arguments, **self._options or {}
            )
        return self._launches[step]

    def read(self, view: View) -> Array:
        """The kernels have been checked for what they left unwritten, and a view may have gaps."""
        if view.buffer.data is not None:
            return view.pick(view.buffer.data[view.offset :])
        return view.pick(self._tensor(view, (view.span,)).numpy(check=False))

    def write(self, view: View, array: Array) -> None:
        self._tensor(view, view.shape).write(array)

    def _tensor(self, view: View, shape: Shape) -> DeviceTensor:
        start = view.offset * view.dtype.itemsize
        if view.buffer in self._weights:
            return self._weights[view.buffer].view(view.dtype, shape, start)
        return self._arena.view(view.dtype, shape, self.plan.offsets[view.buffer] + start)
