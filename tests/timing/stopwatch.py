"""Times fragments of assembly in simulated cycles."""

import npu_emu
from npu_emu.isa.chip import parse_chip

MIB = 1 << 20

# `gm` points at the block's own 8 MiB, and `shared` at the first block's.
_KERNEL = """
.kernel timed
.workspace memory, u8[BLOCKS * 8 << 20]
.reg    shared, gm, at, left, start, end
        ldarg   shared, memory
        getspr  gm, block_idx
        madd    gm, gm, 8 << 20, shared
{before}
        pipe_barrier all
        getspr  start, cycle
{body}
        pipe_barrier all
        getspr  end, cycle
        sub     end, end, start
        print   "{{}}", end
        halt
.end
"""


def chip_with(*lines, base="910b"):
    """A shipped chip with some keys changed, and instruction fetch too quick to show."""
    quick_fetch = ["icache.miss_cycles = 0", "icache.fill_cycles = 0"]
    return parse_chip("\n".join([f'extends = "{base}"', *quick_fetch, *lines]))


def cycles(body, before="", chip=None, blocks=1):
    """How long `body` takes in the slowest block, from idle pipes to idle pipes."""
    program = npu_emu.assemble(_KERNEL.format(before=before, body=body))
    result = program.run(chip=chip or chip_with(), blocks=blocks, check=False, timing_only=True)
    return max(int(line.split()[-1]) for line in result.prints)


def sweep(instruction, count, step, start="gm"):
    """A loop that runs `instruction` with `at` moving through GM."""
    return f"""
.rept 1
        mv   at, {start}
        li   left, {count}
again:  {instruction}
        add  at, at, {step}
        sub  left, left, 1
        bnez left, again
.endr
"""
