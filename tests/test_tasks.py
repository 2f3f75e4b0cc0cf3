"""A study of several tasks."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from study import export, predict, replay
from study.core.errors import UserError
from study.store.folder import Study
from tests.data.records import noise
from tests.deploy.studies import call
from tests.fakes import FakeTrainer
from tests.studies import leaderboard, small_plan, train, write_manifest
from tests.tiny import TINY, run

RIGS = {
    "pump": {"p": 0.3, "q": 2.0},
    "fan": {"f": 2.0, "g": 0.9, "h": 0.3},
    "mill": {"m": 1, "n": 2},
}
"""Each rig's labels, with their pitches. A model that was given another's signals would err."""


@pytest.fixture
def manifests(tmp_path):
    found = {}
    for name, pitches in RIGS.items():
        rows = [
            {"path": f"{label}.npy", "label": label}
            | {"samples": np.sin(pitch * np.arange(6000)) + noise(ord(label), 6000) / 3}
            for label, pitch in pitches.items()
        ]
        found[name] = write_manifest(tmp_path / name, rows)
    return found


def test_two_tasks_run_on_ray_and_a_third_extends_them(manifests, tmp_path):
    out = tmp_path / "study"
    settings = {"trials": 1, "finals": 1, "epochs": 6}
    words = [f"--set={key}={value}" for key, value in (TINY | settings).items()]
    data = ("--data", manifests["pump"], "--data", manifests["fan"])
    done = run("run", "--config", "plain", *data, "--out", out, *words)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sorted(pd.read_csv(out / "leaderboard.csv")["task"]) == ["fan", "pump"]
    before = Study(out).trials

    board = leaderboard(small_plan(out, data=list(manifests.values()), **settings))
    *kept, added = Study(out).trials
    assert kept == before
    assert added.cell.startswith("mill/")
    assert sorted(board["task"]) == sorted(RIGS)
    assert board["accuracy"].min() > 0.9
    assert "mill" in (out / "report.html").read_text()

    high = tmp_path / "pump/q.npy", "--sample-rate=8000"
    assert "q.npy,q," in call(predict, out, *high).stdout
    assert "q.npy,f," in call(predict, out, *high, "--task=fan").stdout
    assert "Did you mean 'fan'" in call(predict, out, *high, "--task=fam").stderr
    assert call(export, out, "--task=fan", "--out", tmp_path / "fan.onnx").exit_code == 0
    assert onnxruntime.InferenceSession(tmp_path / "fan.onnx").get_outputs()[0].shape[1] == 3
    assert "Identical." in call(replay, out, added.trial).stdout


def test_a_task_that_began_alone_keeps_its_results_among_others(manifests, tmp_path):
    def added(*names):
        plan = small_plan(tmp_path / "study", data=[manifests[name] for name in names])
        study, results = train(plan, FakeTrainer(None, 1, 0))
        task_of = {cell.key: cell.task for cell in study.manifest.cells}
        return {task_of[result.cell] for result in results}

    assert added("pump") == {"pump"}
    assert added("fan", "pump") == {"fan"}
    assert added("fan") == set()
    with pytest.raises(UserError, match="another study"):
        added("mill")
    assert [task.name for task in Study(tmp_path / "study").manifest.tasks] == ["pump", "fan"]


def test_tasks_differ_in_their_own_settings_only(manifests, tmp_path):
    tasks = [{"window": 128}, {"name": "long", "window": 512}, {"data": str(manifests["fan"])}]
    plan = small_plan(tmp_path / "study", data=manifests["pump"], tasks=tasks)
    found = [(task.name, task.window) for task in plan.manifest.tasks]
    assert found == [("pump", 128), ("long", 512), ("fan", 256)]
    with pytest.raises(UserError, match="A task cannot set 'epochs'"):
        small_plan(tmp_path / "study", tasks=[{"epochs": 1}])
