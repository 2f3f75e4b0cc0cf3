import pytest

from study.analysis.trials import best_so_far, cause, trials_table
from study.store.folder import Study
from study.store.records import Run
from study.store.writer import open_for_writing
from tests.analysis.studies import make_study


def test_the_table_has_every_trial_and_marks_superseded_ones(tmp_path):
    study = make_study(tmp_path, sensors=["DE+FE"], broken=["weak"], finals=0)
    changed = study.manifest.cells[0].model_copy(update={"fingerprint": "new"})
    with open_for_writing(tmp_path, study.manifest.model_copy(update={"cells": (changed,)})):
        table = trials_table(Study(tmp_path))
    assert list(table.trial) == list(range(12))
    assert set(table.architecture[table.superseded]) == {"good"}
    assert list(table.architecture[table.best]) == ["twin"]
    assert set(table.error[table.status == "failed"]) == {"ValueError: no such layer"}
    assert (set(table.sensor), set(table.data), table.lr[0]) == ({"DE+FE"}, {"simulated"}, 1e-3)


def test_best_so_far_follows_the_order_of_finishing_and_charges_pruned_trials(tmp_path):
    first = make_study(tmp_path, {"a": 1}, ["DE"], trials=1, finals=0).trials[0]
    history = [("complete", 0.5), ("pruned", 0.9), ("complete", 0.7), ("complete", 0.6)]
    trials = [
        first.model_copy(update={"status": status, "objective": s, "score": s, "seconds": 2})
        for status, s in history
    ]
    assert best_so_far(trials) == [(1, 2, 0.5), (3, 6, 0.7), (4, 8, 0.7)]


FRAMES = 'Traceback (most recent call last):\n  File "a.py", line 1\n    run()\n'


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (FRAMES + "ValueError: wrong shape\n  got 3\nSee the docs.\n", "ValueError: wrong shape"),
        (FRAMES + "RuntimeError: \nno kernel\nmore\n", "RuntimeError: no kernel"),
        (FRAMES + "KeyError: 1\n\nDuring handling:\n\n" + FRAMES + "OSError: b\nc", "OSError: b"),
        (FRAMES + "AssertionError\n", "AssertionError"),
        ("The worker died.\nSee its log.", "The worker died."),
        (None, "unknown"),
    ],
)
def test_the_cause_is_the_type_and_first_line(error, expected):
    run = Run(cell="a", trial=0, status="failed", settings={}, seed=0, error=error)
    assert cause(run) == expected
