"""What pyproject.toml cannot say: the folders' package names, and the C core."""

from setuptools import find_namespace_packages, setup

FOLDERS = {
    "npu_emu": "emu",
    "npu_emu.isa": "isa",
    "npu_emu.asm": "asm",
    "npu_emu.programs": "programs",
}
NOT_PACKAGES = ["core", "core.*", "*__pycache__"]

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
    package_data={"": ["*.s", "*.inc", "*.toml", "*.html", "*.css", "*.js", "py.typed"]},
    include_package_data=False,
    cffi_modules=["cffi_build.py:ffibuilder"],
)
