"""Speed as ratios to a peer in the same run: python -m benchmarks.speed [NAME...]

Timing and checks are on, on one host thread unless the row says otherwise. It needs the `bench`
extra. Above 1 means that the emulator is the faster.
"""

import argparse
import json
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import threadpoolctl
import unicorn

import npu_emu
from npu_emu.programs import EXAMPLES

from .measure import OwnTime, Work, medians, print_table

SIDE = 2048
WORDS, PASSES = 1024, 4000
SCALAR_LOOP = f"""
.kernel loop
.buffer data, ub, s32[{WORDS}]
.reg    at, end, value, left, three
        vdup.s32 data, 1, count={WORDS}
        pipe_barrier all
        li      end, data + sizeof(data)
        li      left, {PASSES}
        li      three, 3
outer:  li      at, data
inner:  ld.s32  value, at
        add     value, value, left
        mul     value, value, three
        st.s32  value, at
        add     at, at, 4
        blt     at, end, inner
        sub     left, left, 1
        bnez    left, outer
        halt
.end"""
# The same loop for RV64IM, with at, end, value, left, three and data in x10 to x15.
RISCV_LOOP = (
    0x00078513,  # outer: mv   x10, x15
    0x00052603,  # inner: lw   x12, 0(x10)
    0x00D60633,  #        add  x12, x12, x13
    0x02E60633,  #        mul  x12, x12, x14
    0x00C52023,  #        sw   x12, 0(x10)
    0x00450513,  #        addi x10, x10, 4
    0xFEB546E3,  #        blt  x10, x11, inner
    0xFFF68693,  #        addi x13, x13, -1
    0xFE0690E3,  #        bnez x13, outer
)
# Another interpreter runs this, and repeats the launches for each line that it is sent.
LAUNCHER = """
import json, sys, time, npu_emu, npu_emu.launch
program, (dims, count) = npu_emu.load(sys.argv[1]), json.loads(sys.argv[2])
inputs = npu_emu.launch.prepare(program._binary, dims, random=True).inputs
for _ in sys.stdin:
    start = time.process_time()
    for _ in range(count):
        program.run(inputs, threads=1)
    print(time.process_time() - start, flush=True)
"""


class Contest(NamedTuple):
    work: str
    peer: str
    ours: Work
    theirs: Work
    share: float = 1.0  # our work, as a multiple of the peer's


def runner(name: str, sample: dict[str, int], threads: int = 1, **options: Any) -> Work:
    example = EXAMPLES[name]
    arguments = sample if options.get("timing_only") else example.arguments(sample)
    return partial(npu_emu.load(example.path).run, arguments, threads=threads, **options)


def cubed(side: int) -> dict[str, int]:
    return dict.fromkeys("MNK", side)


def against_matmul(work: str, name: str, sample: dict[str, int], macs: int) -> Contest:
    a, b = np.random.default_rng(0).standard_normal((2, SIDE, SIDE), dtype=np.float32)
    peer = "NumPy float32 matmul, in MACs"
    return Contest(work, peer, runner(name, sample), lambda: a @ b, macs / SIDE**3)


def matmul(element: str) -> Contest:
    name = "matmul" if element == "f16" else f"matmul_{element}"
    return against_matmul(f"matmul, {element}, {SIDE}^3", name, cubed(SIDE), SIDE**3)


def conv2d() -> Contest:
    sample = {"B": 4, "H": 64, "W": 64, "C": 128, "F": 128, "KH": 3, "KW": 3}
    macs = int(np.prod(list(sample.values())))
    sample |= {"stride": 1, "dilation": 1, "pad_h": 1, "pad_w": 1}
    return against_matmul("conv2d, 4 x 64 x 64 x 128, 128 3 x 3 filters", "conv2d", sample, macs)


def attention() -> Contest:
    sample = {"HEADS": 4, "M": 2048, "N": 2048, "D": 128}
    macs = 2 * int(np.prod(list(sample.values())))
    return against_matmul("flash attention, 4 x 2048 x 128", "flash_attention", sample, macs)


def add() -> Contest:
    x, y = EXAMPLES["add"].arguments({"n": 2**24}).values()
    return Contest(
        "add, f16, 2^24", "NumPy float16 add", runner("add", {"n": 2**24}), lambda: x + y
    )


def softmax() -> Contest:
    sample = {"R": 4096, "C": 4096}
    x = EXAMPLES["softmax"].arguments(sample)["x"]

    def with_numpy() -> object:
        powers = np.exp(x - x.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    return Contest("softmax, f32, 4096 x 4096", "NumPy", runner("softmax", sample), with_numpy)


def scalar() -> Contest:
    code, data = 0x1000, 0x100000

    def with_unicorn() -> None:
        riscv = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV64)
        riscv.mem_map(code, 0x1000)
        riscv.mem_map(data, 4 * WORDS)
        riscv.mem_write(code, struct.pack(f"<{len(RISCV_LOOP)}I", *RISCV_LOOP))
        x0 = unicorn.riscv_const.UC_RISCV_REG_X0
        for register, value in {11: data + 4 * WORDS, 13: PASSES, 14: 3, 15: data}.items():
            riscv.reg_write(x0 + register, value)
        riscv.emu_start(code, code + 4 * len(RISCV_LOOP), count=2**31 - 1)
        assert riscv.reg_read(x0 + 13) == 0

    work, peer = "scalar load, add, multiply, store, branch", "Unicorn RISC-V, instruction limit"
    return Contest(work, peer, npu_emu.assemble(SCALAR_LOOP).run, with_unicorn)


def threads() -> Contest:
    two, one = (runner("matmul", cubed(SIDE), count) for count in (2, 1))
    return Contest(f"matmul, {SIDE}^3, two host threads", "itself on one", two, one)


def timing_only() -> Contest:
    quick = runner("matmul", cubed(4096), timing_only=True, check=False)
    work = "matmul, 4096^3, `--timing-only --no-check`"
    return Contest(work, "its full run", quick, runner("matmul", cubed(4096)))


def start_up() -> Contest:
    def process(*command: str | Path) -> Work:
        return partial(subprocess.run, command, check=True, capture_output=True)

    command = Path(sys.executable).with_name("npu-emu")
    ours = process(command, "run", EXAMPLES["add"].path, "n=4096", "--random")
    theirs = process(sys.executable, "-c", "import numpy")
    return Contest("the whole process, for a small add", '`python -c "import numpy"`', ours, theirs)


def against_checkout(
    checkout: Path, work: str, name: str, dims: dict[str, int], count: int = 1
) -> Contest:
    """Both sides run the binary that the checkout makes of its own example, for CPU time."""

    def launcher(python: str | Path) -> Work:
        command = [python, "-P", "-c", LAUNCHER, binary, json.dumps([dims, count])]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

        def launch() -> OwnTime:
            child.stdin.write(b"\n")
            if not (seconds := child.stdout.readline()):
                sys.exit(f"{python} could not run {name}")
            return OwnTime(seconds)

        launch()  # so that it has read the binary before that is deleted
        return launch

    with tempfile.TemporaryDirectory() as folder:
        binary, source = Path(folder, "kernel.elf"), checkout / f"programs/{name}.s"
        subprocess.run(
            [checkout / "npu-emu", "asm", source, "-o", binary], check=True, capture_output=True
        )
        ours, theirs = launcher(sys.executable), launcher(checkout / ".venv/bin/python")
    return Contest(work, "the other checkout", ours, theirs)


AGAINST_CHECKOUT = {
    "launches": ("200 launches of an add of 1,024 elements", "add", {"n": 1024}, 200),
    "rows": ("layer norm, 30,000 rows of 64", "layer_norm", {"R": 30_000, "C": 64}),
}
CONTESTS: dict[str, Callable[[], Contest]] = {
    **{element: partial(matmul, element) for element in ("f16", "bf16", "f32", "s8")},
    **{f.__name__: f for f in (conv2d, attention, add, softmax, scalar, threads, timing_only)},
    "start_up": start_up,
}


def rows(names: list[str], rounds: int) -> Iterator[list[str]]:
    for name in names:
        contest = CONTESTS[name]()
        ours, theirs = medians(contest.ours, contest.theirs, rounds=rounds)
        ratio = f"{contest.share * theirs / ours:.2f}x"
        yield [contest.work, contest.peer, f"{1000 * ours:.0f}", f"{1000 * theirs:.0f}", ratio]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CONTESTS))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument(
        "--peer", type=Path, metavar="DIR", help="another checkout; adds `launches` and `rows`"
    )
    options = parser.parse_args()
    if options.peer:
        for name, arguments in AGAINST_CHECKOUT.items():
            CONTESTS[name] = partial(against_checkout, options.peer.resolve(), *arguments)
    if unknown := set(options.names) - set(CONTESTS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    with threadpoolctl.threadpool_limits(1):
        kernels = [str(pool.get("architecture")) for pool in threadpoolctl.threadpool_info()]
        print(f"NumPy {np.__version__}, BLAS kernel {', '.join(kernels)}\n")
        headings = ["Work", "Peer", "Ours, ms", "Peer, ms", "Speed ratio"]
        print_table(headings, rows(options.names or list(CONTESTS), options.rounds))


if __name__ == "__main__":
    main()
