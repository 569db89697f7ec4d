"""From a binary and the user's arguments to a `Launch`: everything that one run needs.

`prepare.py` leads the way. `placement.py` picks the cores, `values.py` binds dims and scalars,
and `tensors.py` checks the inputs, which `tensor_files.py` and `dlpack.py` turn into arrays.
"""

from .options import CHECKS, Options
from .placement import Placement
from .prepare import Launch, prepare
from .tensors import Array, dtype_of

__all__ = ["CHECKS", "Array", "Launch", "Options", "Placement", "dtype_of", "prepare"]
