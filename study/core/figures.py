"""How a score and its interval are printed, on the page, in the paper and in the terminal."""

import math

_DIGITS = 6
"""Decimals of a tenth of a percent that count. The rest is floating-point error."""


def percent(score: float) -> str:
    """A fraction in percent, to one decimal. Only a perfect score is printed as 100.0."""
    if 0.9995 <= score < 1 - 1e-9:
        return "99.9"
    return f"{100 * score:.1f}"


def percent_bounds(low: float, high: float) -> tuple[str, str]:
    """An interval's bounds in percent, rounded outward so that they never claim too much."""
    low_tenths = math.floor(round(1000 * low, _DIGITS))
    high_tenths = math.ceil(round(1000 * high, _DIGITS))
    return f"{low_tenths / 10:.1f}", f"{high_tenths / 10:.1f}"


def percent_interval(low: float, high: float) -> str:
    """The bounds joined by a dash, or nothing where there is no interval."""
    if math.isnan(low) or math.isnan(high):
        return ""
    return "\N{EN DASH}".join(percent_bounds(low, high))
