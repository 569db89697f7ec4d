"""What pyproject.toml cannot say: the folders' package names, and the C core."""

import os
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from setuptools import find_namespace_packages, setup
from setuptools.command.build_ext import build_ext

FOLDERS = {
    "npu_emu": "emu",
    "npu_emu.diag": "diag",
    "npu_emu.isa": "isa",
    "npu_emu.analysis": "analysis",
    "npu_emu.asm": "asm",
    "npu_emu.programs": "programs",
}
# One wheel serves every Python from this one on. A free-threaded Python has no stable ABI.
STABLE_ABI = False if sysconfig.get_config_var("Py_GIL_DISABLED") else "cp311"
NOT_PACKAGES = ["core", "core.*", "*__pycache__"]


class ParallelBuild(build_ext):
    """Compiles the core on all the host's cores; setuptools takes one file at a time."""

    def build_extensions(self) -> None:
        compile_files = self.compiler.compile

        def compile_each(sources: list[str], **options: Any) -> list[str]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(lambda name: compile_files([name], **options)[0], sources))

        self.compiler.compile = compile_each
        self.force = True  # a core left in build/ may have been made with other flags
        super().build_extensions()


setup(
    package_dir=FOLDERS,
    packages=[
        *FOLDERS,
        *(
            f"{package}.{inner}"
            for package, folder in FOLDERS.items()
            for inner in find_namespace_packages(folder, exclude=NOT_PACKAGES)
        ),
    ],
    package_data={"": ["*.s", "*.inc", "*.toml", "*.html", "*.css", "*.js", "*.jpg", "py.typed"]},
    include_package_data=False,
    cmdclass={"build_ext": ParallelBuild},
    options={"bdist_wheel": {"py_limited_api": STABLE_ABI}},
    cffi_modules=["cffi_build.py:ffibuilder"],
)
