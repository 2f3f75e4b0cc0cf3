"""The how-tos, run as written from an installed wheel, in a folder with its own results/."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from study.settings.sections import Settings
from tests.tiny import ROOT


def blocks(page):
    return re.findall(r"```(python|sh)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """Runs a block of the docs in a scratch folder, where only the wheel's code is found."""
    folder, site = tmp_path_factory.mktemp("desk"), tmp_path_factory.mktemp("site")
    (folder / "results").mkdir()
    options = "--quiet", "--no-deps", "--no-build-isolation", "--no-index", f"--target={site}"
    subprocess.run([sys.executable, "-m", "pip", "install", *options, ROOT], check=True)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PYTHONPATH": str(site), "PATH": path}

    def run(language, code):
        shell = [sys.executable, "-c"] if language == "python" else ["bash", "-ec"]
        done = subprocess.run(
            [*shell, code], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert str(site) in run("python", "import study; print(study.__file__)")
    run.folder = folder
    return run


def test_own_data_and_deployment(desk):
    for block in blocks("own-data.md"):
        desk(*block)
    assert pd.read_csv(desk.folder / "rig-study/leaderboard.csv")["accuracy"].min() > 0.9
    commands, script = (desk(*block) for block in blocks("deploy.md"))
    assert "rig/inner/run1.wav,inner," in commands
    assert re.search("normal|inner|outer", script)


def test_own_model(desk):
    (_, source), command = blocks("own-model.md")
    (desk.folder / "mine.py").write_text(source)
    desk(*command)
    board = pd.read_csv(desk.folder / "mine-study/leaderboard.csv")
    assert sorted(board["architecture"]) == ["mine", "wdcnn"]
    assert board["accuracy"].min() > 0.2
    assert "mine-DE.onnx" in desk("sh", "python -m study.export mine-study --arch mine")


def test_the_python_example(desk):
    assert "swdcnn" in desk(*blocks("running.md")[-1])


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}" not in page] == []
