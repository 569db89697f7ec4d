"""Keeps .venv up to date for ./npu-emu and ./run-tests. The arguments name extras to install.

The package is installed in editable mode, so Python edits take effect at once, and it is built
again only when something that the C core is made from has changed.
"""

import fcntl
import os
import sys
import zlib
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin/python"
STAMP = VENV / "npu-emu.stamp"  # the build's fingerprint, then the extras that are installed
BUILD_INPUTS = ("pyproject.toml", "setup.py", "cffi_build.py", "isa/**/*.py", "emu/core/**/*.[ch]")


def main(extras: list[str]) -> None:
    wanted = [fingerprint(), *extras]
    if not missing(wanted):
        return
    VENV.mkdir(exist_ok=True)
    with (VENV / "npu-emu.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if wanted[0] in missing(wanted):
            STAMP.unlink(missing_ok=True)
            install_package()
            STAMP.write_text(wanted[0])
        for extra in missing(wanted):
            install_extra(extra)
            STAMP.write_text(f"{STAMP.read_text()} {extra}")


def fingerprint() -> str:
    total = zlib.crc32(os.fsencode(ROOT))
    for path in sorted(path for pattern in BUILD_INPUTS for path in ROOT.glob(pattern)):
        total = zlib.crc32(os.fsencode(path) + path.read_bytes(), total)
    return f"{total:08x}"


def missing(wanted: list[str]) -> list[str]:
    is_whole = STAMP.exists() and PYTHON.exists() and built_cores()
    installed = STAMP.read_text().split() if is_whole else []
    return [item for item in wanted if item not in installed]


def built_cores() -> list[Path]:
    return list((ROOT / "emu").glob("_core*.so"))


def install_package() -> None:
    say(f"Installing npu-emu into {VENV} and compiling its core; this can take a minute.")
    is_usable = succeeds(PYTHON, "-c", "import pip, sys; sys.exit(sys.version_info < (3, 11))")
    if not is_usable:
        create_environment()
    for core in built_cores():
        core.unlink()
    pip_install("--editable", ROOT)
    # pip does this for other installs. Where Python may not write bytecode, it speeds start-up.
    succeeds(PYTHON, "-m", "compileall", *(init.parent for init in ROOT.glob("*/__init__.py")))


def create_environment() -> None:
    for stale in PYTHON.parent.glob("python*"):
        stale.unlink()
    if not succeeds(sys.executable, "-m", "venv", VENV):
        fail("Python's venv module does not work", "sudo apt install python3-venv")


def install_extra(name: str) -> None:
    import tomllib

    say(f"Installing the {name} tools into {VENV}.")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pip_install(*project["optional-dependencies"][name])


def pip_install(*what: str | Path) -> None:
    import subprocess

    command = [str(PYTHON), "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    # A setting meant for installs outside any environment would send the files elsewhere.
    environment = os.environ | {"PIP_USER": "0"}
    if subprocess.call(
        [*command, *what], stdin=subprocess.DEVNULL, stdout=sys.stderr, env=environment
    ):
        fail(
            "pip failed, for the reason above; the core needs a C compiler and Python's headers",
            "sudo apt install build-essential python3-dev",
        )


def succeeds(*command: str | Path) -> bool:
    import subprocess

    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError:
        return False
    return done.returncode == 0


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def fail(problem: str, debian_cure: str = "") -> NoReturn:
    say(f"error: {problem}")
    if debian_cure:
        say(f"fix: on Debian or Ubuntu, {debian_cure}")
    sys.exit(2)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except OSError as error:
        fail(f"cannot set up {VENV}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
