"""The profiler: where a run's cycles went, and what to change.

`recording` holds what the engine recorded of a run. `pipes`, `lines` and `traffic` sum them
up, `advice` draws conclusions, and `text`, `page`, `perfetto` and `vendor_csv` present them.
"""

from .profile import EVENT_LIMIT, Profile, profile_launch, profile_machine

__all__ = ["EVENT_LIMIT", "Profile", "profile_launch", "profile_machine"]
