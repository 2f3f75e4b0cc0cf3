"""The protocols: how windows are divided into training, validation and test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from study.core.errors import UserError
from study.data.bearings import Bearings
from study.data.sensors import chosen_sensors, inputs_of, sensors_behind, spelled
from study.data.targets import class_of, label_names
from study.data.windows import Channels, Cutter, Stretch, Windows
from study.settings.sections import Settings
from study.store.files import derive_seed
from study.store.records import DataInfo, Suite

HELD_OUT = Suite(name="held-out", kind="held-out")
VIEIRA_SEEDS = 50
VIEIRA_SEARCH_SPLITS = 3

Suites = tuple[tuple[Suite, Windows], ...]


@dataclass(frozen=True)
class Split:
    """What one model is trained on and scored on. A search's splits have no suites."""

    train: Windows
    validation: Windows | None = None
    suites: Suites = ()
    name: str = ""


@dataclass(frozen=True)
class Fold:
    """The windows of one sensor and outer fold, which all architectures share."""

    sensor: str
    name: str
    search: tuple[Split, ...]
    finals: tuple[Split, ...]


@dataclass(frozen=True)
class Division:
    labels: tuple[str, ...]
    folds: tuple[Fold, ...]
    notes: tuple[str, ...]


def divide(info: DataInfo, settings: Settings) -> Division:
    """Apply the protocol. It reads lengths and labels, never a sample."""
    known = list(dict.fromkeys(recording.label for recording in info.recordings))
    excluded = {spelled(word, known, "label") for word in settings.exclude or ()}
    wanted = [i for i, recording in enumerate(info.recordings) if recording.label not in excluded]
    labels = label_names([info.recordings[index] for index in wanted], settings.labels)
    cutter = Cutter(info, settings, labels)
    folds: list[Fold] = []
    notes: list[str] = []
    for sensor in chosen_sensors(info, settings):
        divider = _Divider(cutter, sensor, inputs_of(info, sensor, wanted), excluded, notes)
        folds += divider.folds()
    return Division(labels, tuple(folds), tuple(dict.fromkeys(notes)))


@dataclass
class _Divider:
    cutter: Cutter
    sensor: str
    inputs: list[Channels]
    excluded: set[str]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.info, self.settings = self.cutter.info, self.cutter.settings

    def folds(self) -> Iterator[Fold]:
        if self.settings.by_bearing:
            self._require(self.inputs, None)
            bearings = Bearings(self.info, self.inputs, self.settings.labels)
            vieira = self.settings.protocol == "vieira"
            yield from [self._vieira(bearings)] if vieira else self._nested(bearings)
            return
        everything = (*self.info.recordings, *self.info.missing)
        conditions = list(dict.fromkeys(r.condition for r in everything if r.condition is not None))
        asked = [spelled(c, conditions, "condition") for c in self.settings.train_conditions or ()]
        if self.settings.protocol != "load":
            home = asked or (None if self.info.source == "own" else conditions[:1])
            yield self._by_condition("", home, conditions)
        elif len(conditions) <= max(len(asked), 1) or any(r.condition is None for r in everything):
            raise UserError(
                "protocol=load needs every recording's condition, and a condition to test on "
                f"beside those trained on. The data has: {', '.join(conditions) or 'none'}."
            )
        elif asked:
            yield self._by_condition("", asked, conditions)
        else:
            yield from (self._by_condition(c, [c], conditions) for c in conditions)

    def _at(self, conditions: Sequence[str] | None) -> list[Channels]:
        if conditions is None:
            return self.inputs
        return [c for c in self.inputs if self.info.recordings[c[0]].condition in conditions]

    def _lacking(self, conditions: Sequence[str] | None) -> list[str]:
        sensors = sensors_behind(self.info, self.sensor)
        return [
            f"{r.name} {r.sensor}" + "".join(f" ({remark})" for remark in r.remarks)
            for r in self.info.missing
            if r.sensor in sensors
            and r.label not in self.excluded
            and (conditions is None or r.condition in conditions)
        ]

    def _require(self, inputs: Sequence[Channels], conditions: Sequence[str] | None) -> None:
        """Training needs every class, and every signal that the task lists."""
        kind = self.settings.labels
        present = {class_of(self.info.recordings[channels[0]], kind) for channels in inputs}
        needed = (class_of(r, kind) for r in self.info.recordings if r.label not in self.excluded)
        absent = [f"label {name}" for name in dict.fromkeys(needed) if name not in present]
        if lacking := self._lacking(conditions) or absent:
            where = f" at condition {', '.join(conditions)}" if conditions else ""
            raise UserError(
                f"Training on sensor {self.sensor}{where} lacks signals: {', '.join(lacking)}. "
                "Add them, choose other --sensors, or leave a label out with --set exclude=LABEL."
            )

    def _by_condition(self, name: str, home: list[str] | None, conditions: list[str]) -> Fold:
        inputs = self._at(home)
        self._require(inputs, home)
        suites: list[tuple[Suite, Windows]] = []
        if self.settings.protocol == "random":
            train, validation, test = self._shuffled(inputs)
            suites.append((HELD_OUT, test))
        else:
            shares = self.settings.fractions[: 2 if self.settings.protocol == "load" else 3]
            parts = self._in_time(inputs, shares)
            train, validation = self.cutter.training(parts[0]), self.cutter.validation(parts[1])
            suites += [(HELD_OUT, self.cutter.test(part)) for part in parts[2:]]
        for condition in conditions:
            if home is None or condition in home:
                continue
            if (lacking := self._lacking([condition])) or not self._at([condition]):
                self.notes.append(
                    f"The suite of load {condition} is left out for sensor {self.sensor}. "
                    f"Missing: {', '.join(lacking) or 'all its signals'}."
                )
                continue
            suite = Suite(name=f"load {condition}", kind="load", condition=condition)
            suites.append((suite, self.cutter.test(self.cutter.whole(self._at([condition])))))
        if not suites:
            raise UserError(f"Nothing is left to test on. {' '.join(self.notes)}")
        final = Split(train, validation, self._with_noise(suites))
        if self.settings.refit:
            final = Split(Windows.join([train, validation]), None, final.suites)
        return Fold(self.sensor, name, (Split(train, validation),), (final,))

    def _in_time(self, inputs: Sequence[Channels], shares: Sequence[float]) -> list[list[Stretch]]:
        """Cut every recording into consecutive parts, with a gap that filters do not bridge."""
        gap = self.settings.window // 8
        bounds = np.cumsum([0, *shares]) / sum(shares)
        parts: list[list[Stretch]] = [[] for _ in shares]
        for channels, _, length in self.cutter.whole(inputs):
            edges = np.rint(bounds * length).astype(int).tolist()
            for index, part in enumerate(parts):
                last = index == len(parts) - 1
                part.append(Stretch(channels, edges[index], edges[index + 1] - gap * (not last)))
        return parts

    def _shuffled(self, inputs: Sequence[Channels]) -> list[Windows]:
        """The papers' way: windows without overlap, dealt at random within each class."""
        windows = self.cutter.cut(self.cutter.whole(inputs), "only", None)
        rng = np.random.default_rng(derive_seed(self.settings.seed, "shuffle"))
        kinds = np.unique(windows.target, axis=0, return_inverse=True)[1].ravel()
        _, validation, test = self.settings.fractions
        side = np.zeros(len(windows), int)
        for kind in np.unique(kinds):
            rows = rng.permutation(np.flatnonzero(kinds == kind))
            first, second = (max(1, round(share * len(rows))) for share in (validation, test))
            if first + second >= len(rows):
                label = self.info.recordings[windows.recordings[rows[0], 0]].label
                raise UserError(
                    f"Label {label} has {len(rows)} windows, too few for three parts. "
                    "Use longer recordings or --set window=N."
                )
            side[rows[:first]], side[rows[first : first + second]] = 1, 2
        return [windows.take(side == part) for part in range(3)]

    def _with_noise(self, suites: Sequence[tuple[Suite, Windows]]) -> Suites:
        """Add the protocol's own test windows again, once per signal-to-noise ratio."""
        own = suites[:1] if suites[0][0] == HELD_OUT else suites
        windows = Windows.join([windows for _, windows in own])
        noisy = (Suite(name=f"{snr:g} dB", kind="noise", snr=snr) for snr in self.settings.noise)
        return (*suites, *((suite, windows) for suite in noisy))

    def _unseen(self, train: list[Channels], test: list[Channels], name: str = "") -> Split:
        self._require(train, None)
        suites = self._with_noise([(HELD_OUT, self.cutter.test(self.cutter.whole(test)))])
        return Split(self.cutter.training(self.cutter.whole(train)), None, suites, name)

    def _tuning(self, train: list[Channels], validation: list[Channels]) -> Split:
        kind = self.settings.labels
        if len({class_of(self.info.recordings[c[0]], kind) for c in validation}) < 2:
            raise UserError(
                "Tuning on unseen bearings needs two labels with three bearings each: one to "
                "train on, one to validate on and one to test on."
            )
        cutter = self.cutter
        return Split(
            cutter.training(cutter.whole(train)), cutter.validation(cutter.whole(validation))
        )

    def _nested(self, bearings: Bearings) -> Iterator[Fold]:
        seed = derive_seed(self.settings.seed, "bearings")
        for number, sides in enumerate(bearings.outer_folds(self.settings.folds, seed), 1):
            search = self._tuning(bearings.part(sides, "train"), bearings.part(sides, "validation"))
            train, test = bearings.part(sides, "train", "validation"), bearings.part(sides, "test")
            yield Fold(self.sensor, str(number), (search,), (self._unseen(train, test),))

    def _vieira(self, bearings: Bearings) -> Fold:
        def parts(purpose: str, number: int, way: int) -> tuple[list[Channels], list[Channels]]:
            sides = bearings.drawn(derive_seed(self.settings.seed, purpose, number), way)
            return bearings.part(sides, "train"), bearings.part(sides, "test")

        search = (self._tuning(*parts("search", n, n)) for n in range(VIEIRA_SEARCH_SPLITS))
        finals = (
            self._unseen(*parts("split", number, way), name=f"{number + 1}{'ab'[way]}")
            for number in range(self.settings.folds or VIEIRA_SEEDS)
            for way in (0, 1)
        )
        return Fold(self.sensor, "", tuple(search), tuple(finals))
