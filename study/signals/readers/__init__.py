"""Signal files of every supported format, behind `read_signal`."""

from study.signals.readers.file import SUFFIXES, Signal, SignalFile, open_signals, read_signal

__all__ = ["SUFFIXES", "Signal", "SignalFile", "open_signals", "read_signal"]
