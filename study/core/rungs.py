"""The epochs after which a trial may be pruned. Training and the search share them."""

REDUCTION = 3
"""About one trial in this many passes each rung."""


def rung_epochs(epochs: int) -> tuple[int, ...]:
    """A ninth and a third of the way, but not after one epoch, whose score says little."""
    rungs = (epochs // REDUCTION**power for power in (2, 1))
    return tuple(epoch for epoch in rungs if epoch >= 2)
