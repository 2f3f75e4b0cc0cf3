import pytest

from study.core.errors import UserError
from study.search.contestants import contestants_of
from study.settings.sections import Settings


def entry(**changes):
    return contestants_of(Settings(architectures="WDCNN", spaces={"wdcnn": changes}))[0]


def test_narrowing_keeps_the_scale_and_moves_the_default_inside():
    rate = entry(learning_rate={"high": 0.001}).space["learning_rate"]
    assert (rate.low, rate.high, rate.log, rate.default) == (0.0003, 0.001, True, 0.001)
    assert entry(kernel=[32, 64]).space["kernel"].default == 64
    assert entry(kernel=[16, 32]).space["kernel"].default == 16
    assert entry(kernel={"low": 16, "high": 48}).space["kernel"].integer


def test_replacing_fixes_what_it_does_not_name():
    space = entry(replace=True, kernel=[32, 64]).space
    assert [key for key, dimension in space.items() if dimension.searched] == ["kernel"]


def test_the_fingerprint_follows_the_space():
    assert entry().fingerprint() == entry().fingerprint() != entry(kernel=32).fingerprint()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernal": 3}, "Did you mean 'kernel'"),
        ({"dropout": {"hihg": 0.2}}, "Did you mean 'high'"),
        ({"dropout": {"low": 0.9}}, "low must not exceed high"),
        ({"learning_rate": {"low": 0}}, "above 0"),
        ({"learning_rate": "0,001"}, "a number"),
        ({"kernel": []}, "list of choices"),
        ({"kernel": {"default": 7}}, "default among them"),
    ],
)
def test_mistakes_name_their_cause(changes, message):
    with pytest.raises(UserError, match=message):
        entry(**changes)


def test_unknown_architectures_get_a_suggestion():
    for settings in (Settings(architectures="wdcn"), Settings(spaces={"serconv, wdcn": {}})):
        with pytest.raises(UserError, match="Did you mean 'wdcnn'"):
            contestants_of(settings)
