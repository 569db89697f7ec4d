"""What every chip shares: the pipes, the memories and the address map."""

from enum import IntEnum

REGISTERS = 32
EVENT_IDS = 8
CROSS_IDS = 16
STACK_BYTES = 16 * 1024

# A window reaches half its span below its base, so that an address just before a memory
# or tensor is still known to belong to it.
WINDOW_SHIFT = 28
TENSOR_SHIFT = 40
MAX_MEMORY_BYTES = 1 << 26


class Pipe(IntEnum):
    S = 0
    V = 1
    M = 2
    MTE1 = 3
    MTE2 = 4
    MTE3 = 5
    FIX = 6

    def __str__(self) -> str:
        return self.name.lower()


# On a split chip, the pipes that only one kind of core has. The core's C gets them from here.
PIPE_OWNERS = {Pipe.V: "vector", Pipe.M: "cube", Pipe.MTE1: "cube", Pipe.FIX: "cube"}


class Memory(IntEnum):
    """The value of a core's own memory is the number of its window."""

    GM = 0
    UB = 1
    L1 = 2
    L0A = 3
    L0B = 4
    L0C = 5
    BT = 6
    STACK = 7
    FB = 8

    def __str__(self) -> str:
        return self.name.lower()

    @property
    def base(self) -> int:
        return self << WINDOW_SHIFT


# The memories that `.buffer` may name, and where a buffer in each may start.
BUFFER_ALIGNMENT = {
    Memory.UB: 32,
    Memory.L1: 32,
    Memory.L0A: 512,
    Memory.L0B: 512,
    Memory.L0C: 1024,
    Memory.BT: 64,
    Memory.FB: 128,
}


def flag_name(src: int, dst: int, event: int) -> str:
    return f"{Pipe(src)} -> {Pipe(dst)} {event}"


def tensor_address(index: int) -> int:
    """Where a kernel's `index`-th tensor starts. The argument area follows the last one."""
    return (index + 1) << TENSOR_SHIFT


def tensor_index(address: int) -> int:
    """The tensor in whose window `address` lies, or -1 below the first."""
    return ((address % 2**64 + (1 << (TENSOR_SHIFT - 1))) >> TENSOR_SHIFT) - 1


def memory_of(address: int) -> Memory | None:
    """The memory in whose window `address` lies."""
    if address < 0:
        return None
    if tensor_index(address) >= 0:
        return Memory.GM
    window = (address + (1 << (WINDOW_SHIFT - 1))) >> WINDOW_SHIFT
    return Memory(window) if Memory.UB <= window < len(Memory) else None
