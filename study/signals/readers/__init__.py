"""Signal files of every supported format, behind `open_signals` and `open_windows`."""

from study.signals.readers.file import Signal, SignalFile, open_signals, read_signal
from study.signals.readers.formats import SUFFIXES, suffix_of
from study.signals.readers.windows import Windows, open_windows

__all__ = [
    "SUFFIXES",
    "Signal",
    "SignalFile",
    "Windows",
    "open_signals",
    "open_windows",
    "read_signal",
    "suffix_of",
]
