"""From the windows of a recording to its one answer. docs/deploy.md states the rule."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from study.core.calibration import confidence_of
from study.core.labels import NORMAL
from study.core.task import Task
from study.signals.resample import WIDTH
from study.training.guard.checks import Reason

UNKNOWN = "unknown"

STRETCH_WINDOWS = 6
STRETCH_SECONDS = 1.0
STRETCH_SHARE = 0.2
"""A stretch has six windows or a second, whichever is more, and at most this share of the file."""
AGAINST = 0.8
"""A stretch differs from its file if this share of its windows has another label."""
CLEAR_CHANGE = 0.3
"""Another label is a sign of a change only if a probability is this far from the file's median."""
MARGINAL = 1.25
"""Up to this distance, an unfamiliar window that has its file's label is no sign of a change."""
REPORTED = 0.1
"""Scattered windows with another label are reported from this share on."""
G = 9.80665
"""One g in m/s2."""


@dataclass(frozen=True)
class Scores:
    """A row for each window of a recording. Without a guard, the last three are `None`."""

    starts: np.ndarray
    rate: float
    """That of the recording, where `starts` count at the study's."""
    probabilities: np.ndarray
    reasons: np.ndarray | None = None
    distances: np.ndarray | None = None
    gains: np.ndarray | None = None

    @property
    def failed(self) -> np.ndarray:
        if self.reasons is None:
            return np.zeros(len(self.starts), bool)
        return np.asarray(self.reasons != Reason.TRUSTED)

    @property
    def marginal(self) -> np.ndarray:
        if self.reasons is None or self.distances is None:
            return self.failed
        return np.asarray((self.reasons == Reason.UNFAMILIAR) & (self.distances < MARGINAL))


@dataclass(frozen=True)
class Verdict:
    label: str
    confidence: float
    """It is 0 for `unknown`."""
    reason: str = ""
    """For `unknown`, one word: a `Reason` in lower case, or `changing`."""
    remark: str = ""
    """Why it is `unknown`, or how its windows disagree."""
    stretch: tuple[float, float] | None = None
    """From when to when, in seconds, it differs from the rest."""


class Judge:
    """`faulty` are the labels that are known to name a fault. `top` is the guard's, if any."""

    def __init__(
        self, task: Task, faulty: Collection[str], top: float | None, calibrated: bool
    ) -> None:
        self.task, self.faulty, self.top, self.calibrated = task, faulty, top, calibrated
        self.stretch = max(STRETCH_WINDOWS, round(STRETCH_SECONDS * task.sample_rate / task.window))

    def labels(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's label and confidence. For flags, the label joins those above one half."""
        names = np.array(self.task.labels, object)
        if not self.task.multilabel:
            return names[probabilities.argmax(1)], probabilities.max(1)
        labels = ["+".join(names[row > 0.5]) or NORMAL for row in probabilities]
        if self.calibrated:
            return np.array(labels, object), confidence_of(probabilities, has_flags=True)
        return np.array(labels, object), np.maximum(probabilities, 1 - probabilities).min(1)

    def by_window(self, scores: Scores) -> tuple[np.ndarray, np.ndarray]:
        labels, confidences = self.labels(scores.probabilities)
        labels[scores.failed], confidences[scores.failed] = UNKNOWN, 0
        return labels, confidences

    def verdict(self, scores: Scores) -> Verdict:
        failed = scores.failed
        if 2 * failed.sum() >= len(failed):
            reason, why = self.why(scores, failed)
            return Verdict(UNKNOWN, 0.0, reason, why)
        (label,), (confidence,) = self.labels(scores.probabilities[~failed].mean(0, keepdims=True))
        untrusted = failed & ~scores.marginal
        against = (self.labels(scores.probabilities)[0] != label) | untrusted
        if not against.any():
            return Verdict(label, float(confidence))
        labels = self.by_window(scores)[0]
        # A steady signal near a threshold changes its label from window to window by chance.
        moved = np.abs(scores.probabilities - np.median(scores.probabilities, 0)).max(1)
        rows = self._differing_stretch(untrusted | (against & (moved >= CLEAR_CHANGE)))
        if rows is None:
            remark = ""
            if against.mean() >= REPORTED:
                remark = f"Its windows disagree: {self._others(scores, labels, against)}"
            return Verdict(label, float(confidence), remark=remark)

        first, end = scores.starts[rows[0]], scores.starts[rows[-1]] + self.task.window
        stretch = float(first / self.task.sample_rate), float(end / self.task.sample_rate)
        inside = np.isin(np.arange(len(labels)), rows)
        others = self._others(scores, labels, against & inside, len(rows))
        remark = f"Most of it is {label}, but from {stretch[0]:.2f} to {stretch[1]:.2f} s {others}"
        is_fault = label != NORMAL if self.task.multilabel else label in self.faulty
        if is_fault or scores.reasons is None:
            return Verdict(label, float(confidence), remark=remark, stretch=stretch)
        return Verdict(UNKNOWN, 0.0, "changing", remark, stretch)

    def _differing_stretch(self, against: np.ndarray) -> np.ndarray | None:
        """The rows of the longest run of overlapping stretches that differ from the file."""
        length = int(np.clip(STRETCH_SHARE * len(against), 1, self.stretch))
        counts = np.convolve(against, np.ones(length, int), "valid")
        firsts = np.flatnonzero(counts >= AGAINST * length)
        if not len(firsts):
            return None
        run = max(np.split(firsts, np.flatnonzero(np.diff(firsts) > length) + 1), key=len)
        differing = run[0] + np.flatnonzero(against[run[0] : run[-1] + length])
        return np.arange(differing[0], differing[-1] + 1)

    def _others(self, scores: Scores, labels: np.ndarray, rows: np.ndarray, among: int = 0) -> str:
        """Such as `9 of 59 windows say inner (7) or unknown (2).`"""
        counts = Counter(labels[rows]).most_common(3)
        said = " or ".join(f"{label} ({count})" for label, count in counts)
        if len(counts) == 1:
            said = counts[0][0]
        sentence = f"{rows.sum()} of {among or len(labels)} windows say {said}."
        if 2 * (rows & scores.failed).sum() >= rows.sum():
            sentence += f" {self.why(scores, rows & scores.failed)[1]}"
        return sentence

    def why(self, scores: Scores, rows: np.ndarray) -> tuple[str, str]:
        """The commonest reason among these failed windows, as a word and as a sentence."""
        assert scores.reasons is not None
        assert scores.distances is not None
        assert scores.gains is not None
        reason = Reason(int(np.bincount(scores.reasons[rows]).argmax()))
        rows = rows & (scores.reasons == reason)
        if reason == Reason.BAND:
            sentence = self._lacking_band(scores.rate)
        elif reason == Reason.LEVEL:
            sentence = _other_level(float(np.median(scores.gains[rows])))
        elif reason == Reason.UNFAMILIAR:
            sentence = (
                "The signal is unlike those that the model was validated on. It may be of another "
                "machine, sensor, mounting, speed or fault."
            )
        else:
            sentence = _SENTENCES[reason]
        return reason.name.lower(), sentence

    def _lacking_band(self, rate: float) -> str:
        assert self.top is not None
        band = f"the model reads up to {self.top:.0f} Hz"
        if rate < lowest_rate(self.top):
            return (
                f"The signal was sampled at {rate:g} Hz, and {band}. Record at "
                f"{lowest_rate(self.top):.0f} Hz or more, or train with a lower sample_rate."
            )
        return (
            f"The signal has next to nothing at the top of the band, and {band}. It may have been "
            "low-passed or upsampled, or its rate may be another."
        )


_SENTENCES = {
    Reason.STOPPED: "The signal is constant, or has no more structure than noise or hum. The "
    "machine may be stopped, or the sensor off.",
    Reason.CLIPPED: "The signal is clipped. Record it again with a wider range.",
    Reason.SPEED: "The model reads the speed, and was not validated near this one.",
    Reason.GEOMETRY: "The model reads the defect frequencies, and was not validated on this kind "
    "of bearing.",
}


def lowest_rate(top: float) -> float:
    """Signals that were sampled more slowly lack a part of the band up to `top` Hz."""
    return top / (0.5 - WIDTH)


def _other_level(gain: float) -> str:
    unit = "Another unit or gain is the likely cause"
    factor = 1 / gain
    for known, words in ((G, "m/s2 for a study in g"), (1 / G, "g for a study in m/s2")):
        if 0.75 < gain / known < 1.33:
            unit, factor = f"{unit}, such as {words}", 1 / known
    return (
        f"The signal is {gain:.3g} times as strong as the training recording that it resembles, "
        f"and this model reads the level. {unit}. If so, state the true factor, such as --gain "
        f"{factor:.3g}."
    )
