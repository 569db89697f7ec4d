"""Mends and prunes the flags and barriers of a hand-synchronised kernel, in its source.

`analysis.sync` plans each change, `evidence.py` runs the kernel to guide and check it, `mender.py`
puts the two together, and `text.py` edits the lines.
"""

from .api import Fix, fix

__all__ = ["Fix", "fix"]
