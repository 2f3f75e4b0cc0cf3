"""What a running study shows: one live table on a terminal, plain lines in a pipe."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.live import Live
from rich.table import Table

if TYPE_CHECKING:
    import pandas as pd

    from study.plan import Plan
    from study.search.schedule import Schedule
    from study.store.records import Final, Trial

REDRAW_SECONDS = 0.5


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _figure(value: float | None, form: str, scale: float = 1) -> str:
    return "-" if value is None or math.isnan(value) else format(scale * value, form)


def percent(value: float | None) -> str:
    return _figure(value, ".1f", 100)


def _table(*headings: str, words: int = 1, **options: Any) -> Table:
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

    def _show(self, table: Table) -> None:
        self._console.print(table)

    def introduce(self, plan: Plan) -> None:
        settings, info = plan.settings, plan.manifest.data
        self.say(
            f"Study {settings.name}: {info.source} data at {info.sample_rate} Hz, "
            f"{len(plan.manifest.labels)} labels, protocol "
            f"{settings.protocol_label}; {len(plan.cells)} cells, "
            f"{sum(c.cell.trials for c in plan.cells)} trials and "
            f"{sum(c.cell.finals for c in plan.cells)} finals of {settings.epochs} epochs."
        )
        for note in plan.manifest.notes:
            self.say(note)

    def detail(self, plan: Plan) -> None:
        """The rest of `--dry-run`."""
        cells = _table("Architecture", "Searched", "Fixed", "Cells", "Trials", "Finals", words=3)
        for name, first in {c.entry.name: c for c in plan.cells}.items():
            space = first.entry.space.items()
            searched = (
                f"{k} {d.choices or f'{d.low:g}..{d.high:g}'}" for k, d in space if d.searched
            )
            fixed = (f"{key} {d.default}" for key, d in space if not d.searched)
            count = sum(c.entry.name == name for c in plan.cells)
            figures = map(str, (count, first.cell.trials, first.cell.finals))
            cells.add_row(name, ", ".join(searched), ", ".join(fixed), *figures)
        self._show(cells)
        for fold in {(c.fold.sensor, c.fold.name): c.fold for c in plan.cells}.values():
            search, final = fold.search[0], fold.finals[0]
            suites = ", ".join(f"{suite.name} {len(windows)}" for suite, windows in final.suites)
            self.say(
                f"Windows of {fold.sensor}{fold.name and ' fold '}{fold.name}: training "
                f"{len(search.train)}, validation {len(search.validation or ())}; {suites}"
            )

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
        table = _table(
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

    def ranking(self, board: pd.DataFrame, metric: str, source: str) -> None:
        scores = {metric: metric.replace("auroc", "AUROC").replace("accuracy", "Accuracy")}
        scores |= {"unseen_load": "Loads", "noise": "Noise", "overall": "Overall"}
        scores = {k: v for k, v in scores.items() if k in board and board[k].notna().any()}
        scores = scores or {"validation": "Validation"}
        table = _table(
            *("Architecture", "Sensor", "Size", *scores.values(), "Train s", "Parameters"),
            words=3,
            title=f"Ranking, in percent ({source} data, protocol {board['protocol'].iloc[0]})",
        )
        for row in board.to_dict("records"):
            table.add_row(
                row["architecture"],
                row["sensor"],
                row["size"] if isinstance(row["size"], str) else "-",
                *(percent(row[key]) for key in scores),
                _figure(row["train_seconds"], ".1f"),
                _figure(row["parameters"], ",.0f"),
            )
        self._show(table)


def _ending(run: Trial | Final) -> str:
    status = "diverged" if run.diverged else run.status
    return f"of {run.cell.rpartition('@')[0]} {status} in {run.seconds:.1f} s"


def _left(schedule: Schedule) -> str:
    seconds = schedule.seconds_left
    return "" if seconds is None else f"; about {duration(seconds)} left"
