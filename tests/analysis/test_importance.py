import numpy as np
import pytest

from study.analysis.importance import enough_for_importance, importance
from study.store.records import Trial


def search(count, score, seed=0):
    """Trials with random settings, scored by `score(settings, rng)`. Depth lowers the loss."""
    rng = np.random.default_rng(seed)
    trials = []
    for number in range(count):
        settings = {
            "lr": rng.uniform(),
            "dropout": rng.uniform(),
            "depth": int(rng.integers(1, 9)),
            "kind": str(rng.choice(["plain", "gated", "wide"])),
        }
        value = float(score(settings, rng))
        outcome = {"score": value, "objective": value - 1e-6 / settings["depth"]}
        where = {"cell": "a", "trial": number, "number": number, "seed": 0}
        trials.append(Trial(status="complete", settings=settings, **where, **outcome))
    return trials


@pytest.mark.parametrize("count", [24, 5000])
def test_a_setting_that_is_best_in_the_middle_is_found(count):
    shares = importance(search(count, lambda settings, _: 1 - abs(settings["lr"] - 0.5)))
    assert next(iter(shares)) == "lr"
    assert shares.pop("lr") > 0.4
    assert max(shares.values()) < 0.1


def test_a_weak_setting_gets_the_share_that_it_explains():
    def score(settings, rng):
        return 0.6 * (settings["kind"] == "wide") + rng.normal()

    assert importance(search(2000, score))["kind"] == pytest.approx(0.07, abs=0.04)


def test_equal_scores_are_told_from_too_few_trials():
    trials = search(40, lambda *_: 1)
    assert importance(trials) == importance(trials[:7]) == {}
    assert enough_for_importance(trials)
    assert not enough_for_importance(trials[:7])


@pytest.mark.parametrize(
    "score",
    [lambda _, rng: rng.uniform(), lambda _, rng: rng.uniform() > 0.05],
    ids=["spread", "tied"],
)
def test_settings_that_do_nothing_seldom_stand_out(score):
    alarms = [bool(importance(search(40, score, seed))) for seed in range(150)]
    assert np.mean(alarms) < 0.08
