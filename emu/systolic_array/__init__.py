"""A model of systolic arrays, for teaching and for comparison with the cube.

It shares nothing with the emulator, and never changes what `mmad` costs. `counts` has the closed
forms, `registers` steps an array cycle by cycle, and viewer/ is the page that plays it.
"""

from .result import SystolicResult, systolic

__all__ = ["SystolicResult", "systolic"]
