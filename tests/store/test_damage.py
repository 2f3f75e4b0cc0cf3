"""A folder that was half copied: `run` rebuilds what is missing, and the other commands name it."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from study import export, predict, run
from study.report import __main__ as report
from study.store.folder import Study
from study.store.writer import open_for_writing
from study.training.trainer import Trainer
from tests.data.records import noise
from tests.deploy.studies import call
from tests.fakes import drain
from tests.studies import leaderboard, train, write_manifest
from tests.tiny import samples_of, tiny_plan, tones

CONSTANT = """
from torch import nn

class Constant(nn.Linear):
    def forward(self, windows):
        return super().forward(0 * windows[:, :, 0])

def build(task):
    return Constant(1, task.classes)
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "constant.py").write_text(CONSTANT)
    settings = {"architectures": f"swdcnn,{folder}/constant.py", "trials": 1, "finals": 1}
    plan = tiny_plan(out=folder / "study", epochs=6, noise=[], **settings)
    return plan, scores(leaderboard(plan))


def scores(board):
    return dict(zip(board["architecture"], board["accuracy"], strict=True))


@pytest.fixture
def plan(finished, tmp_path):
    return replace(finished[0], folder=shutil.copytree(finished[0].folder, tmp_path / "study"))


def damage(folder, pattern, how):
    paths = sorted(folder.glob(pattern))
    assert paths
    for path in paths:
        if how == "missing":
            path.unlink()
        else:
            os.truncate(path, path.stat().st_size // 2)
    return paths


@pytest.mark.parametrize("how", ["missing", "cut"])
@pytest.mark.parametrize(
    "pattern",
    [
        *("trials.jsonl", "finals.jsonl", "splits.npz", "excerpts.npz", "optuna.journal"),
        *("finals/*.npz", "finals/*.safetensors", "report.html", "leaderboard.csv"),
        *("deployed.jsonl", "deployed/*.npz", "deployed/*.safetensors", "held-out/*.npz"),
    ],
)
def test_a_run_rebuilds_what_is_lost(finished, plan, tmp_path, pattern, how):
    damage(plan.folder, pattern, how)
    # In the other order, the constant model would get the trial number of the good one.
    assert scores(leaderboard(replace(plan, cells=plan.cells[::-1]))) == finished[1]
    assert finished[1]["constant"] < 0.4 < 0.9 < finished[1]["swdcnn"]
    np.save(tmp_path / "c.npy", tones(1)["signals"][-1])
    assert "c.npy,c," in call(predict, plan.folder, tmp_path / "c.npy", "--sample-rate=8000").stdout


@pytest.mark.parametrize("how", ["missing", "cut"])
@pytest.mark.parametrize(
    "pattern",
    [
        *("study.json", "splits.npz", "excerpts.npz", "finals/*.npz", "finals/*.safetensors"),
        *("deployed/*.npz", "deployed/*.safetensors"),
    ],
)
def test_the_other_commands_do_without_a_file_or_name_it(plan, tmp_path, pattern, how):
    names = [path.name for path in damage(plan.folder, pattern, how)]
    np.save(tmp_path / "c.npy", tones(1)["signals"][-1])
    outcomes = [
        call(report, plan.folder),
        call(predict, plan.folder, tmp_path / "c.npy", "--sample-rate=8000"),
    ]
    if pattern.startswith("deployed"):
        outcomes.append(call(export, plan.folder, "--out", tmp_path / "a.onnx"))
        assert [done.exit_code for done in outcomes[1:]] == [2, 2]
    if pattern == "finals/*.npz":
        assert outcomes[0].exit_code == 2
    for done in outcomes:
        if done.exit_code:
            assert done.exit_code == 2, repr(done.exception)
            assert any(name in done.stderr for name in names)


def test_finals_without_their_trials_are_not_reported(plan):
    damage(plan.folder, "trials.jsonl", "missing")
    assert call(report, plan.folder).exit_code == 0
    assert pd.read_csv(plan.folder / "leaderboard.csv")["rank"].isna().all()


def test_a_cut_checkpoint_starts_its_final_again(tmp_path):
    plan = tiny_plan(out=tmp_path, trials=1, finals=1, checkpoint_seconds=1e-9)

    class Interrupted(Trainer):
        def run(self, spec):
            for progress in super().run(spec):
                yield progress
                if progress.checkpoint:
                    raise KeyboardInterrupt

    with open_for_writing(tmp_path, plan.manifest) as study, pytest.raises(KeyboardInterrupt):
        drain(study, plan, Interrupted(samples_of(plan)))
    damage(tmp_path, "finals/*.checkpoint", "cut")
    _, added = train(plan)
    assert {(final.status, final.epochs) for final in added} == {("complete", 3)}
    assert Study(tmp_path).finals == added


@pytest.mark.parametrize("name", ["trials.csv", "leaderboard.csv"])
def test_a_study_in_the_datas_folder_never_replaces_its_manifest(tmp_path, name):
    rows = [{"path": f"{n}.npy", "label": "ab"[n], "samples": noise(n)} for n in range(2)]
    manifest = write_manifest(tmp_path, rows, name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = call(run, "--data", manifest, "--out", tmp_path, "--arch=swdcnn", "--set=window=256")
    assert done.exit_code == 2
    assert f"already has {name}" in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
