"""Generates the core's C tables and builds it, as part of `pip install`.

CC and CFLAGS are honoured, and NPU_EMU_OPTIMIZE replaces -O3.
"""

import os
import re
import sys
from pathlib import Path

from cffi import FFI

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT))

from isa import cgen, chip_c  # noqa: E402

CORE = Path("emu/core")
GENERATED = Path("build/generated")
# Contraction would fuse multiplies and adds on some hosts only, and so change the bits.
FLAGS = ["-std=gnu11", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"]
# A row of the instruction table that the C code does not serve must fail the build.
FLAGS += ["-Werror=switch", "-Werror=implicit-function-declaration"]
FLAGS += ["-fvisibility=hidden", "-pthread", "-g1", os.environ.get("NPU_EMU_OPTIMIZE", "-O3")]


def generate() -> str:
    """Writes the generated C, and returns the part that Python also needs."""
    public = f"#define NPU_MAX_FORM_SIZE {cgen.MAX_FORM_SIZE}\n{chip_c.c_declarations()}\n"
    files = {
        "npu_generated.h": f"#pragma once\n#include <stdbool.h>\n#include <stdint.h>\n{public}",
        "isa_generated.h": cgen.header(),
        "isa_generated.c": cgen.source(),
    }
    (ROOT / GENERATED).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (ROOT / GENERATED / name).write_text(text, encoding="utf-8")
    return public


def _files(folder: Path, pattern: str) -> list[str]:
    return sorted(str(path.relative_to(ROOT)) for path in (ROOT / folder).glob(pattern))


def sources() -> list[str]:
    return _files(CORE, "**/*.c") + _files(GENERATED, "*.c")


def _builder() -> FFI:
    builder = FFI()
    builder.cdef(generate())
    headers = _files(CORE, "npu*.h")
    for header in headers:
        text = (ROOT / header).read_text(encoding="utf-8")
        builder.cdef(re.sub(r"(?m)^#(include|pragma).*", "", text))
    builder.set_source(
        "npu_emu._core",
        "\n".join(f'#include "{Path(header).name}"' for header in headers),
        sources=sources(),
        depends=_files(CORE, "**/*.h"),
        include_dirs=[str(ROOT / CORE), str(ROOT / GENERATED)],
        libraries=["m"],
        extra_compile_args=FLAGS,
        extra_link_args=["-pthread"],
    )
    return builder


ffibuilder = _builder()
