"""Finding signals that are overlapping cuts of a longer one, whatever their gain or offset.

Each signal's local peaks are its landmarks, since any cut that holds a peak and its surroundings
has the same. Landmarks that look alike say how two signals would line up, and the samples decide.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from study.core.errors import UserError
from study.core.recording import Origin, Recording

Read = Callable[[int, int, int], np.ndarray]
"""From a signal's index, a first sample and an end to those samples."""

REACH = 16
"""A landmark is the highest sample within this distance. Overlaps of some 100 samples are found."""
BLOCK = 1 << 18
MOST_LANDMARKS = 4_000_000
"""Larger data keeps a share of its landmarks, and so finds only longer overlaps."""
TOLERANCE = 3e-3
"""How far two cuts may differ, relative to their size: rounding, but not noise."""
COMPARED = 256
"""How many samples around a landmark must agree."""

_LANDMARK = np.dtype([("pattern", "u4"), ("shape", "f4"), ("signal", "i4"), ("place", "i4")])
_WEIGHTS = np.random.default_rng(0).standard_normal(2 * REACH).astype(np.float32)


def with_origins(recordings: Sequence[Recording], read: Read) -> list[Recording]:
    """The recordings, of which those that overlap know where they lie in the longer signal."""
    families = _Families(len(recordings))
    for one, other, place, lag in _candidates(recordings, read):
        if families.are_joined(one, other) or recordings[one].name == recordings[other].name:
            continue
        # Sample k of the other signal would be sample k + lag of the one.
        first, end = max(lag, 0), min(recordings[one].length, recordings[other].length + lag)
        near = max(first, place - COMPARED // 2), min(end, place + COMPARED // 2)
        if _agree(read, one, other, lag, *near):
            _refuse_conflict(
                recordings[one], recordings[other], _agree(read, one, other, lag, first, end)
            )
            families.join(one, other, lag)
    return families.described(recordings)


def _refuse_conflict(one: Recording, other: Recording, whole: bool) -> None:
    if one.label != other.label:
        raise UserError(
            f"{one.name} and {other.name} hold the same stretch of signal under two labels, "
            f"{one.label} and {other.label}. Cut them apart, or remove one."
        )
    if not whole:
        raise UserError(
            f"{one.name} and {other.name} hold the same stretch of signal, but are not both cuts "
            "of one recording, so no split can keep it on one side. Remove one."
        )


def _candidates(recordings: Sequence[Recording], read: Read) -> Iterator[tuple[int, int, int, int]]:
    """Two signals, a landmark's place in the first, and the lag that lines them up there."""
    expected = sum(recording.length for recording in recordings) // (2 * REACH)
    thinning = expected // MOST_LANDMARKS + 1
    found = [np.empty(0, _LANDMARK)]
    for index, recording in enumerate(recordings):
        for first in range(0, recording.length, BLOCK):
            block = read(index, first, min(first + BLOCK + 2 * REACH, recording.length))
            found.append(_landmarks(block, index, first, thinning))
    marks = np.concatenate(found)
    del found
    marks = marks[np.lexsort((marks["shape"], marks["pattern"]))]
    one, other = marks[:-1], marks[1:]
    alike = (one["pattern"] == other["pattern"]) & (one["signal"] != other["signal"])
    alike &= other["shape"] - one["shape"] < TOLERANCE
    one, other = one[alike], other[alike]
    pairs = np.stack([one["signal"], other["signal"], one["place"] - other["place"]], 1)
    for row in np.unique(pairs, axis=0, return_index=True)[1].tolist():
        signal, partner, lag = pairs[row].tolist()
        yield signal, partner, int(one["place"][row]), lag


def _landmarks(samples: np.ndarray, signal: int, first: int, thinning: int) -> np.ndarray:
    if len(samples) <= 2 * REACH:
        return np.empty(0, _LANDMARK)
    highest, span = samples, 1
    while span < 2 * REACH:
        highest, span = np.maximum(highest[:-span], highest[span:]), 2 * span
    centre = samples[REACH:-REACH]
    starts = np.flatnonzero((centre == highest[:-1]) & (centre > samples[REACH - 1 : -REACH - 1]))
    steps = np.diff(np.lib.stride_tricks.sliding_window_view(samples, 2 * REACH + 1)[starts])
    marks = np.empty(len(starts), _LANDMARK)
    marks["pattern"] = np.packbits(steps > 0, axis=1).view("<u4")[:, 0]
    steps /= np.abs(steps).max(1, keepdims=True)
    marks["shape"] = steps @ _WEIGHTS / np.linalg.norm(steps, axis=1)
    marks["signal"], marks["place"] = signal, first + starts + REACH
    # Thinned by their pattern, so that two cuts keep the same ones.
    return marks[(marks["pattern"].astype(np.uint64) * 2654435761 >> 24) % thinning == 0]


def _agree(read: Read, one: int, other: int, lag: int, first: int, end: int) -> bool:
    """Whether the one signal from `first` to `end` is the other, but for gain and offset."""
    sums = np.zeros((2, 2))
    for start in range(first, end, BLOCK):
        stop = min(start + BLOCK, end)
        both = [read(one, start, stop), read(other, start - lag, stop - lag)]
        steps = np.diff(np.array(both, np.float64))
        sums += steps @ steps.T
    return bool(sums[0, 1] > (1 - TOLERANCE**2 / 2) * np.sqrt(sums[0, 0] * sums[1, 1]))


class _Families:
    """Signals that are known to overlap, each with its start on an axis that they share."""

    def __init__(self, count: int) -> None:
        self._family = list(range(count))
        self._members = {index: [index] for index in range(count)}
        self._start = [0] * count

    def are_joined(self, one: int, other: int) -> bool:
        return self._family[one] == self._family[other]

    def join(self, one: int, other: int, lag: int) -> None:
        """`other` starts `lag` samples after `one`. The smaller family moves to the larger."""
        if len(self._members[self._family[one]]) < len(self._members[self._family[other]]):
            one, other, lag = other, one, -lag
        move = self._start[one] + lag - self._start[other]
        for member in self._members.pop(self._family[other]):
            self._start[member] += move
            self._family[member] = self._family[one]
            self._members[self._family[one]].append(member)

    def described(self, recordings: Sequence[Recording]) -> list[Recording]:
        result = list(recordings)
        for members in self._members.values():
            if len(members) == 1:
                continue
            zero, checksum = min((self._start[m], recordings[m].checksum) for m in members)
            length = max(self._start[m] + recordings[m].length for m in members) - zero
            for member in members:
                origin = Origin(name=checksum[:16], start=self._start[member] - zero, length=length)
                result[member] = recordings[member].model_copy(update={"origin": origin})
        return result
