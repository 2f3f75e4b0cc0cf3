import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.core.figures import percent, percent_bounds, percent_interval


def test_only_a_perfect_score_prints_as_100():
    assert [percent(score) for score in (0.9996, 1, 0.5)] == ["99.9", "100.0", "50.0"]


@pytest.mark.parametrize(
    ("bounds", "printed"),
    [
        ((0.99951, 0.9996), ("99.9", "100.0")),
        ((0.69999, 0.86201), ("69.9", "86.3")),
        ((0.1 + 0.2, 0.1 + 0.2), ("30.0", "30.0")),
        ((-0.0123, -0.0001), ("-1.3", "0.0")),
    ],
)
def test_bounds_round_outward(bounds, printed):
    assert percent_bounds(*bounds) == printed


@given(st.floats(0, 1))
def test_printed_bounds_hold_the_printed_score(score):
    low, high = percent_bounds(score, score)
    assert float(low) <= float(percent(score)) <= float(high)


def test_a_missing_interval_prints_as_nothing():
    assert percent_interval(float("nan"), float("nan")) == ""
