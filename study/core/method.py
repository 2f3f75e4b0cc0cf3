"""A method's file, as the rest of the product sees it. Drivers import this without torch."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from study.core.cards import MethodCard
from study.core.errors import UserError
from study.core.plugins import Plugin, Plugins

METHODS = Plugins("study.methods", "method", ("SENTENCE",))


@dataclass(frozen=True)
class Method:
    """It either trains, through its `loss`, or changes a plainly trained model, through `adapt`."""

    plugin: Plugin

    @property
    def name(self) -> str:
        return self.plugin.name

    @property
    def trains(self) -> bool:
        return hasattr(self.plugin.module, "loss")

    @property
    def space(self) -> Any:
        """The settings that are searched with the architecture's, and handed to `loss`."""
        return getattr(self.plugin.module, "SPACE", {})

    @property
    def version(self) -> str:
        """It changes with a user's file, and with a built-in method's `VERSION`."""
        return self.plugin.checksum or str(getattr(self.plugin.module, "VERSION", 1))

    @property
    def card(self) -> MethodCard:
        return MethodCard(
            name=self.name,
            sentence=self.plugin.module.SENTENCE,
            suffix="" if self == PLAIN else f"+{self.name}",
            target_data=not self.trains,
        )


PLAIN = Method(Plugin(METHODS.package, "erm"))
"""The method that trains on the labels alone."""


def find_method(word: str) -> Method:
    method = Method(METHODS.find(word))
    if method.trains == hasattr(method.plugin.module, "adapt"):
        raise UserError(f"The method {method.name} must define either loss or adapt.")
    if method.space and not method.trains:
        raise UserError(f"The method {method.name} has a SPACE, but no loss to hand it to.")
    if method.trains and isinstance(method.space, Mapping):
        try:
            inspect.signature(method.plugin.module.loss).bind(None, **method.space)
        except TypeError as error:
            raise UserError(
                f"The loss of the method {method.name} must take the step, and each setting of "
                f"SPACE by name: {error}."
            ) from None
    return method
