import numpy as np

from study.analysis.trials import best_so_far, importance, trials_table
from study.store.folder import Study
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


def test_importance_finds_the_setting_that_matters(tmp_path):
    trials = make_study(tmp_path, {"a": 1}, ["DE"], trials=80, finals=0).trials
    shares = importance([trial for trial in trials if trial.status == "complete"])
    assert shares["lr"] > 0.8 and np.isclose(sum(shares.values()), 1)
    assert importance(trials[:7]) == {}
