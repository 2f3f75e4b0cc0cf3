"""A motor on two rolling bearings, simulated in the shape of the CWRU records.

A defect strikes at its characteristic frequency, with slip. Each strike rings the resonances of
its bearing, and reaches the far sensor weakened and coloured by the housing.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from study.core.dataset import Dataset
from study.core.record import Caveat
from study.signals.assemble import Decoded, decoded
from study.signals.prepared import prepared
from study.sources.cwru.catalogue import GEOMETRY, RPM
from study.sources.cwru.selection import select
from study.sources.request import Request

CREDIT = "Simulated signals, not measurements"
CAVEAT = Caveat(
    tag="Simulated",
    sentence="The signals are simulated. These scores say nothing about real bearings.",
)
SEED = 20_150_601
SECONDS = 10

RESONANCES = {"DE": (1350, 2750, 3600), "FE": (1600, 3100, 4150)}
"""In Hz. Each physical bearing has its own, scattered around these."""
SCATTER = 0.07
SLIP = 0.015
FAR_GAIN = 0.55
NOISE = 0.5
STRENGTH = {"inner": 0.9, "outer": 1.0, "ball": 0.65}
"""The RMS of a 14-mil defect's ringing, in the units of `NOISE`."""


@dataclass(frozen=True)
class Bearing:
    """One physical bearing. Equal values have the same resonances, under any seed."""

    end: str = "DE"
    fault: str = "normal"
    size: int = 0


def vibration(
    bearing: Bearing,
    sensor: str = "DE",
    *,
    rpm: float = 1797,
    load: float = 0,
    sample_rate: int = 12_000,
    seconds: float = SECONDS,
    seed: int = 0,
) -> np.ndarray:
    """One sensor's signal, in g, from a motor that has `bearing` and a healthy one opposite.

    The two sensors under one seed hear the same strikes.
    """
    length = round(seconds * sample_rate)
    motor = np.random.default_rng([SEED, seed])
    local = _generator(sensor, seed)
    shaft = rpm / 60 * (1 + motor.normal(0, 0.001))
    own = bearing if bearing.end == sensor else Bearing(sensor)

    spectrum = np.fft.rfft(local.standard_normal(length))
    spectrum *= NOISE * (0.8 + 0.6 * _ringing(own, load, length, sample_rate))
    if bearing.fault != "normal":
        strikes = _strikes(bearing, shaft, length, sample_rate, motor)
        heard = np.fft.rfft(strikes) * _ringing(bearing, load, length, sample_rate)
        if own != bearing:
            heard *= FAR_GAIN * (0.8 + 0.4 * _ringing(own, load, length, sample_rate))
        spectrum += heard * STRENGTH[bearing.fault] * (bearing.size / 14) ** 0.5 * (1 + 0.08 * load)
    signal = np.fft.irfft(spectrum, length)

    angle = (2 * np.pi * shaft / sample_rate * np.arange(length)).astype(np.float32)
    for order, amplitude in ((1, 0.2), (2, 0.1), (3, 0.05), (36, 0.05 + 0.05 * load)):
        signal += amplitude * np.sin(order * angle + local.uniform(0, 2 * np.pi))
    return (0.15 * signal).astype(np.float32)


def _generator(name: object, seed: int = 0) -> np.random.Generator:
    return np.random.default_rng([SEED, seed, zlib.crc32(repr(name).encode())])


@lru_cache(maxsize=4)
def _ringing(bearing: Bearing, load: float, length: int, rate: int) -> np.ndarray:
    """The bearing's frequency response, of unit power. Load stiffens it a little."""
    traits = _generator(bearing)
    frequency = np.fft.rfftfreq(length, 1 / rate)
    response = np.zeros(len(frequency), complex)
    for nominal in RESONANCES[bearing.end]:
        ratio = frequency / (nominal * traits.lognormal(0, SCATTER) * (1 + 0.008 * load))
        damped = 2j * traits.uniform(0.03, 0.06) * ratio
        response += traits.uniform(0.5, 1) * damped / (1 - ratio**2 + damped)
    return response / np.sqrt(np.mean(np.abs(response) ** 2))


def _strikes(
    bearing: Bearing, shaft: float, length: int, rate: int, rng: np.random.Generator
) -> np.ndarray:
    """The defect's impulses, of unit power. A defect that turns passes through the load zone."""
    geometry = GEOMETRY[bearing.end]
    order, turning = {
        "inner": (geometry.bpfi, 1.0),
        "outer": (geometry.bpfo, 0.0),
        "ball": (2 * geometry.bsf, geometry.ftf),
    }[bearing.fault]
    period = rate / (order * shaft)
    gaps = period * rng.normal(1, SLIP, int(1.1 * length / period) + 2)
    times = np.cumsum(gaps) - rng.uniform(0, gaps[0])
    times = times[times < length - 1]
    zone = 1 + 0.8 * np.cos(2 * np.pi * turning * shaft * times / rate)
    force = zone * rng.lognormal(0, 0.25, len(times))
    index, late = times.astype(int), times % 1
    strikes = np.bincount(np.r_[index, index + 1], np.r_[force * (1 - late), force * late], length)
    return strikes / (np.sqrt(np.mean(strikes**2)) or 1)


def load(request: Request) -> Dataset:
    selection = select(request)

    def signals() -> Iterator[Decoded]:
        for record, recording in selection.signals():
            if recording.sensor != "BA":
                samples = vibration(
                    Bearing(record.end or "DE", record.fault, record.size),
                    recording.sensor,
                    rpm=RPM[record.load],
                    load=float(record.load),
                    sample_rate=selection.family,
                    seed=record.number,
                )
                update = {
                    "name": f"simulated-{record.number}",
                    "source_rate": float(selection.family),
                }
                yield decoded(recording.model_copy(update=update), samples)

    key = [selection.family, selection.both_ends, [record.number for record in selection.records]]
    about = selection.about("simulated", CREDIT).model_copy(update={"caveat": CAVEAT})
    return prepared(key, about, selection.sample_rate, signals)
