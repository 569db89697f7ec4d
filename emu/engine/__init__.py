"""The one door to the C core. It gives typed records; no other package imports `_core`."""
