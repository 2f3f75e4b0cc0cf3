"""Listing a study's tasks."""

from study.plan.listing import planned_tasks
from study.settings.files import resolve
from study.sources.own.arrays import from_arrays
from study.sources.request import Request
from tests.tiny import TINY, tones


def test_an_optional_task_of_several_sources_loads_each_once(tmp_path):
    names, loads = [str(tmp_path / f"{name}.csv") for name in ("fan", "pump")], []

    def load(name, request):
        loads.append(name)
        labels = ["normal", "normal", "inner", "inner", "outer", "outer"]
        return from_arrays(**tones(names.index(name)) | {"labels": labels}, request=request)

    task = {"protocol": "rig", "optional": True}
    settings = resolve("plain", TINY, {"data": names, "tasks": [task]})
    (planned,), left_out = planned_tasks(settings, load, Request())
    assert (loads, left_out) == (names, {})
    assert len(planned.dataset.info.recordings) == 12
