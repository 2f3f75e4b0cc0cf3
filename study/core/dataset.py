"""Recordings at one sample rate, end to end in one array."""

from dataclasses import dataclass

import numpy as np

from study.store.records import DataInfo


@dataclass(frozen=True)
class Dataset:
    info: DataInfo
    samples: np.ndarray
    """One-dimensional float32, possibly a read-only memory map."""

    def signal(self, index: int) -> np.ndarray:
        recording = self.info.recordings[index]
        return self.samples[recording.offset : recording.offset + recording.length]
