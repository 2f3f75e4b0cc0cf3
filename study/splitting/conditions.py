"""Training at some conditions, and testing at each of the others."""

from collections.abc import Sequence

from study.core.errors import match_name
from study.core.recording import DataInfo
from study.core.split import CONDITIONS, Fold, Split, Suite, Suites
from study.core.windows import Channels, Windows
from study.settings.sections import Settings
from study.splitting.material import Material


class Conditions:
    """The inputs of one sensor by condition. All folds share each condition's test windows."""

    def __init__(self, material: Material) -> None:
        self.material = material
        self._test_windows: dict[str, Windows | None] = {}

    def asked(self) -> list[str]:
        """The conditions that the user wants to train on."""
        words = self.material.settings.train_conditions or ()
        return [match_name(word, self.material.conditions, "condition") for word in words]

    def usual(self) -> list[str] | None:
        """Those asked for, else the source's custom. `None` means all."""
        return self.asked() or list(self.material.info.usual_train_conditions or ()) or None

    def training_inputs(self, trained: Sequence[str] | None) -> list[Channels]:
        material = self.material
        inputs = material.inputs
        if trained is not None:
            inputs = sorted(c for condition in trained for c in material.by_condition[condition])
        material.require_whole(inputs, trained)
        return inputs

    def unseen(
        self, trained: Sequence[str] | None, headline: bool, trained_on: str | None = None
    ) -> Suites:
        """A suite for each condition that is not trained on."""
        suites = []
        for condition in self.material.conditions:
            if trained is None or condition in trained:
                continue
            if windows := self._windows_at(condition):
                suite = Suite(
                    name=f"load {condition}",
                    title=f"{self.material.info.condition_word.capitalize()} {condition}",
                    group=CONDITIONS,
                    column=f"load_{condition}",
                    headline=headline,
                    condition=condition,
                    trained_on=trained_on,
                )
                suites.append((suite, windows))
        return tuple(suites)

    def _windows_at(self, condition: str) -> Windows | None:
        if condition not in self._test_windows:
            material = self.material
            inputs, missing = material.by_condition[condition], material.missing([condition])
            if inputs and not missing:
                self._test_windows[condition] = material.cutter.test(material.cutter.whole(inputs))
            else:
                self._test_windows[condition] = None
                material.notes.append(
                    f"The suite of {material.info.condition_word} {condition} is left out for "
                    f"sensor {material.sensor}. Missing: {', '.join(missing) or 'all its signals'}."
                )
        return self._test_windows[condition]


def single_fold(
    material: Material, train: Windows, validation: Windows, tests: Suites, name: str = ""
) -> Fold:
    """One search, and finals on the same windows. With `refit` they train on both parts."""
    if material.settings.refit:
        final = Split(Windows.join([train, validation]), None, tests)
    else:
        final = Split(train, validation, tests)
    return Fold(material.sensor, name, (Split(train, validation),), (final,))


def trained_at(settings: Settings, info: DataInfo) -> str:
    """For a card: which conditions training uses, if only some."""
    trained = settings.train_conditions or info.usual_train_conditions
    return f" Training uses {info.condition_word} {', '.join(trained)}." if trained else ""


def shares(fractions: Sequence[float]) -> str:
    """For a card: `60:20:20`."""
    return ":".join(f"{100 * share / sum(fractions):.3g}" for share in fractions)
