"""A data set of the user's own, from a manifest or from arrays, with all its problems at once."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from study.core.dataset import Dataset
from study.core.errors import UserError
from study.data.problems import protocol_problems, refuse
from study.data.sensors import spelled
from study.settings.sections import Settings
from study.signals.assemble import Decoded, Recipe, decoded, lay_out
from study.signals.prepared import prepared
from study.store.records import Recording

CREDIT = "Own recordings"

Placed = tuple[str, Recording, np.ndarray]
"""A signal, with the place by which messages refer to it."""


def kept(recordings: Sequence[Recording], settings: Settings) -> list[int]:
    """The indices of the recordings at `settings.conditions`."""
    if settings.conditions is None:
        return list(range(len(recordings)))
    known = list(dict.fromkeys(r.condition for r in recordings if r.condition))
    if not known:
        raise UserError("conditions is set, but the data names none. Add them, or unset it.")
    wanted = {spelled(condition, known, "condition") for condition in settings.conditions}
    return [index for index, r in enumerate(recordings) if r.condition in wanted]


def checked(
    what: str, key: object, signals: Iterable[Placed], problems: list[str], settings: Settings
) -> Dataset:
    """Prepare the signals, unless they, or reading them, add up to any `problems`."""
    recipe = Recipe("own", CREDIT, settings.sample_rate)

    def sound() -> Iterator[Decoded]:
        recordings = []
        first: dict[str, tuple[str, str]] = {}
        for place, described, raw in signals:
            recording, samples = decoded(described, raw)
            if flaw := _flaw(samples) or _repeat(recording, first.get(recording.checksum)):
                problems.append(f"{place} {flaw}")
            first.setdefault(recording.checksum, (place, recording.label))
            recordings.append(recording)
            if not problems:
                yield recording, samples
            del raw, samples
        if problems:
            unsuited = (
                protocol_problems(lay_out(recipe, recordings), settings) if recordings else []
            )
            refuse(what, [*problems, *unsuited])

    return prepared(key, recipe, sound)


def _flaw(samples: np.ndarray) -> str | None:
    if len(samples) < 2:
        return f"has {len(samples)} samples. Remove it."
    low, high = samples.min(), samples.max()
    if not np.isfinite([low, high]).all():
        bad = ~np.isfinite(samples)
        return (
            f"has NaN, empty or infinite values ({bad.sum()}, the first at sample "
            f"{bad.argmax() + 1}). Mend the signal, or remove it."
        )
    if low == high:
        return f"is constant ({low:g}). Check the sensor and the signal chosen, or remove it."
    return None


def _repeat(recording: Recording, earlier: tuple[str, str] | None) -> str | None:
    if earlier is None:
        return None
    place, label = earlier
    how = (
        "twice" if label == recording.label else f"under two labels, {label} and {recording.label}"
    )
    return f"is the same signal as {place}, listed {how}. Remove one."
