"""Ctrl-C, SIGTERM, a hang-up and a closed pipe end a study the same way, and only once."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
"""Windows has no SIGHUP, and only Windows has SIGBREAK."""

SIGPIPE = 13
"""Python ignores this signal, so its number serves for the exit status alone."""


class Interrupts:
    def __init__(self) -> None:
        self.number: int | None = None
        known = signal.Signals.__members__
        wanted = [name for name in SIGNAL_NAMES if name in known]
        self._under_nohup = (
            "SIGHUP" in known and signal.getsignal(known["SIGHUP"]) == signal.SIG_IGN
        )
        if self._under_nohup:
            wanted.remove("SIGHUP")
        self.signals = [known[name] for name in wanted]

    def _handle(self, number: int, frame: Any) -> None:
        # A second signal must not cut short the clean-up that the first began.
        if self.number is None:
            self.number = number
            raise KeyboardInterrupt

    def arm(self) -> None:
        """To be called again after `ray.init`, which installs a handler of its own."""
        if threading.current_thread() is threading.main_thread():
            for number in self.signals:
                signal.signal(number, self._handle)

    def note_closed_pipe(self) -> None:
        """The output's reader has gone. That stops the study, unless it runs under `nohup`."""
        if self.number is None and not self._under_nohup:
            self.number = SIGPIPE

    def check(self) -> None:
        """Raise again an interrupt that a finaliser or a library swallowed."""
        if self.number is not None:
            raise KeyboardInterrupt


@contextmanager
def interruptible() -> Iterator[Interrupts]:
    interrupts = Interrupts()
    before = {number: signal.getsignal(number) for number in interrupts.signals}
    interrupts.arm()
    try:
        yield interrupts
    finally:
        if threading.current_thread() is threading.main_thread():
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)
