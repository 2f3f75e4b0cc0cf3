import errno
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save

from study.core.errors import UserError
from study.core.split import Suite
from study.store.folder import Study
from study.store.predictions import Predictions
from study.store.records import Final, Trial
from study.store.writer import open_for_writing
from tests.tiny import ROOT, tiny_plan

MANIFEST = tiny_plan().manifest
CELL = MANIFEST.cells[0]
WEIGHTS = save({"w": np.ones(3)})
VALUES = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text()


def trial(number, **fields):
    defaults = {"status": "complete", "settings": {}, "seed": 0, "objective": 0.5}
    return Trial(cell=CELL.key, trial=number, number=number, **defaults | fields)


@given(st.lists(st.dictionaries(st.text(), VALUES, max_size=3), min_size=1, max_size=5), st.data())
def test_a_log_cut_anywhere_keeps_its_whole_records(tmp_path_factory, settings, data):
    folder = tmp_path_factory.mktemp("study")
    trials = [trial(number, settings=values) for number, values in enumerate(settings)]
    with open_for_writing(folder, MANIFEST) as study:
        for one in trials:
            study.add_trial(one)
    log = folder / "trials.jsonl"
    os.truncate(log, data.draw(st.integers(0, log.stat().st_size)))
    whole = trials[: log.read_bytes().count(b"\n")]
    assert Study(folder).trials == whole
    with open_for_writing(folder, MANIFEST) as study:
        study.add_trial(trial(99))
    assert Study(folder).trials == [*whole, trial(99)]


def test_a_failed_write_leaves_no_trace(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with open_for_writing(tmp_path, MANIFEST) as study:
        study.add_trial(trial(0))
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            for write in (lambda: study.add_trial(trial(1)), lambda: study.update(state="partial")):
                with pytest.raises(OSError, match="No space"):
                    write()
        study.add_trial(trial(1))
    assert Study(tmp_path).trials == [trial(0), trial(1)]
    assert Study(tmp_path).manifest.state == "running"
    assert not list(tmp_path.glob(".*.part"))


def test_only_the_best_trials_finals_count(tmp_path):
    suite = Suite(name="../held-out", title="Held out")
    final = Final(
        cell=CELL.key,
        trial=0,
        status="complete",
        settings={},
        seed=1,
        split="",
        repeat=0,
        suites=(suite,),
    )
    given = Predictions(np.arange(2), np.arange(2), np.arange(2), np.eye(2))
    with open_for_writing(tmp_path, MANIFEST) as study:
        study.add_trial(trial(0))
        study.add_final(final, {suite.name: given}, WEIGHTS)
        study.add_trial(trial(1, status="pruned", objective=0.9))
        read = Study(tmp_path)
        assert read.finals_of(CELL) == [final]
        assert np.array_equal(read.predictions(final)[suite.name].probabilities, np.eye(2))
        assert read.weights(final) == WEIGHTS
        study.add_trial(trial(2, objective=0.6))
        assert study.finals_of(CELL) == []


def test_another_identity_is_refused_by_name(tmp_path):
    with open_for_writing(tmp_path, MANIFEST):
        pass
    before = (tmp_path / "study.json").read_bytes()
    other = tiny_plan(epochs=9, seed=4).manifest
    with (
        pytest.raises(UserError, match=r"epochs is 3 there and 9 here.*seed is 0 there and 4 here"),
        open_for_writing(tmp_path, other),
    ):
        pass
    assert (tmp_path / "study.json").read_bytes() == before


def test_a_second_driver_is_refused_until_the_first_dies(tmp_path):
    script = (
        "import sys, pathlib; from tests.tiny import tiny_plan\n"
        "from study.store.writer import open_for_writing\n"
        "with open_for_writing(pathlib.Path(sys.argv[1]), tiny_plan().manifest):\n"
        "    print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], cwd=ROOT, **pipes) as first:
        first.stdout.readline()
        with pytest.raises(UserError, match="Another driver"), open_for_writing(tmp_path, MANIFEST):
            pass
        first.kill()
    with open_for_writing(tmp_path, MANIFEST) as study:
        assert study.manifest.cells == MANIFEST.cells


def test_unreadable_folders_name_the_cause(tmp_path):
    with pytest.raises(UserError, match="not a study folder"):
        Study(tmp_path)
    (tmp_path / "file").touch()
    with (
        pytest.raises(UserError, match="Cannot write"),
        open_for_writing(tmp_path / "file/x", MANIFEST),
    ):
        pass
    with open_for_writing(tmp_path, MANIFEST):
        (tmp_path / "trials.jsonl").write_text("{}\n")
    with pytest.raises(UserError, match=r"Line 1 .* is damaged"):
        Study(tmp_path)
    (tmp_path / "study.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match="format 99"):
        Study(tmp_path)
