"""What an excerpt of a recording looks like to an analyst."""

import numpy as np

from study.core.recording import Recording


def spectrum(signal: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies in Hz, and the amplitude at each."""
    taper = np.hanning(len(signal))
    amplitude = 2 * abs(np.fft.rfft((signal - signal.mean()) * taper)) / taper.sum()
    return np.fft.rfftfreq(len(signal), 1 / rate), amplitude


def envelope_spectrum(signal: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The spectrum of the envelope of all above a 24th of the rate (500 Hz at 12 kHz)."""
    band = np.fft.fftfreq(len(signal)) >= 1 / 24
    return spectrum(abs(np.fft.ifft(2 * np.fft.fft(signal) * band)), rate)


def defect_frequencies(recording: Recording) -> dict[str, float]:
    """In Hz, by fault; none where the speed or the geometry is unknown."""
    geometry = recording.geometry
    if geometry is None or not recording.rpm:
        return {}
    orders = {
        "inner": geometry.bpfi,
        "outer": geometry.bpfo,
        "ball": 2 * geometry.bsf,
        "cage": geometry.ftf,
    }
    return {fault: order * recording.rpm / 60 for fault, order in orders.items()}
