"""Dividing by physical bearing, so that none is on two sides."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from study.core.errors import UserError
from study.data.targets import class_of
from study.data.windows import Channels
from study.settings.sections import Labels
from study.store.records import DataInfo, Recording

Sides = Mapping[str, str]
"""The part that each bearing is in. A bearing that it does not name is trained on."""


class Bearings:
    """The bearings of some inputs, in groups that every part should draw from."""

    def __init__(self, info: DataInfo, inputs: Sequence[Channels], labels: Labels) -> None:
        self.inputs = inputs
        self.recordings = [info.recordings[channels[0]] for channels in inputs]
        if unnamed := [r.name for r in self.recordings if r.bearing is None]:
            raise UserError(
                f"Dividing by bearing needs every recording's bearing, and {unnamed[0]} has none. "
                "Fill in the manifest's bearing column, or use protocol=time."
            )
        self.healthy = {str(r.bearing) for r in self.recordings} - {
            str(r.bearing) for r in self.recordings if r.fault != "normal"
        }
        self.groups = _groups(self.recordings, labels)
        # What a sensor hears includes the faulty bearings elsewhere on the machine at that time.
        self._faulty_during: dict[str, set[str]] = defaultdict(set)
        for recording in info.recordings:
            if recording.fault != "normal" and recording.bearing is not None:
                self._faulty_during[recording.name].add(recording.bearing)

    def part(self, sides: Sides, *wanted: str) -> list[Channels]:
        """The inputs whose own bearing, and every faulty one within earshot, is on these sides."""
        return [
            channels
            for channels, recording in zip(self.inputs, self.recordings, strict=True)
            if all(
                sides.get(bearing, "train") in wanted
                for bearing in {str(recording.bearing), *self._faulty_during[recording.name]}
            )
        ]

    def outer_folds(self, count: int | None, seed: int) -> list[Sides]:
        """Folds that test every bearing in turn, each with validation bearings of its own."""
        rng = np.random.default_rng(seed)
        groups = [[group[i] for i in rng.permutation(len(group))] for group in self.groups]
        count = count or min(max(map(len, groups)), 5)
        folds: list[Sides] = []
        for fold in range(count):
            sides: dict[str, str] = {}
            for group in groups:
                turns = min(max(count, 2), len(group))
                test = group[fold % turns :: turns]
                rest = [b for b in np.roll(group, -(fold % turns)).tolist() if b not in test]
                sides |= dict.fromkeys(test, "test")
                if len(rest) > 1:
                    sides |= dict.fromkeys(rest[: max(1, len(rest) // 4)], "validation")
            folds.append(sides)
        return folds

    def drawn(self, seed: int, direction: int) -> Sides:
        """One random test bearing per faulty group; `direction` picks the healthy one."""
        rng = np.random.default_rng(seed)
        picks = [
            group[
                direction % len(group) if set(group) <= self.healthy else rng.integers(len(group))
            ]
            for group in self.groups
        ]
        return dict.fromkeys(picks, "test")


def _groups(recordings: Sequence[Recording], labels: Labels) -> list[list[str]]:
    """Bearings by class and by the sensors that see them, which on CWRU is by motor end."""
    classes: dict[str, set[str]] = defaultdict(set)
    sensors: dict[str, set[str]] = defaultdict(set)
    for recording in recordings:
        classes[str(recording.bearing)].add(class_of(recording, labels))
        sensors[str(recording.bearing)].add(recording.sensor)
    by_class: dict[str, dict[frozenset[str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for bearing in sorted(classes):
        by_class["+".join(sorted(classes[bearing]))][frozenset(sensors[bearing])].append(bearing)
    groups: list[list[str]] = []
    single = []
    for name, places in by_class.items():
        everyone = [bearing for place in places.values() for bearing in place]
        if len(everyone) > 1:
            groups += places.values() if min(map(len, places.values())) > 1 else [everyone]
        elif not (labels == "flags" and name == "normal"):
            # Under flags "normal" is no label: a lone healthy bearing is simply trained on.
            single.append(name)
    if single:
        raise UserError(
            f"These labels have a single bearing each, so they cannot be tested on an unseen one: "
            f"{', '.join(single)}. Use coarser labels (--set labels=types or labels=flags), all "
            "sensors pooled, or more bearings."
        )
    return groups
