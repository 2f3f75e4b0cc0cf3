"""Every physical bearing is tested in turn, by models that were never trained or tuned on it."""

from collections.abc import Iterator

from study.core.cards import ProtocolCard
from study.core.recording import DataInfo
from study.core.split import Fold
from study.settings.sections import Settings
from study.splitting.material import Material
from study.splitting.units import Units

USES = ("folds", "windows", "shift")
FIXED = {"refit": True}
STRICTNESS = 3
PER_BEARING = True
TITLE = "Unseen bearings"


def card(settings: Settings, info: DataInfo) -> ProtocolCard:
    return ProtocolCard(
        name="bearing",
        title=TITLE,
        sentence="No physical bearing is both trained on and tested. Each outer fold has a "
        "search of its own, which sees only that fold's training bearings.",
        unit="bearing",
        apart=("samples", "bearings"),
    )


def folds(material: Material) -> Iterator[Fold]:
    return Units(material, "bearing").nested_folds(TITLE)
