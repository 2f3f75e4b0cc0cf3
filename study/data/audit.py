"""What the parts of a split share, worked out from the window indices that training is given."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from study.data.splits import Fold, Split
from study.data.windows import Windows
from study.store.records import DataInfo, Overlap
from study.store.writer import Spans


def spans_of(windows: Windows, window: int) -> np.ndarray:
    """Disjoint rows of (recording, first sample, end) that cover all a part can ever read."""
    channels = windows.recordings.shape[1]
    recording = windows.recordings.ravel()
    first = np.repeat(windows.position, channels)
    end = np.repeat(windows.position + windows.slack + window, channels)
    # Laid far apart on one axis, the spans of all recordings merge in one pass.
    origin = recording.astype(np.int64) << 40
    order = np.argsort(origin + first)
    reach = np.maximum.accumulate((origin + end)[order])
    opens = np.flatnonzero(np.r_[True, (origin + first)[order][1:] > reach[:-1]])
    rows = order[opens]
    closes = reach[np.r_[opens[1:], len(order)] - 1] - origin[rows]
    return np.stack([recording[rows], first[rows], closes], 1)


def shared_samples(one: np.ndarray, other: np.ndarray) -> int:
    rows = np.concatenate([one, other])
    edges = ((rows[:, :1].astype(np.int64) << 40) + rows[:, 1:]).ravel()
    order = np.argsort(edges, kind="stable")
    depth = np.cumsum(np.tile([1, -1], len(rows))[order])
    return int(np.diff(edges[order])[depth[:-1] == 2].sum())


def _parts(fold: Fold, final: Split) -> dict[str, Windows]:
    tests = {suite.name: windows for suite, windows in final.suites if suite.kind != "noise"}
    if len(fold.search) > 1:
        tuned_on = [w for split in fold.search for w in (split.train, split.validation) if w]
        return {"train": final.train, "tuning": Windows.join(tuned_on), **tests}
    (search,) = fold.search
    assert search.validation is not None
    refit = {} if final.validation else {"final train": final.train}
    return {"train": search.train, "validation": search.validation, **refit, **tests}


def audit(info: DataInfo, folds: Sequence[Fold], window: int) -> tuple[tuple[Overlap, ...], Spans]:
    named = all(recording.bearing is not None for recording in info.recordings)
    overlaps, spans = [], {}
    for fold in folds:
        for final in fold.finals:
            parts = {name: spans_of(w, window) for name, w in _parts(fold, final).items()}
            spans[fold.sensor, fold.name, final.name] = parts
            tests = {suite.name for suite, _ in final.suites}
            for pair in combinations(parts, 2):
                # A final's training windows are meant to include those of its search.
                if pair[1] not in tests and pair != ("train", "validation"):
                    continue
                one, other = ([info.recordings[i] for i in set(parts[p][:, 0])] for p in pair)
                bearings = {r.bearing for r in one} & {r.bearing for r in other}
                overlaps.append(
                    Overlap(
                        sensor=fold.sensor,
                        fold=fold.name,
                        split=final.name,
                        parts=pair,
                        samples=shared_samples(parts[pair[0]], parts[pair[1]]),
                        recordings=len({r.name for r in one} & {r.name for r in other}),
                        bearings=len(bearings) if named else None,
                    )
                )
    return tuple(overlaps), spans
