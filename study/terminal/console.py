"""What a running study shows: one live table on a terminal, plain lines in a pipe."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.live import Live
from rich.table import Table

if TYPE_CHECKING:
    from study.search.schedule import Schedule
    from study.store.records import Final, Trial

REDRAW_SECONDS = 0.5


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def figure(value: float | None, form: str, scale: float = 1) -> str:
    return "-" if value is None or math.isnan(value) else format(scale * value, form)


def percent(value: float | None) -> str:
    return figure(value, ".1f", 100)


def plain_table(*headings: str, words: int = 1, **options: Any) -> Table:
    """The first `words` columns hold text, the others figures."""
    table = Table(box=None, pad_edge=False, title_justify="left", caption_justify="left", **options)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index < words else "right", overflow="fold")
    return table


class Terminal:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, quiet=quiet)
        if not self._console.is_terminal:
            self._console.width = 200
        self._live: Live | None = None
        self._drawn = 0.0
        self._told: tuple[int, int] | None = None

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def show(self, table: Table) -> None:
        self._console.print(table)

    def progress(self, schedule: Schedule) -> None:
        if not self._console.is_terminal:
            self._tell_news(schedule)
        elif time.monotonic() - self._drawn > REDRAW_SECONDS:
            self._drawn = time.monotonic()
            if self._live is None:
                self._live = Live(console=self._console, auto_refresh=False, transient=True)
                self._live.start()
            self._live.update(self._overview(schedule), refresh=True)

    def close(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _tell_news(self, schedule: Schedule) -> None:
        study = schedule.study
        trials, finals = self._told or schedule.results_at_start
        self._told = len(study.trials), len(study.finals)
        for trial in study.trials[trials:]:
            score = f", validation {percent(trial.score)}" if trial.score is not None else ""
            self.say(f"Trial {trial.trial} {_ending(trial)}{score}{_left(schedule)}")
        for final in study.finals[finals:]:
            split = final.split and f" split {final.split}"
            self.say(f"Final {final.repeat + 1}{split} {_ending(final)}{_left(schedule)}")

    def _overview(self, schedule: Schedule) -> Table:
        study = schedule.study
        table = plain_table(
            *("Cell", "Trials", "Best on validation", "Finals", "Running"),
            title=f"{study.manifest.settings.name} ({study.manifest.data.source} data)",
        )
        room = max(self._console.height - 5, 3)
        # Where not all cells fit, those at work come first.
        shown = set(sorted(schedule.cells, key=lambda w: (not w.out, w.finished))[:room])
        for work in (work for work in schedule.cells if work in shown):
            best = study.best(work.cell)
            table.add_row(
                work.cell.slot,
                f"{len(work.history)}/{work.budget}",
                percent(best.score if best else None),
                f"{0 if work.searching else len(study.finals_of(work.cell))}/{work.cell.finals}",
                str(len(work.out & schedule.running) or ""),
            )
        done = sum(work.finished for work in schedule.cells)
        table.caption = f"{done} of {len(schedule.cells)} cells done{_left(schedule)}"
        return table


def _ending(run: Trial | Final) -> str:
    status = "diverged" if run.diverged else run.status
    return f"of {run.cell.rpartition('@')[0]} {status} in {run.seconds:.1f} s"


def _left(schedule: Schedule) -> str:
    seconds = schedule.seconds_left
    return "" if seconds is None else f"; about {duration(seconds)} left"
