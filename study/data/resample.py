"""The public name of the resampling that studies and predictions apply."""

from study.signals.resample import resample

__all__ = ["resample"]
