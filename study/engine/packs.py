"""Packs of jobs: what a worker is sent, what it answers, and the slate that it keeps meanwhile.

A worker answers once for a whole pack. In between, it writes each finished job on its slate, a file
on its node. The driver reads the slate only if the answer is late or the worker has died.
"""

import io
import pickle
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from study.training.spec import Progress, Spec

SLATE_SUFFIX = ".slate"


class Order(NamedTuple):
    spec: Spec
    patience: tuple[float, ...]
    cutoffs: dict[int, float] | None
    """By rung, the objective below which the job is pruned. Without them, the driver is asked."""


class Pack(NamedTuple):
    number: int
    orders: list[Order]
    seconds: float
    """After this time the worker begins no further job of the pack, and prunes none by itself."""


class Answer(NamedTuple):
    """The jobs of the pack that follow those named here have not begun, and never will."""

    outcomes: list[bytes]
    """The last `Progress` of each finished job, pickled. One still `running` has been pruned."""
    paused: Progress | None
    """From the next job, if that waits at a rung or a checkpoint for the driver's word."""
    grown: bool


class Slate:
    def __init__(self, stem: Path) -> None:
        self._file = stem.with_suffix(SLATE_SUFFIX).open("ab", buffering=0)

    def begin(self, pack: Pack, closing_time: float) -> None:
        self._file.truncate(0)
        self._file.write(pickle.dumps((pack.number, closing_time)))

    def add(self, outcome: bytes) -> None:
        self._file.write(pickle.dumps(outcome))


class Reading(NamedTuple):
    outcomes: list[bytes]
    closed: bool
    """Whether the job after these is the last that the worker may have begun."""


def read_slate(pack_number: int, node_time: float, content: bytes) -> Reading:
    """`node_time` is from the node's monotonic clock, just before the slate was read.

    A worker looks at that clock after each write, and before it begins the next job.
    """
    entries, stream = [], io.BytesIO(content)
    with suppress(EOFError, pickle.UnpicklingError):  # The last entry may be half written.
        while True:
            entries.append(pickle.load(stream))
    if not entries or entries[0][0] != pack_number:
        return Reading([], closed=False)
    (_, closing_time), *outcomes = entries
    return Reading(outcomes, closed=node_time > closing_time)
