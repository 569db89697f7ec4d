"""The profiler: where a run's cycles went, and what to change.

`recording` holds what the engine recorded of a run. `pipes`, `lines` and `traffic` sum them
up, `advice` draws conclusions, and `text`, `page`, `perfetto` and `vendor_csv` present them.
`tracks` puts the events of one launch, or of a `sequence`, on one clock.
"""

from .figures import Stage
from .profile import EVENT_LIMIT, Profile, profile_launch, profile_machine
from .sequence import SequenceProfile

__all__ = [
    "EVENT_LIMIT",
    "Profile",
    "SequenceProfile",
    "Stage",
    "profile_launch",
    "profile_machine",
]
