"""The windows of the deployed model: all that some fold trains or validates on.

They are taken from the folds' own windows and never cut anew, so that they cannot reach into
anything that a protocol keeps for its tests.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from study.core.split import Fold
from study.core.windows import Windows
from study.settings.sections import Settings

_FAR = 40
"""Inputs are laid 2 to this power apart on one axis, so that all are handled in one pass."""


def all_allowed(folds: Sequence[Fold], settings: Settings) -> Windows:
    """If there is one final and it trains on all of it, these are that final's very windows."""
    finals = [final for fold in folds for final in fold.finals]
    parts = [part for final in finals for part in (final.train, final.validation) if part]
    searches = [split for fold in folds for split in fold.search]
    searched = Windows.join([part for s in searches for part in (s.train, s.validation) if part])
    if beyond := _beyond(searched, Windows.join(parts), settings.window):
        parts.append(beyond)
    if all(part is parts[0] for part in parts):
        return parts[0]
    windows = Windows.join(parts)
    inputs = np.unique(windows.recordings, axis=0, return_inverse=True)[1].ravel()
    place = (inputs.astype(np.int64) << _FAR) + windows.position
    order = np.lexsort((-windows.slack, place))
    windows, place = windows.take(order), place[order]
    if settings.shift and settings.windows.train is not None:
        return _thinned(windows, place, max(len(final.train) for final in finals), settings.window)
    return windows.take(np.unique(place, return_index=True)[1])


def _beyond(searched: Windows, trained: Windows, window: int) -> Windows:
    """The search's windows that lie before or after all that finals read of their recording."""
    count = 1 + max(searched.recordings.max(), trained.recordings.max())
    first, end = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(first, trained.recordings[:, 0], trained.position)
    np.maximum.at(end, trained.recordings[:, 0], trained.position + trained.slack + window)
    own = searched.recordings[:, 0]
    return searched.take(
        (searched.position + window <= first[own]) | (searched.position >= end[own])
    )


def _thinned(windows: Windows, place: np.ndarray, count: int, window: int) -> Windows:
    """About `count` of the sorted windows, each free to move up to the next one.

    Training then reads the same signal as with all of them, and costs what one final does.
    """
    reach = np.maximum.accumulate(place + windows.slack)
    opens_stretch = np.r_[True, place[1:] > reach[:-1] + window]
    is_kept = opens_stretch.copy()
    is_kept[np.linspace(0, len(place), count, endpoint=False).astype(int)] = True
    kept = np.flatnonzero(is_kept)
    following = np.r_[kept[1:], len(place)]
    closes_stretch = np.r_[opens_stretch[kept[1:]], True]
    last = np.where(closes_stretch, reach[following - 1], np.r_[place[kept[1:]], 0])
    return replace(windows.take(kept), slack=last - place[kept])
