"""The profiler: where a run's cycles went, and what to change.

`recording` runs the kernel and reads the core's records. `pipes`, `lines` and `traffic` sum them
up, `advice` draws conclusions, and `text`, `page`, `perfetto` and `vendor_csv` present them.
"""

from .profile import Profile, profile_launch

__all__ = ["Profile", "profile_launch"]
