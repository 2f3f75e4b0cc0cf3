"""The splits by bearing of Vieira et al. (arXiv 2509.22267), with one search for all of them."""

from collections.abc import Iterator

import numpy as np

from study.core.cards import ProtocolCard
from study.core.errors import UserError
from study.core.record import Caveat
from study.core.recording import DataInfo
from study.core.split import Fold
from study.core.windows import Channels
from study.settings.sections import Settings
from study.splitting.material import Material
from study.splitting.units import Sides, Units
from study.store.files import derive_seed

USES = ("folds", "windows", "shift")
FIXED = {"refit": True}
PER_BEARING = True
TITLE = "Unseen bearings"

DRAWS = 50
"""Each draw of the faulty test bearings is used twice, with another healthy one."""
SEARCH_SPLITS = 3


def card(settings: Settings, info: DataInfo) -> ProtocolCard:
    return ProtocolCard(
        name="vieira",
        title=TITLE,
        sentence="Within each split, no physical bearing is both trained on and tested. One "
        "search, on splits of the same bearings, serves all splits: it is not nested.",
        caveat=Caveat(
            tag="Not nested",
            sentence="Settings were tuned on bearings that are also tested, as in the publication.",
        ),
        unit="bearing",
        apart=("samples", "bearings"),
        nested=False,
    )


def folds(material: Material) -> Iterator[Fold]:
    settings = material.settings
    if settings.labels != "flags":
        raise UserError("The vieira protocol is defined on yes/no labels. Add --set labels=flags.")
    bearings = Units(material, "bearing")

    def parts(purpose: str, draw: int, turn: int) -> tuple[list[Channels], list[Channels]]:
        sides = _drawn(bearings, derive_seed(settings.seed, purpose, draw), turn)
        return bearings.part(sides, "train"), bearings.part(sides, "test")

    search = [bearings.tuning(*parts("search", n, n)) for n in range(SEARCH_SPLITS)]
    finals = [
        bearings.final(*parts("split", draw, 2 * draw + way), TITLE, name=f"{draw + 1}{letter}")
        for draw in range(settings.folds or DRAWS)
        for way, letter in enumerate("ab")
    ]
    yield Fold(material.sensor, "", tuple(search), tuple(finals))


def _drawn(bearings: Units, seed: int, turn: int) -> Sides:
    """A random test bearing of each faulty group. The healthy bearings take turns."""
    rng = np.random.default_rng(seed)
    tested = []
    for group in bearings.groups:
        if bearings.faulty.isdisjoint(group):
            tested.append(group[turn % len(group)])
        else:
            tested.append(group[rng.integers(len(group))])
    return dict.fromkeys(tested, "test")
