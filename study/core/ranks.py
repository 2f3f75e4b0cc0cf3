"""The count behind AUROC, which the search and the report share."""

import numpy as np


def below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How many of `others` lie below each value; a tie counts half."""
    others = np.sort(others)
    return (others.searchsorted(values, "left") + others.searchsorted(values, "right")) / 2
