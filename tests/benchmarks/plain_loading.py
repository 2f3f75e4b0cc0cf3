"""Baseline: a manifest's signals, read with pandas and SciPy and kept at one rate in one file."""

import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd


def read(path, name):
    if path.suffix == ".csv":
        return pd.read_csv(path, usecols=[name])[name].to_numpy()
    if path.suffix == ".mat":
        from scipy.io import loadmat

        return loadmat(path, variable_names=[name])[name].ravel()
    if path.suffix == ".wav":
        from scipy.io import wavfile

        return wavfile.read(path)[1]
    return np.load(path)


def at_rate(signal, source_rate, rate):
    signal = signal.astype(np.float32)
    if source_rate == rate:
        return signal
    from scipy.signal import resample_poly

    return resample_poly(signal, *Fraction(rate, source_rate).as_integer_ratio())


def load(manifest):
    table = pd.read_csv(manifest)
    rate = int(table["sample_rate"].min())
    signals = [
        at_rate(read(manifest.parent / row.path, row.signal), row.sample_rate, rate)
        for row in table.itertuples()
    ]
    samples = np.concatenate(signals)
    assert np.isfinite(samples).all()
    np.save(manifest.with_name("prepared.npy"), samples)
    return samples


if __name__ == "__main__":
    load(Path(sys.argv[1]))
