"""The assembler's speed and memory, against an earlier commit's on the same source:

    python -m benchmarks.assembler [--peer CHECKOUT | --commit COMMIT]

Each measurement is a new process that assembles once, so no cache is warm. No two lines of the
source are alike, as in a compiler's unrolled output.
"""

import argparse
import io
import json
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from .measure import print_table

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "55e5f81"

# The assembler needs no compiled core, so a checkout's folders are imported where they are.
_MEASURE = """
import hashlib, json, resource, sys, time, types
checkout, path = sys.argv[1:]
sys.modules["npu_emu"] = package = types.ModuleType("npu_emu")
package.__path__ = [checkout]
from npu_emu.asm.assembler import assemble_text
assemble_text(".kernel k\\nli x5, 1 + 1\\n.end")
text = open(path).read()
start = time.process_time()
code = assemble_text(text).kernels[0].code
seconds = time.process_time() - start
megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(json.dumps([seconds, megabytes, hashlib.sha256(code).hexdigest()]))
"""


def source(lines: int) -> str:
    def tile(i: int) -> list[str]:
        at, row, register = i % 4096 * 32, i % 512, 5 + i % 20
        return [
            f"copy_gm_to_ub xs + {at}, x3 + {i * 256}, {32 + i % 1999}",
            f"add     x{register}, x{5 + i % 19}, {i}",
            f"vadd.f16 ys[{row}], xs + {at}, ys[{i % 509}, 16], count={i + 1}",
            f"vmuls.f32 ys + {at}, xs[{row}], {i}.5, repeat={1 + i % 7}",
            f"li      x{register}, {i * 3:#x}",
            f"wait_flag mte2, v, {i % 4}     ; tile {i}",
            f"vexp.f32 ys + x{register} * 32, xs + {at}, count={i + 2}",
            f"copy_ub_to_gm x4 + {i * 512}, ys[{row}], x{register} * 2",
        ]

    head = [".kernel long", ".buffer xs, ub, f16[512, 128]", ".buffer ys, ub, f16[512, 128]"]
    body = (f"        {line}" for i in range(lines // 8) for line in tile(i))
    return "\n".join([*head, *body, "        halt", ".end", ""])


def measure(checkout: Path, path: Path) -> Any:
    """The CPU seconds, the process's peak memory in MB, and a digest of the code."""
    command = [sys.executable, "-c", _MEASURE, str(checkout), str(path)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def check_out(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def compare(peer: Path, path: Path, lines: int, rounds: int) -> list[str]:
    path.write_text(source(lines))
    pairs = [(measure(peer, path), measure(ROOT, path)) for _ in range(rounds)]
    assert all(old[2] == new[2] for old, new in pairs), "the two assemblers made different code"
    speed_up = statistics.median(old[0] / new[0] for old, new in pairs)
    seconds = statistics.median(new[0] for _, new in pairs)
    old, new = pairs[0]
    rate = f"{lines / seconds:,.0f}"
    return [f"{lines:,}", rate, f"{speed_up:.2f}x", f"{new[1]:.0f} MB", f"{old[1]:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="a checkout to compare with")
    parser.add_argument("--commit", default=FIRST_RELEASE, help="or else a commit of this one")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peer = args.peer or check_out(args.commit, folder / "peer")
        sizes = [(20_000, args.rounds), (100_000, 1)]
        rows = (compare(peer, folder / "long.s", *size) for size in sizes)
        print_table(["Lines", "Lines a second", "Speed-up", "Peak memory", "The peer's"], rows)


if __name__ == "__main__":
    main()
