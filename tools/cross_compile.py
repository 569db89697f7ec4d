"""Builds the core, with tests/core/standalone.c as its main, for another host. Warnings are errors.

python tools/cross_compile.py OUTPUT aarch64-linux-gnu-gcc -static
python tools/cross_compile.py OUTPUT python -m ziglang cc -target aarch64-macos
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import cffi_build  # noqa: E402 - importing it writes the generated C


def main(output: Path, compiler: list[str]) -> None:
    sources = [*cffi_build.sources(), "tests/core/standalone.c"]
    flags = [*cffi_build.FLAGS, "-Wall", "-Wextra", "-Werror"]
    flags += [f"-I{cffi_build.CORE}", f"-I{cffi_build.GENERATED}"]

    def run(*arguments: str) -> None:
        subprocess.run([*compiler, *arguments], cwd=ROOT, check=True)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = {source: f"{folder}/{index}.o" for index, source in enumerate(sources)}
        list(pool.map(lambda source: run(*flags, "-c", source, "-o", objects[source]), sources))
        run(*objects.values(), "-pthread", "-lm", "-o", str(output))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        main(Path(sys.argv[1]).resolve(), sys.argv[2:])
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
