"""A window that is too short for a built-in model is found in the plan."""

import subprocess
import sys

import pytest
import torch

from study.core.errors import UserError
from study.models import registry
from study.search.contestants import built_in
from tests.models.networks import task, windows
from tests.tiny import ROOT, tiny_plan

LEAST_ALLOWED = 64


def test_a_default_that_does_not_fit_is_refused_or_left_out():
    with pytest.raises(UserError, match=r"wdcnn needs a window of at least 1024 .* has 256"):
        tiny_plan(architectures="swdcnn,wdcnn")
    manifest = tiny_plan(architectures="swdcnn,wdcnn", skip_unfit=True).manifest
    assert [cell.architecture for cell in manifest.cells] == ["swdcnn"]
    assert any("wdcnn is left out" in note for note in manifest.tasks[0].notes)


@pytest.mark.parametrize(
    ("stem", "unfit", "left"),
    [
        ({"choices": [1, 4, 8]}, "stem 8", {"choices": [1, 4]}),
        ({"low": 1, "high": 9}, "stem above 6", {"low": 1, "high": 6, "integer": True}),
    ],
)
def test_values_that_do_not_fit_are_refused_or_dropped(stem, unfit, left):
    spaces = {"serconv": {"stem": {"default": 1} | stem}}
    settings = {"architectures": "serconv", "window": 100, "spaces": spaces}
    with pytest.raises(UserError, match=f"too short for serconv at {unfit}"):
        tiny_plan(**settings)
    plan = tiny_plan(**settings, skip_unfit=True)
    assert plan.cells[0].cell.space["stem"] == {"default": 1} | left
    assert any(unfit in note for note in plan.manifest.tasks[0].notes)


@pytest.mark.parametrize("name", registry.names())
def test_the_stated_window_is_the_shortest_that_the_model_takes(name):
    space, limit = built_in(name).space, built_in(name).shortest_window
    for value in space[limit.setting].choices if limit.setting else [None]:
        settings = {limit.setting: value} if limit.setting else {}
        if "width" in space:
            settings["width"] = 0.125
        least = limit.at(value)
        if least:
            with pytest.raises(ValueError, match="too short"):
                registry.build(name, task(least - 1), settings)
        window = least or LEAST_ALLOWED
        model = registry.build(name, task(window), settings)
        with torch.no_grad():
            assert model.features(model.front(*windows(2, window))).isfinite().all()


def test_the_plan_needs_no_torch():
    script = (
        "import sys; from tests.tiny import tiny_plan;"
        "tiny_plan(architectures='wdcnn,swdcnn', window=100, skip_unfit=True);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
