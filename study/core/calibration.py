"""From a model's outputs to probabilities that mean what they say."""

from typing import Literal

import numpy as np

from study.core.record import Record

HeldOutUnit = Literal["time", "recording", "bearing", "rig"]
"""What separates held-out windows from the training windows, from the least to the most."""

FLOOR = 1e-4
"""Added before a logarithm is taken. A forest's output can be 0, and a network's can round to 1."""


class Calibration(Record):
    """It keeps the order of a window's classes, and for each yes/no label that of the windows."""

    temperature: float
    """Above 1 it softens the outputs, and below 1 it sharpens them."""
    thresholds: tuple[float, ...] = ()
    """For each yes/no label, the output above which the answer is yes. It becomes one half."""
    least_error: float
    """No probability comes closer to 1 than this, since few units cannot show more."""
    unit: HeldOutUnit
    units: int
    """How many bearings or recordings the held-out windows came from."""

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        outputs = outputs.astype(np.float64)
        if self.thresholds:
            odds = log_odds(outputs) - log_odds(np.array(self.thresholds))
            return bounded(1 / (1 + np.exp(-odds / self.temperature)), 2, self.least_error)
        powers = (outputs + FLOOR) ** (1 / self.temperature)
        return bounded(powers / powers.sum(1, keepdims=True), outputs.shape[1], self.least_error)

    @property
    def basis(self) -> str:
        """What it was fitted on, such as `12 held-out bearings`."""
        return {
            "time": f"held-out time of {self.units} recordings",
            "recording": f"{self.units} held-out recordings",
            "bearing": f"{self.units} held-out bearings",
            "rig": f"{self.units} bearings of held-out rigs",
        }[self.unit]


def confidence_of(probabilities: np.ndarray, has_flags: bool) -> np.ndarray:
    """The probability that each row's answer is right. With yes/no labels, that all of them are."""
    if has_flags:
        return np.asarray(np.maximum(probabilities, 1 - probabilities).prod(1))
    return np.asarray(probabilities.max(1))


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + FLOOR) - np.log(1 - probabilities + FLOOR)


def even_share(answers: int, least_error: float) -> float:
    """The share of the probability that is spread evenly over all the possible answers."""
    return least_error * answers / (answers - 1)


def bounded(probabilities: np.ndarray, answers: int, least_error: float) -> np.ndarray:
    share = even_share(answers, least_error)
    return (1 - share) * probabilities + share / answers
