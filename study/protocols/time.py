"""Every recording is cut in time. Training and test share recordings and bearings."""

from collections.abc import Iterator

from study.core.cards import ProtocolCard
from study.core.recording import DataInfo
from study.core.split import HELD_OUT, Fold, Suite
from study.settings.sections import Settings
from study.splitting.conditions import Conditions, shares, single_fold, trained_at
from study.splitting.material import Material

USES = ("train_conditions", "fractions", "windows", "shift", "refit")
STRICTNESS = 1
TITLE = "Held-out time"


def card(settings: Settings, info: DataInfo) -> ProtocolCard:
    return ProtocolCard(
        name="time",
        title=TITLE,
        sentence="Each recording is cut in time into training, validation and test "
        f"({shares(settings.fractions)}) before windowing, so no sample is in two parts."
        + trained_at(settings, info),
    )


def folds(material: Material) -> Iterator[Fold]:
    cutter, conditions = material.cutter, Conditions(material)
    trained = conditions.usual()
    parts = cutter.in_time(conditions.training_inputs(trained), material.settings.fractions)
    train, validation = cutter.training(parts[0]), cutter.validation(parts[1])
    held_out = Suite(name=HELD_OUT, title=TITLE), cutter.test(parts[2])
    for part in parts:
        material.require_whole([stretch.channels for stretch in part], trained)
    tests = (held_out, *conditions.unseen(trained, headline=False))
    yield single_fold(material, train, validation, tests)
