import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.core.errors import UserError
from study.search.configurations import (
    all_configurations,
    budget_for,
    check_conditions,
    starting_configurations,
)
from study.search.contestants import contestants_of
from study.search.sampler import Sampler
from study.search.spaces import parse_space
from study.settings.files import resolve
from study.store.records import Trial
from tests.tiny import tiny_plan

CELL = tiny_plan().manifest.cells[0]
BRANCHING = {
    "depth": {"low": 1, "high": 3, "when": {"kind": "deep"}},
    "kind": ["flat", "deep"],
    "width": [1, 2],
}


def suggestions(space, count, kind="tpe", seed=0, finished=True):
    sampler, history, found = Sampler(CELL, parse_space(space, ""), kind, seed), [], []
    for number in range(count):
        found.append(sampler.suggest(number, history))
        fields = {"cell": "", "trial": number, "number": number, "seed": 0, "objective": number % 3}
        if finished:
            history.append(Trial(**fields, status="complete", settings=found[-1]))
    return found


@given(st.sampled_from(["tpe", "random"]), st.integers(0, 9), st.booleans())
def test_a_finite_space_is_gone_through_once(kind, seed, finished):
    space = parse_space(BRANCHING, "")
    assert (budget_for(space, 40), budget_for(space, 5)) == (8, 5)
    drawn = suggestions(BRANCHING, 8, kind, seed, finished)
    assert sorted(map(repr, drawn)) == sorted(map(repr, all_configurations(space)))


def test_a_setting_is_drawn_only_while_its_condition_holds():
    drawn = suggestions(BRANCHING | {"rate": {"low": 0.0, "high": 1.0}}, 30)
    assert {(one["kind"], "depth" in one) for one in drawn} == {("flat", False), ("deep", True)}


def test_starting_values_are_kept_inside_the_space():
    space = {
        "rate": {"default": 0.1, "low": 0.0, "high": 0.5, "start": [0.2, 0.9, 0.9]},
        "kernel": {"choices": [3, 5], "start": [5, 7]},
        "fixed": {"default": 1, "start": 2},
    }
    starts = [tuple(one.values()) for one in starting_configurations(parse_space(space, ""))]
    assert starts == [(0.1, 3, 1), (0.2, 5, 1), (0.5, 3, 1)]


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"a": {"choices": [1, 2], "when": {"b": 1}}}, "which the space lacks"),
        ({"a": {"choices": [1, 2], "when": {"a": 1}}}, "depend on each other"),
        ({"a": {"choices": [1], "when": {"b": 1}}, "b": {"low": 0.0, "high": 1}}, "with choices"),
    ],
)
def test_impossible_conditions_are_named(space, message):
    with pytest.raises(UserError, match=message):
        check_conditions(parse_space(space, ""), "here")


def space_of(name, **settings):
    return contestants_of(resolve(None, {"architectures": name, **settings}))[0].space


def test_the_recipe_is_searched_and_its_default_is_the_papers():
    space = space_of("serconv")
    default = starting_configurations(space)[0]
    assert all(space[key].searched for key in ("optimiser", "schedule", "augment_stretch"))
    paper = {"learning_rate": 0.005, "batch_size": 64, "schedule": "constant", "augment_white": 0}
    assert default.items() >= paper.items()


def test_what_the_study_fixes_is_not_searched():
    space = space_of("wdcnn", schedule="cosine", batch_size=16, augment_noise=[0, 10])
    assert not space.keys() & {"schedule", "batch_size", "augment_white"}
    assert "optimiser" not in space_of("wdcnn", search_recipe=False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"optimiser": "sgd", "learning_rate": 0.1}, "applies only when optimiser is adamw"),
        ({"optimiser": "adam"}, "optimiser of wdcnn cannot be 'adam'"),
        ({"augment_mask": {"high": 2}}, "augment_mask of wdcnn cannot be 2"),
    ],
)
def test_a_recipe_that_cannot_be_followed_is_refused(changes, message):
    with pytest.raises(UserError, match=message):
        space_of("wdcnn", spaces={"wdcnn": changes})
