"""Linear-phase low-pass filters, applied as matrix products.

They give what SciPy's `resample_poly` does with a `firwin` window. That takes a product at a time,
which is several times slower for filters this long, and importing it takes about a second.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

STOP_DB = 100
COLUMNS = 64
"""How many outputs one matrix gives from one stretch of the signal."""
MOST_NUMBERS = 1 << 20
"""About the most that a matrix holds. A very long filter gets fewer columns."""
STRETCHES = 128
"""How many stretches are multiplied at a time, so that they stay in the cache."""


def low_pass_taps(cut_off: float, width: float) -> np.ndarray:
    """Kaiser's design. The cut-off and the transition's width are shares of the sample rate."""
    count = math.ceil((STOP_DB - 7.95) / 2.285 / (2 * math.pi * width) + 1) | 1
    taps = np.sinc(2 * cut_off * (np.arange(count) - count // 2))
    taps *= np.kaiser(count, 0.1102 * (STOP_DB - 8.7))
    return taps / taps.sum()


class Filter:
    """Raises a signal's rate `up` times, applies the taps, and keeps one sample in `down`."""

    def __init__(self, taps: np.ndarray, up: int = 1, down: int = 1) -> None:
        self.up, self.down, half = up, down, len(taps) // 2
        self.reach = half // up + 1
        """How many input samples on either side an output may depend on."""
        columns = min(max(MOST_NUMBERS // (2 * self.reach), 1), COLUMNS)
        # After a whole number of periods the same matrices apply again. That is a row of outputs.
        periods = max(columns // up, 1)
        self._inputs, self._outputs = periods * down, periods * up
        self._parts = []
        for outputs in np.array_split(np.arange(self._outputs), math.ceil(self._outputs / columns)):
            first, last = outputs[[0, -1]] * down // up
            inputs = np.arange(first - self.reach, last + self.reach + 1)
            tap = half + outputs * down - inputs[:, None] * up
            matrix = np.where((tap >= 0) & (tap < len(taps)), up * taps.take(tap, mode="clip"), 0)
            self._parts.append((first, slice(outputs[0], outputs[-1] + 1), matrix))

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        """The result in double precision. Beyond its ends the signal counts as zero."""
        rows = math.ceil(len(signal) / self._inputs)
        padded = np.zeros(rows * self._inputs + 2 * self.reach)
        padded[self.reach : self.reach + len(signal)] = signal
        result = np.empty((rows, self._outputs))
        for first, columns, matrix in self._parts:
            stretches = sliding_window_view(padded, len(matrix))[first :: self._inputs]
            step = min(max(MOST_NUMBERS // len(matrix), 1), STRETCHES)
            for row in range(0, rows, step):
                some = slice(row, row + step)
                result[some, columns] = np.ascontiguousarray(stretches[some]) @ matrix
        return result.ravel()[: -(-len(signal) * self.up // self.down)]
