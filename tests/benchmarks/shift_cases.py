"""Recordings that a model of the default CWRU study was and was not validated on."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from scipy.io import loadmat
from scipy.signal import butter, sosfilt

from study.signals.resample import resample
from study.sources.cwru.catalogue import GEOMETRY, RPM, catalogue
from study.sources.files import read_signal
from study.sources.own.manifest import read_manifest
from study.training.distortions import PATH_TERMS, filtered

RATE = 12_000
SECONDS = 4
"""Of each recording. It bounds the time that the benchmark takes."""
FAMILIAR = (
    "held-out time",
    "unseen loads",
    "unseen loads, single windows",
    "unseen bearings",
    "unseen rigs",
)
FEMTO_ORDERS = (7.387, 5.613, 3.589, 0.432)


@dataclass(frozen=True)
class Case:
    samples: np.ndarray
    rate: float
    rpm: float
    geometry: tuple[float, ...]
    truth: str | None
    """The fault type, or `None` if no label would be right or none is known."""


def orders(geometry):
    return tuple(geometry.model_dump().values())


@cache
def _record(path, sensor):
    return read_signal(path, None, sensor).samples


def cwru(folder, sensor, wanted, far_is_healthy=False):
    """With `far_is_healthy`, the truth is about the bearing beside the sensor."""
    cases = []
    for record in catalogue().values():
        path = folder / f"{record.number}.mat"
        if not (path.exists() and wanted(record)) or record.lacks(sensor):
            continue
        if (record.number, sensor) == (100, "FE"):  # The shared copy lacks it.
            continue
        end, truth = record.end or "DE", record.fault
        if far_is_healthy and end != sensor:
            end, truth = sensor, "normal"
        samples, geometry = _record(path, sensor), orders(GEOMETRY[end])
        cases.append(Case(samples, record.sample_rate, RPM[record.load], geometry, truth))
    return cases


def is_usual(record):
    """Whether the record is of one of the ten bearings that the default study has."""
    if not record.end:
        return True
    return (
        (record.end, record.sample_rate) == ("DE", RATE)
        and record.size < 28
        and record.clock in (0, 6)
    )


def last(cases, seconds=SECONDS):
    return [replace(case, samples=case.samples[-round(seconds * case.rate) :]) for case in cases]


def familiar(folder, sensor, window):
    held_out = cwru(folder, sensor, lambda r: is_usual(r) and r.load == "0")
    loads = cwru(folder, sensor, lambda r: is_usual(r) and r.load != "0")
    single = []
    for case in loads:
        length = round(window * case.rate / RATE)
        single += [replace(case, samples=case.samples[i * length :][:length]) for i in range(10)]
    return {
        "held-out time": [replace(c, samples=c.samples[-len(c.samples) // 5 :]) for c in held_out],
        "unseen loads": loads,
        "unseen loads, single windows": single,
    }


def other_records(folder, sensor, pooled):
    cases = {
        "0.028-inch faults": cwru(folder, "DE", lambda r: r.size == 28),
        "48 kHz records": cwru(folder, sensor, lambda r: r.end == "DE" and r.sample_rate > RATE),
    }
    if not pooled:  # The model of unseen bearings is trained on these.
        other = "FE" if sensor == "DE" else "DE"
        cases["the other sensor"] = cwru(folder, other, is_usual)
        for heard in ("FE", "DE"):
            cases[f"fan-end faults at {heard}"] = cwru(folder, heard, lambda r: r.end == "FE")
    return {name: last(found) for name, found in cases.items()}


def other_rigs(root):
    cases = {}
    for name, manifest in (("MFPT", "mfpt.csv"), ("XJTU-SY", "xjtu.csv")):
        cases[name] = [
            Case(
                read_signal(row.path, row.signal).samples,
                row.recording.source_rate,
                row.recording.rpm,
                orders(row.recording.geometry),
                row.recording.fault,
            )
            for row in read_manifest(root / manifest).rows
        ]
    faults = {"No": "normal", "IR": "inner", "OR": "outer"}
    cases["HIT-SM"] = [
        Case(
            read_signal(path).samples,
            51_200,
            float(path.stem.split("_")[1]),
            orders(GEOMETRY["DE"]),
            faults[path.stem[:2]],
        )
        for path in sorted((root / "hit-sm").glob("*.mat"))
    ]
    cases["MFPT's field bearings"] = [
        _field(p) for p in sorted((root / "mfpt/field").glob("*.mat"))
    ]
    # A snapshot has 0.1 s, which is less than a window, so it is repeated.
    cases["FEMTO"] = [
        Case(np.tile(read_signal(path, column).samples, 10), 25_600, 1800, FEMTO_ORDERS, "normal")
        for path in sorted((root / "femto").glob("*.csv"))
        for column in ("5", "6")
    ]
    return {name: last(found) for name, found in cases.items()}


def _field(path):
    bearing = loadmat(path, simplify_cells=True)["bearing"]
    geometry = bearing["inner"], bearing["outer"], bearing["ball"] / 2, bearing["cage"]
    return Case(
        np.float32(bearing["gs"]), float(bearing["sr"]), 60 * bearing["rate"], geometry, None
    )


def altered(folder, sensor):
    """The ten bearings at load 1, as a faulty set-up or another one would record them."""
    whole = cwru(folder, sensor, lambda r: is_usual(r) and r.load == "1")
    whole = [replace(c, samples=resample(c.samples, c.rate, RATE), rate=RATE) for c in whole]
    base, rng = last(whole), np.random.default_rng(0)

    def each(change, values):
        return [change(case, value) for value in values for case in base]

    def of_samples(change, values):
        return each(lambda c, v: replace(c, samples=np.float32(change(c.samples, v))), values)

    def at_rate(case, rate):
        return replace(case, samples=resample(case.samples, RATE, rate), rate=rate)

    def at_speed(case, factor):
        return replace(case, rate=RATE * factor, rpm=case.rpm * factor)

    def remounted(x, decibels):
        terms = torch.tensor(
            decibels * rng.standard_normal((1, 1, PATH_TERMS)), dtype=torch.float32
        )
        return filtered(torch.tensor(x)[None, None], terms)[0, 0].numpy()

    def low_passed(x, hertz):
        return sosfilt(butter(6, hertz, fs=RATE, output="sos"), x)

    def clipped(x, deviations):
        return np.clip(x, x.mean() - deviations * x.std(), x.mean() + deviations * x.std())

    def noisy(x, decibels):
        return x + rng.standard_normal(len(x)) * x.std() * 10 ** (-decibels / 20)

    healthy = next(case for case in whole if case.truth == "normal")
    late = [
        replace(c, samples=np.r_[healthy.samples[: 3 * n], c.samples[-n:]])
        for n in (RATE // 2, 5 * RATE // 2)
        for c in whole
        if c is not healthy
    ]
    return {
        "another transfer path": of_samples(remounted, (4, 6, 8)),
        "another speed": each(at_speed, (0.87, 0.93, 1.15, 1.5)),
        "a wrong rpm": each(lambda c, factor: replace(c, rpm=c.rpm * factor), (0.66, 0.93, 1.5)),
        "another gain": of_samples(np.multiply, (0.01, 0.1, 0.33, 3, 9.81, 1000)),
        "a lower rate": each(at_rate, (2560, 5120, 8000)),
        "upsampled": of_samples(lambda x, r: resample(resample(x, RATE, r), r, RATE), (5120, 8000)),
        "low-passed": of_samples(low_passed, (1000, 2500)),
        "added hum": of_samples(lambda x, times: x + times * x.std() * hum(len(x), 50), (1, 5)),
        "added noise": of_samples(noisy, (0, -10)),
        "clipped": of_samples(clipped, (0.5, 1, 2)),
        "a late fault": late,
        "stopped": [replace(healthy, samples=np.float32(x), truth=None) for x in stopped(rng)],
    }


def hum(length, mains):
    angle = 2 * np.pi * mains / RATE * np.arange(length)
    signal = sum(np.sin(order * angle + order) / order for order in (1, 2, 3, 5))
    return signal / signal.std()


def stopped(rng, length=2 * RATE):
    """Silence, an offset, and a sensor's noise and hum at three levels."""
    yield from (np.zeros(length), np.full(length, 0.37))
    for level in (1e-4, 1e-2, 0.1):
        white = rng.standard_normal(length)
        pink = np.fft.irfft(np.fft.rfft(white) / np.sqrt(np.arange(length // 2 + 1) + 1))
        mixed = hum(length, 60) + 0.1 * white
        for signal in (white, pink, np.round(white), hum(length, 50), mixed):
            yield level * signal / signal.std()
