"""From a binary and the user's arguments to a `Launch`: everything that one run needs.

`prepare.py` leads the way. `placement.py` picks the cores, `values.py` binds dims and scalars,
`inputs.py` turns files and other frameworks' tensors into arrays, and `tensors.py` checks them.
"""

from .options import CHECKS, Options, RunOptions
from .placement import Placement
from .prepare import Launch, prepare
from .tensors import Array, dtype_of

__all__ = ["CHECKS", "Array", "Launch", "Options", "Placement", "RunOptions", "dtype_of", "prepare"]
