"""The shortest window of a built-in model, as its YAML file states it. It needs no torch."""

import math
from dataclasses import dataclass

from study.search.spaces import Dimension, Space
from study.store.records import Value


@dataclass(frozen=True)
class ShortestWindow:
    """A model needs `samples`, plus `factor` times the value of one `setting`."""

    samples: int = 0
    factor: int = 0
    setting: str = ""

    def at(self, value: Value) -> float:
        """The shortest window at one value of the setting."""
        if isinstance(value, int | float):
            return self.samples + self.factor * value
        return self.samples

    def at_default(self, space: Space) -> float:
        return self.at(space[self.setting].default) if self.setting else self.samples

    def narrowed(self, dimension: Dimension, window: int) -> tuple[Dimension, str | None]:
        """The setting's values that fit the window, and words for those that do not, if any."""
        if dimension.high is not None and self.at(dimension.high) > window:
            high = float(math.floor((window - self.samples) / self.factor))
            return dimension.model_copy(update={"high": high}), f"above {high:g}"
        unfit = [value for value in dimension.choices or () if self.at(value) > window]
        if not unfit:
            return dimension, None
        choices = [value for value in dimension.choices or () if value not in unfit]
        return dimension.model_copy(update={"choices": choices}), " or ".join(map(str, unfit))
