"""The long table of scores, and what its scopes cover."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, recall_score

from study.analysis.scopes import Scopes
from study.core.split import Suite
from study.report import board
from study.report.reports import StudyReport
from tests.analysis.studies import FAULTS, leaderboard, make_study, report_of
from tests.analysis.test_leaderboard import stored


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("long"), {"a": 2}, ["DE"], adabn=True, noise=[0])


def test_every_metric_is_given_on_every_suite_group_and_overall(study):
    table = StudyReport(study).scores()
    assert " ".join(table) == "task architecture method sensor suite metric value low high"
    assert set(zip(table.architecture, table.method, strict=True)) == {
        ("a", "erm"),
        ("a+adabn", "adabn"),
    }
    own = table[table.architecture == "a"].set_index(["suite", "metric"])
    suites = ["overall", "protocol", "unseen_load", "noise", "held-out", "load 1", "load 2", "0 dB"]
    metrics = [
        "accuracy",
        "balanced_accuracy",
        "macro_f1",
        "loss",
        *(f"recall_{f}" for f in FAULTS),
    ]
    assert sorted(own.index) == sorted(pd.MultiIndex.from_product([suites, metrics]))
    assert ((own.low <= own.value) & (own.value <= own.high)).all()

    answers = [(p.target, p.probabilities.argmax(1)) for p in stored(study, "a", "DE", "noise")]
    assert own.value["0 dB", "macro_f1"] == pytest.approx(
        np.mean([f1_score(*pair, average="macro") for pair in answers])
    )
    assert own.value["0 dB", "recall_outer"] == pytest.approx(
        np.mean([recall_score(*pair, average=None)[2] for pair in answers])
    )
    parts = [own.value[suite, "macro_f1"] for suite in ("protocol", "unseen_load", "noise")]
    assert own.value["overall", "macro_f1"] == pytest.approx(np.mean(parts))
    wide = leaderboard(study).iloc[0]
    long = own.loc["load 2", "balanced_accuracy"]
    assert (long.value, long.low, long.high) == (wide.load_2, wide.load_2_low, wide.load_2_high)


def test_yes_no_labels_have_their_aurocs_under_noise_too(tmp_path):
    options = {"protocol": "bearing", "labels": "flags", "finals": 1, "noise": [0]}
    table = StudyReport(make_study(tmp_path, {"a": 2}, ["DE"], **options)).scores()
    noisy = table[table.suite == "0 dB"].set_index("metric").value
    assert noisy.auroc == pytest.approx(noisy[["auroc_inner", "auroc_outer", "auroc_ball"]].mean())


def test_a_protocols_own_test_ranks_once_whatever_group_its_suites_are_in(study):
    suites = [
        Suite(name="fast", title="Fast", group="speed"),
        Suite(name="0 dB", title="0 dB", group="noise", headline=False, snr=0),
    ]

    def ranking(*rank_by):
        scopes = Scopes(study.manifest.tasks[0], suites, "balanced_accuracy", rank_by)
        return [scope.name for scope in scopes.ranking]

    assert ranking("held-out", "load", "noise") == ["protocol", "noise"]
    assert ranking("held-out", "speed", "noise") == ["speed", "noise"]
    assert ranking("load") == ["protocol"]


def test_a_suite_or_group_never_takes_a_name_that_is_in_use(study):
    suites = [Suite(name="overall", title="A", group="device", column="accuracy")]
    scopes = Scopes(study.manifest.tasks[0], suites, "balanced_accuracy", ["held-out"]).all
    assert [(scope.name, scope.column) for scope in scopes[2:]] == [
        ("device", "group_device"),
        ("suite_overall", "suite_accuracy"),
    ]


def test_a_latency_that_could_not_be_measured_is_missing(tmp_path):
    study = make_study(tmp_path, {"a": 3, "b": 1}, ["DE"], finals=3)
    for final in study.finals[:-1]:
        study._remember_final(final.model_copy(update={"latency_ms": 0}))
    assert list(leaderboard(study).latency_ms) == pytest.approx([np.nan, 0.1], nan_ok=True)
    column = board.Column("latency_ms", "Latency")
    assert board.shown(report_of(study).row("a", "DE"), column) == (board.MISSING, "")
