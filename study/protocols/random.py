"""What most papers do: windows without overlap, dealt at random within each class."""

from collections.abc import Iterator

import numpy as np

from study.core.cards import ProtocolCard
from study.core.errors import UserError
from study.core.record import Caveat
from study.core.recording import DataInfo
from study.core.split import HELD_OUT, Fold, Suite
from study.core.windows import Channels, Windows
from study.settings.sections import Settings, WindowCounts
from study.splitting.conditions import Conditions, shares, single_fold, trained_at
from study.splitting.material import Material
from study.store.files import derive_seed

USES = ("train_conditions", "fractions", "refit")
FIXED = {"windows": WindowCounts(train=None, validation=None, test=None), "shift": False}
TITLE = "Shuffled windows"


def card(settings: Settings, info: DataInfo) -> ProtocolCard:
    return ProtocolCard(
        name="random",
        title=TITLE,
        sentence="Windows without overlap are dealt at random into training, validation and test "
        f"({shares(settings.fractions)}). That is optimistic, since neighbouring windows land on "
        "both sides." + trained_at(settings, info),
        caveat=Caveat(
            tag="Optimistic",
            sentence="Training and test windows are shuffled from the same recordings.",
        ),
    )


def folds(material: Material) -> Iterator[Fold]:
    conditions = Conditions(material)
    trained = conditions.usual()
    train, validation, test = _dealt(material, conditions.training_inputs(trained))
    tests = ((Suite(name=HELD_OUT, title=TITLE), test), *conditions.unseen(trained, headline=False))
    yield single_fold(material, train, validation, tests)


def _dealt(material: Material, inputs: list[Channels]) -> list[Windows]:
    windows = material.cutter.cut(material.cutter.whole(inputs), "only", None)
    rng = np.random.default_rng(derive_seed(material.settings.seed, "shuffle"))
    classes = np.unique(windows.target, axis=0, return_inverse=True)[1].ravel()
    part = np.zeros(len(windows), int)
    for one in np.unique(classes):
        rows = rng.permutation(np.flatnonzero(classes == one))
        validation, test = (max(1, round(s * len(rows))) for s in material.settings.fractions[1:])
        if validation + test >= len(rows):
            label = material.recording(windows.recordings[rows[0]]).label
            raise UserError(
                f"Label {label} has {len(rows)} windows, too few for three parts. "
                "Use longer recordings or --set window=N."
            )
        part[rows[:validation]] = 1
        part[rows[validation : validation + test]] = 2
    return [windows.take(part == number) for number in range(3)]
