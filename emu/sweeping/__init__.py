"""Runs a kernel at awkward sizes and block counts, and shrinks the first failure.

`space.py` says which launches are allowed, `plan.py` picks those to try, `trials.py` runs them,
and `search.py` puts that together.
"""

from .search import Sweep, sweep

__all__ = ["Sweep", "sweep"]
