"""A study from its plan to its report. Every stage takes up where the store says it stopped."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from signal import SIGINT
from typing import TYPE_CHECKING

from study.core.errors import UserError
from study.interrupts import Interrupts, interruptible
from study.plan.whole import Plan
from study.refresh import running_page
from study.search.schedule import Schedule
from study.store.folder import Study
from study.store.writer import Writer, open_for_writing
from study.terminal.console import Terminal

if TYPE_CHECKING:
    from study.engine.nodes import Placement
    from study.report.reports import StudyReport


@dataclass(frozen=True)
class Outcome:
    study: Study
    results: "StudyReport"
    report: Path
    signal: int | None
    """The signal that stopped the study early, if one did."""

    def problem(self) -> str | None:
        """What went wrong, if a model raised or a cell has no result. One divergence is neither."""
        lines = []
        for cell in self.study.manifest.cells:
            runs = (*self.study.trials_of(cell), *self.study.finals_of(cell))
            errors = [run.error.strip().splitlines()[-1] for run in runs if run.error]
            if errors:
                lines.append(f"{cell.slot}: {len(errors)} failed. {errors[-1]}")
            elif runs and self.study.best(cell) is None:
                lines.append(f"{cell.slot}: every trial diverged.")
        if not lines:
            return None
        return "\n".join([*lines, "The report has the tracebacks."])


def execute(
    plan: Plan,
    cluster: str | None,
    terminal: Terminal,
    began: float | None = None,
    trainer: type | None = None,
) -> Outcome:
    """`began` is when the user's time limit started, on the monotonic clock."""
    limit = plan.settings.seconds
    deadline = (began or time.monotonic()) + limit if limit else None
    with (
        interruptible() as interrupts,
        open_for_writing(plan.folder, plan.manifest) as study,
        _disk_errors(),
    ):
        try:
            plan.store_in(study)
            if damaged := study.fail_damaged_finals(plan.manifest.cells):
                terminal.say(f"{len(damaged)} finals have missing or cut files, and run again.")
            schedule = Schedule(study, plan.cells, plan.settings, deadline, terminal.say)
            if not schedule.finished or _finals_must_move(study, plan.settings.device):
                _work(schedule, plan, cluster, terminal, interrupts, trainer)
            _conclude(study, schedule)
            return _reported(study, None)
        except KeyboardInterrupt:
            study.update(state="partial")
        except UserError:
            study.update(state="partial")
            if study.trials:
                # The page must not go on saying that the study runs.
                with suppress(UserError, OSError):
                    _reported(study, None)
            raise
        # The interrupt may have come between a record's write and its entry in memory.
        return _reported(Study(plan.folder), interrupts.number or SIGINT)


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"{error}. Finished trials are safe: mend that, and the same command resumes."
        ) from error


def _reported(study: Study, signal: int | None) -> Outcome:
    from study.report.build import write_single
    from study.report.reports import StudyReport

    results = StudyReport(study)
    report = write_single(results, study.path, quick=signal is not None)
    return Outcome(study, results, report, signal)


def _finals_must_move(study: Writer, device: str) -> bool:
    """Whether the user asks for finals on another device than they ran on."""
    ran_on_cpu = study.manifest.device_kind == "cpu"
    if device == "cuda":
        return ran_on_cpu
    return device == "cpu" and not ran_on_cpu


def _work(
    schedule: Schedule,
    plan: Plan,
    cluster: str | None,
    terminal: Terminal,
    interrupts: Interrupts,
    trainer: type | None,
) -> None:
    study = schedule.study
    results_before = len(study.trials) + len(study.finals)
    with running_page(study.path, plan.settings.name, results_before > 0) as page:
        terminal.say(f"Report, updated while the study runs: {page.path}")
        from study.engine.connect import connected

        with connected(cluster, terminal.say) as private:
            interrupts.arm()
            from study.engine.dispatch import Dispatcher

            placement = _place(schedule, private, terminal)

            def tick() -> None:
                terminal.progress(schedule)
                if terminal.pipe_closed:
                    interrupts.note_closed_pipe()
                interrupts.check()
                page.tick(len(schedule.results))

            try:
                Dispatcher(schedule, plan.samples, placement.card_problems, trainer).run(tick)
            finally:
                terminal.close()


def _place(schedule: Schedule, private: bool, terminal: Terminal) -> "Placement":
    """Choose the devices, and tell the store, the schedule and the user."""
    from study.engine.nodes import survey

    study = schedule.study
    earlier = study.manifest.device_kind if study.finals else None
    placement = survey(schedule.settings, private, earlier, terminal.say)
    hardware = tuple(dict.fromkeys((*study.manifest.hardware, *placement.hardware)))
    study.update(device_kind=placement.device_kind, hardware=hardware)
    schedule.place(placement.search_on_gpu)
    terminal.say(f"Running on {'; '.join(placement.hardware)}.")
    return placement


def _conclude(study: Writer, schedule: Schedule) -> None:
    """Record the budgets as they came out. Cells of earlier commands count toward completeness."""
    spent = {work.cell.key: len(study.trials_of(work.cell)) for work in schedule.cells}
    cells = [
        c.model_copy(update={"trials": spent.get(c.key, c.trials)}) for c in study.manifest.cells
    ]
    complete = all(
        len(study.trials_of(cell)) >= cell.trials
        and all(len(study.finals_of_trial(t)) >= cell.finals for t in study.finalists(cell))
        for cell in cells
    )
    study.update(cells=tuple(cells), state="complete" if complete else "partial")
