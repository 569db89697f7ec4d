"""Example kernels, their NumPy references and the include library."""

from .example import Example
from .table import EXAMPLES

__all__ = ["EXAMPLES", "Example"]
