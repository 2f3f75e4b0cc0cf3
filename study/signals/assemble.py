"""Decoded signals to one file of float32 samples, a signal at a time."""

import hashlib
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

import numpy as np

from study.signals.resample import common_low_pass, resampled_blocks, resampled_length
from study.store.records import DataInfo, Recording

Decoded = tuple[Recording, np.ndarray]


@dataclass(frozen=True)
class Recipe:
    """What a data set is, apart from its signals."""

    source: Literal["cwru", "simulated", "own"]
    credit: str
    sample_rate: int | None
    """`None`: the lowest of the recordings' rates."""
    missing: tuple[Recording, ...] = ()


def decoded(recording: Recording, samples: np.ndarray) -> Decoded:
    """The signal as float32, and its description with checksum and length at its own rate."""
    samples = np.ascontiguousarray(samples, "<f4")
    checksum = hashlib.sha256(samples.data).hexdigest()
    return recording.model_copy(update={"checksum": checksum, "length": len(samples)}), samples


def lay_out(recipe: Recipe, recordings: Sequence[Recording]) -> DataInfo:
    """Place decoded recordings end to end at one rate."""
    rates = {recording.source_rate for recording in recordings}
    rate = recipe.sample_rate or round(min(rates))
    lengths = [resampled_length(r.length, r.source_rate, rate) for r in recordings]
    shortest: dict[str, int] = {}
    for recording, length in zip(recordings, lengths, strict=True):
        shortest[recording.name] = min(length, shortest.get(recording.name, length))
    placed, offset = [], 0
    for recording, whole in zip(recordings, lengths, strict=True):
        length, remarks = shortest[recording.name], recording.remarks
        if whole - length > 1:
            remarks += (f"cut from {whole / rate:.2f} s to its shortest channel's length",)
        update = {"offset": offset, "length": length, "remarks": remarks}
        placed.append(recording.model_copy(update=update))
        offset += length
    return DataInfo(
        source=recipe.source,
        credit=recipe.credit,
        sample_rate=rate,
        low_pass=common_low_pass(rates, rate),
        recordings=tuple(placed),
        missing=recipe.missing,
    )


def assemble(recipe: Recipe, signals: Iterable[Decoded], target: IO[bytes]) -> DataInfo:
    """Write the samples to `target`. They wait on disk until all rates are known."""
    with tempfile.TemporaryFile(dir=Path(target.name).parent) as spool:
        recordings = []
        for recording, samples in signals:
            recordings.append(recording)
            spool.write(samples.data)
            del samples
        spool.flush()
        info, start = lay_out(recipe, recordings), 0
        for source, placed in zip(recordings, info.recordings, strict=True):
            samples = np.memmap(spool, "<f4", "r", offset=4 * start, shape=source.length)
            start += source.length
            left = placed.length
            for block in resampled_blocks(
                samples, source.source_rate, info.sample_rate, info.low_pass
            ):
                target.write(block[:left].data)
                left = max(left - len(block), 0)
    return info
