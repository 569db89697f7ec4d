"""Runs a kernel over a grid of `-D` values and block counts, and ranks the variants."""

from .search import tune
from .variant import Variant

__all__ = ["Variant", "tune"]
