"""The validated settings of a study."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

POOLED = "pooled"
"""The sensor name of a cell whose one model sees the signals of all sensors."""

IN_MEMORY = "in-memory"
"""The `data` of a study that was given arrays."""

Protocol = Literal["time", "load", "bearing", "random", "vieira"]
Labels = Literal["classes", "types", "flags"]


def _as_list(value: Any) -> Any:
    """Let `a,b` and a lone value stand for lists, and drop repeats."""
    if isinstance(value, str):
        value = [word.strip() for word in value.split(",") if word.strip()]
    elif isinstance(value, int | float):
        value = [value]
    if isinstance(value, list | tuple):
        return [item for index, item in enumerate(value) if item not in value[:index]]
    return value


def _seconds(value: str | None) -> float | None:
    """Read durations such as `90s`, `45m` and `1h30m`."""
    if value is None:
        return None
    text = value.lower().replace(" ", "")
    part = r"(\d+(?:\.\d+)?)(d|h|min|m|s)"
    if not re.fullmatch(f"(?:{part})+", text):
        raise ValueError("give time as a duration with its unit, such as 90s, 45m or 1h30m")
    units = {"d": 86400, "h": 3600, "min": 60, "m": 60, "s": 1}
    return sum(float(number) * units[unit] for number, unit in re.findall(part, text))


def _as_layers(value: Any) -> Any:
    return value if isinstance(value, list) else [value or {}]


def _as_word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_as_list), Field(min_length=1, max_length=1000)]
Decibels = Annotated[float, Field(ge=-40, le=100)]
Count = Annotated[int, Field(ge=1, le=10_000_000)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class WindowCounts(Section):
    """Windows in each part, spread over its recordings. `None`: end to end, without overlap."""

    train: Count | None = 1280
    validation: Count | None = 320
    test: Count | None = 640


class Published(Section):
    """A figure from the literature, shown beside the measured one."""

    architecture: str
    sensor: str = "DE"
    column: str = "accuracy"
    """The column of `leaderboard.csv` that measures the same thing."""
    value: float
    source: str


class Settings(Section):
    """Everything that a preset, a config file or `--set` can say. See docs/settings.md."""

    name: str = "study"
    description: str = ""

    data: str = "cwru"
    """`cwru` (download), `simulated`, a folder of CWRU records, or a manifest."""
    mirror: str | None = None
    sample_rate: Annotated[int, Field(ge=100, le=10_000_000)] | None = None
    """`None`: 12 kHz for CWRU and the simulation, the lowest rate for a manifest."""
    labels: Annotated[Labels, BeforeValidator(_as_word)] = "classes"
    exclude: Names | None = None
    """Labels whose recordings take no part."""
    sensors: Names | None = None
    """Each is a sensor, several joined by `+` as channels, or `pooled`."""

    protocol: Annotated[Protocol, BeforeValidator(_as_word)] = "time"
    conditions: Names | None = None
    """The conditions (loads) that take part at all. `None`: every one."""
    train_conditions: Names | None = None
    """`None`: under `time` and `random` load 0 of CWRU and the simulation and all of a manifest,
    under `load` each condition in turn."""
    fractions: tuple[Share, Share, Share] = (0.6, 0.2, 0.2)
    folds: Annotated[int, Field(ge=1, le=1000)] | None = None
    window: Annotated[int, Field(ge=64, le=1_048_576)] = 2048
    windows: WindowCounts = WindowCounts()
    noise: Annotated[list[Decibels], BeforeValidator(_as_list), Field(max_length=100)] = [-4, 0, 4]
    validation_noise: Decibels | None = None

    architectures: Names = ["wdcnn"]
    skip_unfit: bool = False
    """Leave out an architecture that the data cannot serve. Naming `architectures` resets it."""
    references: bool = True
    spaces: Annotated[list[dict[str, dict[str, Any]]], BeforeValidator(_as_layers)] = []
    """Changes to search spaces, by architecture: the preset's, then the file's, then `--set`'s."""
    trials: Annotated[int, Field(ge=1, le=100_000)] = 4
    sampler: Annotated[Literal["tpe", "random"], BeforeValidator(_as_word)] = "tpe"
    prune: bool = True
    objective: Annotated[Literal["last", "mean"], BeforeValidator(_as_word)] = "last"
    finals: Annotated[int, Field(ge=0, le=1000)] = 2
    refit: bool = False
    time: str | None = None
    """A limit such as `2h`. See `seconds`."""

    epochs: Annotated[int, Field(ge=1, le=100_000)] = 10
    batch_size: Annotated[int, Field(ge=2, le=65_536)] = 64
    schedule: Annotated[Literal["cosine", "constant"], BeforeValidator(_as_word)] = "cosine"
    shift: bool = True
    augment_noise: tuple[Decibels, Decibels] | None = None
    adabn: bool = False
    test_curve: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    device: Annotated[Literal["auto", "cpu", "cuda"], BeforeValidator(_as_word)] = "auto"
    precision: Annotated[Literal["tf32", "bf16"], BeforeValidator(_as_word)] = "tf32"
    """Of training steps on a GPU. CPUs compute in float32."""
    cpus_per_trial: Annotated[int, Field(ge=1, le=1024)] = 1
    trials_per_gpu: Annotated[int, Field(ge=1, le=64)] = 4
    compiled: bool = True
    """Whether the shared layers may use their compiled CPU kernels."""
    checkpoint_seconds: Annotated[float, Field(gt=0)] = 60

    rank_by: Names = ["held-out", "load", "noise"]
    """The kinds of suite whose mean orders the leaderboard, as far as the study has them."""
    focus: str | None = None
    """An architecture to test against each of the others, as the leader is."""
    show_signals: bool = False
    """Whether the page may hold excerpts of the user's own signals."""
    published: list[Published] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.seconds == 0:
            raise ValueError("time must be above 0")
        if abs(sum(self.fractions) - 1) > 1e-6:
            raise ValueError("fractions (training, validation, test) must add up to 1")
        if unknown := set(self.rank_by) - {"held-out", "load", "noise"}:
            raise ValueError(f"rank_by takes held-out, load and noise, not {min(unknown)}")
        if self.protocol == "vieira" and self.labels != "flags":
            raise ValueError("the vieira protocol is defined on labels=flags")
        return self

    @property
    def seconds(self) -> float | None:
        return _seconds(self.time)

    @property
    def by_bearing(self) -> bool:
        """Whether the test bearings are unseen in training."""
        return self.protocol in ("bearing", "vieira")

    @property
    def protocol_label(self) -> str:
        """The protocol's name, with the warning that goes wherever it shows."""
        labels = {"random": "random (optimistic)", "vieira": "vieira (not nested)"}
        return labels.get(self.protocol, self.protocol)

    @property
    def metric(self) -> Literal["accuracy", "auroc"]:
        return "auroc" if self.labels == "flags" else "accuracy"
