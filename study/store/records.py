"""The lines of a study's logs: its trials, its finals and its deployed models."""

from typing import Literal

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from study.core.calibration import Calibration
from study.core.record import Record
from study.core.split import Suite

Value = bool | int | float | str | None
"""A hyperparameter's value."""


@dataclass(frozen=True, slots=True, config=ConfigDict(extra="forbid"))
class Epoch:
    """One point of a learning curve. `score` is balanced accuracy, or macro AUROC for flags.

    It has slots, because a large study holds millions of these.
    """

    epoch: int
    train_loss: float | None = None
    loss: float | None = None
    score: float | None = None
    objective: float | None = None
    scores: dict[str, float] | None = None
    """Where `score` is the mean over several validation suites, each one's, by group."""
    test_loss: float | None = None
    test_score: float | None = None
    """`test_*` appear in finals under `test_curve`, for display. They choose nothing."""


class Run(Record):
    """What trials and finals both record."""

    cell: str
    """The `key` of its cell."""
    trial: int
    """A trial's number, unique in the folder. For a final, the trial whose settings it took."""
    status: Literal["complete", "pruned", "failed"]
    settings: dict[str, Value]
    seed: int
    curve: tuple[Epoch, ...] = ()
    epochs: int = 0
    steps: int = 0
    seconds: float = 0
    parameters: int = 0
    started: float = 0
    finished: float = 0
    """`started` and `finished` are Unix times."""
    node: str = ""
    worker: str = ""
    device: str = ""
    threads: int = 1
    diverged: bool = False
    error: str | None = None
    log: str | None = None
    """The end of what the model printed while it ran."""


class Trial(Run):
    """One configuration of a cell, scored on validation. `number` 0 is the default one."""

    number: int
    objective: float | None = None
    score: float | None = None
    scores: dict[str, float] | None = None
    loss: float | None = None


class Final(Run):
    """A cell's best configuration, trained on a fresh seed and scored on the suites."""

    split: str
    """Empty, unless one cell has many splits."""
    repeat: int
    suites: tuple[Suite, ...] = ()
    adapted: dict[str, str] = {}
    """The methods that were asked to adapt this model after its training, with their versions."""
    train_seconds: float = 0
    compile_seconds: float = 0
    latency_ms: float = 0
    """One window through the whole model, on `device`."""
    flops: int | None = None
    """The floating-point operations of one window's pass through the network."""
    forest_nodes: int = 0
    has_weights: bool = False
    device_kind: str = "cpu"


class Deployment(Final):
    """A row's model for use, trained on all that is not kept for tests. No suite scores it."""

    reused: bool = False
    """Whether it has the weights of a final, which was trained on all of that already."""
    best_trials: tuple[int, ...] = ()
    """The best trial of each of the row's folds."""
    chosen_trials: tuple[int, ...] = ()
    """The trials that have its settings. Their held-out outputs give `calibration`."""
    validation: float | None = None
    """What rows are chosen by: the mean objective of `best_trials` on what stands for the tests."""
    calibration: Calibration | None = None
