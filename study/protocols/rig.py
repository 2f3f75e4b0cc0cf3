"""Every rig is tested in turn, or each source of --test-data, by models of the other rigs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from study.core.cards import ProtocolCard
from study.core.errors import UserError, few
from study.core.recording import DataInfo
from study.core.split import Fold, Split, Suite
from study.core.windows import Channels, Stretch, Windows
from study.settings.sections import Settings
from study.splitting.material import Material
from study.splitting.sparing import spared
from study.splitting.targets import class_of

USES = ("windows", "shift")
FIXED = {"refit": True}
POOLS_SENSORS = True

WEIGHTS = (
    " Training windows are shared equally between the classes, and within a class between the "
    "rigs. A test's score is over the labels that it has."
)


def card(settings: Settings, info: DataInfo) -> ProtocolCard:
    tested = dict.fromkeys(str(r.source) for r in info.recordings if r.split == "test")
    if tested:
        return ProtocolCard(
            name="rig",
            title="Test data",
            sentence=f"Models are tested on {', '.join(tested)}, and are trained and tuned only on "
            "the other data." + WEIGHTS,
            unit="bearing",
            apart=("samples", "recordings"),
            reads=("source", "rig", "split"),
        )
    return ProtocolCard(
        name="rig",
        title="Unseen rigs",
        sentence="Each rig is tested in turn, by models that were trained and tuned only on the "
        "other rigs." + WEIGHTS,
        unit="bearing",
        apart=("samples", "bearings", "rigs"),
        reads=("rig",),
    )


def folds(material: Material) -> Iterator[Fold]:
    tests: dict[str, list[Channels]] = defaultdict(list)
    rigs: dict[str, list[Channels]] = defaultdict(list)
    for channels in material.inputs:
        recording = material.recording(channels)
        if recording.split == "test":
            tests[str(recording.source)].append(channels)
        else:
            rigs[str(recording.rig)].append(channels)
    rigs = dict(sorted(rigs.items()))
    if tests:
        # One rig has to stand for all in validation, so one with more classes is preferred.
        by_classes = sorted(rigs.items(), key=lambda rig: -len(material.classes_of(rig[1])))
        yield _fold(material, "", dict(by_classes), dict(sorted(tests.items())))
        return
    if len(rigs) < 2:
        raise UserError(
            f"protocol=rig needs two rigs or more, and the data has one, {few(rigs)}. Give --data "
            "once for each source, or name the rigs in the manifest's rig column."
        )
    names = list(rigs)
    for place, name in enumerate(names):
        # Each fold prefers the next rig for validation, so that they take turns at that too.
        others = {other: rigs[other] for other in (*names[place + 1 :], *names[:place])}
        yield _fold(material, name, others, {name: rigs[name]})


def _fold(
    material: Material,
    name: str,
    rigs: dict[str, list[Channels]],
    tests: dict[str, list[Channels]],
) -> Fold:
    cutter = material.cutter
    trained = sorted(channels for inputs in rigs.values() for channels in inputs)
    known = material.classes_of(trained)
    if len(known) < 2:
        raise UserError(f"Training on {few(rigs) or 'no rig'} has fewer than two classes.")
    suites = []
    for test, inputs in tests.items():
        if unknown := sorted(material.classes_of(inputs) - known):
            material.notes.append(
                f"Only {test} has {few(unknown)}, so no model is trained on it before that test. "
                "Missing it counts as an error."
            )
        own = {str(material.recording(channels).rig) for channels in inputs}
        rig = own.pop() if len(own) == 1 else test
        suite = Suite(name=test, title=test, column=f"rig_{test}", rig=rig)
        suites.append((suite, cutter.test(cutter.whole(inputs))))
    train, validation = _for_search(material, rigs, trained)
    search = Split(_even(material, train, "training"), _even(material, validation, "validation"))
    final = Split(_even(material, cutter.whole(trained), "training"), None, tuple(suites))
    return Fold(material.sensor, name, (search,), (final,))


def _for_search(
    material: Material, rigs: dict[str, list[Channels]], trained: list[Channels]
) -> tuple[list[Stretch], list[Stretch]]:
    """Leave out the first rig that has several classes, and that training can spare."""
    known = material.classes_of(trained)

    def without(rig: str) -> list[Channels]:
        return [channels for channels in trained if material.recording(channels).rig != rig]

    classes = {rig: len(material.classes_of(inputs)) for rig, inputs in rigs.items()}
    spare = [rig for rig in rigs if classes[rig] > 1 and material.classes_of(without(rig)) == known]
    if not spare:
        material.notes.append(
            "Training cannot spare a rig, so the search validates on bearings or recordings of "
            "the training data."
        )
        return spared(material, trained)
    return material.cutter.whole(without(spare[0])), material.cutter.whole(rigs[spare[0]])


def _even(material: Material, stretches: Sequence[Stretch], part: str) -> Windows:
    """A rig with many recordings must not outweigh the others."""
    groups: dict[str, dict[str | None, list[Stretch]]] = defaultdict(lambda: defaultdict(list))
    for stretch in stretches:
        recording = material.recording(stretch.channels)
        groups[class_of(recording, material.settings.labels)][recording.rig].append(stretch)
    return material.cutter.balanced([list(rigs.values()) for rigs in groups.values()], part)
