"""The search validates what is ranked, and finals show what it gained."""

import numpy as np
import pytest

from study.store.folder import Study
from study.store.writer import open_for_writing
from study.training import fit
from study.training.trainer import Trainer
from tests.fakes import drain
from tests.tiny import samples_of, tiny_plan, tones


def search_split(**settings):
    plan = tiny_plan(**{"tune_for": "ranking"} | settings)
    split = plan.cells[0].fold.search[0]
    return plan, split, {suite.group: suite for suite in split.validation_suites}


def conditions(plan, windows):
    recordings = plan.manifest.tasks[0].data.recordings
    return {recordings[index].condition for index in windows.recordings.flat}


def test_without_a_condition_to_spare_one_is_simulated():
    plan, _, suites = search_split(train_conditions=0, noise=[-4, 4])
    assert list(suites) == ["held-out", "load", "noise"]
    assert [suite.distortion.shift for suite in suites.values()] == [False, True, False]
    assert suites["noise"].distortion.snr == (-4, 4)
    assert all(conditions(plan, suite.windows) == {"0"} for suite in suites.values())


def test_a_spare_condition_is_left_out_of_the_search_and_not_of_the_finals():
    first, second = tones(), tones(1)
    arrays = first | {key: first[key] + second[key] for key in ("signals", "labels")}
    arrays["condition"] = [*"010101", *"232323"]
    plan, split, suites = search_split(arrays=arrays, train_conditions="0,1,2")
    assert conditions(plan, split.train) == conditions(plan, suites["held-out"].windows) == {*"01"}
    assert conditions(plan, suites["load"].windows) == {"2"}
    assert not suites["load"].distortion.shift
    assert conditions(plan, plan.cells[0].fold.finals[0].train) == {*"012"}


@pytest.mark.parametrize(
    ("settings", "groups"),
    [
        ({"rank_by": "noise"}, ["noise"]),
        ({"protocol": "load"}, ["load", "noise"]),
        ({"noise": [], "other_noise": "hum", "rank_by": "held-out,other-noise"}, ["held-out"]),
        ({"tune_for": "held-out"}, ["held-out"]),
    ],
)
def test_the_objective_weighs_what_the_ranking_weighs(settings, groups):
    assert list(search_split(**settings)[2]) == groups


def test_unseen_recordings_are_simulated_where_none_can_be_spared():
    assert search_split(protocol="recording")[2]["held-out"].distortion.shift


def finished(folder, **settings):
    plan = tiny_plan(out=folder, **settings)
    with open_for_writing(folder, plan.manifest) as study:
        drain(study, plan, Trainer(samples_of(plan)))
    return Study(folder)


def test_tuning_finds_noise_augmentation_and_the_default_is_tested_beside_it(tmp_path):
    settings = {"tune_for": "ranking", "search_recipe": True, "noise": [-8], "epochs": 12}
    study = finished(tmp_path, **settings, search_share=0.5, other_noise="impulsive,hum")
    (cell,) = study.manifest.cells
    best, default = study.finalists(cell)
    assert best.settings["augment_white"] > default.settings["augment_white"] == 0
    assert best.score == pytest.approx(np.mean(list(best.scores.values())))
    assert best.scores["noise"] > default.scores["noise"]
    tuned, plain = study.finals_of_trial(best), study.finals_of_trial(default)
    assert [final.seed for final in tuned] == [final.seed for final in plain]
    assert (best.epochs, {final.epochs for final in (*tuned, *plain)}) == (6, {12})
    assert list(study.predictions(plain[0])) == ["held-out", "-8 dB", "impulsive", "hum"]


def test_a_default_that_is_best_gets_its_finals_once(tmp_path):
    assert len(finished(tmp_path, trials=1).finals) == 2


def test_one_encoder_serves_several_forests(tmp_path, monkeypatch):
    grown, grow = [], fit.Fit.grow_forest

    def noting(self, changes=None):
        grown.append((self, changes))
        grow(self, changes)

    monkeypatch.setattr(fit.Fit, "grow_forest", noting)
    forests = {"swdcnn-rf": {"trees": {"low": 1, "high": 9}, "depth": {"low": 1, "high": 6}}}
    study = finished(tmp_path, architectures="swdcnn-rf", spaces=forests, trials=2, finals=0)
    _, own, *others = grown
    assert len(others) == 2
    assert all(
        encoder is own[0] and set(changes) == {"trees", "depth"} for encoder, changes in others
    )
    assert len(study.trials) == 2
