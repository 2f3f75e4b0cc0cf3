"""What a running study shows: one live table on a terminal, plain lines in a pipe."""

from __future__ import annotations

import errno
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.live import Live
from rich.segment import Segment, Segments
from rich.table import Table

from study.core import figures
from study.store.records import Deployment, Final, Trial

if TYPE_CHECKING:
    from study.search.schedule import Schedule

REDRAW_SECONDS = 0.5
CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)
"""Windows reports the second."""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def figure(value: float | None, form: str) -> str:
    return "-" if value is None or math.isnan(value) else format(value, form)


def percent(value: float | None) -> str:
    return "-" if value is None or math.isnan(value) else figures.percent(value)


def plain_table(*headings: str, words: int = 1, **options: Any) -> Table:
    """The first `words` columns hold text, the others figures."""
    table = Table(box=None, pad_edge=False, title_justify="left", caption_justify="left", **options)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index < words else "right", overflow="fold")
    return table


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would end the process here."""
        raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))


class Terminal:
    """Output that cannot be written is dropped, so that a study can outlive its terminal."""

    def __init__(self, quiet: bool = False) -> None:
        self._console = _Console(markup=False, highlight=False, emoji=False, quiet=quiet)
        if not self._console.is_terminal:
            self._console.width = 200
        self.pipe_closed = False
        """Whether the program that read the output has ended, as `head` does."""
        self._live: Live | None = None
        self._drawn = 0.0
        self._results_told = 0

    def say(self, text: str) -> None:
        with self._writing():
            self._console.print(text, soft_wrap=True)

    def show(self, table: Table) -> None:
        with self._writing():
            self._console.print(table)

    def progress(self, schedule: Schedule) -> None:
        if not self._console.is_terminal:
            self._tell_results(schedule)
        elif time.monotonic() - self._drawn > REDRAW_SECONDS:
            self._drawn = time.monotonic()
            with self._writing():
                if self._live is None:
                    self._live = Live(console=self._console, auto_refresh=False, transient=True)
                    self._live.start()
                self._live.update(self._overview(schedule), refresh=True)

    def close(self) -> None:
        if self._live:
            with self._writing():
                self._live.stop()
        self._live = None
        self._results_told = 0

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in CLOSED_PIPE:
                self.pipe_closed = True
            if error.errno in (*CLOSED_PIPE, errno.EIO):
                # Python flushes the output once more when it exits, which must not fail.
                with Path(os.devnull).open("w") as nowhere:
                    os.dup2(nowhere.fileno(), self._console.file.fileno())

    def _tell_results(self, schedule: Schedule) -> None:
        if new := schedule.results[self._results_told :]:
            time_left = _time_left(schedule)
            lines = [Segment(f"{_result_line(run, schedule)}{time_left}\n") for run in new]
            # Rich takes longer to lay out a line of text than the schedule takes for a job.
            with self._writing():
                self._console.print(Segments(lines), crop=False)
        self._results_told = len(schedule.results)

    def _overview(self, schedule: Schedule) -> Table:
        study = schedule.study
        sources = ", ".join(dict.fromkeys(task.data.source for task in study.manifest.tasks))
        table = plain_table(
            *("Cell", "Trials", "Best on validation", "Finals", "Running"),
            title=f"{schedule.settings.name} ({sources} data)",
        )
        room = max(self._console.height - 5, 3)
        unfinished = schedule.unfinished
        # Where not all cells fit, those at work come first.
        shown = set(
            sorted(schedule.cells, key=lambda w: (not w.pending, w not in unfinished))[:room]
        )
        for work in (work for work in schedule.cells if work in shown):
            best = study.best(work.cell)
            finals = 0 if work.searching else len(study.all_finals_of(work.cell))
            running = len(work.pending & schedule.running)
            table.add_row(
                work.cell.slot,
                f"{len(work.history)}/{work.budget}",
                percent(best.score if best else None),
                f"{finals}/{work.cell.finals}",
                str(running) if running else "",
            )
        done = len(schedule.cells) - len(unfinished)
        table.caption = f"{done} of {len(schedule.cells)} cells done{_time_left(schedule)}"
        return table


def _result_line(run: Trial | Final, schedule: Schedule) -> str:
    status = "diverged" if run.diverged else run.status
    slot = run.cell.rpartition("@")[0]
    if isinstance(run, Deployment):
        slot = next(work.cell.row_slot for work in schedule.cells if work.cell.slot == slot)
    ending = f"of {slot} {status} in {run.seconds:.1f} s"
    if isinstance(run, Deployment):
        return f"The deployed model {ending} (the settings of trial {run.trial})"
    if isinstance(run, Final):
        split = f" split {run.split}" if run.split else ""
        return f"Final {run.repeat + 1}{split} {ending} (the settings of trial {run.trial})"
    if run.score is None:
        return f"Trial {run.trial} {ending}"
    return f"Trial {run.trial} {ending}, validation {percent(run.score)}"


def _time_left(schedule: Schedule) -> str:
    seconds = schedule.seconds_left
    return "" if seconds is None else f"; about {duration(seconds)} left"
