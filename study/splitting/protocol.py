"""A protocol's file, as the rest of the product sees it."""

from dataclasses import dataclass
from typing import Any

from study.core.cards import ProtocolCard
from study.core.plugins import Plugin, Plugins, blaming
from study.core.recording import DataInfo
from study.core.split import Fold
from study.settings.sections import Settings
from study.splitting.material import Material

PROTOCOLS = Plugins("study.protocols", "protocol", ("card", "folds"))

OPTIONAL_SETTINGS = ("train_conditions", "fractions", "folds", "windows", "shift", "refit")
"""The settings of a task that only some protocols use."""


@dataclass(frozen=True)
class Protocol:
    plugin: Plugin

    def _declared(self, name: str, default: Any) -> Any:
        return getattr(self.plugin.module, name, default)

    @property
    def name(self) -> str:
        return self.plugin.name

    @property
    def strictness(self) -> int:
        """Above 0, the protocol can be chosen by default: the highest that the data allows."""
        return int(self._declared("STRICTNESS", 0))

    @property
    def per_bearing(self) -> bool:
        """Whether each signal stands for the bearing at its sensor, and sensors are pooled."""
        return bool(self._declared("PER_BEARING", False))

    @property
    def unused(self) -> list[str]:
        uses = self._declared("USES", ("windows", "shift"))
        return [name for name in OPTIONAL_SETTINGS if name not in uses]

    def refusal(self, settings: Settings) -> str | None:
        """Why this protocol cannot follow what the user has set, if it cannot."""
        fixed = self._declared("FIXED", {})
        for name in self.unused:
            if name in settings.given and getattr(settings, name) not in (None, fixed.get(name)):
                return (
                    f"The setting {name} cannot apply under protocol={self.name}. Remove it, or "
                    "choose another protocol."
                )
        return None

    def applied(self, settings: Settings) -> Settings:
        """The settings as this protocol follows them. What it has no use for is reset."""
        defaults = {name: Settings.model_fields[name].default for name in self.unused}
        fixed = self._declared("FIXED", {})
        return settings.model_copy(update=defaults | fixed | {"protocol": self.name})

    def card(self, settings: Settings, info: DataInfo) -> ProtocolCard:
        with blaming(self.plugin):
            return ProtocolCard.model_validate(self.plugin.module.card(settings, info))

    def folds(self, material: Material) -> list[Fold]:
        with blaming(self.plugin):
            return list(self.plugin.module.folds(material))


def find_protocol(word: str) -> Protocol:
    return Protocol(PROTOCOLS.find(word))


def built_in_protocols() -> list[Protocol]:
    """The strictest first."""
    return sorted(map(Protocol, PROTOCOLS.built_in()), key=lambda protocol: -protocol.strictness)
