"""The public names of the bearing simulator."""

from study.sources.simulated import Bearing, vibration

__all__ = ["Bearing", "vibration"]
