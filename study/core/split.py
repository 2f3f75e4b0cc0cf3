"""What a model is trained on and scored on."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from study.core.record import Record
from study.core.windows import Windows

HELD_OUT = "held-out"
CONDITIONS = "load"
NOISE = "noise"
OTHER_NOISE = "other-noise"
"""The groups of suites that come with the product. The setting `rank_by` chooses among groups."""


NoiseKind = Literal["white", "impulsive", "hum"]


class Distortion(NamedTuple):
    """What is done to windows before they are scored. It is the same for every model."""

    snr: tuple[float, ...] = ()
    """Noise is added at this signal-to-noise ratio in dB. Several ratios take turns."""
    noise: NoiseKind = "white"
    shift: bool = False
    """Whether another speed and transfer path are simulated first."""


CLEAN = Distortion()


class Group(Record):
    """Suites whose mean is one score of the leaderboard."""

    name: str
    title: str
    column: str


class Suite(Record):
    """One test set."""

    name: str
    title: str
    group: str = HELD_OUT
    column: str | None = None
    """Its column in `leaderboard.csv`, unless it only counts toward its group."""
    headline: bool = True
    """Whether it counts toward the protocol's own score."""
    condition: str | None = None
    trained_on: str | None = None
    """Where each fold trains on one condition, that condition."""
    rig: str | None = None
    """In a task of several rigs, the one that it tests on."""
    snr: float | None = None
    """The signal-to-noise ratio in dB of the noise that is added to its windows."""
    noise: NoiseKind = "white"

    @property
    def distortion(self) -> Distortion:
        return CLEAN if self.snr is None else Distortion((self.snr,), self.noise)


@dataclass(frozen=True)
class ValidationSuite:
    """What stands in for one group of test suites during the search. It holds no test data."""

    group: str
    windows: Windows
    distortion: Distortion
    description: str


Suites = tuple[tuple[Suite, Windows], ...]


@dataclass(frozen=True)
class Split:
    """The parts of the data for one model. A search's splits have no tests."""

    train: Windows
    validation: Windows | None = None
    tests: Suites = ()
    name: str = ""
    noise: tuple[Suite, ...] = ()
    """Suites that add noise to the windows of the headline tests."""
    validation_suites: tuple[ValidationSuite, ...] = ()
    """Made from `validation` once a protocol has given the split. Their mean is the objective."""
    unlabelled: Windows | None = None
    """Windows of the test data for a method to adapt to. None is scored, and `target` is all 0."""
    ranked_suites: tuple[ValidationSuite, ...] = ()
    """Those that stand for the ranking, whatever the search is tuned for. A trial's outputs on
    them choose the deployed model and calibrate it."""

    @property
    def suites(self) -> Suites:
        """The tests and the noise suites, whose windows are joined only when they are needed."""
        if not self.noise:
            return self.tests
        windows = Windows.join([windows for suite, windows in self.tests if suite.headline])
        return (*self.tests, *((suite, windows) for suite in self.noise))


@dataclass(frozen=True)
class Fold:
    """One search and its finals, on one sensor. All architectures share these windows."""

    sensor: str
    name: str
    search: tuple[Split, ...]
    finals: tuple[Split, ...]
    repeat: int | None = None
    """Where each seed has labelled windows of its own, the one seed that this fold serves."""
