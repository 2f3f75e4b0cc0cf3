"""The Python interface: the same study as the command, from a script or a notebook."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from study.core.dataset import Dataset
from study.core.errors import UserError
from study.settings.files import resolve
from study.settings.sections import IN_MEMORY
from study.sources.request import Request
from study.store.folder import Study

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

    from study.report.reports import StudyReport

__all__ = ["Arrays", "Results", "UserError", "open_study", "run_study"]


@dataclass(frozen=True)
class Arrays:
    """Recordings in memory. Each field after `labels` is one value, or one per recording."""

    signals: Any
    """One-dimensional arrays, or the rows of a two-dimensional one."""
    labels: Sequence[Any]
    sample_rate: Any
    sensor: Any = None
    bearing: Any = None
    condition: Any = None
    rpm: Any = None
    geometry: Any = None
    fault: Any = None
    recording: Any = None


class Results:
    """A study's tables and figures, computed from its folder when first asked for."""

    def __init__(self, study: Study, analysis: "StudyReport | None" = None) -> None:
        """`analysis` is that of a run which has just scored its finals."""
        # The tables are read later, perhaps from another working directory.
        self.folder = study.path = study.path.absolute()
        self._study, self._analysis = study, analysis
        self.report = self.folder / "report.html"

    def _analysed(self) -> "StudyReport":
        from study.report.reports import StudyReport

        if self._analysis is None:
            self._analysis = StudyReport(self._study)
        return self._analysis

    @cached_property
    def leaderboard(self) -> "pd.DataFrame":
        return self._analysed().leaderboard()

    @cached_property
    def scores(self) -> "pd.DataFrame":
        """Every metric on every suite, in long form."""
        return self._analysed().scores()

    @cached_property
    def trials(self) -> "pd.DataFrame":
        from study.analysis.trials import trials_table

        return trials_table(self._study)

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        return self.figures_for()

    def figures_for(self, **selection: Any) -> "dict[str, Figure]":
        """The figures of another `task`, `sensor`, `score`, `architecture` or `cost`."""
        from study.report.figures import figures

        return figures(self._analysed(), **selection)

    def __repr__(self) -> str:
        return f"Results('{self.folder}', {self._study.manifest.state})"


def open_study(folder: str | Path) -> Results:
    return Results(Study(Path(folder).expanduser().absolute()))


def run_study(
    config: str | Path | None = None,
    *,
    data: str | Path | Arrays | Sequence[str | Path | Arrays] | None = None,
    out: str | Path | None = None,
    cluster: str | bool | None = None,
    arch: str | Path | Sequence[str | Path] | None = None,
    method: str | Path | Sequence[str | Path] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Results:
    """Run or resume a study, as `python -m study.run` does. Keywords are its settings.

    Bad input raises `UserError`. If a model fails, the others finish and a warning says so.
    """
    from study.launch import launch
    from study.sources.own.arrays import from_arrays
    from study.sources.registry import load_data
    from study.terminal.console import Terminal

    began = time.monotonic()
    sources = list(data) if isinstance(data, list | tuple) else [data]
    in_memory: dict[str, Arrays] = {}
    for index, source in enumerate(sources):
        if isinstance(source, Arrays):
            sources[index] = f"{IN_MEMORY}-{index + 1}" if len(sources) > 1 else IN_MEMORY
            in_memory[str(sources[index])] = source

    def load(name: str, request: Request) -> Dataset:
        if name in in_memory:
            return from_arrays(**vars(in_memory[name]), request=request)
        return load_data(name, request)

    named = {"data": None if data is None else sources, "architectures": arch, "methods": method}
    resolved = resolve(config, settings, {k: v for k, v in named.items() if v is not None})
    address = "auto" if cluster is True else cluster or None
    outcome = launch(resolved, Path(out) if out else None, address, Terminal(quiet), load, began)
    if outcome.signal:
        raise KeyboardInterrupt(
            f"Stopped. The same call resumes the study in {outcome.study.path}."
        )
    if problem := outcome.problem():
        warnings.warn(problem, stacklevel=2)
    return Results(outcome.study, outcome.results)
