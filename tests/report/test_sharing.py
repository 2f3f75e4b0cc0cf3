"""A page can be sent to anyone: it holds no path, no host and no signal that was not asked for."""

import shlex
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner
from plotly.offline import get_plotlyjs

from study.report.__main__ import main
from study.report.privacy import without_paths
from study.store.folder import Study
from tests.report.reading import draw_everything
from tests.report.real import ADDRESS, HOST, train
from tests.tiny import ROOT

SIGNALS = {"waveforms", "spectra", "envelopes"}


def own_text(path):
    return path.read_text(encoding="utf-8").replace(get_plotlyjs(), "")


def test_no_path_or_host_is_in_a_single_or_combined_page(rig, trained, tmp_path):
    copy = shutil.copytree(trained, tmp_path / "elsewhere" / "results")
    manifest = Study(copy).manifest
    secrets = [str(rig.parent), "secret project", str(ROOT), sys.prefix, "vibration-lab7", ADDRESS]
    assert HOST in manifest.hardware[0] and "secret project" in manifest.tasks[0].location
    run = CliRunner().invoke(main, [str(trained), str(copy), "--quick", "--out", str(tmp_path)])
    assert run.exit_code == 0, run.output
    for path in (trained / "report.html", tmp_path / "combined.html"):
        text = own_text(path)
        assert [secret for secret in secrets if secret in text] == []
        for rest in ("…/manifest.csv", "…/mine.py", "…/kinds.txt", "machine 1: 2 CPUs"):
            assert rest in text
    assert "rig (results, 1), rig (results, 2)" in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/Ann O\'Neil/rig (2)/mine.py", line 3', 'File "…/mine.py", line 3'),
        ("/opt/lib/python3.11/site-packages/torch/nn/conv.py", "…/torch/nn/conv.py"),
        (r"cannot open C:\Users\Ann Lee\data.csv", "cannot open …/data.csv"),
        (r"No such file: 'D:\\rigs\\a\\x.npy'", "No such file: '…/x.npy'"),
        (r"\\server\share\x.npy and file:///srv/rig/y.npy", "…/x.npy and …/y.npy"),
        ("PATH=/home/ann/bin:/usr/bin", "PATH=…/bin:…/bin"),
        ("from /mnt/2024-01-01T10:00/a.csv to /mnt/b/c.csv.", "from …/a.csv to …/c.csv."),
        ("Recording ../../home/ann/1.csv (short).", "Recording …/1.csv (short)."),
    ],
)
def test_a_path_is_cut_to_its_last_name(text, expected):
    assert without_paths(text) == expected


@pytest.mark.parametrize(
    "text",
    ["inner/outer", "cpu / cuda", "9.8 m/s", "</script>", "https://example.org/a/b", "a/DE/0"],
)
def test_other_slashes_stay(text):
    assert without_paths(text) == text


def test_own_signals_are_shown_only_on_request(rig, trained, tmp_path, visit):
    assert '"waveforms":[],"spectra":[],"envelopes":[]' in own_text(trained / "report.html")
    page = visit(trained / "report.html")
    assert "--signals" in page.inner_text(".withheld")

    CliRunner().invoke(main, [str(trained), "--quick", "--signals", "--out", str(tmp_path)])
    page = visit(tmp_path / "report.html")
    assert draw_everything(page) >= SIGNALS and page.locator(".withheld").count() == 0

    by_setting = train(rig, tmp_path / "shown", jobs=0, show_signals=True)
    assert '"waveforms":[{' in own_text(by_setting / "report.html")


def test_the_replay_command_works_from_the_folder_wherever_it_is(trained, tmp_path, visit):
    moved = shutil.copytree(trained, tmp_path / "moved")
    _, *arguments = shlex.split(visit(moved / "report.html").inner_text(".best pre"))
    run = subprocess.run([sys.executable, *arguments], cwd=moved, capture_output=True, text=True)
    assert run.stdout.endswith("Identical.\n"), run.stderr
