"""Finding signals that are overlapping cuts of a longer one, whatever their gain or offset.

Each signal's local peaks are its landmarks, since any cut that holds a peak and its surroundings
has the same. Landmarks that look alike say how two signals would line up, and the samples decide.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from study.core.errors import UserError
from study.core.recording import Origin, Recording

Read = Callable[[int, int, int], np.ndarray]
"""From a signal's index, a first sample and an end to those samples."""

Piece = tuple[int, int, int]
"""The arguments of a `Read`."""

REACH = 16
"""A landmark is the highest sample within this distance. Overlaps of some 100 samples are found."""
BLOCK = 1 << 18
MOST_LANDMARKS = 4_000_000
"""Larger data keeps a share of its landmarks, and so finds only longer overlaps."""
MOST_LONE_MATCHES = 10_000
"""Beyond this many, two signals are compared only where two of their landmarks line up."""
TOLERANCE = 0.05
"""How far the steps of two cuts may differ, relative to their size, as rounding makes them."""
ROUNDING = 1e-9
"""The least mismatch. Below it lies the rounding of float32, all that pure tones differ by."""
COMPARED = 256
"""How many samples around a landmark must agree."""
PAST = 24
"""How many earlier steps a signal's next step is predicted from. That foresees 12 tones."""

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
        is_copy = _is_copy(read, one, other, lag, first, end)
        # A signal that has joined a family has been found to be no mere tone.
        if not is_copy or (families.is_alone(one) and families.is_alone(other)):
            mismatch = ROUNDING if is_copy else _mismatch(read, one, other, lag, *near)
            # Two recordings of one tone agree as well, but no better than each foretells itself.
            if mismatch >= TOLERANCE**2 or mismatch >= _surprise(read(one, *near)) / 10:
                continue
        whole = is_copy or _mismatch(read, one, other, lag, first, end) < (2 * TOLERANCE) ** 2
        _refuse_conflict(recordings[one], recordings[other], whole)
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
    found += [_landmarks(pieces, read, thinning) for pieces in _batches(recordings)]
    marks = np.concatenate(found)
    del found
    marks = marks.take(_by_pattern_and_shape(marks))
    one, other = marks[:-1], marks[1:]
    alike = (one["pattern"] == other["pattern"]) & (one["signal"] != other["signal"])
    alike &= other["shape"] - one["shape"] < TOLERANCE
    one, other = one[alike], other[alike]
    swapped = one["signal"] > other["signal"]
    one, other = np.where(swapped, other, one), np.where(swapped, one, other)
    pairs = np.stack([one["signal"], other["signal"], one["place"] - other["place"]], 1)
    rows = _distinct(pairs)
    for start in range(0, len(rows), BLOCK):
        some = rows[start : start + BLOCK]
        signal, partner, lag = pairs[some].T.tolist()
        yield from zip(signal, partner, one["place"][some].tolist(), lag, strict=True)


def _by_pattern_and_shape(marks: np.ndarray) -> np.ndarray:
    """The order that `np.lexsort` gives, which takes several times as long."""
    bits = marks["shape"].view(np.uint32)
    # As whole numbers, these rise as the shapes do.
    by_shape = _stable_order(np.where(bits >> 31, ~bits, bits | 1 << 31))
    return by_shape[_stable_order(marks["pattern"][by_shape])]


def _stable_order(keys: np.ndarray) -> np.ndarray:
    """NumPy sorts values with vector instructions, so each key carries its index with it."""
    joined = keys.astype(np.uint64)
    joined <<= 32
    joined |= np.arange(len(keys), dtype=np.uint32)
    joined.sort()
    return joined.astype(np.uint32)


def _batches(recordings: Sequence[Recording]) -> Iterator[list[Piece]]:
    """All samples, about a block at a time: a piece of a long signal, or many short signals."""
    batch: list[Piece] = []
    size = 0
    for index, recording in enumerate(recordings):
        for first in range(0, recording.length, BLOCK):
            end = min(first + BLOCK + 2 * REACH, recording.length)
            batch.append((index, first, end))
            size += end - first
            if size >= BLOCK:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def _distinct(pairs: np.ndarray) -> np.ndarray:
    """The index of one row for each way to line two signals up. The best attested come first."""
    order = np.lexsort(pairs.T)
    is_new = np.diff(pairs[order], axis=0, prepend=-1).any(axis=1)
    firsts = np.flatnonzero(is_new)
    votes = np.diff(firsts, append=len(pairs))
    if (votes == 1).sum() > MOST_LONE_MATCHES:
        firsts, votes = firsts[votes > 1], votes[votes > 1]
    return order[firsts[np.argsort(-votes, kind="stable")]]


def _landmarks(pieces: list[Piece], read: Read, thinning: int) -> np.ndarray:
    samples = np.concatenate([read(*piece) for piece in pieces])
    if len(samples) <= 2 * REACH:
        return np.empty(0, _LANDMARK)
    highest, span = samples, 1
    while span < 2 * REACH:
        highest, span = np.maximum(highest[:-span], highest[span:]), 2 * span
    centre = samples[REACH:-REACH]
    starts = np.flatnonzero((centre == highest[:-1]) & (centre > samples[REACH - 1 : -REACH - 1]))
    signal, first, end = np.transpose(pieces)
    bounds = np.cumsum(end - first)
    piece = np.searchsorted(bounds, starts, "right")
    is_inside = starts + 2 * REACH < bounds[piece]
    starts, piece = starts[is_inside], piece[is_inside]
    steps = sliding_window_view(np.diff(samples), 2 * REACH)[starts]
    patterns = np.packbits(steps > 0).view("<u4")
    if thinning > 1:
        # Thinned by their pattern, so that two cuts keep the same ones.
        kept = np.flatnonzero((patterns.astype(np.uint64) * 2654435761 >> 24) % thinning == 0)
        starts, piece, steps, patterns = starts[kept], piece[kept], steps[kept], patterns[kept]
    marks = np.empty(len(starts), _LANDMARK)
    # The squares of very large or small steps need the range of doubles.
    lengths = np.sqrt(np.einsum("ij,ij->i", steps, steps, dtype=np.float64))
    marks["pattern"], marks["shape"] = patterns, steps @ _WEIGHTS / lengths
    marks["signal"], marks["place"] = signal[piece], (end - bounds)[piece] + starts + REACH
    return marks


def _is_copy(read: Read, one: int, other: int, lag: int, first: int, end: int) -> bool:
    """Whether a short stretch is the very same in both signals, which is quick to tell."""
    if end - first > BLOCK:
        return False
    return read(one, first, end).tobytes() == read(other, first - lag, end - lag).tobytes()


def _mismatch(read: Read, one: int, other: int, lag: int, first: int, end: int) -> float:
    """The share of the power of one signal's steps that the other's do not explain."""
    sums = np.zeros((2, 2))
    for start in range(first, end, BLOCK):
        stop = min(start + BLOCK, end)
        both = [read(one, start, stop), read(other, start - lag, stop - lag)]
        samples = np.array(both, np.float64)
        steps = samples[:, 1:] - samples[:, :-1]
        sums += steps @ steps.T
    if sums[0, 1] <= 0:
        return 1.0
    return max(1 - sums[0, 1] ** 2 / (sums[0, 0] * sums[1, 1]), ROUNDING)


def _surprise(samples: np.ndarray) -> float:
    """The share of the power of a signal's steps that its own past does not explain."""
    steps = np.diff(samples.astype(np.float64))
    width = min(PAST, len(steps) // 4) + 1
    rows = steps[np.arange(len(steps) - width + 1)[:, None] + np.arange(width)]
    products = rows.T @ rows / (steps @ steps)
    # The last pivot is what least squares leaves of the last column. Tones need the ridge.
    return float(np.linalg.cholesky(products + 1e-12 * np.eye(width))[-1, -1] ** 2)


class _Families:
    """Signals that are known to overlap, each with its start on an axis that they share."""

    def __init__(self, count: int) -> None:
        self._family = list(range(count))
        self._members = {index: [index] for index in range(count)}
        self._start = [0] * count

    def are_joined(self, one: int, other: int) -> bool:
        return self._family[one] == self._family[other]

    def is_alone(self, signal: int) -> bool:
        return len(self._members[self._family[signal]]) == 1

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
