"""The Python interface: the same study as the command, from a script or a notebook."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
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

    from study.deploy.trained import TrainedModel
    from study.report.reports import StudyReport

__all__ = ["Arrays", "Results", "UserError", "open_study", "run_study"]


@dataclass(frozen=True)
class Arrays:
    """Recordings, or windows that are already cut.

    Each field after `labels` is one value for all signals, or one for each.
    """

    signals: Any
    """A list of arrays, (signals, length) or (signals, channels, length)."""
    labels: Sequence[Any]
    sample_rate: Any
    sensor: Any = None
    """Where the signals have several channels, a name for each channel."""
    bearing: Any = None
    condition: Any = None
    rpm: Any = None
    geometry: Any = None
    """A mapping of bpfi, bpfo, bsf and ftf, or a bearing's name such as `6205`."""
    fault: Any = None
    recording: Any = None
    """A name shared by signals that different sensors recorded together."""
    groups: Any = None
    """The recording that a window was cut from. A group stays on one side of a split."""
    split: Any = None
    """`train`, `validation` or `test`."""
    rig: Any = None


Source = str | Path | Arrays
Model = str | Path | Callable[..., Any]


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
    def standings(self) -> "pd.DataFrame":
        """A row for each architecture and method, over all tasks."""
        return self._analysed().standings()

    @cached_property
    def comparisons(self) -> "pd.DataFrame":
        """Paired differences, such as those of each variant from its model."""
        return self._analysed().comparisons()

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

    def model(
        self,
        arch: Model | None = None,
        *,
        sensor: str | None = None,
        task: str | None = None,
        variant: str | None = None,
        checks: bool = True,
    ) -> "TrainedModel":
        """The trained model that is best on validation, among those that the arguments allow.

        `arch` is a name as in the leaderboard, or the file, class or function that was trained.
        Without `checks`, it never answers `unknown`.
        """
        from study.deploy.trained import TrainedModel

        word = None if arch is None else _word(arch)
        return TrainedModel(self.folder, word, sensor, task, variant, checks)

    def __repr__(self) -> str:
        return f"Results('{self.folder}', {self._study.manifest.state})"


def open_study(folder: str | Path) -> Results:
    return Results(Study(Path(folder).expanduser().absolute()))


def run_study(
    config: str | Path | None = None,
    *,
    data: Source | Sequence[Source] | None = None,
    test_data: Source | Sequence[Source] | None = None,
    out: str | Path | None = None,
    cluster: str | bool | None = None,
    arch: Model | Sequence[Model] | Mapping[str, Callable[..., Any]] | None = None,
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
    in_memory: dict[str, Arrays] = {}
    named: dict[str, Any] = {"methods": method}
    if arch is not None:
        named["architectures"] = _words(arch)
    if data is not None:
        named["data"] = _sources(data, IN_MEMORY, in_memory)
    if test_data is not None:
        named["test_data"] = _sources(test_data, f"{IN_MEMORY}-test", in_memory)

    def load(name: str, request: Request) -> Dataset:
        if name in in_memory:
            return from_arrays(**vars(in_memory[name]), request=request)
        return load_data(name, request)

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


def _sources(given: Any, stem: str, in_memory: dict[str, Arrays]) -> list[str | Path]:
    """The sources as settings hold them. Arrays get a name, under which they join `in_memory`."""
    sources = list(given) if isinstance(given, list | tuple) else [given]
    for index, source in enumerate(sources):
        if isinstance(source, Arrays):
            sources[index] = f"{stem}-{index + 1}" if len(sources) > 1 else stem
            in_memory[sources[index]] = source
        elif not isinstance(source, str | Path):
            raise UserError(
                f"Data is a name, a path or study.Arrays(signals, labels, sample_rate), and not "
                f"a {type(source).__name__}."
            )
    return sources


def _words(arch: Any) -> str | list[str]:
    if isinstance(arch, str):
        return arch
    if isinstance(arch, Mapping):
        return [_word(model, str(name)) for name, model in arch.items()]
    return [_word(model) for model in (arch if isinstance(arch, list | tuple) else [arch])]


def _word(model: Any, name: str | None = None) -> str:
    """How settings refer to a model."""
    if not isinstance(model, str | Path):
        from study.models.session import word_for

        return word_for(model, name)
    if name not in (None, model):
        raise UserError(f"Only a class or a function can be given a name in arch, unlike {model}.")
    return str(model)
