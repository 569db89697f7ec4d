"""`python -m npu_emu` is the `npu-emu` command."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
