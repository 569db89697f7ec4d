"""The memory view and the disassembly view."""

import base64
from bisect import bisect_left

from ...debugger.debugger import Debugger
from ...debugger.words import instruction_text
from .sources import Sources
from .wire import Arguments, Json, RequestError

WORD_BYTES = 4  # The client addresses code in bytes, while a pc counts words.
_MOST_BYTES, _MOST_INSTRUCTIONS = 1 << 20, 1 << 14


def code_reference(pc: int) -> str:
    return f"{pc * WORD_BYTES:#010x}"


def address_of(arguments: Arguments, key: str = "memoryReference") -> int:
    reference = arguments.need(key, str)
    try:
        return int(reference, 0) + arguments.get("offset", 0)
    except ValueError:
        raise RequestError(f"'{reference}' is not an address") from None


def read_memory(debugger: Debugger, arguments: Arguments) -> Json:
    """Undefined bytes show as what they hold."""
    address, count = address_of(arguments), min(arguments.need("count", int), _MOST_BYTES)
    data = debugger.read_memory(address, count).data.tobytes()
    return {
        "address": hex(address % 2**64),
        "data": base64.b64encode(data).decode(),
        "unreadableBytes": count - len(data),
    }


def disassemble(debugger: Debugger, sources: Sources, arguments: Arguments) -> Json:
    index, count = debugger.snapshot.index, arguments.need("instructionCount", int)
    if count > _MOST_INSTRUCTIONS:
        raise RequestError(f"at most {_MOST_INSTRUCTIONS} instructions can be shown at a time")
    pcs, end = list(index.instructions), len(index.words)
    labels = {pc: name for name, pc in index.kernel.labels.items()}
    first = bisect_left(pcs, address_of(arguments) // WORD_BYTES)
    first += arguments.get("instructionOffset", 0)

    def instruction(number: int) -> Json:
        # The client expects as many as it asked for, also before and after the code.
        if not 0 <= number < len(pcs):
            address = "-1" if number < 0 else code_reference(end + number - len(pcs))
            return {"address": address, "instruction": "", "presentationHint": "invalid"}
        pc = pcs[number]
        location = index.location(pc)
        return {
            "address": code_reference(pc),
            "instruction": instruction_text(index, pc),
            "location": sources.source(location.file),
            "line": sources.position(location.line)["line"],
            **({"symbol": labels[pc]} if pc in labels else {}),
        }

    return {"instructions": [instruction(number) for number in range(first, first + count)]}
