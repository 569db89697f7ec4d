"""The `npu-emu` command, which `python -m npu_emu` runs too."""

import sys


def main() -> int:
    try:
        from . import cli
    except KeyboardInterrupt:  # from here on, the command line handles it
        return 130
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
