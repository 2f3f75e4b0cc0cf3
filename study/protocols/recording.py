"""Every recording is tested in turn, by models that were never trained or tuned on it."""

from collections.abc import Iterator

from study.core.cards import ProtocolCard
from study.core.recording import DataInfo
from study.core.split import Fold
from study.settings.sections import Settings
from study.splitting.material import Material
from study.splitting.units import Units

USES = ("folds", "windows", "shift")
FIXED = {"refit": True}
STRICTNESS = 2
TITLE = "Unseen recordings"


def card(settings: Settings, info: DataInfo) -> ProtocolCard:
    return ProtocolCard(
        name="recording",
        title=TITLE,
        sentence="No recording is both trained on and tested. Each outer fold has a search of "
        "its own, which sees only that fold's training recordings.",
        unit="recording",
        apart=("samples", "recordings"),
    )


def folds(material: Material) -> Iterator[Fold]:
    return Units(material, "recording").nested_folds(TITLE)
