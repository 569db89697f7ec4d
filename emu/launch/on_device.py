"""How a launch meets the tensors that a device already holds."""

from collections.abc import Iterator
from contextlib import contextmanager

from .gm import DeviceState, Extent
from .inputs import INPUT_ROLES
from .prepare import WRITTEN_ROLES, Launch
from .tensors import Array, dtype_of


def extents_with_roles(launch: Launch, state: DeviceState, roles: tuple[str, ...]) -> list[Extent]:
    return [state.extents[t.name] for t in launch.kernel.tensors if t.role in roles]


def arrays_on(launch: Launch, state: DeviceState) -> dict[str, Array]:
    """Every tensor of the launch, as a view of the device's bytes."""
    return {t.name: _array(launch, state, index) for index, t in enumerate(launch.kernel.tensors)}


def inputs_on(launch: Launch, state: DeviceState) -> dict[str, Array]:
    """The launch's `inputs`. Those that it may overwrite are copied, so that it can be replayed."""
    written, inputs = extents_with_roles(launch, state, WRITTEN_ROLES), {}
    for index, tensor in enumerate(launch.kernel.tensors):
        extent = state.extents[tensor.name]
        if tensor.role not in INPUT_ROLES:
            continue
        if launch.options.timing_only and (not launch.scalar_unit_reads_data or extent.first_gap()):
            continue
        array = _array(launch, state, index)
        inputs[tensor.name] = array.copy() if any(map(extent.meets, written)) else array
    return inputs


def undefine_outputs(launch: Launch, state: DeviceState) -> None:
    """Outputs and workspaces start undefined, except for the bytes that are inputs too."""
    parts = extents_with_roles(launch, state, ("out", "workspace"))
    for kept in extents_with_roles(launch, state, INPUT_ROLES):
        parts = [rest for part in parts for rest in part.without(kept)]
    for part in parts:
        part.set_defined(False)


@contextmanager
def keeping_marks(launch: Launch, state: DeviceState) -> Iterator[None]:
    """Leaves the marks of defined bytes right after a launch, however it ends."""
    before = [(e.marks, e.marks.copy()) for e in extents_with_roles(launch, state, ("out",))]
    try:
        yield
    finally:
        if launch.options.follows_undefined:
            # The bytes of an output that the kernel left alone still hold what they did.
            for marks, earlier in before:
                marks |= earlier
        else:
            for extent in extents_with_roles(launch, state, WRITTEN_ROLES):
                extent.set_defined(not launch.options.timing_only)


def _array(launch: Launch, state: DeviceState, index: int) -> Array:
    tensor = launch.kernel.tensors[index]
    data = state.extents[tensor.name].data
    return data.view(dtype_of(tensor.element)).reshape(launch.shapes[tensor.name])
