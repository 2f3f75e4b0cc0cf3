"""Ending a worker whose job has stopped making progress.

A job makes progress while the training code keeps making new calls: to the model, for a gradient,
for a batch. So a slow job is safe however long it takes, and only one endless call is a hang.
"""

import faulthandler
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

import psutil

from study.engine.traces import HANG_NOTE, Traces

LOOK_SECONDS = 0.5
IDLE_SHARE = 0.05
"""Below this share of one core a worker is waiting. Ray's own threads use a little."""

LOCKED_FACTOR = 3
"""A call that keeps Python's lock can only be timed by the wall clock, so it gets longer."""


@dataclass
class _Watch:
    idle_limit: float
    busy_limit: float
    idle_seconds: float = 0
    busy_seconds: float = 0


class Watchdog:
    """Watches the thread that creates it. The training code is the folder that defines `run`."""

    def __init__(self, run: Callable, traces: Traces) -> None:
        self._training_folder = Path(run.__code__.co_filename).parent
        self._traces = traces
        self._thread_id = threading.get_ident()
        self._process = psutil.Process()
        self._children: list[psutil.Process] = []
        self._watch: _Watch | None = None
        self._lock = threading.Lock()
        self._instruction = -1
        threading.Thread(target=self._keep_looking, daemon=True).start()

    @contextmanager
    def watching(self, patience: tuple[float, ...]) -> Iterator[None]:
        """`patience` has the idle and the busy seconds that one call may take."""
        self._watch = _Watch(*patience)
        self._wind_up_timer(self._watch)
        try:
            yield
        finally:
            with self._lock:
                self._watch = None
                faulthandler.cancel_dump_traceback_later()

    def allow(self, patience: tuple[float, ...]) -> None:
        """Go on watching with another job's patience."""
        self._watch = _Watch(*patience)

    def _wind_up_timer(self, watch: _Watch) -> None:
        """This timer needs no interpreter, so it also ends a call that never lets Python run."""
        seconds = LOCKED_FACTOR * watch.busy_limit
        faulthandler.dump_traceback_later(seconds, file=self._traces.note, exit=True)

    def _keep_looking(self) -> None:
        used = self._processor_seconds()
        while True:
            time.sleep(LOOK_SECONDS)
            before, used = used, self._processor_seconds()
            with self._lock:
                if self._watch:
                    self._wind_up_timer(self._watch)
                    self._look(self._watch, max(used - before, 0))
            with suppress(OSError):
                self._traces.trim_log()

    def _look(self, watch: _Watch, used_seconds: float) -> None:
        frame = sys._current_frames()[self._thread_id]
        if self._has_moved_on(frame):
            watch.idle_seconds = watch.busy_seconds = 0
            return
        if used_seconds > IDLE_SHARE * LOOK_SECONDS or self._waits_for_a_core():
            watch.idle_seconds = 0
            watch.busy_seconds += min(used_seconds, LOOK_SECONDS)
        else:
            # Looks are counted in place of time, so that a suspended machine does not count.
            watch.idle_seconds += LOOK_SECONDS
            with suppress(psutil.Error):
                self._children = self._process.children(recursive=True)
        if watch.idle_seconds > watch.idle_limit:
            self._stop(frame, f"waited for {watch.idle_seconds:.0f} s")
        if watch.busy_seconds > watch.busy_limit:
            self._stop(frame, f"computed for {watch.busy_seconds:.0f} s")

    def _has_moved_on(self, frame: FrameType) -> bool:
        """Whether the training code is in another call than at the last look."""
        call = frame
        while not self._is_training_code(frame) and frame.f_back:
            call, frame = frame, frame.f_back
        # Keeping the frame to compare it would keep its tensors alive. So it is marked instead,
        # by a flag that matters to debuggers alone.
        is_new = call.f_trace_lines or frame.f_lasti != self._instruction
        call.f_trace_lines = False
        self._instruction = frame.f_lasti
        return is_new

    def _is_training_code(self, frame: FrameType) -> bool:
        return Path(frame.f_code.co_filename).parent == self._training_folder

    def _waits_for_a_core(self) -> bool:
        """Linux gives the main thread's state. Other systems call every living process running."""
        return psutil.LINUX and self._process.status() == psutil.STATUS_RUNNING

    def _processor_seconds(self) -> float:
        """Used by the other threads, and by the children for which they have been seen to wait."""
        seconds = time.process_time() - time.thread_time()
        for child in self._children:
            with suppress(psutil.Error):
                times = child.cpu_times()
                seconds += times.user + times.system
        return seconds

    def _stop(self, frame: FrameType, what_it_did: str) -> None:
        stack = traceback.extract_stack(frame)
        ours = [i for i, f in enumerate(stack) if Path(f.filename).parent == self._training_folder]
        lines = "".join(traceback.format_list(stack[min(ours, default=0) :]))
        error = f"TimeoutError: One call of the model {what_it_did} without returning."
        self._traces.end(f"{HANG_NOTE}\n{lines}{error}")
