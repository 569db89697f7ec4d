"""The optional parts of the package, which need libraries that a plain install leaves out."""

from importlib.util import find_spec

from ..errors import LaunchError


def need_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raises LaunchError, with the pip command, unless the extra's `modules` are installed.

    The `./npu-emu` script of a checkout installs a command's extra before it gets here.
    """
    for module in modules:
        if find_spec(module) is None:
            fix = f'install the extra in a checkout of npu-emu: pip install ".[{extra}]"'
            raise LaunchError.saying(f"{purpose} needs {module}, which is missing", fix=fix)
