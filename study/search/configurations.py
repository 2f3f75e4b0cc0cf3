"""The configurations of a space: which settings apply, how many there are, and the first ones."""

from collections.abc import Callable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import islice

from study.core.errors import UserError, suggestion
from study.search.spaces import Dimension, Space
from study.store.records import Value

Configuration = dict[str, Value]
"""The values of the settings that apply. A setting whose `when` is not met is left out."""


def check_conditions(space: Space, where: str) -> None:
    for key, dimension in space.items():
        for other in dimension.when or ():
            if other not in space:
                raise UserError(
                    f"{where}, {key}: it depends on '{other}', which the space lacks. "
                    f"{suggestion(other, space)}"
                )
            if space[other].options() is None:
                raise UserError(f"{where}, {key}: it can depend only on a setting with choices.")
    try:
        _ordered(space)
    except CycleError as error:
        circle = ", ".join(dict.fromkeys(error.args[1]))
        raise UserError(f"{where}: the settings {circle} depend on each other.") from None


def _ordered(space: Space) -> list[str]:
    """Every setting after those that it depends on."""
    graph = {key: list(dimension.when or ()) for key, dimension in space.items()}
    return list(TopologicalSorter(graph).static_order())


def _applies(dimension: Dimension, values: Mapping[str, Value]) -> bool:
    conditions = (dimension.when or {}).items()
    return all(other in values and values[other] in wanted for other, wanted in conditions)


class Builder:
    """Makes configurations of one space."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._steps = [(key, space[key], space[key].searched) for key in _ordered(space)]

    def build(self, choose: Callable[[str, Dimension], Value]) -> Configuration:
        """`choose` is asked for each setting that applies and is searched."""
        values: Configuration = {}
        for key, dimension, is_searched in self._steps:
            if dimension.when is None or _applies(dimension, values):
                values[key] = choose(key, dimension) if is_searched else dimension.default
        return {key: values[key] for key in self._space if key in values}


def default_configuration(space: Space) -> Configuration:
    return Builder(space).build(lambda _, dimension: dimension.default)


def starting_configurations(space: Space) -> list[Configuration]:
    """The default, then those that the settings' `start` values spell out, each once."""
    found = [default_configuration(space)]
    count = max((len(d.start or ()) for d in space.values() if d.searched), default=0)
    for index in range(count):

        def choose(_: str, dimension: Dimension, index: int = index) -> Value:
            values = dimension.start or [dimension.default]
            return dimension.nearest(values[min(index, len(values) - 1)])

        if (values := Builder(space).build(choose)) not in found:
            found.append(values)
    return found


def can_apply(space: Space, key: str) -> bool:
    """Whether any configuration has this setting."""
    return all(
        can_apply(space, other) and any(value in (space[other].options() or ()) for value in wanted)
        for other, wanted in (space[key].when or {}).items()
    )


def is_finite(space: Space) -> bool:
    return all(d.options() is not None for key, d in space.items() if can_apply(space, key))


def all_configurations(space: Space) -> Iterator[Configuration]:
    """Of a finite space."""
    order = _ordered(space)

    def completed(values: Configuration, index: int) -> Iterator[Configuration]:
        if index == len(order):
            yield {key: values[key] for key in space if key in values}
        elif _applies(dimension := space[order[index]], values):
            for value in dimension.options() or ():
                yield from completed(values | {order[index]: value}, index + 1)
        else:
            yield from completed(values, index + 1)

    return completed({}, 0)


def budget_for(space: Space, trials: int) -> int:
    """A finite space gets no more trials than it has configurations."""
    if not is_finite(space):
        return trials
    return sum(1 for _ in islice(all_configurations(space), trials))
