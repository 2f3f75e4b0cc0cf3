"""The bearings or recordings that the intervals treat as independent."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from study.store.tasks import StoredTask

MOST_BLOCKS = 200
"""The jackknife's memory and time grow with its blocks, and its precision hardly does past this."""


@dataclass(frozen=True)
class Units:
    """The jackknife leaves out one block at a time. A block is one unit, unless there are many."""

    unit_of: np.ndarray
    block_of: np.ndarray
    """Both are indexed by recording."""
    kinds: np.ndarray
    """For each block, a number that stands for its faults."""


def units_of(task: StoredTask) -> Units | None:
    """The units that the protocol's card names, or `None` where they are the seeds."""
    unit = task.protocol.unit
    if unit == "seed":
        return None
    recordings = task.data.recordings
    names, unit_of = np.unique([one.unit(unit) for one in recordings], return_inverse=True)
    # A bearing that was healthy before it failed is of the kind of its faults.
    faults: dict[int, set[str]] = defaultdict(set)
    for index, recording in zip(unit_of.tolist(), recordings, strict=True):
        faults[index].update((recording.label,) if recording.faults is None else recording.faults)
    described = ["+".join(sorted(faults[index])) for index in range(len(names))]
    kinds = np.unique(described, return_inverse=True)[1]
    if len(names) <= MOST_BLOCKS:
        return Units(unit_of, unit_of, kinds)
    block_of_unit, block_kinds = _pooled(kinds)
    return Units(unit_of, block_of_unit[unit_of], block_kinds)


def _pooled(kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Deal the units of each kind evenly over the blocks. Returns each unit's block, and the kinds.

    A block is of the kind of its rarest unit, so a rare fault keeps its few degrees of freedom.
    """
    shuffled = np.random.default_rng(0).permutation(len(kinds))
    rarest_first = np.lexsort((shuffled, kinds, np.bincount(kinds)[kinds]))
    block_of_unit = np.empty(len(kinds), int)
    block_of_unit[rarest_first] = np.arange(len(kinds)) % MOST_BLOCKS
    return block_of_unit, kinds[rarest_first[:MOST_BLOCKS]]
