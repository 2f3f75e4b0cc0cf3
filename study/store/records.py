"""The typed records that a study folder holds. docs/study-folder.md describes the files."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from study.settings.sections import Settings

FORMAT = 1

Value = bool | int | float | str | None
"""A hyperparameter's value."""

FLAGS = ("inner", "outer", "ball")
"""The three yes/no labels of `labels: flags`, in column order."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Geometry(Record):
    """Defect frequencies in multiples of shaft speed. A ball defect strikes at 2 x `bsf`."""

    bpfi: float
    bpfo: float
    bsf: float
    ftf: float


class Recording(Record):
    """One signal. Those that share a `name` were recorded together, by different sensors."""

    name: str
    sensor: str
    label: str
    """The class under `labels: classes`, such as `inner-7`."""
    fault: str | None = None
    """`normal`, `inner`, `outer` or `ball`, where the label tells."""
    bearing: str | None = None
    condition: str | None = None
    rpm: float | None = None
    """The nominal speed, never a measured one, which would identify the recording."""
    geometry: Geometry | None = None
    source_rate: float
    checksum: str
    """SHA-256 of the decoded signal, so that a re-saved file is the same data."""
    offset: int = 0
    length: int = 0
    """`offset` and `length` place the signal in the data set's one array, at the study's rate."""
    remarks: tuple[str, ...] = ()
    """Known defects, and how this copy differs from the official file."""


class DataInfo(Record):
    """A data set without its samples."""

    source: Literal["cwru", "simulated", "own"]
    credit: str
    sample_rate: int
    low_pass: float | None = None
    """The cut-off in Hz of the filter that all recordings passed, where rates were mixed."""
    recordings: tuple[Recording, ...]
    missing: tuple[Recording, ...] = ()
    """Signals that the task lists and the data lacks. Their `remarks` say why."""


class Suite(Record):
    """One test set. `held-out` is the protocol's own test part; `load` is one unseen condition."""

    name: str
    kind: Literal["held-out", "load", "noise"]
    condition: str | None = None
    snr: float | None = None


class Overlap(Record):
    """What two parts of a split have in common, computed from their window indices."""

    sensor: str
    fold: str
    split: str
    parts: tuple[str, str]
    samples: int
    recordings: int
    bearings: int | None
    """`None` where the data does not name bearings."""


class Cell(Record):
    """Architecture x sensor x outer fold, at one version of its search space and source."""

    architecture: str
    sensor: str
    fold: str
    """Empty where the protocol has one fold."""
    fingerprint: str
    space: dict[str, dict[str, Any]]
    """Per setting: `default`, and `choices` or `low`, `high`, `log`, `integer` if searched."""
    trials: int
    finals: int
    """How many finals a finished cell has: splits x seeds."""
    splits: int = 1
    """How many splits each seed is trained and tested on."""
    reference: bool = False
    """A shortcut probe: shown beside the ranking, not in it."""
    source: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    """SHA-256 of the user's model file and of the user's files that it imports; `None` for a
    built-in architecture."""
    caveat: str | None = None
    """A sentence that belongs wherever the cell's scores are shown."""

    @property
    def slot(self) -> str:
        return "/".join(filter(None, (self.architecture, self.sensor, self.fold)))

    @property
    def key(self) -> str:
        return f"{self.slot}@{self.fingerprint}"


class Epoch(Record):
    """One point of a learning curve. `score` is accuracy, or macro AUROC for flags."""

    epoch: int
    train_loss: float | None = None
    loss: float | None = None
    score: float | None = None
    objective: float | None = None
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
    loss: float | None = None


class Final(Run):
    """A cell's best configuration, trained on a fresh seed and scored on the suites."""

    split: str
    """Empty, except under `vieira`, where one cell has many splits."""
    repeat: int
    suites: tuple[Suite, ...] = ()
    train_seconds: float = 0
    compile_seconds: float = 0
    latency_ms: float = 0
    """One window through the whole model, on `device`."""
    forest_nodes: int = 0
    has_weights: bool = False
    device_kind: str = "cpu"


class Manifest(Record):
    """`study.json`: what the study is. Trials and finals are in logs beside it."""

    format: int = FORMAT
    identity: dict[str, Any]
    settings: Settings
    data: DataInfo
    labels: tuple[str, ...]
    """The names of the probability columns."""
    cells: tuple[Cell, ...]
    """The cells that are ranked. Trials of any other cell are kept, but not ranked."""
    audit: tuple[Overlap, ...] = ()
    notes: tuple[str, ...] = ()
    """What was left out, and why."""
    state: Literal["running", "partial", "complete"] = "running"
    versions: dict[str, str] = {}
    hardware: tuple[str, ...] = ()
    device_kind: str | None = None
    """Where finals run, so that their times compare: `cpu`, or Ray's name for a kind of GPU."""
