"""`study.json`: what a study is. docs/study-folder.md describes the files beside it.

This schema is the store's own. Settings are kept as plain values, so a new setting changes no
stored study. A new field needs a default that means what older folders meant.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from study.core.cards import MethodCard
from study.core.record import Record
from study.store.records import Value
from study.store.tasks import StoredTask

FORMAT = 2


class Cell(Record):
    """Task x architecture x method x sensor x fold, at one version of its space and code."""

    task: str
    architecture: str
    method: str
    """The method that trains it."""
    sensor: str
    fold: str
    """Empty where the protocol has one fold."""
    slot: str
    """The five above in short, such as `wdcnn/DE`. No two ranked cells have the same."""
    fingerprint: str
    space: dict[str, dict[str, Any]]
    """Per setting: `default`, and `choices` or `low`, `high`, `log`, `integer` if searched."""
    method_version: str = "1"
    """For a user's method, the SHA-256 of its file."""
    method_settings: tuple[str, ...] = ()
    """The settings of the space that go to the method, and not to the model."""
    trials: int
    finals: int
    """How many finals a finished cell's best trial has: splits x seeds."""
    default_finals: bool = False
    """Whether its default configuration gets as many, to show what tuning gained."""
    splits: int = 1
    """How many splits each seed is trained and tested on."""
    repeat: int | None = None
    """Where each seed has a search of its own, the one seed that this cell serves."""
    adapted: dict[str, str] = {}
    """The methods that adapt its trained models, each for a row of its own, with their versions."""
    variant_of: str | None = None
    """For a named variant, the architecture that it is compared with."""
    reference: bool = False
    """A shortcut probe: shown beside the ranking, not in it."""
    source: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    """SHA-256 of the user's model file and of the user's files that it imports; `None` for a
    built-in architecture."""
    caveat: str | None = None
    """What must be said wherever its scores show."""

    @property
    def key(self) -> str:
        return f"{self.slot}@{self.fingerprint}"

    @property
    def row_slot(self) -> str:
        """The slot without its fold."""
        return self.slot.removesuffix(f"/{self.fold}")

    @property
    def most_finals(self) -> int:
        """With those of the default configuration, should another turn out best."""
        return 2 * self.finals if self.default_finals and self.trials > 1 else self.finals

    def model_values(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Of a trial's settings, those of the model and its recipe."""
        return {k: v for k, v in self._whole(values).items() if k not in self.method_settings}

    def method_values(self, values: Mapping[str, Value]) -> dict[str, Value]:
        return {k: v for k, v in self._whole(values).items() if k in self.method_settings}

    def _whole(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """A setting that did not apply in a trial is at its default."""
        return {key: fields["default"] for key, fields in self.space.items()} | dict(values)


class PublishedFigure(Record):
    """A figure from the literature, shown beside the measured one."""

    architecture: str
    data: str | None = None
    """The source that it was measured on. `None`: it stands beside every task."""
    sensor: str | None = None
    column: str
    value: float
    source: str


class Manifest(Record):
    format: int = FORMAT
    name: str
    description: str = ""
    recipe: dict[str, Any]
    """The settings of training. With the tasks, the study's identity."""
    tasks: tuple[StoredTask, ...]
    left_out: dict[str, str] = {}
    """By name, the optional tasks that the last run could not have, and why."""
    methods: tuple[MethodCard, ...]
    cells: tuple[Cell, ...]
    """The cells that are ranked. Trials of any other cell are kept, but not ranked."""
    retired: dict[str, int] = {}
    """By a cell's key, a trial number. The cell's trials below it are kept, but not ranked."""
    adapted_in_format_1: dict[str, str] = {}
    """The `adapted` of those finals whose lines were written in format 1, which lack it."""
    requested: dict[str, Any] = {}
    """Every setting of the last run, as it was asked for."""
    rank_by: tuple[str, ...]
    focus: str | None = None
    show_signals: bool = False
    published: tuple[PublishedFigure, ...] = ()
    state: Literal["running", "partial", "complete"] = "running"
    versions: dict[str, str] = {}
    hardware: tuple[str, ...] = ()
    device_kind: str | None = None
    """Where finals run, so that their times compare: `cpu`, or Ray's name for a kind of GPU."""

    def task(self, name: str) -> StoredTask:
        return next(task for task in self.tasks if task.name == name)

    def method(self, name: str) -> MethodCard:
        return next(method for method in self.methods if method.name == name)
