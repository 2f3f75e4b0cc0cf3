"""Recordings at one sample rate, end to end in one array."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from study.core.recording import DataInfo


@dataclass(frozen=True)
class Dataset:
    info: DataInfo
    samples: np.ndarray
    """One-dimensional float32, possibly a read-only memory map."""

    def signal(self, index: int) -> np.ndarray:
        recording = self.info.recordings[index]
        return self.samples[recording.offset : recording.offset + recording.length]

    def in_order(self, indices: Sequence[int]) -> "Dataset":
        """The recordings in this order. The samples are copied only if they have to move."""
        recordings = [self.info.recordings[index] for index in indices]
        offsets = np.cumsum([0, *(recording.length for recording in recordings[:-1])]).tolist()
        samples = self.samples
        if offsets != [recording.offset for recording in recordings]:
            samples = np.concatenate([self.signal(index) for index in indices])
            pairs = zip(recordings, offsets, strict=True)
            recordings = [r.model_copy(update={"offset": offset}) for r, offset in pairs]
        return Dataset(self.info.model_copy(update={"recordings": tuple(recordings)}), samples)
