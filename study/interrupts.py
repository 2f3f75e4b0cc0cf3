"""Ctrl-C and SIGTERM end a study the same way, and only once."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupts:
    def __init__(self) -> None:
        self.number: int | None = None

    def _handle(self, number: int, frame: Any) -> None:
        # A second signal must not cut short the clean-up that the first began.
        if self.number is None:
            self.number = number
            raise KeyboardInterrupt

    def arm(self) -> None:
        """To be called again after `ray.init`, which installs a handler of its own."""
        if threading.current_thread() is threading.main_thread():
            for number in SIGNALS:
                signal.signal(number, self._handle)

    def check(self) -> None:
        """Raise again an interrupt that a finaliser or a library swallowed."""
        if self.number is not None:
            raise KeyboardInterrupt


@contextmanager
def interruptible() -> Iterator[Interrupts]:
    before = {number: signal.getsignal(number) for number in SIGNALS}
    interrupts = Interrupts()
    interrupts.arm()
    try:
        yield interrupts
    finally:
        if threading.current_thread() is threading.main_thread():
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)
