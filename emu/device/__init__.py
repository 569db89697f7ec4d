"""A device that outlives a launch: its GM, its L2 and its clock."""

from .device import Device, LaunchResult, PreparedLaunch
from .tensor import DeviceTensor

__all__ = ["Device", "DeviceTensor", "LaunchResult", "PreparedLaunch"]
